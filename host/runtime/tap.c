/* Implements the public calls that open, close and free taps. */
#include <stdlib.h>

#include "base/options.h"
#include "event/words.h"
#include "runtime/runtime.h"
#include "runtime/tasks.h"
#include "source/lane/lanes.h"

enum { MAX_LEFT_OPEN = 1 << 16 };

struct gt_tap {
    struct pool pool;     /* all zeros when tracing is not enabled */
    struct source *lanes; /* NULL once closed */
    uint32_t number;
    bool disowned; /* after a fork, its memory belongs to the parent */
    LIST_ENTRY(gt_tap) link;
};

struct request {
    struct pipeline *pipeline;
    struct gt_tap *tap;
    const struct gt_tap_options *options;
    gt_status status;
};

static gt_status check_names(const struct gt_tap_options *options)
{
    if (options->site_count > GT_SITE_OVERFLOW || options->role_count > GT_SITE_OVERFLOW)
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "gt_tap_options has %u sites and %u roles: expected at most %u of each",
                    options->site_count, options->role_count, GT_SITE_OVERFLOW);
    if (options->role_count && !options->role_names)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_tap_options has a role_count but no role_names");

    for (uint32_t site = 0; options->site_classes && site < options->site_count; site++)
        if ((unsigned)options->site_classes[site] >= SITE_CLASSES)
            return FAIL(GT_ERROR_INVALID_ARGUMENT,
                        "gt_tap_options.site_classes[%u] is %d: expected a gt_site_class", site,
                        (int)options->site_classes[site]);
    return GT_OK;
}

static gt_status complete_options(struct gt_tap_options *options,
                                  const struct gt_tap_options *given,
                                  const struct gt_config *settings)
{
    gt_status status = options_copy(options, sizeof *options, given, "gt_tap_options");
    if (status == GT_OK)
        status = settings_check_number("lanes", "gt_tap_options.lanes", options->lanes);
    if (status == GT_OK)
        status = settings_check_number("lane_records", "gt_tap_options.lane_records",
                                       options->lane_records);
    if (status == GT_OK)
        status = settings_check_number("when_full", "gt_tap_options.when_full", options->when_full);
    if (status == GT_OK && options->device > INT32_MAX)
        status = FAIL(GT_ERROR_INVALID_ARGUMENT,
                      "gt_tap_options.device is %u: expected GT_INDEX(ordinal)", options->device);
    if (status == GT_OK)
        status = check_names(options);

    options->backend = options->backend ? options->backend : settings->backend;
    options->lanes = options->lanes ? options->lanes : (uint32_t)settings->lanes;
    options->lane_records =
        options->lane_records ? options->lane_records : (uint32_t)settings->lane_records;
    options->when_full = options->when_full ? options->when_full : settings->when_full;
    options->wait_timeout_ms =
        options->wait_timeout_ms ? options->wait_timeout_ms : (uint32_t)settings->wait_timeout_ms;
    return status;
}

static gt_status map_pool(struct gt_tap *tap, const struct gt_tap_options *options)
{
    static pthread_once_t after_hip = PTHREAD_ONCE_INIT;

    struct backend_device device;
    gt_status status = backend_open(&device, options->backend, (int)options->device - 1);
    if (status != GT_OK)
        return status;

    bool waits = options->when_full == GT_WHEN_FULL_WAIT;
    status = pool_map(&tap->pool, &device,
                      (struct pool_options){
                          .lanes = options->lanes,
                          .lane_records = options->lane_records,
                          .wait_ns = waits ? options->wait_timeout_ms * NS_PER_MS : 0,
                      });

    /* HIP owns the pool's pages, so polling has to stop before HIP's own exit handlers run. */
    if (device.backend->id == GT_BACKEND_HIP)
        pthread_once(&after_hip, runtime_end_at_exit);
    if (device.backend->id == GT_BACKEND_CPU)
        cpu_wait_task_begin();
    return status;
}

static void unmap_and_free(struct gt_tap *tap)
{
    if (tap->pool.lanes && !tap->disowned)
        pool_unmap(&tap->pool);
    free(tap);
}

/* Taps that are opened one after another get the same number, and so share their statistics. */
static uint32_t lowest_free_number(const struct runtime *runtime)
{
    uint32_t number = 0;
    for (const struct gt_tap *tap = LIST_FIRST(&runtime->taps); tap;) {
        bool taken = tap->lanes && tap->number == number;
        number += taken;
        tap = taken ? LIST_FIRST(&runtime->taps) : LIST_NEXT(tap, link);
    }
    return number;
}

