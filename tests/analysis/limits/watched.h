/* Passes a simulated kernel to the sinks that a live process has, perhaps through a faulty lens. */
#ifndef TESTS_LIMITS_WATCHED_H
#define TESTS_LIMITS_WATCHED_H

#include <math.h>

#include "analysis/passes/passes.h"
#include "support/pipelines/families.h"
#include "support/pipelines/generate.h"
#include "support/pipelines/trace.h"
#include "support/test.h"

/* How the trace differs from the simulated run. */
struct lens {
    int64_t timer_step_ns;
    int64_t from_ns;    /* events that end sooner after the start are not seen */
    int64_t shift_ns;   /* added to every time */
    const char *hidden; /* a site whose spans are not seen */
    const char *late;   /* a site whose spans end `late_ns` after they gave their signal */
    int64_t late_ns;
};

static struct {
    struct catalog catalog;
    struct sink lens_sink;
    struct lens lens;
    struct excerpts excerpts;
    struct statistics statistics;
    int64_t wall_ns;
    int64_t held_until_ns[MAX_WORKERS]; /* by track: the end of its latest span */
    gt_snapshot *snapshot;
} watched;

static inline int64_t seen_time_ns(int64_t time_ns)
{
    return time_ns - time_ns % MAX(watched.lens.timer_step_ns, 1) + watched.lens.shift_ns;
}

static inline void pass_through_lens(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    const struct lens *lens = &watched.lens;
    static struct event events[BATCH_EVENTS];
    struct batch seen = *batch;
    seen.events = events;
    seen.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct event event = batch->events[i];
        const char *name = catalog_site(&watched.catalog, event.site)->name;
        int64_t end_ns = event.time_ns + event.duration_ns;
        if (end_ns < NS_PER_S + lens->from_ns || !text_compare(name, lens->hidden))
            continue;

        if (lens->late) {
            int64_t *held_until_ns = &watched.held_until_ns[batch->track];
            event.time_ns = MAX(event.time_ns, *held_until_ns);
            end_ns = MAX(end_ns + (strcmp(name, lens->late) ? 0 : lens->late_ns), *held_until_ns);
            *held_until_ns = end_ns;
        }
        event.time_ns = seen_time_ns(event.time_ns);
        event.duration_ns = seen_time_ns(end_ns) - event.time_ns;
        event.nested_ns = MIN(event.nested_ns, event.duration_ns);
        events[seen.count++] = event;
    }
    if (seen.count)
        sink_events(&watched.excerpts.sink, &seen);
}

static inline int stop_watching(void **state)
{
    (void)state;
    gt_snapshot_free(watched.snapshot);
    excerpts_clear(&watched.excerpts);
    statistics_free(&watched.statistics);
    catalog_free(&watched.catalog);
    memset(&watched, 0, sizeof watched);
    return 0;
}

static inline void start_watching(void)
{
    stop_watching(NULL);
    excerpts_init(&watched.excerpts, &watched.catalog, EXCERPTS_FOR_VERDICT);
    statistics_init(&watched.statistics, &watched.catalog);
    watched.lens_sink.events = pass_through_lens;
    watched.excerpts.sink.next = &watched.statistics.sink;
}

static inline void launch(const struct workload *workload, struct lens lens)
{
    watched.lens = lens;
    watched.wall_ns +=
        workload_emit(workload, NO_CHANGE, &watched.catalog, &watched.lens_sink) - lens.from_ns;
    catalog_device(&watched.catalog, 0)->timer_step_ns = MAX(lens.timer_step_ns, 1);
}

static inline void take_snapshot(void)
{
    const struct excerpts *excerpts = &watched.excerpts;
    struct file_results live = {.thresholds = DEFAULT_THRESHOLDS,
                                .excerpts = &(struct vector){(void *)&excerpts, 1, 1}};
    gt_snapshot_free(watched.snapshot);
    assert_ok(snapshot_take_whole(&watched.statistics, NULL, &live, &watched.snapshot));
}

/* Returns the primary finding. */
static inline const struct gt_finding *judge(void)
{
    take_snapshot();
    assert_non_null(watched.snapshot->summary.bottleneck);
    return watched.snapshot->summary.bottleneck;
}

static inline const struct gt_finding *watch(const struct workload *workload, struct lens lens)
{
    start_watching();
    launch(workload, lens);
    return judge();
}

#define assert_verdict(finding, expected_id, expected_site) \
    do {                                                    \
        const struct gt_finding *verdict = (finding);       \
        assert_string_equal(verdict->id, expected_id);      \
        assert_string_equal(verdict->site, expected_site);  \
    } while (0)

/* Each estimate's share of the run is compared with what a rerun with that change gains. */
static inline void assert_estimates_within(const struct workload *workload, double tolerance)
{
    int64_t wall_ns = simulate(workload, NO_CHANGE, NULL);
    const struct gt_what_if *row;
    assert_non_null(gt_snapshot_what_if(watched.snapshot, 0));
    for (size_t i = 0; (row = gt_snapshot_what_if(watched.snapshot, i)); i++) {
        struct sim_change change = {workload_find_site(workload, row->site), row->change,
                                    row->factor};
        double truth = (double)true_gain_ns(workload, wall_ns, change) / (double)wall_ns;
        double estimate = (double)row->gain_ns / (double)watched.wall_ns;
        if (fabs(estimate - truth) > tolerance)
            fail_msg("change %d of %s by %g is estimated at %.3f of the run, and gains %.3f",
                     row->change, row->site, row->factor, estimate, truth);
    }
}

#endif
