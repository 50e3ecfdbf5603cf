/* Adds a batch to the statistics, by the fastest method that applies.
 *
 * A loop's batch is summed in place (loop.c). Any other is sorted into a run for each site
 * (runs.h), unless it has an accumulated span or the runs would be short. In the second case a
 * lane's spans are deferred (bins.c). Whatever is left is added one event at a time. */
#include <stdlib.h>

#include "analysis/statistics/bulk.h"
#include "analysis/statistics/runs.h"

enum {
    SHORTEST_MEAN_RUN = 4,
    MAX_RUNS = BATCH_EVENTS / SHORTEST_MEAN_RUN,
    MAX_LANE_RUNS = 32,
    RUN_START = 16, /* so that no run's end is 0, and runs share no cache set */
    RUN_STRIDE = RUN_START + BATCH_EVENTS,
    GROUP_EVENTS = 16
};

struct batch_run {
    struct run run;
    uint32_t first; /* the index in the batch of its first event */
    uint32_t last;
};

struct runs {
    size_t count;
    size_t max_count;
    struct batch_run each[MAX_RUNS];
    uint32_t durations_ns[MAX_RUNS * RUN_STRIDE];
};

/* Adds a span, unless accumulated, to its value's and size's cells and its site's slowest. */
static inline void add_span_details(const struct track_context *context,
                                    struct site_statistics *site, const struct event *event)
{
    if (event_is_accumulated(event))
        return;

    if (event->flags & EVENT_HAS_VALUE)
        cell_add_event(statistics_value_cell(context->statistics, site, event->value), event);

    if (event->bytes && site->is_transfer && !(event->flags & EVENT_FAILED)) {
        struct cell_key key = {event->site, SCOPE_SIZE, power_of_two_from(event->bytes), 0};
        cell_add_event(statistics_cell(context->statistics, key), event);
    }

    statistics_offer_event(site, context->track, context->place, event);
}

/* With thousands of sites the cells are not in the cache, so a group's are prefetched first. */
static void add_group(const struct track_context *context, const struct event *events, size_t count)
{
    struct targets targets[GROUP_EVENTS];
    uint32_t buckets[GROUP_EVENTS];
    for (size_t i = 0; i < count; i++) {
        targets_find(context, events[i].site, events[i].kind, &targets[i]);
        targets_count_missing(context, &targets[i], events[i].kind, event_turns(&events[i]));
        buckets[i] = histogram_bucket(events[i].duration_ns);
        targets_prefetch(&targets[i], buckets[i]);
    }

    for (size_t i = 0; i < count; i++)
        for (int which = 0; which < CELLS; which++)
            if (targets[i].cells[which])
                histogram_prefetch_bucket(&targets[i].cells[which]->summary.histogram, buckets[i]);

    for (size_t i = 0; i < count; i++) {
        for (int which = 0; which < CELLS; which++)
            cell_add_event(targets[i].cells[which], &events[i]);
        if (targets[i].cells[LANE])
            targets[i].cells[LANE]->place = context->place;
        if (targets[i].site && event_has_duration(events[i].kind))
            add_span_details(context, targets[i].site, &events[i]);
    }
}

static void add_one_by_one(const struct track_context *context, const struct batch *batch)
{
    struct event group[GROUP_EVENTS];
    for (size_t done = 0; done < batch->count; done += GROUP_EVENTS) {
        size_t count = MIN(batch->count - done, GROUP_EVENTS);
        for (size_t i = 0; batch->columns && i < count; i++)
            columns_copy_event(batch->columns, done + i, &group[i]);
        add_group(context, batch->columns ? group : batch->events + done, count);
    }
}

/* Returns where the new run's durations go, or 0 if there are too many runs. */
static uint32_t start_run(struct runs *runs, size_t index, uint32_t site)
{
    if (runs->count == runs->max_count)
        return 0;

    struct batch_run *each = &runs->each[runs->count];
    each->run.site = site;
    each->first = (uint32_t)index;
    each->last = NONE;
    return (uint32_t)runs->count++ * RUN_STRIDE + RUN_START;
}

/* Returns false if the batch is not worth sorting into runs. */
ALWAYS_INLINE bool sort_into_runs(struct runs *runs, uint32_t *ends, const struct batch *batch,
                                  bool in_columns)
{
    const struct columns *columns = batch->columns;
    const struct event *events = batch->events;
    int64_t all_bits = 0;

#pragma GCC unroll 4
    for (size_t i = 0, count = batch->count; i < count; i++) {
        uint32_t site = in_columns ? columns->sites[i] : events[i].site;
        int64_t duration_ns = in_columns ? columns->durations_ns[i] : events[i].duration_ns;
        if (!in_columns && UNLIKELY(event_is_accumulated(&events[i])))
            return false;

        uint32_t end = ends[site];
        if (UNLIKELY(!end) && !(end = start_run(runs, i, site)))
            return false;

        runs->durations_ns[end] = (uint32_t)duration_ns;
        ends[site] = end + 1;
        all_bits |= duration_ns;
    }
    return (uint64_t)all_bits < DURATIONS_LIMIT_NS;
}

static void forget_runs(struct runs *runs, uint32_t *ends)
{
    for (size_t i = 0; i < runs->count; i++)
        ends[runs->each[i].run.site] = 0;
    runs->count = 0;
}

static struct batch_run *run_of(const struct statistics *statistics, uint32_t site)
{
    return &statistics->runs
                ->each[(*vector_at(&statistics->run_ends, uint32_t, site) - 1) / RUN_STRIDE];
}

