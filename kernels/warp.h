/* What portable.h gives a block, for a kernel whose warps have different jobs. On the CPU a warp is
 * one thread. */
#ifndef KERNELS_WARP_H
#define KERNELS_WARP_H

#include "portable.h"

enum { MAX_WARPS = 4 }; /* in a block */

#if defined(__CUDACC__) || defined(__HIP__)

DEVICE unsigned warp_index(void)
{
    return gt_thread_index() / gt_warp_threads();
}

#else

unsigned warp_index(void);

#endif

DEVICE void warp_barrier(void)
{
#if defined(__CUDACC__)
    __syncwarp();
#elif defined(__HIP__)
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#endif
}

/* Shares out a loop among the warp's threads. */
#define EACH_WARP_THREAD(index, count)                                              \
    for (unsigned index = gt_thread_index() % gt_warp_threads(); (index) < (count); \
         (index) += gt_warp_threads())

/* The leader's value, in every thread of the warp. */
DEVICE gt_u64 from_warp_leader(gt_u64 value)
{
    SHARED gt_u64 shared[MAX_WARPS];
    warp_barrier();
    if (BLOCK_THREADS == 1 || gt_warp_leader())
        shared[warp_index()] = value;
    warp_barrier();
    return shared[warp_index()];
}

/* Adds to a counter once everything that the warp has written is there to see. */
DEVICE void warp_signal(gt_u64 *counter)
{
    warp_barrier();
    if (gt_warp_leader())
        increment_release(counter);
}

/* Waits until the counter, which pairs with warp_signal, reaches `goal`. Returns false if the
 * kernel is aborted first. */
DEVICE bool warp_await(const gt_u64 *counter, gt_u64 goal, struct control *control,
                       const gt_u64 *request)
{
    return from_warp_leader(gt_warp_leader() && spin_until(counter, goal, control, request));
}

#endif
