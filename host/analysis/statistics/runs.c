/* Adds a run, which is one site's durations from one track, to that site's cells. */
#include "analysis/statistics/runs.h"

void track_context_init(struct track_context *context, struct statistics *statistics,
                        uint32_t track, struct place place)
{
    const struct track *about = catalog_track(statistics->catalog, track);
    *context =
        (struct track_context){statistics, track, about->origin == ORIGIN_DEVICE, .place = place};
    if (context->on_lane)
        context->lane = statistics_lane_cells(statistics, track);
    if (context->on_lane && place.sm >= 0)
        context->sm = statistics_sm_cells(statistics, (uint64_t)place.sm, about->device);
}

void run_find_cells(const struct track_context *context, struct run *run)
{
    targets_find(context, run->site, run->kind, &run->targets);
    targets_count_missing(context, &run->targets, run->kind, run->durations.count);
    if (!context->is_cached)
        targets_prefetch(&run->targets, histogram_bucket(run->durations.ns[0]));
}

void run_prefetch_buckets(const struct run *run)
{
    for (int which = run->counts ? LANE : WHOLE; which < CELLS; which++)
        if (run->targets.cells[which])
            durations_prefetch(&run->durations, &run->targets.cells[which]->summary.histogram);
}

void run_sum(const struct track_context *context, struct run *run)
{
    run->moments = NO_MOMENTS;
    if (!event_has_duration(run->kind))
        return;

    durations_sum(&run->durations);
    moments_add_sums(&run->moments, &run->durations);
    run->moments.first_ns = run->first_ns;
    run->moments.last_ns = run->last_ns;

    if (!context->is_cached)
        run_prefetch_buckets(run);
}

void run_finish(const struct track_context *context, const struct run *run)
{
    struct histogram *histograms[CELLS];
    for (int which = 0; which < CELLS; which++) {
        struct cell *cell = run->targets.cells[which];
        histograms[which] = cell ? &cell->summary.histogram : NULL;
        if (cell)
            moments_merge(&cell->summary.moments, &run->moments);
    }

    if (run->counts)
        durations_move_counts(&run->durations, run->counts, histograms, CELLS);
    else if (event_has_duration(run->kind))
        durations_count(&run->durations, histograms, CELLS);

    /* A deferred run may be older than what the cell has, and must then leave its place alone. */
    struct cell *lane = run->targets.cells[LANE];
    if (lane && run->moments.last_ns == lane->summary.moments.last_ns)
        lane->place = context->place;
}
