/* Explains the waits at a site as a barrier, which no lane leaves before all have arrived. */
#include <math.h>

#include "analysis/replay/fit.h"

/* The time from the last arrival to the lanes' leaving is at most this share of the waiting. */
static const double MAX_LAG_SHARE = 0.35;

enum { MIN_ROUNDS_IF_SLOW = 8 };

struct party {
    const struct series *waits;
    size_t first; /* its wait in the first round that all parties have */
};

struct barrier {
    struct fitter *fitter;
    struct vector parties;
    size_t rounds;
};

static uint32_t wait_in(const struct party *party, size_t round)
{
    return series_at(party->waits, party->first + round)->segment;
}

static double last_arrival_ns(const struct barrier *barrier, size_t round)
{
    double last_ns = -HUGE_VAL;
    vector_each (&barrier->parties, const struct party, party)
        last_ns =
            MAX(last_ns, model_segment(barrier->fitter->model, wait_in(party, round))->start_ns);
    return last_ns;
}

/* A model may begin and end in the middle of a round, so the parties' counts may differ a little.
 */
static bool gather(struct barrier *barrier, uint32_t scope, uint32_t site)
{
    struct fitter *fitter = barrier->fitter;
    barrier->parties.count = 0;
    for (uint32_t lane = 0; lane < fitter->model->lanes.count; lane++) {
        if (!scope_has_lane(fitter, scope, lane))
            continue;

        struct party party = {
            fitter_series(fitter, (struct series_key){scope_of_lane(fitter, lane), ANY, site, ANY}),
            0};
        if (party.waits->moments.count)
            model_append(fitter->model, &barrier->parties, party);
    }

    double first_round_ns = last_arrival_ns(barrier, 0) - fitter->model->selection->timer_step_ns;
    size_t most = 0;
    barrier->rounds = SIZE_MAX;
    vector_each (&barrier->parties, struct party, party) {
        party->first = !fitter->model->has_start && series_at(party->waits, 0)->ns < first_round_ns;
        barrier->rounds = MIN(barrier->rounds, party->waits->moments.count - party->first);
        most = MAX(most, party->waits->moments.count - party->first);
    }
    return barrier->parties.count > 1 && barrier->rounds > 0 && most <= barrier->rounds + 2;
}

/* A slow barrier is told from other waits that overlap by its lanes leaving together. */
static bool is_barrier(const struct barrier *barrier, bool allows_slow)
{
    const struct model *model = barrier->fitter->model;
    double waited_ns = 0;
    double lags_ns = 0;
    double spread_ns = 0;
    for (size_t round = 0; round < barrier->rounds; round++) {
        double arrival_ns = last_arrival_ns(barrier, round);
        double first_out_ns = HUGE_VAL;
        vector_each (&barrier->parties, const struct party, party) {
            const struct segment *wait = model_segment(model, wait_in(party, round));
            first_out_ns = MIN(first_out_ns, wait->end_ns);
            waited_ns += segment_ns(wait);
            lags_ns += wait->end_ns - arrival_ns;
            spread_ns += wait->end_ns;
        }
        spread_ns -= first_out_ns * (double)barrier->parties.count;
        if (first_out_ns < arrival_ns - model->selection->timer_step_ns)
            return false;
    }
    return lags_ns <= MAX_LAG_SHARE * waited_ns ||
           (allows_slow && barrier->rounds >= MIN_ROUNDS_IF_SLOW && spread_ns <= lags_ns / 2);
}

static void add_needs(const struct barrier *barrier)
{
    struct fitter *fitter = barrier->fitter;
    for (size_t round = 0; round < barrier->rounds; round++) {
        struct need need = {.counter = fitter_add_counter(fitter, RAISED_AT_START),
                            .count = (uint32_t)barrier->parties.count,
                            .cause = GT_WAIT_BARRIER};
        double arrival_ns = last_arrival_ns(barrier, round);
        vector_each (&barrier->parties, const struct party, party) {
            uint32_t wait = wait_in(party, round);
            fitter_add_signal(fitter, wait);
            fitter_add_need(fitter, wait, need, arrival_ns);
            if (fitter->waits[wait].class)
                fitter->waits[wait].class->is_fitted = true;
        }
    }
}

static bool try_scope(struct barrier *barrier, uint32_t scope, uint32_t site, bool allows_slow)
{
    bool fits = gather(barrier, scope, site) && is_barrier(barrier, allows_slow);
    if (fits)
        add_needs(barrier);
    return fits;
}

void fit_barrier(struct fitter *fitter, uint32_t site, bool allows_slow)
{
    struct barrier barrier = {.fitter = fitter};
    if (!try_scope(&barrier, SCOPE_OF_ALL, site, allows_slow) && fitter->has_shared_blocks)
        for (uint32_t block = 0; block < fitter->model->selection->block_count; block++)
            try_scope(&barrier, scope_of_block(block), site, allows_slow);
    vector_free(&barrier.parties);
}
