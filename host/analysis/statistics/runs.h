/* Adding runs to the statistics. A run is one site's durations from one track, so that the site's
 * cells are looked up once and its sums are made with vectors. */
#ifndef ANALYSIS_STATISTICS_RUNS_H
#define ANALYSIS_STATISTICS_RUNS_H

#include "analysis/statistics/cells.h"
#include "event/durations.h"

/* The track whose events are being added. It is valid until another track's is initialised. */
struct track_context {
    struct statistics *statistics;
    uint32_t track;
    bool on_lane;
    bool is_cached; /* its cells are probably in the CPU's cache */
    struct place place;
    struct breakdown lane;
    struct breakdown sm;
};

enum { WHOLE, LANE, SM, CELLS };

/* The cells to which one site's events are added. Any of them may be NULL. */
struct targets {
    struct site_statistics *site;
    struct cell *cells[CELLS];
};

struct run {
    uint32_t site;
    uint32_t kind;
    struct durations durations;
    uint64_t *counts; /* by bucket, if the durations have been summed and counted already */
    int64_t first_ns;
    int64_t last_ns;

    struct targets targets;
    struct moments moments;
};

void track_context_init(struct track_context *context, struct statistics *statistics,
                        uint32_t track, struct place place);

/* The three steps of adding a run. Each prefetches the memory for the next, so callers take several
 * runs through each step together. They may add to a run's moments before run_finish. */
void run_find_cells(const struct track_context *context, struct run *run);
void run_sum(const struct track_context *context, struct run *run);
void run_finish(const struct track_context *context, const struct run *run);

/* Call this in place of run_sum for a run that was summed elsewhere. */
void run_prefetch_buckets(const struct run *run);

/* Finds the cells in which a site's events of that kind count, making any that are new. */
static inline void targets_find(const struct track_context *context, uint32_t number, unsigned kind,
                                struct targets *targets)
{
    struct statistics *statistics = context->statistics;
    struct site_statistics *site = statistics_site(statistics, number);
    bool on_lane = site && context->on_lane && (kind == EVENT_SPAN || kind == EVENT_CLAIM);
    bool on_sm = on_lane && kind == EVENT_SPAN;

    targets->site = site;
    targets->cells[WHOLE] = site ? &site->whole : NULL;
    targets->cells[LANE] = on_lane ? breakdown_cell(statistics, &context->lane, number) : NULL;
    targets->cells[SM] = on_sm ? breakdown_cell(statistics, &context->sm, number) : NULL;
}

/* Counts `events` as over the limit if their targets lack a cell. */
static inline void targets_count_missing(const struct track_context *context,
                                         const struct targets *targets, unsigned kind,
                                         uint64_t events)
{
    bool lacks_breakdown = !targets->cells[LANE] || (!targets->cells[SM] && context->place.sm >= 0);
    if (UNLIKELY(!targets->site || (lacks_breakdown && context->on_lane && kind == EVENT_SPAN)))
        context->statistics->counters[COUNTER_OVER_LIMIT] += events;
}

static inline void targets_prefetch(const struct targets *targets, uint32_t bucket)
{
    for (int which = 0; which < CELLS; which++) {
        if (!targets->cells[which])
            continue;

        const struct summary *summary = &targets->cells[which]->summary;
        PREFETCH(&targets->cells[which]->place, 1);
        PREFETCH(&summary->moments.nested, 1);
        PREFETCH(&summary->moments.last_value, 1);
        PREFETCH(&summary->moments.accumulations, 1);
        PREFETCH(&summary->histogram.pages[bucket / HISTOGRAM_PAGE_BUCKETS]);
    }
}

#endif
