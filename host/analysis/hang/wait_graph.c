/* Gathering the communicators' members into the job's ranks. */
#include "analysis/hang/wait_graph.h"

#include <stdlib.h>

/* It keeps the sums on ranks from a file in range. */
enum { MAX_RANKS = 1 << 24, MAX_SIBLINGS = 1024 };

struct numbered_waiter {
    int64_t rank;
    struct waiter *waiter;
};

void wait_graph_append(struct wait_graph *graph, struct vector *pointers, const void *pointer)
{
    graph->failed |= !vector_append_sized(pointers, (const void *)&pointer, sizeof pointer);
}

struct waiter *wait_graph_find(const struct wait_graph *graph, int64_t rank)
{
    const struct numbered_waiter *row =
        table_row(&graph->by_rank, table_find(&graph->by_rank, &rank, sizeof rank));
    return row ? row->waiter : NULL;
}

struct waiter *wait_graph_add(struct wait_graph *graph, struct rank rank)
{
    struct table *by_rank = &graph->by_rank;
    struct numbered_waiter *row =
        table_row(by_rank, table_intern(by_rank, &rank.global, sizeof rank.global, sizeof *row));
    struct waiter *waiter = row ? malloc(sizeof *waiter) : NULL;
    struct waiter **slot = waiter && vector_push(&graph->queue, struct waiter *)
                               ? vector_push(&graph->waiters, struct waiter *)
                               : NULL;
    if (!slot) {
        free(waiter);
        graph->failed = true;
        return NULL;
    }

    *waiter = (struct waiter){.rank = rank, .depth = -1};
    *slot = waiter;
    graph->repeats_a_rank |= row->waiter && row->waiter->rank.process != rank.process;
    row->waiter = row->waiter ? row->waiter : waiter;
    if (rank.global < MAX_RANKS)
        graph->size = MAX(graph->size, rank.global + 1);
    return waiter;
}

const struct stay *waiter_longest_stay(const struct waiter *waiter)
{
    const struct stay *longest = NULL;
    vector_each (&waiter->waits, const struct stay, stay)
        longest = !longest || stay->ns > longest->ns ? stay : longest;
    return longest;
}

struct spacing wait_graph_spacing(const struct wait_graph *graph,
                                  const struct communicator *communicator)
{
    const struct rank *low = communicator->ranks;
    const struct rank *high = low + communicator->count - 1;
    communicator_each (communicator, rank)
        if (rank->global < 0 || rank->global >= graph->size ||
            rank->member->key.rank >= graph->size)
            return (struct spacing){0};

    int64_t apart = (int64_t)high->member->key.rank - low->member->key.rank;
    int64_t stride =
        apart ? (high->global - low->global) / apart : communicator->size == graph->size;
    struct spacing spacing = {low->global - stride * low->member->key.rank, stride};
    communicator_each (communicator, rank)
        if (rank->global != spacing.first + stride * rank->member->key.rank)
            return (struct spacing){0};
    return spacing;
}

/* With no communicator of the whole job, only its groups tell of missing ranks at the end. */
static void extend_size(struct wait_graph *graph, const struct communicator *communicator)
{
    if (communicator->count < 3 || communicator->count >= communicator->size)
        return;

    struct spacing spacing = wait_graph_spacing(graph, communicator);
    int64_t last = spacing.first + spacing.stride * ((int64_t)communicator->size - 1);
    graph->size = CLAMP(last + 1, graph->size, MAX_RANKS);
}

/* `siblings` are the process's ranks so far. Each member is compared with them all. */
static void add_member(struct wait_graph *graph, struct vector *siblings, const struct rank *rank)
{
    struct waiter *waiter = NULL;
    waiters_each (siblings, sibling)
        waiter = !waiter && rank_is_same(&sibling->rank, rank) ? sibling : waiter;
    if (!waiter && (waiter = wait_graph_add(graph, *rank)) && siblings->count < MAX_SIBLINGS)
        wait_graph_append(graph, siblings, waiter);

    struct waiter **slot = vector_reach(&graph->by_member, struct waiter *, rank->number);
    graph->failed |= !slot;
    if (graph->failed || !waiter)
        return;

    *slot = waiter;
    waiter->rank.device = waiter->rank.device ? waiter->rank.device : rank->device;
    wait_graph_append(graph, &waiter->members, rank);
    graph->size = CLAMP((int64_t)rank->member->size, graph->size, MAX_RANKS);
}

void wait_graph_start(struct wait_graph *graph, const struct ranks *ranks)
{
    *graph = (struct wait_graph){.ranks = ranks};
    struct vector by_process = {0};
    vector_each (&ranks->all, const struct rank, rank) {
        struct vector *siblings =
            vector_reach(&by_process, struct vector, rank->member->key.process);
        graph->failed |= !siblings;
        if (siblings)
            add_member(graph, siblings, rank);
    }

    /* A rank may stop before its first collective. Its helpers, such as data loaders, have its
     * number, and are not ranks. */
    const struct catalog *catalog = ranks->operations->catalog;
    for (uint32_t number = 0; number < table_count(&catalog->processes); number++) {
        const struct process *process = catalog_process(catalog, number);
        const struct vector *siblings = vector_get(&by_process, struct vector, number);
        if (process->file && !(siblings && siblings->count) &&
            !wait_graph_find(graph, process->rank))
            wait_graph_add(graph, (struct rank){.process = process, .global = process->rank});
    }

    vector_each (&ranks->communicators, const struct communicator, communicator)
        extend_size(graph, communicator);

    vector_each (&by_process, struct vector, siblings)
        vector_free(siblings);
    vector_free(&by_process);
}

void wait_graph_free(struct wait_graph *graph)
{
    waiters_each (&graph->waiters, waiter) {
        vector_free(&waiter->members);
        vector_free(&waiter->waits);
        vector_free(&waiter->awaited);
        free(waiter);
    }
    table_each (&graph->blockages, struct blockage, blockage) {
        vector_free(&blockage->waiters);
        vector_free(&blockage->absent);
    }
    vector_free(&graph->waiters);
    vector_free(&graph->by_member);
    vector_free(&graph->queue);
    table_free(&graph->by_rank);
    table_free(&graph->blockages);
}
