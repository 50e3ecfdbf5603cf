/* Sorts a process's events into the lists of its timeline, and runs the analyses on them. */
#include "analysis/timeline/timeline.h"

#include <string.h>

#include "event/calls.h"
#include "event/details.h"

/* The limits of each list. Lanes' spans are needed only for the critical path through messages, so
 * few are kept until there has been a message. */
enum { MAX_SLICES = 1 << 23, LANE_SPANS_WITHOUT_MESSAGES = 1 << 16 };

enum site_kind { UNSEEN, OTHER, WORK, GAP, WAIT, CALL, HOST, STEP, LANE, CLAIM, SEND, RECEIVE };

static struct timelines *timelines_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct timelines, sink);
}

static enum site_kind classify(const struct site *site, const char *step_name)
{
    if (site->kind == EVENT_CLAIM)
        return CLAIM;
    if (site->kind == EVENT_SEND || site->kind == EVENT_RECEIVE)
        return site->kind == EVENT_SEND ? SEND : RECEIVE;
    if (site->kind != EVENT_SPAN)
        return OTHER;
    if (site->origin == ORIGIN_DEVICE)
        return LANE;
    if (site->origin == ORIGIN_GPU && site->activity != ACTIVITY_NONE)
        return WORK;
    if (site_is_gap(site))
        return GAP;
    if (site->origin == ORIGIN_GPU)
        return text_compare(site->group, "cuda_sync") == 0 ? WAIT : OTHER;
    if (is_api_call_category(site->group))
        return CALL;
    return is_step(site->name, step_name, &(int64_t){0}) ? STEP : HOST;
}

static enum site_kind kind_of(struct timelines *timelines, uint32_t site)
{
    uint8_t *kind = vector_get(&timelines->kinds, uint8_t, site);
    if (!kind && !(kind = vector_reach(&timelines->kinds, uint8_t, site)))
        return OTHER;
    if (*kind == UNSEEN)
        *kind = (uint8_t)classify(catalog_site(timelines->catalog, site), timelines->step_name);
    return *kind;
}

static struct timeline *timeline_of(struct timelines *timelines, uint32_t process)
{
    return vector_reach(&timelines->processes, struct timeline, process);
}

#define KEEP(timeline, list, item) keep(timeline, &(timeline)->list, &(item), sizeof(item))

static void keep(struct timeline *timeline, struct vector *list, const void *item, size_t size)
{
    timeline->too_long |= list->count == MAX_SLICES;
    if (!timeline->too_long)
        timeline->failed |= !vector_append_sized(list, item, size);
}

static bool key_is(const struct detail *detail, const char *key)
{
    return detail->key.left == strlen(key) && !memcmp(detail->key.next, key, detail->key.left);
}

static void keep_wait(struct timeline *timeline, struct slice slice, struct reader details)
{
    struct stream_wait wait = {.slice = slice};
    for (struct detail detail; details_next(&details, &detail);) {
        if (key_is(&detail, "wait_on_stream"))
            wait.on_stream = detail.bits;
        if (key_is(&detail, "wait_on_cuda_event_record_corr_id") && (int64_t)detail.bits > 0)
            wait.on_call = detail.bits;
    }
    KEEP(timeline, waits, wait);
}

static void keep_step(struct timeline *timeline, struct slice slice, const struct event *event,
                      const struct timelines *timelines)
{
    int64_t number;
    is_step(catalog_site(timelines->catalog, event->site)->name, timelines->step_name, &number);
    slice.id = step_id(event, number);
    KEEP(timeline, steps, slice);
}

/* Whether to keep a lane's span. If not, it records that spans before `end_ns` are missing. */
static bool wants_lane_span(struct timeline *timeline, int64_t end_ns)
{
    if (timeline->lanes.count < LANE_SPANS_WITHOUT_MESSAGES || timeline->sends.count)
        return true;
    timeline->lanes_from_ns = MAX(timeline->lanes_from_ns, end_ns);
    return false;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct timelines *timelines = timelines_of(sink);
    const struct track *track = catalog_track(timelines->catalog, batch->track);
    struct timeline *timeline = timeline_of(timelines, track->process);
    struct event last = batch_event(batch, batch->count - 1);
    if (!timeline || timeline->too_long ||
        ((batch->columns || batch->plain) &&
         !wants_lane_span(timeline, last.time_ns + last.duration_ns)))
        return;

    const struct process *process = catalog_process(timelines->catalog, track->process);
    const struct event *events = batch_as_events(*batch).events;
    for (const struct event *event = events; event < events + batch->count; event++) {
        struct slice slice = {on_timeline_ns(process, event->time_ns),
                              on_timeline_ns(process, event->time_ns + event->duration_ns),
                              event->id, event->site, batch->track};
        struct work work;

        switch (kind_of(timelines, event->site)) {
        case WORK:
            work =
                (struct work){slice, event->value,
                              .activity = catalog_site(timelines->catalog, slice.site)->activity};
            KEEP(timeline, works, work);
            break;
        case GAP:
            intervals_add(&timeline->trace_gaps, slice.start_ns, slice.end_ns);
            break;
        case WAIT:
            keep_wait(timeline, slice, details_of(batch, event));
            break;
        case CALL:
            KEEP(timeline, calls, slice);
            break;
        case STEP:
            keep_step(timeline, slice, event, timelines);
            break;
        case HOST:
            KEEP(timeline, host, slice);
            break;
        case LANE:
            /* An accumulated span has no real position, so the path uses the span around it. */
            if (!event_is_accumulated(event) && wants_lane_span(timeline, slice.end_ns))
                KEEP(timeline, lanes, slice);
            break;
        case CLAIM:
            slice.id = event->value;
            timeline->lacks_claims = timeline->claims.count == MAX_SLICES / 8;
            if (!timeline->lacks_claims)
                KEEP(timeline, claims, slice);
            break;
        case SEND:
            KEEP(timeline, sends, slice);
            break;
        case RECEIVE:
            KEEP(timeline, receives, slice);
            break;
        default:
            break;
        }
    }
}

