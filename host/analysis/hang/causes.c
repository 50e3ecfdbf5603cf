/* Follows the waits in the wait graph to their causes. It looks first for ranks that are dead or
 * absent, then for a mismatch, then for a cycle of waits, and last for a missing trace or a fault
 * in the network. */
#include "analysis/hang/wait_graph.h"
#include "event/liveness.h"

/* A breadth-first search. It marks the nodes that it reaches, so only one can run at a time. */
struct walk {
    struct wait_node **queue;
    size_t done;
    size_t count;
    uint64_t mark;
};

static struct walk walk_start(struct wait_graph *graph)
{
    return (struct walk){.queue = graph->queue.items, .mark = ++graph->walks};
}

static bool walk_add(struct walk *walk, struct wait_node *node)
{
    if (node->mark == walk->mark)
        return false;
    node->mark = walk->mark;
    walk->queue[walk->count++] = node;
    return true;
}

static bool walk_enters(const struct walk *walk, struct blocked_collective *blocked)
{
    bool is_new = blocked->mark != walk->mark;
    blocked->mark = walk->mark;
    return is_new;
}

static void walk_add_absent(struct walk *walk, struct blocked_collective *blocked)
{
    if (walk_enters(walk, blocked))
        each_node (&blocked->absent, node)
            walk_add(walk, node);
}

/* Whether a rank exited normally before its node's trace ended, and so will never arrive. */
static bool was_left_behind(const struct wait_graph *graph, const struct wait_node *absent,
                            const struct blocked_collective *blocked)
{
    return absent->ended_ns != 0 && process_has_finished(absent->rank.process) &&
           !absent->waits.count &&
           wait_graph_of(graph, blocked->longest.rank)->ended_ns - absent->ended_ns >=
               graph->margin_ns;
}

static bool blame_dead_ranks(struct wait_graph *graph)
{
    bool any = false;
    each_node (&graph->nodes, node) {
        if (node->earlier_ns > 0 && !node->waits.count)
            node->cause =
                liveness_of(node->rank.process) == TRACER_STOPPED ? BLAME_STOPPED : BLAME_DIED;
        vector_each (&node->awaited, struct blocked_collective *, blocked)
            if (was_left_behind(graph, node, *blocked))
                node->cause = BLAME_EXITED;
        any |= node->cause != BLAME_NONE && node->cause != BLAME_MISMATCH;
    }
    return any;
}

/* Follows the long waits to ranks that wait for nobody, and blames those. With
 * `through_short_waits`, a short wait for a traced rank also excuses a rank and is followed. */
static bool blame_absent_ranks(struct wait_graph *graph, bool through_short_waits)
{
    struct walk walk = walk_start(graph);
    table_each (&graph->blocked_collectives, struct blocked_collective, blocked)
        if (is_long_blocked(graph, blocked))
            walk_add_absent(&walk, blocked);

    bool any = false;
    while (walk.done < walk.count) {
        struct wait_node *node = walk.queue[walk.done++];
        bool is_excused = !node->rank.process;
        vector_each (&node->waits, const struct wait_edge, edge) {
            if (edge->ns >= graph->ranks->long_wait_ns ||
                (through_short_waits && edge->blocked->has_traced_absentee)) {
                is_excused = true;
                walk_add_absent(&walk, edge->blocked);
            }
        }
        if (!is_excused && node->cause == BLAME_NONE)
            node->cause = BLAME_ABSENT;
        node->is_absent = !is_excused;
        any |= !is_excused;
    }
    return any;
}

static bool any_marked(const struct vector *waiters, uint64_t mark)
{
    each_node (waiters, node)
        if (node->mark == mark)
            return true;
    return false;
}

/* Whether the node both waits for a marked node and is waited for by one. */
static bool is_between_marked(const struct wait_graph *graph, const struct wait_node *node,
                              uint64_t mark)
{
    bool waits = false;
    bool is_awaited = false;
    vector_each (&node->waits, const struct wait_edge, edge)
        waits |= is_long_blocked(graph, edge->blocked) && any_marked(&edge->blocked->absent, mark);
    vector_each (&node->awaited, struct blocked_collective *, blocked)
        is_awaited |=
            waits && is_long_blocked(graph, *blocked) && any_marked(&(*blocked)->waiters, mark);
    return is_awaited;
}

/* Finds deadlocks. Repeatedly unmarking the nodes at either end of a chain leaves only cycles. In a
 * cycle, it blames ranks that are absent from where more ranks wait, or else all of them. */
