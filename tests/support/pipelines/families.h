/* The kinds of workload. Each builder adds to a workload whose options are already set. */
#ifndef SUPPORT_PIPELINES_FAMILIES_H
#define SUPPORT_PIPELINES_FAMILIES_H

#include "support/pipelines/workload.h"

enum { MAX_ROLES = 6, MAX_ROLE_LANES = 8, MAX_WORKERS = 32, MAX_KINDS = 5 };

/* The queue by which a role's items reach the next role. */
struct queue_plan {
    const char *item; /* names the wait for an item */
    const char *slot; /* names the wait for a slot */
    uint32_t depth;   /* or 0 for no bound */
    bool mailboxes;   /* each taking lane has its own, of that depth, and they are filled in turn */
    bool slot_first;  /* the slot is taken before the work, which fills it */
    bool freed_late;  /* the slot is freed after the taker's work, not when the item is taken */
    bool has_end;     /* the takers of a shared queue wait to hear that nothing more will come */
};

struct role_plan {
    const char *name;
    const char *stage;
    uint32_t lanes;
    double extra_slowness[MAX_ROLE_LANES];
    double stage_ns;
    uint32_t burst;     /* if not 0, one item in so many takes `burst_share` of their time */
    double burst_share; /* from 0 to 1 */
    const char *second; /* a stage after the first, or NULL */
    double second_ns;
    enum { SECOND_PARALLEL, SECOND_MUTEX, SECOND_IN_ORDER } second_kind;
    const char *turn; /* names the wait for a turn at it */
    struct queue_plan out;
};

struct pipeline_plan {
    uint32_t items;
    uint32_t outer_items; /* in each outer span, if the workload is nested */
    bool one_block;
    uint32_t role_count;
    struct role_plan roles[MAX_ROLES];
};

/* Each block has a producer, which issues copies into a ring, and consumers. */
struct gemm_plan {
    uint32_t blocks;
    uint32_t tiles; /* of each block */
    uint32_t k_steps;
    uint32_t depth;
    uint32_t consumers;
    bool alternating; /* consumers take tiles in turn; otherwise each reads every slot */
    bool ordered;     /* alternating consumers wait for their turn at the main loop */
    double issue_ns;
    double mma_ns;
    double epilogue_ns;
    double latency_ns;
    double transfer_ns; /* for which one copy holds the link that all blocks share */
    double extra_slowness[MAX_WORKERS]; /* of each block */
};

/* Every lane runs each phase, and then waits at a barrier. */
struct phases_plan {
    uint32_t lanes;
    uint32_t rounds;
    uint32_t phase_count;
    bool one_barrier_site;
    double extra_slowness[MAX_WORKERS];
    struct phase_plan {
        double ns;
        uint32_t lanes; /* that have work in it */
        double skew;    /* the last of them has this much more than the first, as a share */
        bool has_barrier;
    } phases[MAX_KINDS];
};

/* Layers of tasks, which go through the kinds in turn. A task depends on the layer before. */
struct graph_plan {
    uint32_t lanes;
    uint32_t layers;
    uint32_t kind_count;
    bool dynamic;
    bool one_wait_site;
    double extra_slowness[MAX_WORKERS];
    struct kind_plan {
        double ns;
        uint32_t width;
        uint32_t fan_in; /* or 0 for the whole layer */
    } kinds[MAX_KINDS];
};

void build_pipeline(struct workload *workload, const struct pipeline_plan *plan);
void build_gemm(struct workload *workload, const struct gemm_plan *plan);
void build_phases(struct workload *workload, const struct phases_plan *plan);
void build_graph(struct workload *workload, const struct graph_plan *plan);

#endif