static void attach(void *argument)
{
    struct request *request = argument;
    struct pipeline *pipeline = request->pipeline;
    struct gt_tap *tap = request->tap;

    struct lanes_setup setup = {
        .pool = &tap->pool,
        .names = request->options,
        .catalog = &pipeline->catalog,
        .sink = &pipeline->messages.sink,
        .crew = &pipeline->crew,
        .now_ns = clock_now_ns,
        .process = pipeline->process,
        .tap = tap->number,
    };
    request->status = lanes_open(&setup, &tap->lanes);
    if (request->status == GT_OK) {
        tap->lanes->pause(tap->lanes, pipeline->paused);
        poller_add(&pipeline->poller, tap->lanes);
    }
}

static gt_status add_to_runtime(struct gt_tap *tap, const struct gt_tap_options *options)
{
    struct runtime *runtime;
    gt_status status = runtime_enter(&runtime);
    if (status != GT_OK)
        return status;

    struct request request = {runtime->pipeline, tap, options, GT_OK};
    tap->number = lowest_free_number(runtime);
    if (runtime->pipeline && tap->pool.lanes)
        poller_call(&runtime->pipeline->poller, attach, &request);

    if (request.status == GT_OK)
        LIST_INSERT_HEAD(&runtime->taps, tap, link);
    runtime_unlock();
    return request.status == GT_OK ? GT_OK : FAIL_NO_MEMORY();
}

/* The lock is not held while the driver is called, since that may wait for the device. */
gt_status gt_tap_open(const struct gt_tap_options *options, gt_tap **tap)
{
    if (!tap)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_tap_open: the result's pointer is NULL");
    *tap = NULL;

    struct runtime *runtime;
    gt_status status = runtime_enter(&runtime);
    if (status != GT_OK)
        return status;

    struct gt_tap_options completed = {0};
    bool enabled = runtime->pipeline != NULL;
    if (enabled)
        status = complete_options(&completed, options, &runtime->settings.values);
    runtime_unlock();
    if (status != GT_OK)
        return status;

    struct gt_tap *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY();

    if (enabled)
        status = map_pool(opened, &completed);
    if (status == GT_OK)
        status = add_to_runtime(opened, &completed);

    if (status == GT_OK)
        *tap = opened;
    else
        unmap_and_free(opened);
    return status;
}

gt_device gt_tap_device(const gt_tap *tap)
{
    return tap && tap->pool.lanes ? pool_handle(&tap->pool) : (gt_device){0};
}

/* Spans that are still open stay in the reports, since they may be why the job is giving up. */
static void detach(void *argument)
{
    struct request *request = argument;
    struct source *lanes = request->tap->lanes;
    struct vector *left_open = &request->pipeline->left_open;

    lanes_finish(lanes);
    size_t first = left_open->count;
    if (first < MAX_LEFT_OPEN) {
        lanes->list_open(lanes, left_open);
        lanes->list_between_spans(lanes, left_open);
    }
    watchdog_mark_stuck(&request->pipeline->watchdog, left_open, first);
    poller_remove(&request->pipeline->poller, lanes);
    lanes_close(lanes);
    request->tap->lanes = NULL;
}

static void close_tap(struct runtime *runtime, struct gt_tap *tap)
{
    if (tap->lanes)
        poller_call(&runtime->pipeline->poller, detach,
                    &(struct request){.pipeline = runtime->pipeline, .tap = tap});
}

/* The tap is looked for in the list first, since the caller may have freed it already. */
static gt_status close_and_maybe_unlist(gt_tap *tap, bool unlist)
{
    struct runtime *runtime = runtime_lock();
    struct gt_tap *known = LIST_FIRST(&runtime->taps);
    while (known && known != tap)
        known = LIST_NEXT(known, link);
    if (known)
        close_tap(runtime, known);
    if (known && unlist)
        LIST_REMOVE(known, link);
    runtime_unlock();

    return known || !tap ? GT_OK
                         : FAIL(GT_ERROR_INVALID_ARGUMENT, "the tap has been freed already");
}

gt_status gt_tap_close(gt_tap *tap)
{
    return close_and_maybe_unlist(tap, false);
}

gt_status gt_tap_free(gt_tap *tap)
{
    gt_status status = close_and_maybe_unlist(tap, true);
    if (status == GT_OK && tap)
        unmap_and_free(tap);
    return status;
}

void taps_close_all(struct runtime *runtime)
{
    for (struct gt_tap *tap = LIST_FIRST(&runtime->taps); tap; tap = LIST_NEXT(tap, link))
        close_tap(runtime, tap);
}

void taps_disown_all(struct runtime *runtime)
{
    for (struct gt_tap *tap = LIST_FIRST(&runtime->taps); tap; tap = LIST_NEXT(tap, link)) {
        tap->lanes = NULL;
        tap->disowned = true;
    }
}
