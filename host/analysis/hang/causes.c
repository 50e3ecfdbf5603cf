/* Following the waits to where they end. A rank that is gone or busy explains most; failing that a
 * mismatch does, then a circle of waits, and last a missing trace or the links. */
#include "analysis/hang/wait_graph.h"
#include "event/liveness.h"

/* Breadth first. A walk marks what it has reached, so only one can be under way. */
struct walk {
    struct waiter **queue;
    size_t done;
    size_t count;
    uint64_t mark;
};

static struct walk walk_start(struct wait_graph *graph)
{
    return (struct walk){.queue = graph->queue.items, .mark = ++graph->walks};
}

static bool walk_add(struct walk *walk, struct waiter *waiter)
{
    if (waiter->mark == walk->mark)
        return false;
    waiter->mark = walk->mark;
    walk->queue[walk->count++] = waiter;
    return true;
}

static bool walk_enters(const struct walk *walk, struct blockage *blockage)
{
    bool is_new = blockage->mark != walk->mark;
    blockage->mark = walk->mark;
    return is_new;
}

static void walk_add_absent(struct walk *walk, struct blockage *blockage)
{
    if (walk_enters(walk, blockage))
        waiters_each (&blockage->absent, waiter)
            walk_add(walk, waiter);
}

/* A rank whose trace has a proper end will never come, however short the wait for it was. */
static bool was_left_behind(const struct wait_graph *graph, const struct waiter *absent,
                            const struct blockage *blockage)
{
    return absent->ended_ns != 0 && !absent->rank.process->unfinished && !absent->waits.count &&
           wait_graph_of(graph, blockage->longest.rank)->ended_ns - absent->ended_ns >=
               graph->margin_ns;
}

static bool blame_the_gone(struct wait_graph *graph)
{
    bool any = false;
    waiters_each (&graph->waiters, waiter) {
        if (waiter->earlier_ns > 0 && !waiter->waits.count)
            waiter->cause =
                liveness_of(waiter->rank.process) == TRACER_STOPPED ? BLAME_STOPPED : BLAME_DIED;
        vector_each (&waiter->awaited, struct blockage *, blockage)
            if (was_left_behind(graph, waiter, *blockage))
                waiter->cause = BLAME_EXITED;
        any |= waiter->cause != BLAME_NONE && waiter->cause != BLAME_MISMATCH;
    }
    return any;
}

static bool blame_the_absent(struct wait_graph *graph, bool through_short_waits)
{
    struct walk walk = walk_start(graph);
    table_each (&graph->blockages, struct blockage, blockage)
        if (blockage_is_long(graph, blockage))
            walk_add_absent(&walk, blockage);

    bool any = false;
    while (walk.done < walk.count) {
        struct waiter *waiter = walk.queue[walk.done++];
        bool is_excused = !waiter->rank.process;
        vector_each (&waiter->waits, const struct stay, stay) {
            if (stay->ns >= graph->ranks->long_wait_ns ||
                (through_short_waits && stay->blockage->lacks_traced)) {
                is_excused = true;
                walk_add_absent(&walk, stay->blockage);
            }
        }
        if (!is_excused && waiter->cause == BLAME_NONE)
            waiter->cause = BLAME_ABSENT;
        waiter->is_absent = !is_excused;
        any |= !is_excused;
    }
    return any;
}

static bool any_marked(const struct vector *waiters, uint64_t mark)
{
    waiters_each (waiters, waiter)
        if (waiter->mark == mark)
            return true;
    return false;
}

static bool is_between_marked(const struct wait_graph *graph, const struct waiter *waiter,
                              uint64_t mark)
{
    bool waits = false;
    bool is_awaited = false;
    vector_each (&waiter->waits, const struct stay, stay)
        waits |=
            blockage_is_long(graph, stay->blockage) && any_marked(&stay->blockage->absent, mark);
    vector_each (&waiter->awaited, struct blockage *, blockage)
        is_awaited |=
            waits && blockage_is_long(graph, *blockage) && any_marked(&(*blockage)->waiters, mark);
    return is_awaited;
}

/* Peeling off those at either end of a chain leaves the circles. In those, a rank that stays away
 * from where more of its peers wait is the one out of step. */
