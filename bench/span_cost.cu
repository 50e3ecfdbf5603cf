/* One loop, untraced and with each kind of span, for count_instructions to compare. */
#include <gputap/device.h>

enum { STAGE = 3 };

/* Volatile, so that the work is the same in every variant and stays where it is written. */
static __device__ __forceinline__ float work(float value)
{
#ifdef __CUDA_ARCH__
    asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
#endif
    return value;
}

#define LOOP_KERNEL(name, before, after)                                      \
    extern "C" __global__ void name(gt_device tap, float *values, int rounds) \
    {                                                                         \
        OPEN;                                                                 \
        float value = values[threadIdx.x];                                    \
        _Pragma("unroll 1") for (int round = 0; round < rounds; round++)      \
        {                                                                     \
            before;                                                           \
            value = work(value);                                              \
            after;                                                            \
        }                                                                     \
        values[threadIdx.x] = value;                                          \
    }

#define OPEN (void)tap
LOOP_KERNEL(untraced, , )
#undef OPEN

#define OPEN gt_lane lane = gt_lane_open(tap, gt_warp_leader())
LOOP_KERNEL(closed_span, gt_time start = GT_NOW(), GT_SPAN(lane, STAGE, start))
LOOP_KERNEL(begin_end, GT_BEGIN(lane, STAGE), GT_END(lane, STAGE))
LOOP_KERNEL(value_span, gt_time start = GT_NOW(), GT_SPAN_VALUE(lane, STAGE, start, round))
