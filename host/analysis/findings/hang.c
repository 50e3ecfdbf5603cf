/* The `hang` finding: who keeps ranks waiting in an operation, or died before the rest. */
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "analysis/hang/faults.h"
#include "analysis/hang/wait_graph.h"
#include "base/saturate.h"

static struct phrase describe_wait(const struct blockage *blockage)
{
    struct stuck stuck = blockage->longest;
    struct phrase who = blockage->waiters.count == 1
                            ? phrase_of("%s has", rank_describe(stuck.rank, true).text)
                            : phrase_of("%zu ranks have", blockage->waiters.count);
    return phrase_of("%s waited %s in %s on communicator %" PRIx64 ". ", who.text,
                     text_of_ns(stuck.entry->duration_ns).text,
                     operation_name(stuck.strand, stuck.entry->sequence).text,
                     blockage->key.communicator->id);
}

static bool has_only_queued(const struct wait_graph *graph, const struct waiter *waiter,
                            const struct blockage *blockage)
{
    vector_each (&waiter->members, const struct rank *, rank)
        if ((*rank)->member->key.communicator == blockage->key.communicator->id)
            return stuck_presence(graph->ranks, blockage->longest, *rank) == PRESENCE_QUEUED;
    return false;
}

static struct phrase describe_cause(const struct wait_graph *graph, const struct waiter *waiter,
                                    const struct blockage *blockage)
{
    const struct stay *own = waiter_longest_stay(waiter);
    if (waiter->cause == BLAME_DIED || waiter->cause == BLAME_STOPPED)
        return phrase_of("%s: its trace breaks off %s before the others'.",
                         blame_texts[waiter->cause].phrase, text_of_ns(waiter->earlier_ns).text);
    if (waiter->cause == BLAME_DEADLOCK && own)
        return phrase_of(
            "is itself waiting, in %s on communicator %" PRIx64 ".",
            operation_name(own->blockage->longest.strand, own->blockage->key.sequence).text,
            own->blockage->key.communicator->id);
    if (blockage && has_only_queued(graph, waiter, blockage))
        return phrase_of("has queued it, but its GPU has not started it.");
    return phrase_of("never entered it%s.",
                     waiter->cause == BLAME_EXITED ? ", and has exited" : "");
}

static struct gt_finding finding_of(gt_snapshot *snapshot, const char *id,
                                    const struct rank *blamed, const struct blockage *blockage)
{
    struct gt_finding finding = findings_blame(snapshot, id, blamed);
    finding.severity = "critical";
    if (blockage) {
        finding.site = snapshot_name(snapshot, blockage->key.name);
        finding.cost_ns = (uint64_t)blockage->longest.entry->duration_ns;
    }
    return finding;
}

static void report_rank(gt_snapshot *snapshot, const char *id, const struct wait_graph *graph,
                        const struct waiter *waiter)
{
    const struct blockage *longest = NULL;
    vector_each (&waiter->awaited, struct blockage *, blockage)
        if (!longest ||
            (*blockage)->longest.entry->duration_ns > longest->longest.entry->duration_ns)
            longest = *blockage;

    struct gt_finding finding = finding_of(snapshot, id, &waiter->rank, longest);
    finding.advice = blame_texts[waiter->cause].remedy;
    if (!longest)
        finding.cost_ns = saturate(waiter->earlier_ns);

    const struct gt_loss *loss = &snapshot->loss;
    findings_add(
        snapshot, finding, "%s%s %s%s", longest ? describe_wait(longest).text : "",
        rank_describe(&waiter->rank, true).text, describe_cause(graph, waiter, longest).text,
        loss->dropped || loss->damaged_chunks || loss->over_limit ? " But some records were lost."
                                                                  : "");
}

/* With no trace there is only a suspicion, so the finding has no rank. */
static void report_dead_end(gt_snapshot *snapshot, const char *id, const struct blockage *blockage,
                            const struct waiter *suspect)
{
    struct phrase cause = {"Every rank that it needs has entered it."};
    if (suspect && blockage->absent.count > 1)
        cause = phrase_of("There is no trace here of the job's rank %" PRId64 ".",
                          suspect->rank.global);
    else if (suspect && suspect->rank.global != blockage->untraced)
        cause =
            phrase_of("There is no trace here of its rank %" PRId64 ", the job's rank %" PRId64 ".",
                      blockage->untraced, suspect->rank.global);
    else if (blockage->untraced >= 0)
        cause = phrase_of("There is no trace here of its rank %" PRId64 ".", blockage->untraced);

    struct gt_finding finding = finding_of(snapshot, id, NULL, blockage);
    finding.advice = blockage->untraced >= 0
                         ? blame_texts[BLAME_NO_TRACE].remedy
                         : "Check that every rank is alive, and then the links between them.";
    findings_add(snapshot, finding, "%s%s", describe_wait(blockage).text, cause.text);
}

/* Once for a suspect is enough, and otherwise once for a communicator. */
static void report_dead_ends(gt_snapshot *snapshot, const char *id, struct wait_graph *graph)
{
    uint64_t said = ++graph->walks;
    const struct communicator *latest = NULL;
    table_each (&graph->blockages, const struct blockage, blockage) {
        if (!blockage->is_cause)
            continue;

        struct waiter *suspect = NULL;
        waiters_each (&blockage->absent, waiter)
            suspect = !suspect && waiter->cause == BLAME_NO_TRACE ? waiter : suspect;
        if (suspect ? suspect->mark != said : blockage->key.communicator != latest)
            report_dead_end(snapshot, id, blockage, suspect);
        if (suspect)
            suspect->mark = said;
        latest = blockage->key.communicator;
    }
}

static void take_mismatches(const gt_snapshot *snapshot, struct wait_graph *graph)
{
    vector_each (&snapshot->findings, const struct gt_finding, finding) {
        struct waiter *waiter = wait_graph_find(graph, finding->rank);
        if (waiter && finding_has(finding, IS_MISMATCH))
            waiter->cause = BLAME_MISMATCH;
    }
}

void hang_across_ranks(gt_snapshot *snapshot, const char *id, const struct ranks *ranks)
{
    struct wait_graph graph;
    wait_graph_start(&graph, ranks);
    wait_graph_order_ends(&graph);
    wait_graph_link(&graph);
    take_mismatches(snapshot, &graph);
    wait_graph_find_causes(&graph, snapshot->has_stuck_mismatch);

    snapshot->failed |= graph.failed;
    if (!graph.failed) {
        waiters_each (&graph.waiters, waiter)
            if (waiter->rank.process && waiter->cause != BLAME_NONE &&
                (waiter->cause != BLAME_MISMATCH || waiter->is_absent))
                report_rank(snapshot, id, &graph, waiter);
        report_dead_ends(snapshot, id, &graph);
        wait_graph_copy(&graph, snapshot);
    }
    wait_graph_free(&graph);
}
