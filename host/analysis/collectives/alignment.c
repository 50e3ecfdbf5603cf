/* Works out the offsets between ranks' clocks from their matched collectives.
 *
 * In a collective such as an all-reduce, all ranks end at about the same time, which gives the
 * offset. No rank can end before all have started, which bounds the offset's error. */
#include "analysis/collectives/ranks.h"

#include <stdlib.h>

#include "base/compare.h"

/* An offset is the median over this many collectives, few enough that the clocks hardly drift. */
enum { SAMPLES = 31 };

struct paired_calls {
    const struct collective_sequence *own;
    const struct collective_sequence *known; /* of a rank that is aligned already */
    const struct alignment *known_alignment;
};

/* Measures the offset from the first or the last collectives that both ranks timed. Returns false
 * if there are none. */
static bool measure(struct paired_calls pairing, bool from_end, struct clock_offset *out)
{
    const struct history *history = &pairing.own->history;
    int64_t offsets_ns[SAMPLES];
    int64_t min_ns = INT64_MIN;
    int64_t max_ns = INT64_MAX;
    size_t count = 0;

    history_each (history, position) {
        uint64_t sequence =
            from_end ? history->highest - (position - history_lowest(history)) : position;
        const struct history_entry *own = history_find(history, sequence);
        const struct history_entry *known = history_find(&pairing.known->history, sequence);
        if (!own || !known || own->duration_ns < 0 || known->duration_ns < 0)
            continue;

        /* The sum is a double, since a damaged trace may hold times that would overflow. */
        double offset = (double)((int128)known->end_ns - own->end_ns) +
                        (double)alignment_offset_ns(pairing.known_alignment, known->end_ns);
        int64_t offset_ns = (int64_t)CLAMP(offset, -ALIGNMENT_LIMIT_NS, ALIGNMENT_LIMIT_NS);
        min_ns = MAX(min_ns, offset_ns - (int64_t)MIN(known->duration_ns, ALIGNMENT_LIMIT_NS));
        max_ns = MIN(max_ns, offset_ns + (int64_t)MIN(own->duration_ns, ALIGNMENT_LIMIT_NS));
        offsets_ns[count++] = offset_ns;
        out->at_ns = count <= SAMPLES / 2 + 1 ? own->end_ns : out->at_ns;
        if (count == SAMPLES)
            break;
    }
    if (count == 0)
        return false;

    qsort(offsets_ns, count, sizeof *offsets_ns, compare_int64);
    out->offset_ns = offsets_ns[count / 2];
    int64_t error_ns = MAX(llabs(out->offset_ns - min_ns), llabs(max_ns - out->offset_ns)) +
                       alignment_error_ns(pairing.known_alignment);
    out->error_ns = MIN(error_ns, ALIGNMENT_LIMIT_NS);
    return true;
}

static struct alignment *alignment_of(const struct ranks *ranks, const struct rank *rank)
{
    return &catalog_process(ranks->operations->catalog, rank->member->key.process)->alignment;
}

static bool align_with(const struct ranks *ranks, const struct rank *rank, const struct rank *known)
{
    struct alignment best = {0};
    rank_each_sequence (rank, calls) {
        struct paired_calls pairing = {calls, rank_match(ranks, known, rank, calls),
                                       alignment_of(ranks, known)};
        struct alignment found = {.source = CLOCK_FROM_COLLECTIVES};
        if (calls->function->synchronizes && pairing.known &&
            measure(pairing, false, &found.first) && measure(pairing, true, &found.latest) &&
            (!best.source || alignment_error_ns(&found) < alignment_error_ns(&best)))
            best = found;
    }

    *alignment_of(ranks, rank) = best;
    return best.source != CLOCK_UNALIGNED;
}

/* Aligns a communicator's other ranks with its first aligned one. Returns how many it aligned. */
static size_t align_members(const struct ranks *ranks, const struct communicator *communicator)
{
    const struct rank *known = NULL;
    communicator_each (communicator, rank)
        known = !known && rank->process->alignment.source ? rank : known;

    size_t aligned = 0;
    communicator_each (communicator, rank)
        if (known && !communicator->repeats_a_rank && !rank->process->alignment.source)
            aligned += align_with(ranks, rank, known);
    return aligned;
}

/* Spreads alignment from rank to rank. If no rank is aligned yet, the lowest is the reference. */
static void align_all(const struct ranks *ranks)
{
    const struct rank *first = NULL;
    bool any_known = false;
    vector_each (&ranks->all, const struct rank, rank) {
        first = !first || rank->global < first->global ? rank : first;
        any_known |= rank->process->alignment.source != CLOCK_UNALIGNED;
    }
    if (first && !any_known)
        alignment_of(ranks, first)->source = CLOCK_FROM_COLLECTIVES;

    size_t aligned = 0;
    for (size_t before = SIZE_MAX; aligned != before;) {
        before = aligned;
        vector_each (&ranks->communicators, const struct communicator, communicator)
            aligned += align_members(ranks, communicator);
    }

    if (first && !any_known && aligned == 0)
        alignment_of(ranks, first)->source = CLOCK_UNALIGNED;
}

gt_status alignment_derive(const struct operations *operations)
{
    struct ranks ranks;
    if (ranks_arrange(&ranks, operations))
        divide_imported(&ranks);
    ranks_free(&ranks);

    bool arranged = ranks_arrange(&ranks, operations);
    if (arranged) {
        renumber_imported(&ranks);
        align_all(&ranks);
    }
    ranks_free(&ranks);
    return arranged ? GT_OK : FAIL_NO_MEMORY();
}
