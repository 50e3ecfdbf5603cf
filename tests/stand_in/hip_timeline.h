/* The HIP stand-in's made-up work, which takes time but no thread: a stream is only the time until
 * which it is busy. Times are the host's. */
#ifndef STAND_IN_HIP_TIMELINE_H
#define STAND_IN_HIP_TIMELINE_H

#include <hip/hip_runtime_api.h>

#include "base/macros.h"

enum { STAND_IN_NS_PER_BYTE = 32, STAND_IN_LOAD_MS = 250 };

struct timeline {
    hipStream_t handle;
    int device;
    int64_t busy_until_ns;
    bool is_captured;
};

extern _Thread_local hipError_t last_error;

/* On the current device. */
void timeline_add(hipStream_t stream);

/* NULL if there is no such stream. */
struct timeline *timeline_of(hipStream_t stream);

/* Returns when the work ends. */
int64_t timeline_run(struct timeline *timeline, int64_t duration_ns);
void timeline_wait(const struct timeline *timeline);
void timelines_wait(void);
void timelines_reset(void);

#endif