static void prepare_run(const struct track_context *context, const struct batch *batch,
                        struct batch_run *each)
{
    const struct runs *runs = context->statistics->runs;
    struct run *run = &each->run;
    size_t start = (size_t)(each - runs->each) * RUN_STRIDE + RUN_START;
    size_t end = *vector_at(&context->statistics->run_ends, uint32_t, run->site);
    struct event first = batch_event(batch, each->first);

    run->kind = first.kind;
    run->counts = NULL;
    run->first_ns = first.time_ns;
    run->durations = (struct durations){.ns = &runs->durations_ns[start], .count = end - start};
    run_find_cells(context, run);
}

static void find_lasts(const struct statistics *statistics, const struct batch *batch)
{
    for (size_t i = batch->count - 1, left = statistics->runs->count; left > 0; i--) {
        struct event event = batch_event(batch, i);
        struct batch_run *each = run_of(statistics, event.site);
        if (each->last == NONE) {
            each->last = (uint32_t)i;
            each->run.last_ns = event.time_ns + event.duration_ns;
            left--;
        }
    }
}

static void add_rest(const struct track_context *context, const struct batch *batch)
{
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        struct run *run = &run_of(context->statistics, event->site)->run;
        if (!event_has_duration(run->kind)) {
            moments_add_instant(&run->moments, event);
        } else if (run->targets.site) {
            moments_add_rest(&run->moments, event);
            add_span_details(context, run->targets.site, event);
        }
    }
}

static void add_parents(const struct statistics *statistics, const struct batch *batch)
{
    const struct columns *columns = batch->columns;
    for (size_t index = 0; columns->has_parents && index < batch->count; index++) {
        struct moments *moments = &run_of(statistics, columns->sites[index])->run.moments;
        moments->nested += columns->nested_ns[index];
        moments->first_ns = MIN(moments->first_ns, columns_start_ns(columns, index));
    }
}

static void offer_slowest(const struct track_context *context, const struct batch *batch,
                          const struct batch_run *each)
{
    struct site_statistics *site = each->run.targets.site;
    if (!site || each->run.moments.max <= site->slowest_floor_ns)
        return;

    for (size_t i = each->first; i <= each->last; i++) {
        if ((batch->columns ? batch->columns->sites[i] : batch->events[i].site) == each->run.site) {
            struct event event = batch_event(batch, i);
            statistics_offer_event(site, context->track, context->place, &event);
        }
    }
}

static void add_runs(const struct track_context *context, const struct batch *batch,
                     struct runs *runs)
{
    const struct batch_run *end = runs->each + runs->count;
    for (struct batch_run *each = runs->each; each < end; each++)
        prepare_run(context, batch, each);
    find_lasts(context->statistics, batch);

    for (struct batch_run *each = runs->each; each < end; each++) {
        run_sum(context, &each->run);
        if (batch->columns || batch->plain)
            offer_slowest(context, batch, each);
    }

    if (batch->columns) {
        add_parents(context->statistics, batch);
        values_add(context->statistics, batch);
    } else if (!batch->plain) {
        add_rest(context, batch);
    }

    for (const struct batch_run *each = runs->each; each < end; each++)
        run_finish(context, &each->run);
}

/* Once no more cells can be made, a lane with none adds only to its sites, and is not deferred. */
static bool will_defer(const struct track_context *context)
{
    return context->statistics->defers && context->lane.cells &&
           (context->lane.cells->pages.count || statistics_has_room(context->statistics));
}

enum outcome { ADDED, MANY_SITES, UNSUITED };

/* Deferring does little for a batch that is not plain, so such a batch may have MAX_RUNS runs. */
static enum outcome add_as_runs(const struct track_context *context, const struct batch *batch)
{
    struct statistics *statistics = context->statistics;
    if (batch->count < GROUP_EVENTS ||
        !vector_reach(&statistics->run_ends, uint32_t, table_count(&statistics->catalog->sites)) ||
        (!statistics->runs && !(statistics->runs = malloc(sizeof *statistics->runs))))
        return UNSUITED;

    struct runs *runs = statistics->runs;
    uint32_t *ends = statistics->run_ends.items;
    runs->count = 0;
    runs->max_count = MIN(batch->count / SHORTEST_MEAN_RUN,
                          batch->plain && will_defer(context) ? MAX_LANE_RUNS : MAX_RUNS);
    bool sorted = batch->columns ? sort_into_runs(runs, ends, batch, true)
                                 : sort_into_runs(runs, ends, batch, false);

    bool has_many = runs->count >= MAX_LANE_RUNS;
    if (sorted)
        add_runs(context, batch, runs);
    forget_runs(runs, ends);
    return sorted ? ADDED : has_many ? MANY_SITES : UNSUITED;
}

void statistics_add_batch(struct statistics *statistics, const struct batch *batch)
{
    if (batch->columns && loop_add(statistics, batch)) {
        values_add(statistics, batch);
        return;
    }

    struct track_context context;
    track_context_init(&context, statistics, batch->track, batch->place);
    context.is_cached = statistics->latest_track == batch->track;
    statistics->latest_track = batch->track;

    enum outcome outcome = add_as_runs(&context, batch);
    if (outcome == MANY_SITES && will_defer(&context)) {
        struct batch rest = deferred_add(statistics, batch);
        /* Flushing another track's bin may have made the context stale. */
        track_context_init(&context, statistics, batch->track, batch->place);
        add_one_by_one(&context, &rest);
    } else if (outcome != ADDED) {
        add_one_by_one(&context, batch);
    }
}
