/* Who waits for whom, over all communicators, and where those waits end. */
#ifndef ANALYSIS_HANG_WAIT_GRAPH_H
#define ANALYSIS_HANG_WAIT_GRAPH_H

#include "analysis/hang/waits.h"
#include "analysis/snapshot/snapshot.h"

/* A rank of the job, whatever communicators it is in. */
struct waiter {
    struct rank rank;      /* it has no member if it joined nothing, and no process if no trace */
    struct vector members; /* const struct rank * */
    struct vector waits;   /* struct stay */
    struct vector awaited; /* struct blockage *: those that it is absent from */

    double ended_ns;   /* on a clock common to the job; 0 if unknown */
    double earlier_ns; /* than the others, if it died first; else 0 */
    enum blame cause;
    bool is_absent; /* which a rank that is blamed for a mismatch may be as well */

    /* On its shortest way to a cause. */
    int64_t depth; /* -1 if there is no way */
    const struct stay *via;

    uint64_t mark; /* of the latest walk that reached it */
    size_t reach;  /* of one with no trace: how many wait for it, at any remove */
};

/* One operation that ranks wait in. */
struct blockage {
    struct blockage_key {
        const struct communicator *communicator;
        const char *name;
        uint64_t sequence;
        const struct strand *end; /* of a send or receive; else NULL */
    } key;
    struct stuck longest;
    struct vector waiters;     /* struct waiter * */
    struct vector absent;      /* struct waiter * */
    int64_t untraced;          /* the first of the communicator's ranks that has no trace, or -1 */
    bool lacks_traced;         /* a rank that has a trace is absent */
    bool is_cause;             /* there is nobody further to follow */
    const struct waiter *next; /* of the absent, the nearest to a cause */
    uint64_t mark;
    size_t reach;
    size_t first_awaited; /* in the standings */
};

struct stay {
    struct blockage *blockage;
    float ns;
};

struct wait_graph {
    const struct ranks *ranks;
    struct vector waiters;   /* struct waiter * */
    struct table by_rank;    /* struct numbered_waiter */
    struct vector by_member; /* struct waiter * */
    struct table blockages;
    struct vector queue; /* struct waiter *, with room for all */
    int64_t size;        /* of the job, as far as the traces tell */
    double margin_ns;    /* ends closer than this cannot be put in order */
    uint64_t walks;
    bool repeats_a_rank;
    bool failed; /* memory ran out */
};

#define waiters_each(list, each)                     \
    vector_each (list, struct waiter *, each##_slot) \
        for (struct waiter *each = *each##_slot; each; each = NULL)

/* The steps, in this order: wait_graph.c, trace_ends.c, blocked_collectives.c and causes.c. */
void wait_graph_start(struct wait_graph *graph, const struct ranks *ranks);
void wait_graph_order_ends(struct wait_graph *graph);
void wait_graph_link(struct wait_graph *graph);
/* Ranks that a mismatch has been blamed on must have their `cause` by now. */
void wait_graph_find_causes(struct wait_graph *graph, bool has_stuck_mismatch);
void wait_graph_free(struct wait_graph *graph);

/* In rank_status.c. */
void wait_graph_copy(const struct wait_graph *graph, gt_snapshot *snapshot);

/* These return NULL if there is none. */
struct waiter *wait_graph_find(const struct wait_graph *graph, int64_t rank);
struct waiter *wait_graph_add(struct wait_graph *graph, struct rank rank);
const struct stay *waiter_longest_stay(const struct waiter *waiter);

/* The job's rank for each of a communicator's, where its known members are evenly spaced. */
struct spacing {
    int64_t first;
    int64_t stride; /* 0 if they are not */
};

struct spacing wait_graph_spacing(const struct wait_graph *graph,
                                  const struct communicator *communicator);

void wait_graph_append(struct wait_graph *graph, struct vector *pointers, const void *pointer);

static inline struct waiter *wait_graph_of(const struct wait_graph *graph, const struct rank *rank)
{
    return *vector_at(&graph->by_member, struct waiter *, rank->number);
}

static inline bool blockage_is_long(const struct wait_graph *graph, const struct blockage *blockage)
{
    return blockage->longest.entry->duration_ns >= graph->ranks->long_wait_ns;
}

#endif
