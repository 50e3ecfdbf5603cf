/* One kernel with every macro, and the same with none, to be compiled with GPUTAP_DISABLE. */
#include <gputap/device.h>

#define KERNEL extern "C" __attribute__((global)) void

KERNEL with_none(gt_device tap, float *values, int rounds)
{
    (void)tap;
    for (int round = 0; round < rounds; round++)
        values[round] = values[round] * values[gt_thread_index()] + 1;
}

KERNEL with_macros(gt_device tap, float *values, int rounds)
{
    gt_lane lane = gt_lane_open(tap, gt_warp_leader());
    GT_ROLE(lane, 0);
    GT_TAG(lane, 1, 2);
    gt_accumulator turns = GT_ACCUMULATOR();

    for (int round = 0; round < rounds; round++) {
        GT_ONE_IN(lane, 4);
        GT_SCOPE(lane, 0);
        GT_BEGIN(lane, 1);
        GT_BEGIN_VALUE(lane, 2, round);
        GT_RECEIVE(lane, 3, round, 4, 0);
        gt_time start = GT_NOW();
        gt_cycles cycles = GT_CYCLES();

        float value = values[round] * values[gt_thread_index()] + 1;
        GT_PIN(value);
        values[round] = value;

        GT_ACCUMULATE(turns, start);
        GT_CYCLE_SPAN(lane, 4, cycles);
        GT_SPAN_VALUE(lane, 5, start, round);
        GT_SPAN(lane, 6, start);
        GT_SEND(lane, 3, round, 4, 0);
        GT_COUNTER(lane, 7, round);
        GT_MARK(lane, 8);
        GT_END_FAILED(lane, 2);
        GT_END(lane, 1);
    }
    GT_EVERY(lane);
    GT_SPAN_ACCUMULATED(lane, 9, turns);
    GT_CLOSE(lane);
}
