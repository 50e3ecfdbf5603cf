/* Finding the operations that ranks wait in, and who is absent from each. */
#include "analysis/hang/wait_graph.h"
#include "base/status.h"

/* A shorter wait is the job at work. One between this and a long one starts no hang, but may be a
 * link in its chain. */
#define SETTLED_NS 0.5e9F

/* Each stuck operation is looked for on every rank, among its open ones. */
enum { MAX_LOOKS = 1 << 24 };

static void add_stay(struct wait_graph *graph, const struct communicator *communicator,
                     struct stuck stuck)
{
    /* A rank that dies in a long wait is not its cause: a timeout ends the first to have come. */
    struct waiter *waiter = wait_graph_of(graph, stuck.rank);
    float ns = stuck.entry->duration_ns;
    if (!(ns >= graph->ranks->long_wait_ns || (ns >= SETTLED_NS && waiter->earlier_ns == 0)))
        return;

    struct blockage_key key = {communicator, stuck.strand->key.name, stuck.entry->sequence,
                               stuck.strand->function->counterpart ? stuck.strand : NULL};
    struct table *all = &graph->blockages;
    struct blockage *blockage =
        table_row(all, table_intern(all, &key, sizeof key, sizeof *blockage));
    struct stay *stay = blockage ? vector_push(&waiter->waits, struct stay) : NULL;
    graph->failed |= !stay;
    if (!stay)
        return;

    *stay = (struct stay){blockage, ns};
    if (!blockage->longest.rank || ns > blockage->longest.entry->duration_ns)
        blockage->longest = stuck;
    wait_graph_append(graph, &blockage->waiters, waiter);
}

static void add_stays(struct wait_graph *graph, const struct communicator *communicator,
                      const struct rank *rank)
{
    /* An imported trace ends when its profiler was stopped, which differs from rank to rank. */
    if (rank->member->numbering != NUMBERING_RECORDED)
        return;

    rank_each_sequence (rank, strand) {
        struct stuck aborted = stuck_until_abort(graph->ranks, communicator, rank, strand);
        if (aborted.rank)
            add_stay(graph, communicator, aborted);
        vector_each (&strand->open, const struct history_entry, entry)
            add_stay(graph, communicator, (struct stuck){rank, strand, entry});
    }
}

static void add_absent(struct wait_graph *graph, struct blockage *blockage, struct waiter *waiter)
{
    blockage->lacks_traced |= waiter->rank.process != NULL;
    wait_graph_append(graph, &blockage->absent, waiter);
    wait_graph_append(graph, &waiter->awaited, blockage);
}

static void check_traced(struct wait_graph *graph, struct blockage *blockage,
                         const struct rank *rank)
{
    struct waiter *waiter = wait_graph_of(graph, rank);
    enum presence presence = stuck_presence(graph->ranks, blockage->longest, rank);
    bool died_inside =
        presence == PRESENCE_INSIDE && waiter->earlier_ns > 0 && !waiter->waits.count;
    if (presence == PRESENCE_NONE || presence == PRESENCE_QUEUED || died_inside)
        add_absent(graph, blockage, waiter);
}

/* Two members are evenly spaced whatever the third is. So it takes more, or the whole job, to
 * accuse a rank whose trace says nothing of this communicator. */
static struct waiter *identify(struct wait_graph *graph, const struct communicator *communicator,
                               struct spacing spacing, int64_t rank)
{
    int64_t global = spacing.first + spacing.stride * rank;
    if (!spacing.stride || global < 0 || global >= graph->size || graph->repeats_a_rank)
        return NULL;

    struct waiter *waiter = wait_graph_find(graph, global);
    if (!waiter)
        return wait_graph_add(graph, (struct rank){.global = global});
    return !waiter->rank.process || communicator->count > 2 || communicator->size == graph->size
               ? waiter
               : NULL;
}

/* Ranks with no trace are suspected only where no rank with one is absent. */
static void check_untraced(struct wait_graph *graph, struct blockage *blockage, int64_t from,
                           int64_t to)
{
    const struct communicator *communicator = blockage->key.communicator;
    struct spacing spacing = wait_graph_spacing(graph, communicator);
    bool suspects = !blockage->lacks_traced;

    /* With most traces missing, as in a live snapshot, there is nothing to choose between them. */
    to = MIN(to, from + 2 * (int64_t)communicator->count + 1);
    for (int64_t rank = from; rank < to; rank++) {
        if (communicator_rank(communicator, rank))
            continue;

        struct waiter *waiter = identify(graph, communicator, spacing, rank);
        bool is_traced = waiter && waiter->rank.process;
        if (!is_traced && blockage->untraced < 0)
            blockage->untraced = rank;
        if (is_traced || (waiter && suspects))
            add_absent(graph, blockage, waiter);
    }
}

static void find_absent(struct wait_graph *graph, struct blockage *blockage)
{
    const struct communicator *communicator = blockage->key.communicator;

    if (blockage->key.end) {
        int64_t peer = blockage->key.end->key.peer;
        const struct rank *other = communicator_rank(communicator, peer);
        if (other && other != blockage->longest.rank)
            check_traced(graph, blockage, other);
        else if (!other && peer >= 0)
            check_untraced(graph, blockage, peer, peer + 1);
        return;
    }

    communicator_each (communicator, rank)
        if (rank != blockage->longest.rank)
            check_traced(graph, blockage, rank);
    if (communicator->count < communicator->size)
        check_untraced(graph, blockage, 0, communicator->size);
}

void wait_graph_link(struct wait_graph *graph)
{
    vector_each (&graph->ranks->communicators, const struct communicator, communicator)
        communicator_each (communicator, rank)
            if (!graph->failed && !communicator->repeats_a_rank)
                add_stays(graph, communicator, rank);

    size_t looks = 0;
    table_each (&graph->blockages, struct blockage, blockage) {
        blockage->untraced = -1;
        looks += (blockage->key.end ? 1 : blockage->key.communicator->count) +
                 blockage->longest.strand->open.count;
        if (!graph->failed && looks <= MAX_LOOKS)
            find_absent(graph, blockage);
    }
    if (looks > MAX_LOOKS)
        SAY_ONCE("so many operations are stuck that only the first are searched for absent ranks");
}
