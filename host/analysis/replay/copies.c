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
    double flights_ns; /* of the long waits */
    double count;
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
    fitter_count_signals(fitter, line->waits, line->signals);
    for (size_t k = 0; k < count; k++) {
        const struct moment *wait = series_at(line->waits, k);
        int64_t need = line_need(line, k);
        too_early += need > fitter->counts[k];
        if (need && need <= fitter->counts[k] && fitter->waits[wait->segment].is_long) {
            flights_ns += wait->ns - series_at(line->signals, (size_t)need - 1)->ns;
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
    uint32_t first = series_at(slot_waits, 0)->segment + 1;
    uint32_t end = model_lane(model, model_segment(model, first - 1)->lane)->end;
    *flight_ns = HUGE_VAL;

    for (uint32_t index = first; index < MIN(end, first + MAX_ISSUING_SEGMENTS); index++) {
        const struct segment *issue = model_segment(model, index);
        if (issue->site == slot_waits->key.site)
            break;
        if (issue->is_wait || issue->is_send)
            continue;

        struct series_key key = {slot_waits->key.scope, slot_waits->key.group, issue->site,
                                 issue->is_part ? issue->context : ANY};
        struct line line = line_in_order(waits, fitter_series(fitter, key));
        double mean_ns = mean_flight_ns(fitter, &line);
        if (mean_ns < *flight_ns) {
            best = line;
            *flight_ns = mean_ns;
        }
    }
    return best;
}

static bool try_scope(struct fitter *fitter, const struct wait_class *class, uint32_t scope,
                      const struct series *slot_waits, struct trial *trial)
{
    struct series *waits =
        fitter_series(fitter, (struct series_key){scope, class->key.group, class->key.site, ANY});
    double flight_ns;
    struct line line = find_issue(fitter, slot_waits, waits, &flight_ns);
    if (!waits->moments.count || !line.waits ||
        (scope_is_lane(fitter, scope) && line.step != line.period))
        return false;

    model_append(fitter->model, &trial->lines, line);
    trial->flights_ns += flight_ns;
    trial->count += flight_ns > 0;
    for (uint32_t lane = 0; lane < fitter->model->lanes.count; lane++)
        *vector_at(&trial->is_covered, bool, lane) |= scope_has_lane(fitter, scope, lane);
    return true;
}

/* Either each consumer waits for every copy, or the consumers divide the copies between them. */
static void try_producer(struct fitter *fitter, const struct wait_class *class,
                         const struct line *slots, struct trial *trial)
{
    const struct model *model = fitter->model;
    const struct segment *freeing = model_segment(model, series_at(slots->signals, 0)->segment);
    uint32_t scope = slots->signals->key.scope;
    if (fitter->has_shared_blocks)
        scope = scope_of_block(model_lane(model, freeing->lane)->block);
    else if (model->selection->block_count == 1 && slots->waits->key.scope == SCOPE_OF_ALL)
        scope = SCOPE_OF_ALL;
    if (*vector_at(&trial->is_covered, bool, freeing->lane))
        return;

    bool any = false;
    for (uint32_t lane = 0; lane < model->lanes.count; lane++)
        if (scope_has_lane(fitter, scope, lane) &&
            model_lane(model, lane)->group == class->key.group)
            any |= try_scope(fitter, class, scope_of_lane(fitter, lane), slots->waits, trial);
    if (!any)
        try_scope(fitter, class, scope, slots->waits, trial);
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
        vector_each (&other->lines, const struct line, line)
            if (line->cause == GT_WAIT_SLOT && line->signals->key.group == class->key.group &&
                other->key.group != class->key.group && other->explained > 0.5)
                try_producer(fitter, class, line, &trial);

    bool are_copies = trial.flights_ns > trial.count * class->wake_ns;
    vector_each (&trial.lines, struct line, line) {
        line->cause = are_copies ? GT_WAIT_COPY : GT_WAIT_RESULT;
        line_add_needs(fitter, line);
    }

    bool fits = trial.lines.count > 0;
    class->may_be_pool &= !fits || !are_copies;
    vector_free(&trial.lines);
    vector_free(&trial.is_covered);
    return fits;
}
