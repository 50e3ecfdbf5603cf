/* The `hang` finding: a rank that keeps others waiting in a collective, or died before them. */
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "analysis/hang/wait_graph.h"

static struct phrase describe_wait(const struct blocked_collective *blocked)
{
    struct rank_wait wait = blocked->longest;
    struct phrase who = blocked->waiters.count == 1
                            ? phrase_of("%s has", rank_describe(wait.rank, true).text)
                            : phrase_of("%zu ranks have", blocked->waiters.count);
    return phrase_of("%s waited %s in %s on communicator %" PRIx64 ". ", who.text,
                     text_of_ns(wait.entry->duration_ns).text,
                     operation_name(wait.calls, wait.entry->sequence).text,
                     blocked->key.communicator->id);
}

static bool has_only_queued(const struct wait_graph *graph, const struct wait_node *node,
                            const struct blocked_collective *blocked)
{
    vector_each (&node->members, const struct rank *, rank)
        if ((*rank)->member->key.communicator == blocked->key.communicator->id)
            return wait_presence(graph->ranks, blocked->longest, *rank) == PRESENCE_QUEUED;
    return false;
}

static struct phrase describe_cause(const struct wait_graph *graph, const struct wait_node *node,
                                    const struct blocked_collective *blocked)
{
    const struct wait_edge *own = node_longest_edge(node);
    if (node->cause == BLAME_DIED || node->cause == BLAME_STOPPED)
        return phrase_of("%s: its trace breaks off %s before the others'.",
                         blame_texts[node->cause].phrase, text_of_ns(node->earlier_ns).text);
    if (node->cause == BLAME_DEADLOCK && own)
        return phrase_of(
            "is itself waiting, in %s on communicator %" PRIx64 ".",
            operation_name(own->blocked->longest.calls, own->blocked->key.sequence).text,
            own->blocked->key.communicator->id);
    if (blocked && has_only_queued(graph, node, blocked))
        return phrase_of("has queued it, but its GPU has not started it.");
    return phrase_of("never entered it%s.", node->cause == BLAME_EXITED ? ", and has exited" : "");
}

static struct gt_finding finding_of(gt_snapshot *snapshot, const char *id,
                                    const struct rank *blamed,
                                    const struct blocked_collective *blocked)
{
    struct gt_finding finding = findings_blame(snapshot, id, blamed);
    finding.severity = "critical";
    if (blocked) {
        finding.site = snapshot_name(snapshot, blocked->key.name);
        finding.cost_ns = (uint64_t)blocked->longest.entry->duration_ns;
    }
    return finding;
}

static void report_rank(gt_snapshot *snapshot, const char *id, const struct wait_graph *graph,
                        const struct wait_node *node)
{
    const struct blocked_collective *longest = NULL;
    vector_each (&node->awaited, struct blocked_collective *, blocked)
        if (!longest ||
            (*blocked)->longest.entry->duration_ns > longest->longest.entry->duration_ns)
            longest = *blocked;

    struct gt_finding finding = finding_of(snapshot, id, &node->rank, longest);
    finding.advice = blame_texts[node->cause].remedy;
    if (!longest)
        finding.cost_ns = saturate(node->earlier_ns);

    const struct gt_loss *loss = &snapshot->loss;
    findings_add(snapshot, finding, "%s%s %s%s", longest ? describe_wait(longest).text : "",
                 rank_describe(&node->rank, true).text, describe_cause(graph, node, longest).text,
                 loss->dropped || loss->damaged_chunks || loss->over_limit
                     ? " But some records were lost."
                     : "");
}

/* Reports a wait that leads to no traced rank. That is only a suspicion, so no rank is blamed. */
static void report_dead_end(gt_snapshot *snapshot, const char *id,
                            const struct blocked_collective *blocked,
                            const struct wait_node *suspect)
{
    struct phrase cause = {"Every rank that it needs has entered it."};
    if (suspect && blocked->absent.count > 1)
        cause = phrase_of("There is no trace here of the job's rank %" PRId64 ".",
                          suspect->rank.global);
    else if (suspect && suspect->rank.global != blocked->untraced)
        cause =
            phrase_of("There is no trace here of its rank %" PRId64 ", the job's rank %" PRId64 ".",
                      blocked->untraced, suspect->rank.global);
    else if (blocked->untraced >= 0)
        cause = phrase_of("There is no trace here of its rank %" PRId64 ".", blocked->untraced);

    struct gt_finding finding = finding_of(snapshot, id, NULL, blocked);
    finding.advice = blocked->untraced >= 0
                         ? blame_texts[BLAME_NO_TRACE].remedy
                         : "Check that every rank is alive, and then the links between them.";
    findings_add(snapshot, finding, "%s%s", describe_wait(blocked).text, cause.text);
}

/* Reports each suspected rank once or, where there is no suspect, each communicator once. */
static void report_dead_ends(gt_snapshot *snapshot, const char *id, struct wait_graph *graph)
{
    uint64_t reported = ++graph->walks;
    const struct communicator *latest = NULL;
    table_each (&graph->blocked_collectives, const struct blocked_collective, blocked) {
        if (!blocked->is_cause)
            continue;

        struct wait_node *suspect = NULL;
        each_node (&blocked->absent, node)
            suspect = !suspect && node->cause == BLAME_NO_TRACE ? node : suspect;
        if (suspect ? suspect->mark != reported : blocked->key.communicator != latest)
            report_dead_end(snapshot, id, blocked, suspect);
        if (suspect)
            suspect->mark = reported;
        latest = blocked->key.communicator;
    }
}

static void blame_mismatches(const gt_snapshot *snapshot, struct wait_graph *graph)
{
    vector_each (&snapshot->findings, const struct gt_finding, finding) {
        struct wait_node *node = wait_graph_find(graph, finding->rank);
        if (node && finding_has(finding, IS_MISMATCH))
            node->cause = BLAME_MISMATCH;
    }
}

void hang_across_ranks(gt_snapshot *snapshot, const char *id, const struct ranks *ranks)
{
    struct wait_graph graph;
    wait_graph_start(&graph, ranks);
    wait_graph_order_ends(&graph);
    wait_graph_link(&graph);
    blame_mismatches(snapshot, &graph);
    wait_graph_find_causes(&graph, snapshot->has_stuck_mismatch);

    snapshot->failed |= graph.failed;
    if (!graph.failed) {
        each_node (&graph.nodes, node)
            if (node->rank.process && node->cause != BLAME_NONE &&
                (node->cause != BLAME_MISMATCH || node->is_absent))
                report_rank(snapshot, id, &graph, node);
        report_dead_ends(snapshot, id, &graph);
        wait_graph_copy(&graph, snapshot);
    }
    wait_graph_free(&graph);
}
