/* A persistent kernel that does real work, and how to run and check it on one target. */
#ifndef KERNELS_WORKLOAD_H
#define KERNELS_WORKLOAD_H

#include <gputap/gputap.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_SITES = 16, MAX_DEPTH = 16 };

/* The size of a launch. */
struct shape {
    uint32_t blocks;
    uint32_t lanes_per_block; /* if over 1, the block has one warp for each lane */
};

/* A kernel's memory is one struct, which starts with this. */
struct control {
    gt_u32 extra_passes[MAX_SITES]; /* see workload_run */
    gt_u32 depth;
    struct shape shape;
    gt_u64 max_rounds;
    gt_u64 operation;      /* for GT_TAG */
    gt_u64 trace_period;   /* for GT_ONE_IN */
    gt_u64 deadlock_round; /* see workload_run */
    gt_u64 limit_ticks;
    gt_u64 started_ticks;
    gt_u64 rounds; /* done */
    gt_u64 aborted;
};

/* In the word of host memory that a kernel watches. */
enum request { REQUEST_NONE, REQUEST_STOP /* after this round */, REQUEST_ABORT };

typedef void workload_kernel(gt_device tap, void *memory, const gt_u64 *request);

struct workload {
    const char *name;
    const char *round_name;
    const char *const *site_names;
    const gt_site_class *site_classes;
    uint32_t site_count;
    const char *const *role_names;
    uint32_t role_count;
    uint32_t stages; /* a bit for each site whose work can be repeated */
    uint32_t depth;  /* of its queues by default, or 0 if it has none */

    /* Lanes that compete for a core would wait for the scheduler and not for each other, so a
     * kernel shrinks to the machine. On a GPU, it is given ANY_CORES. */
    struct shape (*shape_for)(uint32_t cores);

    workload_kernel *kernel;
    size_t memory_bytes;
    void (*prepare)(void *memory); /* which is zeroed */
    bool (*check)(const void *memory);
};

enum { ANY_CORES = 1024 };

/* The most lanes that the kernel opens on any machine. */
static inline uint32_t workload_lanes(const struct workload *workload)
{
    struct shape shape = workload->shape_for(ANY_CORES);
    return shape.blocks * shape.lanes_per_block;
}

struct workload_run {
    gt_device tap;
    uint64_t max_rounds;
    uint64_t operation;
    uint32_t trace_period;
    uint64_t deadlock_round; /* if not 0, decode has a bug in that round, and must be aborted */
    double limit_seconds;    /* after which the kernel gives up by itself; 0 for a minute */

    /* These change how long the kernel takes, and never its result. */
    uint32_t extra_passes[MAX_SITES]; /* how many more times each stage does its work */
    uint32_t depth;                   /* up to MAX_DEPTH; 0 for the workload's own */
    uint32_t cores;                   /* that the kernel may use; 0 for all */

    /* Called every few milliseconds while the kernel runs. Returns false to have it stop. */
    bool (*watch)(void *context);
    void *context;

    uint64_t rounds;
    double gpu_seconds; /* between two events; 0 on the CPU */
    char error[256];
};

enum { WORKLOADS = 4 };

struct workload_set {
    const struct workload *workloads[WORKLOADS];
    /* Returns true if the kernel ran and its result is right. */
    bool (*run)(const struct workload *workload, struct workload_run *run);
};

extern const struct workload decode_workload;
extern const struct workload allreduce_workload;
extern const struct workload actors_workload;
extern const struct workload pipeline_workload;

/* Linked in for the CPU; looked up by name in the module for each kind of GPU. */
GT_API extern const struct workload_set gputap_workloads;

#ifdef __cplusplus
}
#endif

#endif
