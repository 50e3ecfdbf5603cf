/* Lets some long waits vote for the series whose spans ended just before they did. */
#include <stdlib.h>

#include "analysis/replay/line_search.h"
#include "base/compare.h"

enum {
    VOTERS = 12,
    PROPOSALS = 3, /* from each */
    LOOK_BACK = 16 /* segments that a voter looks at */
};

static void vote(struct search *search, struct series_key key)
{
    size_t place = 0;
    while (place < search->candidate_count &&
           memcmp(&search->candidates[place].key, &key, sizeof key) != 0)
        place++;
    if (place == MAX_CANDIDATES)
        return;

    if (place == search->candidate_count)
        search->candidates[search->candidate_count++] = (struct candidate){key, 0};
    search->candidates[place].votes++;
}

static void propose(struct search *search, const struct segment *signal, const struct segment *wait)
{
    const struct fitter *fitter = search->fitter;
    const struct model_lane *lane = model_lane(fitter->model, signal->lane);
    bool shares_block =
        fitter->has_shared_blocks && lane->block == model_lane(fitter->model, wait->lane)->block;
    const uint32_t scopes[] = {shares_block ? scope_of_block(lane->block) : SCOPE_OF_ALL,
                               scope_of_lane(fitter, signal->lane), SCOPE_OF_ALL};

    for (size_t i = 0; i < 2U + (shares_block && search->waits->key.scope == SCOPE_OF_ALL); i++) {
        if (signal->ends_span)
            vote(search, (struct series_key){scopes[i], lane->group, signal->site, ANY});
        if (signal->is_part && !signal->is_wait)
            vote(search,
                 (struct series_key){scopes[i], lane->group, signal->site, signal->context});
    }
}

/* A span that ends after the wait must have been another role's work, and running then. The moment
 * after a like wait is no signal: that lane was only woken at the same time. */
bool could_signal(const struct search *search, const struct segment *signal,
                  const struct segment *wait)
{
    if (signal->is_part && signal->context == wait->site &&
        segment_ns(signal) < search->class->long_from_ns)
        return false;
    return signal->end_ns <= wait->end_ns ||
           (!signal->is_wait && signal->start_ns < wait->end_ns - search->slack_ns &&
            model_lane(search->fitter->model, signal->lane)->group != search->class->key.group);
}

static void propose_before(struct search *search, uint32_t scope, const struct segment *wait)
{
    struct vector moments = fitter_moments(search->fitter, scope);
    size_t end = moments_until(&moments, wait->end_ns + search->lead_ns + search->slack_ns);
    size_t proposed = 0;
    for (size_t back = 1; back <= MIN(end, LOOK_BACK) && proposed < PROPOSALS; back++) {
        const struct segment *signal = model_segment(
            search->fitter->model, vector_at(&moments, struct moment, end - back)->segment);
        if (!ends_wait(search->class, wait, signal->end_ns - search->lead_ns))
            return;
        if (search->lead_ns && signal->site != search->lead_site)
            continue;

        if (could_signal(search, signal, wait) && signal->lane != wait->lane &&
            signal->site != wait->site && !signal->is_send) {
            propose(search, signal, wait);
            proposed++;
        }
    }
}

static int by_votes(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return FIRST_OF(COMPARE(b->votes, a->votes), memcmp(&a->key, &b->key, sizeof a->key));
}

void list_candidates(struct search *search)
{
    const struct fitter *fitter = search->fitter;
    size_t voters = MIN(search->open.count, VOTERS);
    search->candidate_count = 0;
    for (size_t voter = 0; voter < voters; voter++) {
        const struct segment *wait = wait_at(
            search, *vector_at(&search->open, uint32_t, voter * search->open.count / voters));
        if (fitter->has_shared_blocks)
            propose_before(search, scope_of_block(model_lane(fitter->model, wait->lane)->block),
                           wait);
        if (!fitter->has_shared_blocks || search->waits->key.scope == SCOPE_OF_ALL ||
            search->looks_afar)
            propose_before(search, SCOPE_OF_ALL, wait);
    }
    qsort(search->candidates, search->candidate_count, sizeof *search->candidates, by_votes);
}

struct running_site {
    uint32_t site;
    struct vector tails_ns;
};

static void note_running(struct search *search, const struct segment *wait, struct table *sites)
{
    struct fitter *fitter = search->fitter;
    uint32_t block = model_lane(fitter->model, wait->lane)->block;
    struct vector moments =
        fitter_moments(fitter, fitter->has_shared_blocks ? scope_of_block(block) : SCOPE_OF_ALL);
    size_t first = moments_until(&moments, wait->end_ns);
    for (size_t i = first; i < MIN(first + LOOK_BACK, moments.count); i++) {
        const struct segment *span =
            model_segment(fitter->model, vector_at(&moments, struct moment, i)->segment);
        double tail_ns = span->end_ns - wait->end_ns;
        if (!could_signal(search, span, wait) || !span->ends_span || tail_ns >= UINT32_MAX)
            continue;

        struct running_site *site =
            table_row(sites, table_intern_within(sites, &span->site, sizeof span->site,
                                                 sizeof *site, MAX_LEADS));
        if (site)
            model_append(fitter->model, &site->tails_ns, tail_ns);
    }
}

size_t list_leads(struct search *search, struct lead leads[MAX_LEADS])
{
    struct fitter *fitter = search->fitter;
    const struct wait_class_key *key = &search->class->key;
    const struct series *waits = fitter_series(
        fitter, (struct series_key){SCOPE_OF_ALL, key->group, key->site, BEFORE_WORK});
    struct table sites = {0};
    size_t voters = 0;
    for (size_t k = 0; k < waits->moments.count && voters < VOTERS; k++) {
        uint32_t wait = series_at(waits, k)->segment;
        if (fitter->waits[wait].is_long) {
            note_running(search, model_segment(fitter->model, wait), &sites);
            voters++;
        }
    }

    size_t count = 0;
    table_each (&sites, struct running_site, site) {
        struct lead lead = {site->site, (uint32_t)median_of(&site->tails_ns)};
        if (site->tails_ns.count * 2 > voters && lead.ns > 0)
            leads[count++] = lead;
        vector_free(&site->tails_ns);
    }
    table_free(&sites);
    return count;
}
