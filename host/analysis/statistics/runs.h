/* Adding runs to the statistics. A run is one site's durations from one track, so that the site's
 * cells are looked up once and its sums are made with vectors. */
#ifndef ANALYSIS_STATISTICS_RUNS_H
#define ANALYSIS_STATISTICS_RUNS_H

#include "analysis/statistics/cells.h"
#include "event/durations.h"

/* Whose events are being added. It holds until another track's is started. */
struct adding {
    struct statistics *statistics;
    uint32_t track;
    bool on_lane;
    bool is_cached; /* its cells probably are */
    struct place place;
    struct breakdown lane;
    struct breakdown sm;
};

enum { WHOLE, LANE, SM, CELLS };

/* Where one site's events count. Any cell may be NULL. */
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

void adding_start(struct adding *adding, struct statistics *statistics, uint32_t track,
                  struct place place);

/* With thousands of lanes or sites the cells are not in the cache. So several runs take each of
 * these steps together, and each step asks for the next one's memory. Between the last two, more
 * may be added to a run's moments. */
void run_aim(const struct adding *adding, struct run *run);
void run_sum(const struct adding *adding, struct run *run);
void run_finish(const struct adding *adding, const struct run *run);

/* For a run that was summed elsewhere, in place of run_sum. */
void run_prefetch_buckets(const struct run *run);

/* Finds the cells in which a site's events of that kind count, making any that are new. */
static inline void adding_find_targets(const struct adding *adding, uint32_t number, unsigned kind,
                                       struct targets *targets)
{
    struct statistics *statistics = adding->statistics;
    struct site_statistics *site = statistics_site(statistics, number);
    bool on_lane = site && adding->on_lane && (kind == EVENT_SPAN || kind == EVENT_CLAIM);
    bool on_sm = on_lane && kind == EVENT_SPAN;

    targets->site = site;
    targets->cells[WHOLE] = site ? &site->whole : NULL;
    targets->cells[LANE] = on_lane ? breakdown_cell(statistics, &adding->lane, number) : NULL;
    targets->cells[SM] = on_sm ? breakdown_cell(statistics, &adding->sm, number) : NULL;
}

/* Counts `events` as over the limit if their targets lack a cell. */
static inline void adding_count_missing(const struct adding *adding, const struct targets *targets,
                                        unsigned kind, uint64_t events)
{
    bool lacks_breakdown = !targets->cells[LANE] || (!targets->cells[SM] && adding->place.sm >= 0);
    if (UNLIKELY(!targets->site || (lacks_breakdown && adding->on_lane && kind == EVENT_SPAN)))
        adding->statistics->counters[COUNTER_OVER_LIMIT] += events;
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
