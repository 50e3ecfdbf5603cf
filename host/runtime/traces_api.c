/* Implements the public calls that read trace files back: as a snapshot, an export or events. */
#include <limits.h>

#include "base/options.h"
#include "event/words.h"
#include "job/job.h"
#include "report/report.h"
#include "runtime/runtime.h"

struct call {
    struct job_request request;
    char own_path[PATH_MAX];
    const char *own;
};

static gt_status find_own_trace(struct call *call)
{
    struct runtime *runtime;
    gt_status status = gt_flush();
    if (status != GT_OK || (status = runtime_enter(&runtime)) != GT_OK)
        return status;

    bool records = runtime->pipeline && runtime->pipeline->recording;
    if (records)
        gtap_file_path(runtime->pipeline->recorder.file, call->own_path);
    call->request.thresholds = runtime->settings.thresholds;
    runtime_unlock();

    call->own = call->own_path;
    call->request.paths = &call->own;
    call->request.path_count = 1;
    call->request.is_own = true;
    return records ? GT_OK
                   : FAIL(GT_ERROR_INVALID_ARGUMENT,
                          "no path is named, and this process records no trace (GPUTAP_TRACE)");
}

static gt_status prepare(struct call *call, const struct gt_trace_options *options)
{
    struct gt_trace_options copy;
    gt_status status = options_copy(&copy, sizeof copy, options, "gt_trace_options");
    if (status != GT_OK)
        return status;

    for (size_t i = 0; i < copy.path_count; i++)
        if (!copy.paths || !copy.paths[i])
            return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_trace_options.paths[%zu] is NULL", i);
    if ((copy.to_ns && copy.to_ns <= copy.from_ns) ||
        (copy.last_step && copy.last_step < copy.first_step))
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "gt_trace_options: the window ends before it starts");

    call->request = (struct job_request){
        .paths = copy.paths,
        .path_count = copy.path_count,
        .window = {(int64_t)MIN(copy.from_ns, INT64_MAX), (int64_t)MIN(copy.to_ns, INT64_MAX),
                   copy.first_step, copy.last_step, .whole_spans = false},
        .step_name = copy.step_name,
        .thresholds = DEFAULT_THRESHOLDS,
    };
    if (copy.path_count == 0 && (status = find_own_trace(call)) != GT_OK)
        return status;
    status =
        what_if_requests_parse(&call->request.what_if, copy.what_if, "gt_trace_options.what_if");
    if (status != GT_OK)
        return status;
    return thresholds_parse(&call->request.thresholds, copy.thresholds,
                            "gt_trace_options.thresholds");
}

gt_status gt_snapshot_read(const struct gt_trace_options *options, gt_snapshot **snapshot)
{
    if (!snapshot)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_snapshot_read: the result's pointer is NULL");
    *snapshot = NULL;

    struct call call;
    gt_status status = prepare(&call, options);
    return status == GT_OK ? job_analyse(&call.request, snapshot) : status;
}

gt_status gt_trace_export(const struct gt_trace_options *options, gt_format format, FILE *out)
{
    if (!out || (unsigned)format > GT_FORMAT_PROMETHEUS)
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "gt_trace_export: expected a gt_format and a stream");

    struct call call;
    gt_status status = prepare(&call, options);
    if (status == GT_OK)
        status = job_export(&call.request, format, out, NULL);
    return status == GT_OK ? report_finish(out) : status;
}

/* A sink that passes each event to the caller's function. */
struct event_callback {
    struct sink sink;
    struct catalog catalog;
    bool (*take)(const struct gt_event *event, void *data); /* NULL once it has returned false */
    void *data;
};

static void pass_events(struct sink *sink, const struct batch *batch)
{
    struct event_callback *event_callback = CONTAINER_OF(sink, struct event_callback, sink);
    const struct track *track = catalog_track(&event_callback->catalog, batch->track);
    char track_name[256];
    catalog_describe_track(track, track_name, sizeof track_name);

    for (size_t i = 0; i < batch->count && event_callback->take; i++) {
        const struct event *event = &batch->events[i];
        const struct site *site = catalog_site(&event_callback->catalog, event->site);
        bool has_value = event->kind == EVENT_COUNTER || (event->flags & EVENT_HAS_VALUE);
        struct gt_event passed = {
            .name = site->name,
            .kind = kind_words[event->kind],
            .origin = origin_words[site->origin],
            .category = site->group,
            .type = site->type,
            .track = track_name,
            .rank = catalog_process(&event_callback->catalog, track->process)->rank,
            .start_ns = event->time_ns,
            .duration_ns = (uint64_t)event->duration_ns,
            .id = event->id,
            .bytes = event_bytes(event) + site->bytes * event_turns(event),
            .value = has_value ? event->value : 0,
            .has_value = has_value,
            .failed = event->flags & EVENT_FAILED,
            .turns = event_is_accumulated(event) ? event_turns(event) : 0,
        };
        if (event->kind != EVENT_CLAIM && !event_callback->take(&passed, event_callback->data))
            event_callback->take = NULL;
    }
}

gt_status gt_trace_events(const struct gt_trace_options *options,
                          bool (*take)(const struct gt_event *event, void *data), void *data)
{
    if (!take)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_trace_events: the function is NULL");

    struct call call;
    struct event_callback event_callback = {.sink.events = pass_events, .take = take, .data = data};
    gt_status status = prepare(&call, options);
    if (status == GT_OK)
        status = job_read(&call.request, &event_callback.catalog, &event_callback.sink);
    catalog_free(&event_callback.catalog);
    return status;
}
