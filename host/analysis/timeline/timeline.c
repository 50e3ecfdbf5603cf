/* Sorts a process's events into the lists of its timeline, and runs the analyses on them. */
#include "analysis/timeline/timeline.h"

#include "analysis/timeline/host_spans.h"
#include "event/details.h"

/* The limits of each list. Lanes' spans are needed only for the critical path through messages, so
 * few are kept until there has been a message. */
enum { MAX_SLICES = 1 << 23, LANE_SPANS_WITHOUT_MESSAGES = 1 << 16 };

static struct timelines *timelines_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct timelines, sink);
}

static enum site_kind kind_of(struct timelines *timelines, uint32_t site)
{
    uint8_t *kind = vector_get(&timelines->kinds, uint8_t, site);
    if (!kind && !(kind = vector_reach(&timelines->kinds, uint8_t, site)))
        return SITE_OTHER;
    if (*kind == SITE_UNSEEN)
        *kind = (uint8_t)site_kind_of(catalog_site(timelines->catalog, site), timelines->step_name);
    return *kind;
}

static struct timeline *timeline_of(struct timelines *timelines, uint32_t process)
{
    return vector_reach(&timelines->processes, struct timeline, process);
}

#define KEEP(timeline, list, item) keep(timeline, &(timeline)->list, &(item), sizeof(item))

static inline void keep(struct timeline *timeline, struct vector *list, const void *item,
                        size_t size)
{
    timeline->too_long |= list->count == MAX_SLICES;
    if (!timeline->too_long)
        timeline_append_sized(timeline, list, item, size);
}

static void keep_wait(struct timeline *timeline, struct slice slice, struct reader details)
{
    struct stream_wait wait = {.slice = slice};
    for (struct detail detail; details_next(&details, &detail);) {
        if (detail_is(&detail, "wait_on_stream"))
            wait.on_stream = detail.bits;
        if (detail_is(&detail, "wait_on_cuda_event_record_corr_id") && (int64_t)detail.bits > 0)
            wait.on_call = detail.bits;
    }
    KEEP(timeline, waits, wait);
}

static void keep_graph_id(struct timeline *timeline, uint64_t launch, struct reader details)
{
    const struct graph_id *latest =
        vector_get(&timeline->graph_ids, struct graph_id, timeline->graph_ids.count - 1);
    if (latest && latest->launch == launch)
        return;

    for (struct detail detail; details.left && details_next(&details, &detail);) {
        struct graph_id id = {launch, detail.bits};
        if (id.graph && (detail_is(&detail, DETAIL_GRAPH) || detail_is(&detail, DETAIL_GRAPH_ID)))
            KEEP(timeline, graph_ids, id);
    }
}

static void keep_work(struct timeline *timeline, struct slice slice, const struct event *event,
                      struct reader details, const struct catalog *catalog)
{
    struct work work = {slice, event->value,
                        .activity = catalog_site(catalog, slice.site)->activity};
    KEEP(timeline, works, work);
    keep_graph_id(timeline, slice.id, details);
}

static void keep_step(struct timeline *timeline, struct slice slice, const struct event *event,
                      const struct timelines *timelines)
{
    int64_t number;
    is_step(catalog_site(timelines->catalog, event->site)->name, timelines->step_name, &number);
    slice.id = step_id(event, number);
    KEEP(timeline, steps, slice);
}

static void keep_host_span(struct timeline *timeline, struct slice slice, struct reader details,
                           struct timelines *timelines)
{
    const char *name = details.left ? catalog_site(timelines->catalog, slice.site)->name : NULL;
    slice.id = host_span_id(timeline->host.count,
                            name ? shapes_add(&timelines->shapes, name, details) : 0);
    KEEP(timeline, host, slice);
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