/* A file's open spans come once, at its end. A launch on no known stream may not have started. */
static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    struct timelines *timelines = timelines_of(sink);
    struct timeline *timeline = timeline_of(timelines, process);
    const struct process *about = catalog_process(timelines->catalog, process);

    vector_each (spans, const struct instance, span) {
        if (!timeline || kind_of(timelines, span->site) != WORK)
            continue;

        struct work work = {{on_timeline_ns(about, span->time_ns),
                             on_timeline_ns(about, span->time_ns + span->duration_ns), 0,
                             span->site, span->track},
                            span->value,
                            .activity = catalog_site(timelines->catalog, span->site)->activity,
                            .open = true};
        if (catalog_track(timelines->catalog, span->track)->number == NONE)
            KEEP(timeline, launched, work);
        else
            KEEP(timeline, works, work);
    }
}

static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct timelines *timelines = timelines_of(sink);
    struct timeline *timeline = timeline_of(timelines, operation->process);
    if (!timeline || operation->member == NONE || !operation->sequence ||
        operation->timing == TIMING_NONE ||
        !function_named(catalog_site(timelines->catalog, operation->site)->name)->synchronizes)
        return;

    struct sync_point sync_point = {
        {operation->start_ns, operation->start_ns + operation->duration_ns, operation->id,
         operation->site, NONE},
        catalog_member(timelines->catalog, operation->member)->key.communicator,
        operation->sequence};
    KEEP(timeline, sync_points, sync_point);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    (void)amount;
    timelines_of(sink)->sampled |= counter == COUNTER_SAMPLED_OUT;
}

void timelines_init(struct timelines *timelines, const struct catalog *catalog,
                    const char *step_name)
{
    *timelines = (struct timelines){.sink = {.events = take_events,
                                             .takes_columns = true,
                                             .count = take_count,
                                             .open_spans = take_open_spans,
                                             .operation = take_operation},
                                    .catalog = catalog,
                                    .step_name = step_name};
}

static void free_timeline(struct timeline *timeline)
{
    struct vector *const lists[] = {
        &timeline->works, &timeline->launched, &timeline->waits, &timeline->sync_points,
        &timeline->calls, &timeline->host,     &timeline->steps, &timeline->claims,
        &timeline->sends, &timeline->receives, &timeline->lanes, &timeline->blockers};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vector_free(lists[i]);
    intervals_free(&timeline->trace_gaps);
}

/* A path across a gap in the trace would blame the host for the time of the missing work. */
static void find_path(struct timeline *timeline, struct profile *profile)
{
    if (timeline_message_path(timeline, profile))
        return;

    profile->figures.has_no_path = profile->figures.trace_gaps_ns && profile->figures.has_gpu;
    if (!profile->figures.has_no_path)
        timeline_path(timeline, profile);
}

/* The passes need every event, so a timeline that was sampled or cut short gets none. */
static void analyse(struct timeline *timeline, const struct process *process, bool sampled,
                    struct profile *profile)
{
    timeline->steps_before = process->steps_before;
    intervals_merge(&timeline->trace_gaps);
    profile->figures.trace_gaps_ns = intervals_total_ns(&timeline->trace_gaps);
    timeline->failed |= timeline->trace_gaps.failed;

    timeline_find_running(timeline);
    if (sampled || timeline->too_long) {
        profile->figures.timeline = sampled ? TIMELINE_SAMPLED : TIMELINE_TOO_LONG;
    } else if (timeline_link(timeline)) {
        profile->figures.has_gpu = process->has_gpu_activity;
        timeline_gpu_time(timeline, profile);
        timeline_idle(timeline, profile);
        timeline_patterns(timeline, profile);
        timeline_launches(timeline, profile);
        find_path(timeline, profile);
    }
    profile->failed |= timeline->failed;
}

void timelines_analyse(struct timelines *timelines, uint32_t process, struct profile *profile)
{
    struct timeline *timeline = timeline_of(timelines, process);
    if (!timeline) {
        profile->failed = true;
        return;
    }

    timeline->catalog = timelines->catalog;
    analyse(timeline, catalog_process(timeline->catalog, process), timelines->sampled, profile);
    free_timeline(timeline);
}

void timelines_free(struct timelines *timelines)
{
    vector_each (&timelines->processes, struct timeline, timeline)
        free_timeline(timeline);
    vector_free(&timelines->processes);
    vector_free(&timelines->kinds);
}
