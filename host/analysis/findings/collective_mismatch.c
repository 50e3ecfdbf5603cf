/* The `collective_mismatch` finding: ranks that call different things where they must agree. */
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "analysis/hang/faults.h"
#include "analysis/hang/waits.h"

struct check {
    gt_snapshot *snapshot;
    const char *id;
    const struct ranks *ranks;
    const struct communicator *communicator;
};

static struct gt_finding finding_of(const struct check *check, const struct rank *blamed,
                                    const struct strand *strand, float cost_ns)
{
    struct gt_finding finding = findings_blame(check->snapshot, check->id, blamed);
    finding.severity = "critical";
    finding.site = snapshot_name(check->snapshot, strand->key.name);
    finding.cost_ns = (uint64_t)MAX(cost_ns, 0);
    finding.advice = blame_texts[BLAME_MISMATCH].remedy;
    return finding;
}

static struct phrase describe(const struct check *check, uint32_t number)
{
    const struct signature *signature = table_row(&check->ranks->operations->signatures, number);
    return phrase_of("%" PRIu64 " of %.60s%s", signature->count,
                     signature->datatype ? signature->datatype : "no type",
                     phrase_if(signature->root >= 0, " with root %" PRId64, signature->root).text);
}

static bool differ(const struct history_entry *a, const struct history_entry *b)
{
    return a && b && a->signature != b->signature && a->signature != NONE && b->signature != NONE;
}

static const struct history_entry *entry_on(const struct check *check, struct stuck one,
                                            const struct rank *rank)
{
    if (rank == one.rank)
        return one.entry;
    return stuck_needs(one, rank) ? stuck_entry_on(check->ranks, one, rank) : NULL;
}

static size_t agreeing(const struct check *check, struct stuck one, uint32_t signature)
{
    size_t count = 0;
    communicator_each (check->communicator, rank) {
        const struct history_entry *entry = entry_on(check, one, rank);
        count += entry && entry->signature == signature;
    }
    return count;
}

/* The fewer are blamed. In a tie there is no telling. */
static void report_difference(const struct check *check, struct stuck one, const struct rank *other)
{
    const struct rank *ranks[] = {one.rank, other};
    uint32_t signatures[] = {one.entry->signature, entry_on(check, one, other)->signature};
    size_t counts[] = {agreeing(check, one, signatures[0]), agreeing(check, one, signatures[1])};
    size_t odd = counts[1] <= counts[0];

    float longest_ns = 0;
    communicator_each (check->communicator, rank) {
        const struct history_entry *entry = entry_on(check, one, rank);
        longest_ns = entry ? MAX(longest_ns, entry->duration_ns) : longest_ns;
    }

    struct phrase others = counts[!odd] == 1 ? rank_describe(ranks[!odd], false)
                                             : phrase_of("%zu other ranks", counts[!odd]);
    findings_add(
        check->snapshot,
        finding_of(check, counts[0] == counts[1] ? NULL : ranks[odd], one.strand, longest_ns),
        "In %s on communicator %" PRIx64 ", %s gave %s, and %s gave %s.",
        operation_name(one.strand, one.entry->sequence).text, check->communicator->id,
        rank_describe(ranks[odd], false).text, describe(check, signatures[odd]).text, others.text,
        describe(check, signatures[!odd]).text);
}

/* Returns the first sequence in which the two differ, or 0. */
static uint64_t first_difference(const struct strand *own, const struct strand *other)
{
    history_each (&own->history, sequence)
        if (differ(history_find(&own->history, sequence), strand_find(other, sequence)))
            return sequence;

    vector_each (&own->open, const struct history_entry, entry)
        if (differ(entry, strand_find(other, entry->sequence)))
            return entry->sequence;
    return 0;
}

/* Once ranks are out of step every later call may differ, so only the first is reported. */
static void check_strand(const struct check *check, const struct rank *rank,
                         const struct strand *strand)
{
    struct stuck first = {rank, strand, NULL};
    const struct rank *first_other = NULL;

    /* A pair has one other end, among what may be thousands of ranks. */
    struct communicator others = *check->communicator;
    if (strand->function->counterpart) {
        others.ranks = (struct rank *)communicator_rank(&others, strand->key.peer);
        if (!others.ranks)
            return;
        others.count = 1;
    }

    communicator_each (&others, other) {
        const struct strand *theirs = other > rank && stuck_needs(first, other)
                                          ? rank_match(check->ranks, other, rank, strand)
                                          : NULL;
        uint64_t sequence = theirs ? first_difference(strand, theirs) : 0;
        if (sequence && (!first.entry || sequence < first.entry->sequence)) {
            first.entry = strand_find(strand, sequence);
            first_other = other;
        }
    }

    if (first_other) {
        report_difference(check, first, first_other);
        size_t waiting;
        check->snapshot->has_stuck_mismatch |=
            stuck_on_most(check->ranks, check->communicator, &waiting).rank != NULL;
    }
}

static void check_functions(const struct check *check)
{
    size_t waiting;
    struct stuck most = stuck_on_most(check->ranks, check->communicator, &waiting);
    if (!most.rank || most.strand->function->counterpart)
        return;

    communicator_each (check->communicator, rank) {
        struct stuck own = stuck_on_rank(check->ranks, check->communicator, rank);
        if (!own.rank || own.strand->function->counterpart ||
            stuck_was_entered_by(check->ranks, most, rank) ||
            stuck_was_entered_by(check->ranks, own, most.rank))
            continue;

        check->snapshot->has_stuck_mismatch = true;
        findings_add(
            check->snapshot,
            finding_of(check, waiting > 1 ? rank : NULL, most.strand, most.entry->duration_ns),
            "On communicator %" PRIx64 ", %s entered %s, while %zu other rank%s waited %s in %s.",
            check->communicator->id, rank_describe(rank, false).text,
            operation_name(own.strand, own.entry->sequence).text, waiting,
            waiting == 1 ? " has" : "s have", text_of_ns(most.entry->duration_ns).text,
            operation_name(most.strand, most.entry->sequence).text);
    }
}

/* A function is checked from the first rank that has called it, and a pair from its lower end. */
static bool is_first_with(const struct check *check, const struct rank *rank,
                          const struct strand *strand)
{
    if (strand->function->counterpart)
        return true;

    for (const struct rank *before = check->communicator->ranks; before < rank; before++)
        if (rank_match(check->ranks, before, rank, strand))
            return false;
    return true;
}

void collective_mismatch_across_ranks(gt_snapshot *snapshot, const char *id,
                                      const struct ranks *ranks)
{
    vector_each (&ranks->communicators, const struct communicator, communicator) {
        struct check check = {snapshot, id, ranks, communicator};

        /* A profiler keeps only kernels that ended, and its sizes may rightly differ by rank. */
        if (communicator->repeats_a_rank ||
            communicator->ranks->member->numbering != NUMBERING_RECORDED)
            continue;

        check_functions(&check);
        communicator_each (communicator, rank)
            rank_each_sequence (rank, strand)
                if (is_first_with(&check, rank, strand))
                    check_strand(&check, rank, strand);
    }
}
