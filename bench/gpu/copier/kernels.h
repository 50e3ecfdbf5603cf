/* The copier experiment's kernels, behind C functions. An error ends the process. */
#ifndef BENCH_GPU_COPIER_KERNELS_H
#define BENCH_GPU_COPIER_KERNELS_H

#include <gputap/gputap.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The start of the device memory that stands for a pool. A beat has the number of the kernel's run
 * above BEAT_TIME_BITS, and the nanoseconds since the run began below. */
struct pulse {
    gt_u64 beat;
    gt_u64 longest_pause_ns; /* between two readings of the timer, in the last run */
    gt_u64 reply;            /* the copier's, as a host would say what it has freed */
};

enum { BEAT_TIME_BITS = 40 };

static inline gt_u64 beat_of(uint32_t run, gt_u64 elapsed_ns)
{
    return (gt_u64)run << BEAT_TIME_BITS | elapsed_ns;
}

/* Fills every SM for that long, on the default stream, and keeps the beat. Its last beat has the
 * length itself, and a kernel that `faults` traps just after writing it. */
void launch_beating(struct pulse *pulse, uint32_t run, gt_u64 length_ns, bool faults);

void launch_empty(void);

/* Another kernel, so that its first launch has to load it. */
void launch_unloaded(void);

#ifdef __cplusplus
}
#endif

#endif