static bool blame_cycles(struct wait_graph *graph)
{
    uint64_t mark = ++graph->walks;
    each_node (&graph->nodes, node)
        node->mark = mark;

    for (bool peeled = true; peeled;) {
        peeled = false;
        each_node (&graph->nodes, node) {
            if (node->mark == mark && !is_between_marked(graph, node, mark)) {
                node->mark = 0;
                peeled = true;
            }
        }
    }

    bool any_outvoted = false;
    table_each (&graph->blocked_collectives, const struct blocked_collective, blocked) {
        if (blocked->waiters.count <= blocked->absent.count || !any_marked(&blocked->waiters, mark))
            continue;
        each_node (&blocked->absent, node) {
            any_outvoted |= node->mark == mark;
            node->cause = node->mark == mark ? BLAME_DEADLOCK : node->cause;
        }
    }

    each_node (&graph->nodes, node)
        if (node->mark == mark && !any_outvoted)
            node->cause = BLAME_DEADLOCK;
    return any_marked(&graph->nodes, mark);
}

/* Adds a collective's waiters to the walk. With `records`, it also sets their way to a cause. */
static void walk_add_waiting(struct walk *walk, struct blocked_collective *blocked,
                             const struct wait_node *awaited, bool records)
{
    if (!walk_enters(walk, blocked))
        return;
    if (records)
        blocked->next = awaited;

    each_node (&blocked->waiters, node) {
        if (!walk_add(walk, node) || !records)
            continue;
        node->depth = awaited ? awaited->depth + 1 : 0;
        vector_each (&node->waits, const struct wait_edge, edge)
            node->via = edge->blocked == blocked ? edge : node->via;
    }
}

/* Adds every rank that waits, directly or not, for one in the walk. Returns the walk's size. */
static size_t walk_back(struct walk *walk, bool records)
{
    while (walk->done < walk->count) {
        const struct wait_node *node = walk->queue[walk->done++];
        vector_each (&node->awaited, struct blocked_collective *, blocked)
            walk_add_waiting(walk, *blocked, node, records);
    }
    return walk->count;
}

/* Whether a long wait leads to no traced rank. Grouped sends and receives end together, so one that
 * is open only because another of its rank's is stuck does not count. */
static bool is_dead_end(const struct wait_graph *graph, const struct blocked_collective *blocked)
{
    if (!is_long_blocked(graph, blocked) || blocked->has_traced_absentee)
        return false;
    if (blocked->key.end && blocked->untraced < 0)
        vector_each (&wait_graph_of(graph, blocked->longest.rank)->waits, const struct wait_edge,
                     edge)
            if (edge->blocked->has_traced_absentee || edge->blocked->untraced >= 0)
                return false;
    return true;
}

static void count_dependents(struct wait_graph *graph, struct blocked_collective *blocked)
{
    struct walk walk = walk_start(graph);
    walk_add_waiting(&walk, blocked, NULL, false);
    blocked->dependents = walk_back(&walk, false);

    each_node (&blocked->absent, node) {
        if (!node->dependents) {
            walk = walk_start(graph);
            walk_add(&walk, node);
            node->dependents = walk_back(&walk, false) - 1;
        }
        blocked->dependents = MAX(blocked->dependents, node->dependents);
    }
}

/* A rank with no trace may only be waiting too, so it blames those that the most ranks wait for. */
static void blame_dead_ends(struct wait_graph *graph)
{
    size_t max = 0;
    table_each (&graph->blocked_collectives, struct blocked_collective, blocked) {
        if (is_dead_end(graph, blocked))
            count_dependents(graph, blocked);
        max = MAX(max, blocked->dependents);
    }

    table_each (&graph->blocked_collectives, struct blocked_collective, blocked) {
        blocked->is_cause =
            blocked->dependents && (blocked->untraced < 0 || blocked->dependents == max);
        each_node (&blocked->absent, node)
            if (blocked->is_cause && node->dependents == max)
                node->cause = BLAME_NO_TRACE;
    }
}

static void measure_depths(struct wait_graph *graph)
{
    struct walk walk = walk_start(graph);
    each_node (&graph->nodes, node)
        if (node->cause != BLAME_NONE && walk_add(&walk, node))
            node->depth = 0;
    table_each (&graph->blocked_collectives, struct blocked_collective, blocked)
        if (blocked->is_cause && !blocked->absent.count)
            walk_add_waiting(&walk, blocked, NULL, true);
    walk_back(&walk, true);
}

void wait_graph_find_causes(struct wait_graph *graph, bool has_stuck_mismatch)
{
    if (graph->failed || !graph->nodes.count)
        return;

    bool found = blame_dead_ranks(graph);
    found |= blame_absent_ranks(graph, true);
    if (!found && !blame_absent_ranks(graph, false) && !has_stuck_mismatch && !blame_cycles(graph))
        blame_dead_ends(graph);
    measure_depths(graph);
}
