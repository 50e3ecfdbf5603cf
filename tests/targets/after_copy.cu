/* Spans whose last instruction starts a TMA copy. Left to itself, ptxas reads the clock for their
 * ends early, while it waits for the wgmma. */
#include <gputap/device.h>

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

GT_INLINE void copy(gt_u32 tile, const float *from)
{
    asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff;"
                 "@one cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], 1024, [%2]; }"
                 :
                 : "r"(tile), "l"(from), "r"(tile + 2048)
                 : "memory");
}

GT_INLINE void step(float *sums, volatile float *shared, const float *from)
{
    gt_u32 tile = (gt_u32)__cvta_generic_to_shared((const float *)shared);
    while (shared[7] < sums[1])
        continue;
    asm volatile("wgmma.fence.sync.aligned;"
                 "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"
                 " {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "l"((gt_u64)tile)
                 : "memory");
    __syncthreads();
    copy(tile, from);
    __syncthreads();
    copy(tile, from);
}

#define KERNEL(name, before, after)                                          \
    extern "C" __global__ void name(gt_device tap, float *values, int steps) \
    {                                                                        \
        __shared__ __align__(128) float shared[1024];                        \
        float sums[4] = {values[0], values[1]};                              \
        gt_lane lane = gt_lane_open(tap, gt_warp_leader());                  \
        gt_accumulator turns = GT_ACCUMULATOR();                             \
        GT_NO_UNROLL                                                         \
        for (int i = 0; i < steps; i++) {                                    \
            before;                                                          \
            step(sums, shared, values + 256 * i);                            \
            after;                                                           \
        }                                                                    \
        GT_SPAN_ACCUMULATED(lane, 2, turns);                                 \
        values[threadIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];         \
    }

KERNEL(closed, gt_time start = GT_NOW(), GT_SPAN(lane, 1, start))
KERNEL(ended, GT_BEGIN(lane, 1), GT_END(lane, 1))
KERNEL(accumulated, gt_time start = GT_NOW(), GT_ACCUMULATE(turns, start))
KERNEL(in_cycles, gt_cycles start = GT_CYCLES(), GT_CYCLE_SPAN(lane, 1, start))

#endif