        enum site_kind kind = kind_of(timelines, event->site);
        switch (site_kind_is_call(kind) ? SITE_CALL : kind) {
        case SITE_WORK:
            keep_work(timeline, slice, event, details_of(batch, event), timelines->catalog);
            break;
        case SITE_GAP:
            intervals_add(&timeline->trace_gaps, slice.start_ns, slice.end_ns);
            if (!strcmp(catalog_site(timelines->catalog, slice.site)->name, CYCLE_GAP_NAME))
                intervals_add(&timeline->breaks, slice.start_ns, slice.end_ns);
            break;
        case SITE_WAIT:
            keep_wait(timeline, slice, details_of(batch, event));
            break;
        case SITE_CALL:
            slice.id = event->flags & EVENT_FAILED && site_kind_is_launch(kind) ? 0 : slice.id;
            KEEP(timeline, calls, slice);
            break;
        case SITE_STEP:
            keep_step(timeline, slice, event, timelines);
            keep_host_span(timeline, slice, (struct reader){0}, timelines);
            break;
        case SITE_OPERATOR:
        case SITE_RANGE:
        case SITE_FRAME:
            keep_host_span(timeline, slice, details_of(batch, event), timelines);
            break;
        case SITE_ALLOCATION:
            timeline_take_allocation(timeline, slice, details_of(batch, event));
            break;
        case SITE_LANE:
            /* An accumulated span has no real position, so the path uses the span around it. */
            if (!event_is_accumulated(event) && wants_lane_span(timeline, slice.end_ns))
                KEEP(timeline, lanes, slice);
            break;
        case SITE_CLAIM:
            slice.id = event->value;
            timeline->lacks_claims = timeline->claims.count == MAX_SLICES / 8;
            if (!timeline->lacks_claims)
                KEEP(timeline, claims, slice);
            break;
        case SITE_SEND:
            KEEP(timeline, sends, slice);
            break;
        case SITE_RECEIVE:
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
        if (!timeline || kind_of(timelines, span->site) != SITE_WORK)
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
    if (!timeline || operation->member == NONE || operation->timing == TIMING_NONE)
        return;

    struct slice slice = {operation->start_ns, operation->start_ns + operation->duration_ns,
                          operation->id, operation->site, NONE};
    if (catalog_member(timelines->catalog, operation->member)->numbering != NUMBERING_RECORDED)
        KEEP(timeline, kernel_collectives, slice);
    if (!operation->sequence ||
        !function_named(catalog_site(timelines->catalog, operation->site)->name)->synchronizes)
        return;

    struct sync_point sync_point = {
        slice, catalog_member(timelines->catalog, operation->member)->key.communicator,
        operation->sequence, 0};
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
    vector_free(&timeline->gpus);
    vector_free(&timeline->peaks);
    vector_free(&timeline->launchers);
    vector_free(&timeline->polls);
    vector_free(&timeline->graph_ids);
    host_threads_free(&timeline->threads);
    intervals_free(&timeline->holes);
    intervals_free(&timeline->trace_gaps);
    intervals_free(&timeline->breaks);
    vector_free(&timeline->kernel_collectives);
}

/* A path across a gap in the trace would blame the host for the time of the missing work. */
static void find_path(struct timeline *timeline, struct profile *profile)
{
    if (timeline_message_path(timeline, profile))
        return;

    profile->figures.has_no_path = (profile->figures.trace_gaps_ns && profile->figures.has_gpu) ||
                                   gpu_clock_is_unusable(&profile->figures.clock);
    if (profile->figures.has_no_path)
        return;

    timeline_polling(timeline);
    timeline_path(timeline, profile);
}

/* If the clocks cannot be fitted, nothing may be concluded from when work was launched. */
static void forget_launches(struct timeline *timeline, struct profile *profile)
{
    vector_each (&timeline->works, struct work, work)
        work->call = work->awaited = work->waiter = NONE;
    timeline->launchers.count = 0;
    timeline->bystander = NONE;
    profile->figures.launch_delay = (struct gt_launch_delay){0};
}

/* The passes need every event, so a timeline that was sampled or cut short gets none. */
static void analyse(struct timeline *timeline, const struct process *process, bool sampled,
                    struct profile *profile)
{
    timeline->steps_before = process->steps_before;
    intervals_merge(&timeline->trace_gaps);
    intervals_merge(&timeline->breaks);
    int64_t breaks_ns = intervals_total_ns(&timeline->breaks);
    profile->figures.trace_gaps_ns = intervals_total_ns(&timeline->trace_gaps) - breaks_ns;
    profile->figures.wall_ns = MAX(profile->figures.wall_ns - breaks_ns, 0);
    profile->figures.timeline_ns = MAX(profile->figures.timeline_ns - breaks_ns, 0);
    timeline->failed |= timeline->trace_gaps.failed || timeline->breaks.failed;

    timeline_find_running(timeline);
    if (sampled || timeline->too_long) {
        profile->figures.timeline = sampled ? TIMELINE_SAMPLED : TIMELINE_TOO_LONG;
        profile->failed |= timeline->failed;
        return;
    }

    profile->figures.has_gpu = process->has_gpu_activity;
    timeline_nest(timeline, profile);
    if (!timeline->failed && timeline_link(timeline, profile)) {
        timeline_gpu_time(timeline, profile);
        timeline_operators(timeline, profile);
        timeline_small_kernels(timeline, profile);
        timeline_memory_peak(timeline, profile);
        if (gpu_clock_is_unusable(&profile->figures.clock))
            forget_launches(timeline, profile);
        timeline_idle(timeline, profile);
        timeline_edges(timeline, process->import.rank_source != NOT_IMPORTED, profile);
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

    const struct process *about = catalog_process(timelines->catalog, process);
    timeline->catalog = timelines->catalog;
    timeline->kinds = &timelines->kinds;
    timeline->shapes = &timelines->shapes;
    timeline->stops_short =
        timelines->is_cut_short || !process_has_finished(about) || timeline->launched.count;
    timeline->cut_at_ns = timelines->is_cut_short ? INT64_MIN : INT64_MAX;
    vector_each (&timeline->calls, const struct slice, call)
        timeline->cut_at_ns = MAX(timeline->cut_at_ns, call->end_ns);

    analyse(timeline, about, timelines->sampled, profile);
    free_timeline(timeline);
}

void timelines_free(struct timelines *timelines)
{
    vector_each (&timelines->processes, struct timeline, timeline)
        free_timeline(timeline);
    vector_free(&timelines->processes);
    vector_free(&timelines->kinds);
    shapes_free(&timelines->shapes);
}
