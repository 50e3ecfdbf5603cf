/* Adds the wait graph's edges: the collectives that ranks wait in, and who is absent from each. */
#include "analysis/hang/wait_graph.h"
#include "base/status.h"

/* A shorter wait than this is normal, and is ignored. A wait between this and `long_wait_ns` is not
 * a hang by itself, but may be a link in a hang's chain of waits. */
#define MIN_WAIT_NS 0.5e9F

/* Bounds the search, since each blocked collective is looked for on every rank. */
enum { MAX_LOOKUPS = 1 << 24 };

static void add_edge(struct wait_graph *graph, const struct communicator *communicator,
                     struct rank_wait wait)
{
    /* A long wait counts even if its rank died first, since a timeout kills the longest waiter. */
    struct wait_node *node = wait_graph_of(graph, wait.rank);
    float ns = wait.entry->duration_ns;
    if (!(ns >= graph->ranks->long_wait_ns || (ns >= MIN_WAIT_NS && node->earlier_ns == 0)))
        return;

    struct blocked_key key = {communicator, wait.calls->key.name, wait.entry->sequence,
                              wait.calls->function->counterpart ? wait.calls : NULL};
    struct table *all = &graph->blocked_collectives;
    struct blocked_collective *blocked = table_put(all, &key, struct blocked_collective);
    struct wait_edge *edge = blocked ? vector_push(&node->waits, struct wait_edge) : NULL;
    graph->failed |= !edge;
    if (!edge)
        return;

    *edge = (struct wait_edge){blocked, ns};
    if (!blocked->longest.rank || ns > blocked->longest.entry->duration_ns)
        blocked->longest = wait;
    wait_graph_append(graph, &blocked->waiters, node);
}

static void add_edges(struct wait_graph *graph, const struct communicator *communicator,
                      const struct rank *rank)
{
    /* An imported trace ends when its profiler was stopped, which differs from rank to rank. */
    if (rank->member->numbering != NUMBERING_RECORDED)
        return;

    rank_each_sequence (rank, calls) {
        struct rank_wait aborted = wait_ended_by_abort(graph->ranks, communicator, rank, calls);
        if (aborted.rank)
            add_edge(graph, communicator, aborted);
        vector_each (&calls->open, const struct history_entry, entry)
            add_edge(graph, communicator, (struct rank_wait){rank, calls, entry});
    }
}

static void add_absent(struct wait_graph *graph, struct blocked_collective *blocked,
                       struct wait_node *node)
{
    blocked->has_traced_absentee |= node->rank.process != NULL;
    wait_graph_append(graph, &blocked->absent, node);
    wait_graph_append(graph, &node->awaited, blocked);
}

static void check_traced(struct wait_graph *graph, struct blocked_collective *blocked,
                         const struct rank *rank)
{
    struct wait_node *node = wait_graph_of(graph, rank);
    enum presence presence = wait_presence(graph->ranks, blocked->longest, rank);
    bool died_inside = presence == PRESENCE_INSIDE && node->earlier_ns > 0 && !node->waits.count;
    if (presence == PRESENCE_NONE || presence == PRESENCE_QUEUED || died_inside)
        add_absent(graph, blocked, node);
}

/* Infers which of the job's ranks an unseen member is, from the even spacing of the known ones. Any
 * two members are evenly spaced, so to accuse a rank whose trace does not mention this communicator
 * takes more than two, or a communicator of the whole job. */
static struct wait_node *identify(struct wait_graph *graph, const struct communicator *communicator,
                                  struct spacing spacing, int64_t rank)
{
    int64_t global = spacing.first + spacing.stride * rank;
    if (!spacing.stride || global < 0 || global >= graph->size || graph->repeats_a_rank)
        return NULL;

    struct wait_node *node = wait_graph_find(graph, global);
    if (!node)
        return wait_graph_add(graph, (struct rank){.global = global});
    return !node->rank.process || communicator->count > 2 || communicator->size == graph->size
               ? node
               : NULL;
}

/* Ranks with no trace are suspected only where no rank with one is absent. */
static void check_untraced(struct wait_graph *graph, struct blocked_collective *blocked,
                           int64_t from, int64_t to)
{
    const struct communicator *communicator = blocked->key.communicator;
    struct spacing spacing = wait_graph_spacing(graph, communicator);
    bool suspects = !blocked->has_traced_absentee;

    /* The search is cut short if most traces are missing, as in a live snapshot. */
    to = MIN(to, from + 2 * (int64_t)communicator->count + 1);
    for (int64_t rank = from; rank < to; rank++) {
        if (communicator_rank(communicator, rank))
            continue;

        struct wait_node *node = identify(graph, communicator, spacing, rank);
        bool is_traced = node && node->rank.process;
        if (!is_traced && blocked->untraced < 0)
            blocked->untraced = rank;
        if (is_traced || (node && suspects))
            add_absent(graph, blocked, node);
    }
}

static void find_absent(struct wait_graph *graph, struct blocked_collective *blocked)
{
    const struct communicator *communicator = blocked->key.communicator;

    if (blocked->key.end) {
        int64_t peer = blocked->key.end->key.peer;
        const struct rank *other = communicator_rank(communicator, peer);
        if (other && other != blocked->longest.rank)
            check_traced(graph, blocked, other);
        else if (!other && peer >= 0)
            check_untraced(graph, blocked, peer, peer + 1);
        return;
    }

    communicator_each (communicator, rank)
        if (rank != blocked->longest.rank)
            check_traced(graph, blocked, rank);
    if (communicator->count < communicator->size)
        check_untraced(graph, blocked, 0, communicator->size);
}

void wait_graph_link(struct wait_graph *graph)
{
    vector_each (&graph->ranks->communicators, const struct communicator, communicator)
        communicator_each (communicator, rank)
            if (!graph->failed && !communicator->repeats_a_rank)
                add_edges(graph, communicator, rank);

    size_t lookups = 0;
    table_each (&graph->blocked_collectives, struct blocked_collective, blocked) {
        blocked->untraced = -1;
        lookups += (blocked->key.end ? 1 : blocked->key.communicator->count) +
                   blocked->longest.calls->open.count;
        if (!graph->failed && lookups <= MAX_LOOKUPS)
            find_absent(graph, blocked);
    }
    if (lookups > MAX_LOOKUPS)
        LOG_WARNING_ONCE(
            "so many operations are stuck that only the first are searched for absent ranks");
}
