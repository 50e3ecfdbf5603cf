/* One loop, untraced and with each kind of span, for count_instructions to compare. */
#include "loop_work.h"

#ifdef NAMED_SITES
#define STAGE "stage"
#else
enum { STAGE = 3 };
#endif

#ifdef __HIP__
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#else
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#endif

/* On AMD, a load still in flight would be waited for inside the loop, and counted with it. */
GT_INLINE float settled(float value)
{
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("" : "+v"(value));
#endif
    return value;
}

#define LOOP_KERNEL(name, before, after)                                                   \
    extern "C" __attribute__((global)) void name(gt_device tap, float *values, int rounds) \
    {                                                                                      \
        OPEN;                                                                              \
        float value = settled(values[THREAD]);                                             \
        _Pragma("unroll 1") for (int round = 0; round < rounds; round++)                   \
        {                                                                                  \
            before;                                                                        \
            value = work(value);                                                           \
            after;                                                                         \
        }                                                                                  \
        values[THREAD] = value;                                                            \
    }

#define OPEN (void)tap
LOOP_KERNEL(untraced, , )
#undef OPEN

#define OPEN gt_lane lane = gt_lane_open(tap, gt_warp_leader())
LOOP_KERNEL(closed_span, gt_time start = GT_NOW(), GT_SPAN(lane, STAGE, start))
LOOP_KERNEL(begin_end, GT_BEGIN(lane, STAGE), GT_END(lane, STAGE))
LOOP_KERNEL(value_span, gt_time start = GT_NOW(), GT_SPAN_VALUE(lane, STAGE, start, round))

extern "C" __attribute__((global)) void accumulated_turn(gt_device tap, float *values, int rounds)
{
    OPEN;
    gt_accumulator turns = GT_ACCUMULATOR();
    float value = settled(values[THREAD]);
    GT_NO_UNROLL
    for (int round = 0; round < rounds; round++) {
        gt_time start = GT_NOW();
        value = work(value);
        GT_ACCUMULATE(turns, start);
    }
    GT_SPAN_ACCUMULATED(lane, STAGE, turns);
    values[THREAD] = value;
}

/* A short kernel: each thread works on one element of a vector. */
#define SHORT_KERNEL(name, before, after)                                                     \
    extern "C" __attribute__((global)) void name(gt_device tap, float *values,                \
                                                 const float *inputs, unsigned block_threads) \
    {                                                                                         \
        before;                                                                               \
        unsigned index = BLOCK * block_threads + THREAD;                                      \
        values[index] = work(inputs[index] * values[index]);                                  \
        after;                                                                                \
    }

SHORT_KERNEL(short_untraced, (void)tap, )
SHORT_KERNEL(short_traced, OPEN; gt_time start = GT_NOW(), GT_SPAN(lane, STAGE, start))
