/* Copies each rank's status from the wait graph into a snapshot. */
#include "analysis/hang/wait_graph.h"
#include "event/liveness.h"

static struct named_operation name_operation(gt_snapshot *snapshot, const struct rank *rank,
                                             const struct collective_sequence *calls,
                                             uint64_t sequence)
{
    return (struct named_operation){snapshot_name(snapshot, calls->key.name),
                                    snapshot_name(snapshot, rank->member->name),
                                    rank->member->key.communicator, sequence - 1};
}

static struct named_operation last_finished(gt_snapshot *snapshot, const struct wait_node *node)
{
    struct rank_wait last = {0};
    vector_each (&node->members, const struct rank *, rank) {
        rank_each_sequence (*rank, calls) {
            const struct history *history = &calls->history;
            const struct history_entry *entry = history_find(history, history->highest);
            if (entry && (!last.entry || entry->end_ns > last.entry->end_ns))
                last = (struct rank_wait){*rank, calls, entry};
        }
    }
    return last.entry ? name_operation(snapshot, last.rank, last.calls, last.entry->sequence)
                      : (struct named_operation){0};
}

static enum liveness node_liveness(const struct wait_node *node)
{
    const struct process *process = node->rank.process;
    if (!process)
        return LIVENESS_NO_TRACE;
    if (node->earlier_ns > 0)
        return LIVENESS_DIED_FIRST;
    if (liveness_of(process) == TRACER_FINISHED)
        return LIVENESS_FINISHED;
    return liveness_of(process) == TRACER_GONE ? LIVENESS_KILLED : LIVENESS_RUNNING;
}

static void copy_node(gt_snapshot *snapshot, const struct wait_node *node)
{
    struct rank_status row = {.rank = node->rank.global,
                              .pid = -1,
                              .liveness = node_liveness(node),
                              .cause = node->cause,
                              .earlier_ns = saturate(node->earlier_ns),
                              .last = last_finished(snapshot, node),
                              .next = -1,
                              .depth = node->depth};
    if (node->rank.process) {
        row.host = snapshot_name(snapshot, node->rank.process->host);
        row.gpu = snapshot_name_gpu(snapshot, &node->rank);
        row.file = snapshot_name(snapshot, node->rank.process->file);
        row.pid = node->rank.process->pid;
        row.signal = node->rank.process->signal;
    }

    const struct wait_edge *edge = node->via ? node->via : node_longest_edge(node);
    if (edge) {
        const struct blocked_collective *blocked = edge->blocked;
        row.wait = name_operation(snapshot, blocked->longest.rank, blocked->longest.calls,
                                  blocked->key.sequence);
        row.wait_ns = saturate(edge->ns);
        row.first_awaited = blocked->first_awaited;
        row.awaited_count = blocked->absent.count;
        row.next = blocked->next ? blocked->next->rank.global : -1;
    }
    snapshot_add(snapshot, &snapshot->statuses.ranks, row);
}

static int by_rank(const void *left, const void *right)
{
    return COMPARE(((const struct rank_status *)left)->rank,
                   ((const struct rank_status *)right)->rank);
}

void wait_graph_copy(const struct wait_graph *graph, gt_snapshot *snapshot)
{
    struct rank_statuses *statuses = &snapshot->statuses;
    table_each (&graph->blocked_collectives, struct blocked_collective, blocked) {
        blocked->first_awaited = statuses->awaited.count;
        each_node (&blocked->absent, node)
            snapshot_add(snapshot, &statuses->awaited, node->rank.global);
    }

    each_node (&graph->nodes, node)
        copy_node(snapshot, node);
    vector_sort(&statuses->ranks, struct rank_status, by_rank);
    statuses->job_size = graph->size;
}
