/* The sink that splits each process's GPU time into compute, communication, memory and idle. */
#ifndef ANALYSIS_GPU_TIME_H
#define ANALYSIS_GPU_TIME_H

#include "event/catalog.h"
#include "event/sink.h"

/* Each is the length of a union, so time that kernels share counts once. */
struct gpu_breakdown {
    uint64_t kernels;
    int64_t span_ns; /* from the first start to the last end */
    int64_t busy_ns;
    int64_t idle_ns;
    int64_t compute_ns;
    int64_t communication_ns;
    int64_t memory_ns;
    int64_t exposed_communication_ns; /* with no compute beside it */

    uint32_t top_site; /* the compute kernel with the most time, or NONE */
    int64_t top_site_ns;
};

struct gpu_time {
    struct sink sink;
    const struct catalog *catalog;
    struct vector processes; /* for each, a vector of intervals */
    bool failed;
};

void gpu_time_init(struct gpu_time *gpu_time, const struct catalog *catalog);
void gpu_time_free(struct gpu_time *gpu_time);

/* Returns false if memory ran out. */
bool gpu_time_breakdown(struct gpu_time *gpu_time, uint32_t process, struct gpu_breakdown *out);

#endif
