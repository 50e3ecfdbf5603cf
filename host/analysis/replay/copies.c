/* Explains a consumer's waits by asynchronous copies, which its producer only issues.
 *
 * Nothing is traced when a copy arrives. But the producer waits for the consumer's slots, which
 * says who it is, and copies are consumed in the order of their issue. So a wait that blocked gives
 * the time that its copy was in flight. */
#include <math.h>

#include "analysis/replay/fit.h"

enum { MAX_ISSUING_SEGMENTS = 16, WAITS_FOR_OUTLIER = 50 };

struct trial {
    struct vector lines;
    struct flights flights;
    struct vector is_covered; /* bool, by lane */
};

/* Returns the mean time from a signal to the end of its long wait, or HUGE_VAL if the waits cannot
 * be taking the signals in order. */
static double mean_flight_ns(struct fitter *fitter, const struct line *line)
{
    size_t count = line->waits->moments.count;
    size_t too_early = 0;
    double flights_ns = 0;
    double long_waits = 0;
    for (size_t k = 0; k < count; k++) {
        const struct moment *wait = series_at(line->waits, k);
        const struct moment *issue =
            vector_get(&line->signals->moments, struct moment, (size_t)line_need(line, k) - 1);
        if (!issue || issue->ns > wait->ns) {
            too_early++;
        } else if (fitter->waits[wait->segment].is_long) {
            flights_ns += wait->ns - issue->ns;
            long_waits++;
        }
    }
    return too_early * WAITS_FOR_OUTLIER > count ? HUGE_VAL : flights_ns / MAX(long_waits, 1);
}

/* The copy is issued by one of the segments between two of the producer's waits for a slot. Any of
 * them may be, so it is taken to be the last that fits. */
static struct line find_issue(struct fitter *fitter, const struct series *slot_waits,
                              struct series *waits, double *flight_ns)
{
    const struct model *model = fitter->model;
    struct line best = {0};
    uint32_t first = series_at(slot_waits, 0)->segment;
    uint32_t end = model_lane(model, model_segment(model, first)->lane)->end;
    *flight_ns = HUGE_VAL;

    for (uint32_t index = first; index < MIN(end, first + MAX_ISSUING_SEGMENTS); index++) {
        const struct segment *issue = model_segment(model, index);
        if (index > first && issue->site == slot_waits->key.site)
            break;
        if (issue->is_send)
            continue;

        struct series_key key = {slot_waits->key.scope, slot_waits->key.group, issue->site,
                                 issue->is_part && !issue->is_wait ? issue->context : ANY};
        struct line line = line_in_order(waits, fitter_series(fitter, key));
        double mean_ns = mean_flight_ns(fitter, &line);
        if (mean_ns < *flight_ns) {
            best = line;
            *flight_ns = mean_ns;
        }
    }
    return best;
}

static void count_flights(const struct fitter *fitter, const struct line *line, struct trial *trial)
{
    for (size_t k = 0; k < line->waits->moments.count; k++) {
        const struct moment *wait = series_at(line->waits, k);
        const struct moment *issue =
            vector_get(&line->signals->moments, struct moment, (size_t)line_need(line, k) - 1);
        if (issue)
            flights_add(&trial->flights, &fitter->waits[wait->segment], wait->ns - issue->ns);
    }
}

/* Returns how many waits a lane has before it first runs a stage other than its loop's. */
static size_t waits_in_tile(const struct model *model, const struct series *waits)
{
    uint32_t first = series_at(waits, 0)->segment;
    const struct segment *wait = model_segment(model, first);
    size_t count = 0;
    for (uint32_t index = first; index < model_lane(model, wait->lane)->end; index++) {
        const struct segment *segment = model_segment(model, index);
        count += segment->site == wait->site;
        if (!segment->is_wait && !segment->is_part && !segment->is_send &&
            segment->site != wait->context)
            break;
    }
    return count;
}

/* Consumers that take whole tiles in turn may overlap, so that their waits end out of the copies'
 * order. Returns the waits in that order, or as they are if the lanes have no tiles. */
static struct series *order_by_tiles(struct fitter *fitter, struct series *waits)
{
    struct model *model = fitter->model;
    size_t tile = waits->moments.count ? waits_in_tile(model, waits) : 0;
    if (tile < 2 || tile * 4 > waits->moments.count)
        return waits;

    struct series_key key = {waits->key.scope, waits->key.group, waits->key.site, BY_TILES};
    struct series *ordered = fitter_series(fitter, key);
    key.context = BEFORE_WORK;
    for (size_t first = 0; !model->failed && ordered->moments.count < waits->moments.count;
         first += tile) {
        for (uint32_t lane = 0; lane < model->lanes.count; lane++) {
            key.scope = scope_of_lane(fitter, lane);
            const struct series *own =
                scope_has_lane(fitter, waits->key.scope, lane) ? fitter_series(fitter, key) : NULL;
            for (size_t k = first; own && k < MIN(first + tile, own->moments.count); k++)
                model_append(model, &ordered->moments, *series_at(own, k));
        }
    }
    return ordered;
}

