/* Turns the times in which the GPU's work may be missing into spans. */
#ifndef SOURCE_GPU_GAPS_H
#define SOURCE_GPU_GAPS_H

#include "event/batcher.h"
#include "source/gpu/work.h"

struct gaps {
    struct catalog *catalog;
    struct track_batches *batches;
    int64_t trace_from_ns; /* no gap starts before this */

    /* The latest stretch of gaps that touch. It starts as zeros. */
    int64_t from_ns;
    int64_t until_ns;
};

/* Adds only what the latest stretch does not cover, so that the gaps' total is their length. */
void gaps_add(struct gaps *gaps, uint32_t track, enum gpu_gap cause, int64_t from_ns,
              int64_t until_ns);

#endif
