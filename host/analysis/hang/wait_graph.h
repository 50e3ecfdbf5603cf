/* The wait graph shows who waits for whom in a hung job. A node is a rank. It has an edge to each
 * collective that it is blocked in, and each such collective lists the ranks that are absent. */
#ifndef ANALYSIS_HANG_WAIT_GRAPH_H
#define ANALYSIS_HANG_WAIT_GRAPH_H

#include "analysis/hang/waits.h"
#include "analysis/snapshot/snapshot.h"

/* A rank of the job, whatever communicators it is in. */
struct wait_node {
    struct rank rank;      /* has no `member` if it joined none, no `process` if untraced */
    struct vector members; /* const struct rank * */
    struct vector waits;   /* struct wait_edge */
    struct vector awaited; /* struct blocked_collective *: those it is absent from */

    double ended_ns;   /* on a clock common to the job; 0 if unknown */
    double earlier_ns; /* how long before the others it died, if it died first; else 0 */
    enum blame cause;
    bool is_absent; /* others wait for it, even if `cause` says mismatch */

    /* The length and the first edge of its shortest chain of waits to a cause. */
    int64_t depth; /* -1 if its waits lead to no cause */
    const struct wait_edge *via;

    uint64_t mark;     /* of the latest walk that reached it */
    size_t dependents; /* if it has no trace: how many ranks wait for it, directly or not */
};

/* A collective, send or receive that ranks are waiting in. */
struct blocked_collective {
    struct blocked_key {
        const struct communicator *communicator;
        const char *name;
        uint64_t sequence;
        const struct collective_sequence *end; /* of a send or receive; else NULL */
    } key;
    struct rank_wait longest;
    struct vector waiters;        /* struct wait_node * */
    struct vector absent;         /* struct wait_node * */
    int64_t untraced;             /* the communicator's first rank with no trace, or -1 */
    bool has_traced_absentee;     /* a rank that has a trace is absent */
    bool is_cause;                /* there is nobody further to follow */
    const struct wait_node *next; /* of the absent, the nearest to a cause */
    uint64_t mark;
    size_t dependents;
    size_t first_awaited; /* where its absent ranks start in the snapshot's list */
};

/* One rank's wait in a collective, and how long it has lasted. */
struct wait_edge {
    struct blocked_collective *blocked;
    float ns;
};

struct wait_graph {
    const struct ranks *ranks;
    struct vector nodes;     /* struct wait_node * */
    struct table by_rank;    /* struct numbered_node */
    struct vector by_member; /* struct wait_node * */
    struct table blocked_collectives;
    struct vector queue; /* struct wait_node *, with room for all */
    int64_t size;        /* of the job, as far as the traces tell */
    double margin_ns;    /* ends closer than this cannot be put in order */
    uint64_t walks;
    bool repeats_a_rank;
    bool failed; /* memory ran out */
};

#define each_node(list, each)                           \
    vector_each (list, struct wait_node *, each##_slot) \
        for (struct wait_node *each = *each##_slot; each; each = NULL)

/* Call these in order. Their files: wait_graph.c, trace_ends.c, blocked_collectives.c, causes.c. */
void wait_graph_start(struct wait_graph *graph, const struct ranks *ranks);
void wait_graph_order_ends(struct wait_graph *graph);
void wait_graph_link(struct wait_graph *graph);
/* Ranks that are blamed for a mismatch must have their `cause` set before this. */
void wait_graph_find_causes(struct wait_graph *graph, bool has_stuck_mismatch);
void wait_graph_free(struct wait_graph *graph);

/* Copies each rank's status into the snapshot (rank_status.c). */
void wait_graph_copy(const struct wait_graph *graph, gt_snapshot *snapshot);

/* These return NULL if there is none. */
struct wait_node *wait_graph_find(const struct wait_graph *graph, int64_t rank);
struct wait_node *wait_graph_add(struct wait_graph *graph, struct rank rank);
const struct wait_edge *node_longest_edge(const struct wait_node *node);

/* Where a communicator's members are evenly spaced, its rank r is the job's first + stride * r. */
struct spacing {
    int64_t first;
    int64_t stride; /* 0 if they are not evenly spaced */
};

struct spacing wait_graph_spacing(const struct wait_graph *graph,
                                  const struct communicator *communicator);

void wait_graph_append(struct wait_graph *graph, struct vector *pointers, const void *pointer);

static inline struct wait_node *wait_graph_of(const struct wait_graph *graph,
                                              const struct rank *rank)
{
    return *vector_at(&graph->by_member, struct wait_node *, rank->number);
}

static inline bool is_long_blocked(const struct wait_graph *graph,
                                   const struct blocked_collective *blocked)
{
    return blocked->longest.entry->duration_ns >= graph->ranks->long_wait_ns;
}

/* The words with which findings and the doctor describe each way in which a rank is at fault. */
struct blame_text {
    const char *word;   /* for JSON */
    const char *phrase; /* follows the rank's name in a sentence */
    const char *remedy;
};

extern const struct blame_text blame_texts[BLAMES];

#endif
