/* Counters in device memory, by which a benchmark's blocks wait for each other. */
#ifndef BENCH_GPU_COUNTERS_H
#define BENCH_GPU_COUNTERS_H

#include <gputap/device.h>

/* Each has a cache line to itself. */
struct alignas(128) counter {
    gt_u64 value;
    gt_u64 timed_out; /* set by a block that gave up waiting for it */
};

/* Builtins serve on AMD, so that no device library is needed. */
GT_INLINE void block_barrier()
{
#ifdef __HIP__
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#else
    __syncthreads();
#endif
}

/* These two order memory within the device, as a kernel's own signals do. Each pairs with the
 * acquire in counter_await. */
GT_INLINE void counter_fence_and_add(counter *counter)
{
#ifdef __HIP__
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
#else
    __threadfence();
#endif
    gt_fetch_add(&counter->value, 1);
}

GT_INLINE void counter_release(counter *counter, gt_u64 value)
{
#ifdef __HIP__
    __hip_atomic_store(&counter->value, value, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
#else
    asm volatile("st.release.gpu.global.u64 [%0], %1;"
                 :
                 : "l"(&counter->value), "l"(value)
                 : "memory");
#endif
}

/* Once the deadline has passed no wait blocks, so the kernel runs to its end. */
GT_INLINE void counter_await(counter *counter, gt_u64 value, gt_u64 deadline)
{
    while (gt_load_acquire(&counter->value) < value) {
        if ((gt_i64)(gt_timer() - deadline) > 0) {
            counter->timed_out = 1;
            return;
        }
    }
}

#endif
