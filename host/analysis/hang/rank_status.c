/* Copying the graph of waits into a snapshot. */
#include "analysis/hang/rank_status.h"

#include <stdlib.h>

#include "analysis/findings/findings.h"
#include "analysis/hang/wait_graph.h"
#include "base/saturate.h"
#include "event/liveness.h"

static struct named_operation name_operation(gt_snapshot *snapshot, const struct rank *rank,
                                             const struct strand *strand, uint64_t sequence)
{
    return (struct named_operation){snapshot_name(snapshot, strand->key.name),
                                    snapshot_name(snapshot, rank->member->name),
                                    rank->member->key.communicator, sequence - 1};
}

static struct named_operation last_finished(gt_snapshot *snapshot, const struct waiter *waiter)
{
    struct stuck last = {0};
    vector_each (&waiter->members, const struct rank *, rank) {
        vector_each (&(*rank)->strands, const struct strand *, strand) {
            const struct history *history = &(*strand)->history;
            const struct history_entry *entry = history_find(history, history->highest);
            if (entry && (!last.entry || entry->end_ns > last.entry->end_ns))
                last = (struct stuck){*rank, *strand, entry};
        }
    }
    return last.entry ? name_operation(snapshot, last.rank, last.strand, last.entry->sequence)
                      : (struct named_operation){0};
}

static enum life life_of(const struct waiter *waiter)
{
    const struct process *process = waiter->rank.process;
    if (!process)
        return LIFE_NO_TRACE;
    if (waiter->earlier_ns > 0)
        return LIFE_DIED_FIRST;
    if (liveness_of(process) == TRACER_FINISHED)
        return LIFE_FINISHED;
    return liveness_of(process) == TRACER_GONE ? LIFE_KILLED : LIFE_RUNNING;
}

static void copy_waiter(gt_snapshot *snapshot, const struct waiter *waiter)
{
    struct standing row = {.rank = waiter->rank.global,
                           .pid = -1,
                           .life = life_of(waiter),
                           .cause = waiter->cause,
                           .earlier_ns = saturate(waiter->earlier_ns),
                           .last = last_finished(snapshot, waiter),
                           .next = -1,
                           .depth = waiter->depth};
    if (waiter->rank.process) {
        struct gt_finding where = findings_blame(snapshot, NULL, &waiter->rank);
        row.host = where.host;
        row.gpu = where.gpu;
        row.file = snapshot_name(snapshot, waiter->rank.process->file);
        row.pid = waiter->rank.process->pid;
    }

    const struct stay *stay = waiter->via ? waiter->via : waiter_longest_stay(waiter);
    if (stay) {
        const struct blockage *blockage = stay->blockage;
        row.wait = name_operation(snapshot, blockage->longest.rank, blockage->longest.strand,
                                  blockage->key.sequence);
        row.wait_ns = saturate(stay->ns);
        row.first_awaited = blockage->first_awaited;
        row.awaited_count = blockage->absent.count;
        row.next = blockage->next ? blockage->next->rank.global : -1;
    }
    snapshot_add(snapshot, &snapshot->standings.ranks, row);
}

static int by_rank(const void *left, const void *right)
{
    return COMPARE(((const struct standing *)left)->rank, ((const struct standing *)right)->rank);
}

void wait_graph_copy(const struct wait_graph *graph, gt_snapshot *snapshot)
{
    struct standings *standings = &snapshot->standings;
    table_each (&graph->blockages, struct blockage, blockage) {
        blockage->first_awaited = standings->awaited.count;
        waiters_each (&blockage->absent, waiter)
            snapshot_add(snapshot, &standings->awaited, waiter->rank.global);
    }

    waiters_each (&graph->waiters, waiter)
        copy_waiter(snapshot, waiter);
    vector_sort(&standings->ranks, struct standing, by_rank);
    standings->job_size = graph->size;
}

const struct standing *standings_find(const struct standings *standings, int64_t rank)
{
    if (!standings->ranks.count)
        return NULL;
    return bsearch(&(struct standing){.rank = rank}, standings->ranks.items, standings->ranks.count,
                   sizeof(struct standing), by_rank);
}

void standings_free(struct standings *standings)
{
    vector_free(&standings->ranks);
    vector_free(&standings->awaited);
}