static bool try_scope(struct fitter *fitter, const struct wait_class *class, uint32_t scope,
                      const struct series *slot_waits, struct trial *trial)
{
    struct series *waits = fitter_series(
        fitter, (struct series_key){scope, class->key.group, class->key.site, BEFORE_WORK});
    double flight_ns;
    if (!scope_is_lane(fitter, scope))
        waits = order_by_tiles(fitter, waits);
    struct line line = find_issue(fitter, slot_waits, waits, &flight_ns);
    if (!waits->moments.count || !line.waits ||
        ((scope_is_lane(fitter, scope) || class->lanes == 1) && line.step < line.period) ||
        (scope_is_lane(fitter, scope) && line.step > line.period && class->lanes > 1))
        return false;

    model_append(fitter->model, &trial->lines, line);
    count_flights(fitter, &line, trial);
    for (uint32_t lane = 0; lane < fitter->model->lanes.count; lane++)
        *vector_at(&trial->is_covered, bool, lane) |= scope_has_lane(fitter, scope, lane);
    return true;
}

/* Either each consumer in the scope waits for every copy, or they divide the copies among them. */
static void try_producer(struct fitter *fitter, const struct wait_class *class,
                         const struct series *slot_waits, uint32_t scope, struct trial *trial)
{
    const struct model *model = fitter->model;
    bool any = false;
    for (uint32_t lane = 0; lane < model->lanes.count; lane++)
        if (scope_has_lane(fitter, scope, lane) &&
            model_lane(model, lane)->group == class->key.group)
            any |= *vector_at(&trial->is_covered, bool, lane) ||
                   try_scope(fitter, class, scope_of_lane(fitter, lane), slot_waits, trial);
    if (!any)
        try_scope(fitter, class, scope, slot_waits, trial);
}

/* A producer serves the consumers of its own block. Without blocks, it serves those whose slots it
 * waits for. */
static void try_producers(struct fitter *fitter, const struct wait_class *class,
                          const struct wait_class *producers, struct trial *trial)
{
    const struct model *model = fitter->model;
    const struct line *first = vector_get(&producers->lines, struct line, 0);
    if (first && (first->cause != GT_WAIT_SLOT || first->signals->key.group != class->key.group))
        return;

    /* If the producer too wakes long after its signals, lanes are being preempted. */
    if (producers->long_ns > 0.1 * class->long_ns && producers->explained < 0.5)
        return;

    struct series_key key = {SCOPE_OF_ALL, producers->key.group, producers->key.site, BEFORE_WORK};
    if (fitter->has_shared_blocks) {
        for (uint32_t block = 0; block < model->selection->block_count; block++) {
            key.scope = scope_of_block(block);
            const struct series *slot_waits = fitter_series(fitter, key);
            if (slot_waits->moments.count)
                try_producer(fitter, class, slot_waits, key.scope, trial);
        }
    } else if (producers->lanes == 1 && (first || table_count(&fitter->classes) == 2)) {
        try_producer(fitter, class, fitter_series(fitter, key), SCOPE_OF_ALL, trial);
    } else {
        vector_each (&producers->lines, const struct line, line)
            if (scope_is_lane(fitter, line->waits->key.scope))
                try_producer(fitter, class, line->waits, line->signals->key.scope, trial);
    }
}

/* Whether the class waits for slots itself, or its lanes get the producer's results elsewhere. */
static bool is_other_wait(const struct fitter *fitter, const struct wait_class *class,
                          uint32_t producer)
{
    table_each (&fitter->classes, const struct wait_class, other) {
        const struct line *line = vector_get(&other->lines, struct line, 0);
        if (!line || other->key.group != class->key.group || other->explained < 0.5)
            continue;
        if (other == class ? line->cause == GT_WAIT_SLOT && line->signals->key.group != producer
                           : line->signals->key.group == producer && !line->depth &&
                                 line->step == line->period)
            return true;
    }
    return false;
}

bool fit_copies(struct fitter *fitter, struct wait_class *class)
{
    struct trial trial = {0};
    if (!fitter->model->has_start)
        return false;
    if (!vector_reach(&trial.is_covered, bool, fitter->model->lanes.count)) {
        fitter->model->failed = true;
        return false;
    }

    table_each (&fitter->classes, const struct wait_class, other)
        if (other->key.group != class->key.group && !other->with_messages &&
            !is_other_wait(fitter, class, other->key.group))
            try_producers(fitter, class, other, &trial);

    bool fits = flights_are_copies(trial.flights);
    vector_each (&trial.lines, struct line, line) {
        line->cause = GT_WAIT_COPY;
        if (fits)
            line_add_needs(fitter, line);
    }

    class->may_be_pool &= !fits;
    vector_free(&trial.lines);
    vector_free(&trial.is_covered);
    return fits;
}