static bool blame_circles(struct wait_graph *graph)
{
    uint64_t mark = ++graph->walks;
    waiters_each (&graph->waiters, waiter)
        waiter->mark = mark;

    for (bool peeled = true; peeled;) {
        peeled = false;
        waiters_each (&graph->waiters, waiter) {
            if (waiter->mark == mark && !is_between_marked(graph, waiter, mark)) {
                waiter->mark = 0;
                peeled = true;
            }
        }
    }

    bool any_outvoted = false;
    table_each (&graph->blockages, const struct blockage, blockage) {
        if (blockage->waiters.count <= blockage->absent.count ||
            !any_marked(&blockage->waiters, mark))
            continue;
        waiters_each (&blockage->absent, waiter) {
            any_outvoted |= waiter->mark == mark;
            waiter->cause = waiter->mark == mark ? BLAME_DEADLOCK : waiter->cause;
        }
    }

    waiters_each (&graph->waiters, waiter)
        if (waiter->mark == mark && !any_outvoted)
            waiter->cause = BLAME_DEADLOCK;
    return any_marked(&graph->waiters, mark);
}

static void walk_add_waiting(struct walk *walk, struct blockage *blockage,
                             const struct waiter *awaited, bool records)
{
    if (!walk_enters(walk, blockage))
        return;
    if (records)
        blockage->next = awaited;

    waiters_each (&blockage->waiters, waiter) {
        if (!walk_add(walk, waiter) || !records)
            continue;
        waiter->depth = awaited ? awaited->depth + 1 : 0;
        vector_each (&waiter->waits, const struct stay, stay)
            waiter->via = stay->blockage == blockage ? stay : waiter->via;
    }
}

/* Adds all that wait for those in the walk, at any remove. Returns how many it then has. */
static size_t walk_back(struct walk *walk, bool records)
{
    while (walk->done < walk->count) {
        const struct waiter *waiter = walk->queue[walk->done++];
        vector_each (&waiter->awaited, struct blockage *, blockage)
            walk_add_waiting(walk, *blockage, waiter, records);
    }
    return walk->count;
}

/* Sends and receives that were grouped end together, so sound ones stay open beside a stuck one. */
static bool is_dead_end(const struct wait_graph *graph, const struct blockage *blockage)
{
    if (!blockage_is_long(graph, blockage) || blockage->lacks_traced)
        return false;
    if (blockage->key.end && blockage->untraced < 0)
        vector_each (&wait_graph_of(graph, blockage->longest.rank)->waits, const struct stay, stay)
            if (stay->blockage->lacks_traced || stay->blockage->untraced >= 0)
                return false;
    return true;
}

static void measure_reach(struct wait_graph *graph, struct blockage *blockage)
{
    struct walk walk = walk_start(graph);
    walk_add_waiting(&walk, blockage, NULL, false);
    blockage->reach = walk_back(&walk, false);

    waiters_each (&blockage->absent, waiter) {
        if (!waiter->reach) {
            walk = walk_start(graph);
            walk_add(&walk, waiter);
            waiter->reach = walk_back(&walk, false) - 1;
        }
        blockage->reach = MAX(blockage->reach, waiter->reach);
    }
}

/* A rank with no trace may just be waiting too. The first cause holds up the most. */
static void blame_dead_ends(struct wait_graph *graph)
{
    size_t most = 0;
    table_each (&graph->blockages, struct blockage, blockage) {
        if (is_dead_end(graph, blockage))
            measure_reach(graph, blockage);
        most = MAX(most, blockage->reach);
    }

    table_each (&graph->blockages, struct blockage, blockage) {
        blockage->is_cause = blockage->reach && (blockage->untraced < 0 || blockage->reach == most);
        waiters_each (&blockage->absent, waiter)
            if (blockage->is_cause && waiter->reach == most)
                waiter->cause = BLAME_NO_TRACE;
    }
}

static void measure_depths(struct wait_graph *graph)
{
    struct walk walk = walk_start(graph);
    waiters_each (&graph->waiters, waiter)
        if (waiter->cause != BLAME_NONE && walk_add(&walk, waiter))
            waiter->depth = 0;
    table_each (&graph->blockages, struct blockage, blockage)
        if (blockage->is_cause && !blockage->absent.count)
            walk_add_waiting(&walk, blockage, NULL, true);
    walk_back(&walk, true);
}

void wait_graph_find_causes(struct wait_graph *graph, bool has_stuck_mismatch)
{
    if (graph->failed || !graph->waiters.count)
        return;

    bool found = blame_the_gone(graph);
    found |= blame_the_absent(graph, true);
    if (!found && !blame_the_absent(graph, false) && !has_stuck_mismatch && !blame_circles(graph))
        blame_dead_ends(graph);
    measure_depths(graph);
}
