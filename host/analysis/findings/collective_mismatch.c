/* The `collective_mismatch` finding: ranks that call different things where they must agree. */
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "analysis/hang/wait_graph.h"
#include "analysis/hang/waits.h"

struct check {
    gt_snapshot *snapshot;
    const char *id;
    const struct ranks *ranks;
    const struct communicator *communicator;
};

static struct gt_finding finding_of(const struct check *check, const struct rank *blamed,
                                    const struct collective_sequence *calls, float cost_ns)
{
    struct gt_finding finding = findings_blame(check->snapshot, check->id, blamed);
    finding.severity = "critical";
    finding.site = snapshot_name(check->snapshot, calls->key.name);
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

static const struct history_entry *entry_on(const struct check *check, struct rank_wait wait,
                                            const struct rank *rank)
{
    if (rank == wait.rank)
        return wait.entry;
    return wait_involves(wait, rank) ? wait_entry_on(check->ranks, wait, rank) : NULL;
}

static size_t agreeing(const struct check *check, struct rank_wait wait, uint32_t signature)
{
    size_t count = 0;
    communicator_each (check->communicator, rank) {
        const struct history_entry *entry = entry_on(check, wait, rank);
        count += entry && entry->signature == signature;
    }
    return count;
}

/* Blames the side that fewer ranks agree with. In a tie, no rank is blamed. */
static void report_difference(const struct check *check, struct rank_wait wait,
                              const struct rank *other)
{
    const struct rank *ranks[] = {wait.rank, other};
    uint32_t signatures[] = {wait.entry->signature, entry_on(check, wait, other)->signature};
    size_t counts[] = {agreeing(check, wait, signatures[0]), agreeing(check, wait, signatures[1])};
    size_t minority = counts[1] <= counts[0];

    float longest_ns = 0;
    communicator_each (check->communicator, rank) {
        const struct history_entry *entry = entry_on(check, wait, rank);
        longest_ns = entry ? MAX(longest_ns, entry->duration_ns) : longest_ns;
    }

    struct phrase others = counts[!minority] == 1 ? rank_describe(ranks[!minority], false)
                                                  : phrase_of("%zu other ranks", counts[!minority]);
    findings_add(
        check->snapshot,
        finding_of(check, counts[0] == counts[1] ? NULL : ranks[minority], wait.calls, longest_ns),
        "In %s on communicator %" PRIx64 ", %s gave %s, and %s gave %s.",
        operation_name(wait.calls, wait.entry->sequence).text, check->communicator->id,
        rank_describe(ranks[minority], false).text, describe(check, signatures[minority]).text,
        others.text, describe(check, signatures[!minority]).text);
}

/* Returns the first sequence number at which the two ranks' arguments differ, or 0. */
static uint64_t first_difference(const struct collective_sequence *own,
                                 const struct collective_sequence *other)
{
    history_each (&own->history, sequence)
        if (differ(history_find(&own->history, sequence), sequence_find(other, sequence)))
            return sequence;

    vector_each (&own->open, const struct history_entry, entry)
        if (differ(entry, sequence_find(other, entry->sequence)))
            return entry->sequence;
    return 0;
}

/* Once ranks are out of step every later call may differ, so only the first is reported. */
static void check_sequence(const struct check *check, const struct rank *rank,
                           const struct collective_sequence *calls)
{
    struct rank_wait first = {rank, calls, NULL};
    const struct rank *first_other = NULL;

    /* A send or receive is compared only with its peer, not with what may be thousands of ranks. */
    struct communicator others = *check->communicator;
    if (calls->function->counterpart) {
        others.ranks = (struct rank *)communicator_rank(&others, calls->key.peer);
        if (!others.ranks)
            return;
        others.count = 1;
    }

    communicator_each (&others, other) {
        const struct collective_sequence *theirs =
            other > rank && wait_involves(first, other)
                ? rank_match(check->ranks, other, rank, calls)
                : NULL;
        uint64_t sequence = theirs ? first_difference(calls, theirs) : 0;
        if (sequence && (!first.entry || sequence < first.entry->sequence)) {
            first.entry = sequence_find(calls, sequence);
            first_other = other;
        }
    }

    if (first_other) {
        report_difference(check, first, first_other);
        size_t waiting;
        check->snapshot->has_stuck_mismatch |=
            commonest_wait(check->ranks, check->communicator, &waiting).rank != NULL;
    }
}

/* Reports ranks that wait in a different collective from the one that most ranks wait in. */
static void check_functions(const struct check *check)
{
    size_t waiting;
    struct rank_wait commonest = commonest_wait(check->ranks, check->communicator, &waiting);
    if (!commonest.rank || commonest.calls->function->counterpart)
        return;

    communicator_each (check->communicator, rank) {
        struct rank_wait own = longest_wait_of(check->ranks, check->communicator, rank);
        if (!own.rank || own.calls->function->counterpart ||
            wait_was_entered_by(check->ranks, commonest, rank) ||
            wait_was_entered_by(check->ranks, own, commonest.rank))
            continue;

        check->snapshot->has_stuck_mismatch = true;
        findings_add(
            check->snapshot,
            finding_of(check, waiting > 1 ? rank : NULL, commonest.calls,
                       commonest.entry->duration_ns),
            "On communicator %" PRIx64 ", %s entered %s, while %zu other rank%s waited %s in %s.",
            check->communicator->id, rank_describe(rank, false).text,
            operation_name(own.calls, own.entry->sequence).text, waiting,
            waiting == 1 ? " has" : "s have", text_of_ns(commonest.entry->duration_ns).text,
            operation_name(commonest.calls, commonest.entry->sequence).text);
    }
}

/* So that each is checked once, a collective is checked from the lowest rank that has called it. */
static bool is_first_with(const struct check *check, const struct rank *rank,
                          const struct collective_sequence *calls)
{
    if (calls->function->counterpart)
        return true;

    for (const struct rank *before = check->communicator->ranks; before < rank; before++)
        if (rank_match(check->ranks, before, rank, calls))
            return false;
    return true;
}

void collective_mismatch_across_ranks(gt_snapshot *snapshot, const char *id,
                                      const struct ranks *ranks)
{
    vector_each (&ranks->communicators, const struct communicator, communicator) {
        struct check check = {snapshot, id, ranks, communicator};

        /* Imports are skipped: they have only kernels that ended, whose sizes may rightly
         * differ. */
        if (communicator->repeats_a_rank ||
            communicator->ranks->member->numbering != NUMBERING_RECORDED)
            continue;

        check_functions(&check);
        communicator_each (communicator, rank)
            rank_each_sequence (rank, calls)
                if (is_first_with(&check, rank, calls))
                    check_sequence(&check, rank, calls);
    }
}
