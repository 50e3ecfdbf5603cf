/* Makes the wait graph's nodes, by merging each rank's members in all its communicators. */
#include "analysis/hang/wait_graph.h"

#include <stdlib.h>

/* These bound the arithmetic and the time, since ranks come from a file and may be anything. */
enum { MAX_RANKS = 1 << 24, MAX_SIBLINGS = 1024 };

struct numbered_node {
    int64_t rank;
    struct wait_node *node;
};

void wait_graph_append(struct wait_graph *graph, struct vector *pointers, const void *pointer)
{
    graph->failed |= !vector_append_sized(pointers, (const void *)&pointer, sizeof pointer);
}

struct wait_node *wait_graph_find(const struct wait_graph *graph, int64_t rank)
{
    const struct numbered_node *row = table_get(&graph->by_rank, &rank);
    return row ? row->node : NULL;
}

struct wait_node *wait_graph_add(struct wait_graph *graph, struct rank rank)
{
    struct table *by_rank = &graph->by_rank;
    struct numbered_node *row = table_put(by_rank, &rank.global, struct numbered_node);
    struct wait_node *node = row ? malloc(sizeof *node) : NULL;
    struct wait_node **slot = node && vector_push(&graph->queue, struct wait_node *)
                                  ? vector_push(&graph->nodes, struct wait_node *)
                                  : NULL;
    if (!slot) {
        free(node);
        graph->failed = true;
        return NULL;
    }

    *node = (struct wait_node){.rank = rank, .depth = -1};
    *slot = node;
    graph->repeats_a_rank |= row->node && row->node->rank.process != rank.process;
    row->node = row->node ? row->node : node;
    if (rank.global < MAX_RANKS)
        graph->size = MAX(graph->size, rank.global + 1);
    return node;
}

const struct wait_edge *node_longest_edge(const struct wait_node *node)
{
    const struct wait_edge *longest = NULL;
    vector_each (&node->waits, const struct wait_edge, edge)
        longest = !longest || edge->ns > longest->ns ? edge : longest;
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

/* Without a communicator of the whole job, its highest ranks are inferred from smaller ones. */
static void extend_size(struct wait_graph *graph, const struct communicator *communicator)
{
    if (communicator->count < 3 || communicator->count >= communicator->size)
        return;

    struct spacing spacing = wait_graph_spacing(graph, communicator);
    int64_t last = spacing.first + spacing.stride * ((int64_t)communicator->size - 1);
    graph->size = CLAMP(last + 1, graph->size, MAX_RANKS);
}

/* Adds a member to its rank's node. `siblings` are the nodes that its process has so far. */
static void add_member(struct wait_graph *graph, struct vector *siblings, const struct rank *rank)
{
    struct wait_node *node = NULL;
    each_node (siblings, sibling)
        node = !node && rank_is_same_gpu(&sibling->rank, rank) ? sibling : node;
    if (!node && (node = wait_graph_add(graph, *rank)) && siblings->count < MAX_SIBLINGS)
        wait_graph_append(graph, siblings, node);

    struct wait_node **slot = vector_reach(&graph->by_member, struct wait_node *, rank->number);
    graph->failed |= !slot;
    if (graph->failed || !node)
        return;

    *slot = node;
    node->rank.device = node->rank.device ? node->rank.device : rank->device;
    wait_graph_append(graph, &node->members, rank);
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

    /* A rank may stop before its first collective, so a process with no member gets a node too. Its
     * children, such as data loaders, have the same rank number and get none. */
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

    vector_free_nested(&by_process);
}

void wait_graph_free(struct wait_graph *graph)
{
    each_node (&graph->nodes, node) {
        vector_free(&node->members);
        vector_free(&node->waits);
        vector_free(&node->awaited);
        free(node);
    }
    table_each (&graph->blocked_collectives, struct blocked_collective, blocked) {
        vector_free(&blocked->waiters);
        vector_free(&blocked->absent);
    }
    vector_free(&graph->nodes);
    vector_free(&graph->by_member);
    vector_free(&graph->queue);
    table_free(&graph->by_rank);
    table_free(&graph->blocked_collectives);
}
