/* The pairs of events, as they pass between the job's threads and the collecting thread. */
#ifndef SOURCE_HIP_POOL_H
#define SOURCE_HIP_POOL_H

#include "source/hip/hip.h"

enum { HIP_MAX_DEVICES = 64 };

struct hip_stream {
    struct hip_stream_key {
        uint64_t handle;
        uint32_t device;
        uint32_t thread; /* of a thread's own default stream */
    } key;
    uint32_t number;

    /* The collecting thread's. */
    uint64_t stuck_in_round;
    int64_t last_end_on_device_ns; /* at the earliest */
    int64_t last_end_ns;
};

enum hip_progress { HIP_QUEUED, HIP_STARTED, HIP_ENDED, HIP_LOST };

struct hip_pair {
    struct hip_timing timing;
    void *start;
    void *end;
    int device;
    uint64_t generation; /* the device's resets before the events were made */
    struct hip_pair *next;

    void *stream_handle;
    struct hip_stream *stream;
    int64_t called_ns;
    bool follows_wait;

    /* The collecting thread's. */
    enum hip_progress progress;
    int64_t start_on_device_ns;
    int64_t duration_ns;
    bool is_written;
};

/* The pairs submitted since the last time, oldest first. */
struct hip_pair *hip_pool_take_submitted(int device, uint64_t *generation);

/* One that is lost, or from before a reset, is not used again. */
void hip_pool_return(struct hip_pair *pair);

uint64_t hip_pool_take_untimed(void);

/* collect.c: starts the collecting, if it has not been. */
bool hip_collect_start(void);

#endif
