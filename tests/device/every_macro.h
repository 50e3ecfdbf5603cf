/* Uses each macro once, with arguments that count their own evaluation. The tests compile this for
 * every target, with tracing and without. */
#ifndef DEVICE_EVERY_MACRO_H
#define DEVICE_EVERY_MACRO_H

#include <gputap/device.h>

enum { EVERY_MACRO_ARGUMENTS = 53, EVERY_MACRO_RECORDS = 18 };

GT_INLINE void count(int *evaluated)
{
    ++*evaluated;
}

#define COUNTED(value) (count(&evaluated), value)
#define LANE (*COUNTED(&lane))

/* Returns how many arguments were evaluated. */
GT_INLINE int use_every_macro(gt_device tap, bool writes)
{
    int evaluated = 0;
    gt_lane lane = gt_lane_open(COUNTED(tap), COUNTED(writes));
    gt_time start = GT_NOW();
    gt_cycles cycles = GT_CYCLES();
    gt_accumulator turns = GT_ACCUMULATOR();
    double pinned = 1.5;

    GT_ROLE(LANE, COUNTED(0));
    GT_TAG(LANE, COUNTED(1), COUNTED(2));
    GT_ONE_IN(LANE, COUNTED(1));
    GT_PIN(*COUNTED(&pinned));
    GT_SPAN(LANE, COUNTED(0), COUNTED(start));
    GT_SPAN_VALUE(LANE, COUNTED(0), COUNTED(start), COUNTED(5));
    GT_CYCLE_SPAN(LANE, COUNTED(0), COUNTED(cycles));
    GT_BEGIN(LANE, COUNTED(1));
    GT_BEGIN_VALUE(LANE, COUNTED(1), COUNTED(5));
    GT_END(LANE, COUNTED(1));
    GT_END_FAILED(LANE, COUNTED(1));
    GT_COUNTER(LANE, COUNTED(2), COUNTED(-1));
    GT_MARK(LANE, COUNTED(3));
    GT_SEND(LANE, COUNTED(4), COUNTED(9), COUNTED(64), COUNTED(0));
    GT_RECEIVE(LANE, COUNTED(4), COUNTED(9), COUNTED(64), COUNTED(0));
    GT_ACCUMULATE(*COUNTED(&turns), COUNTED(GT_NOW()));
    GT_ACCUMULATE(*COUNTED(&turns), COUNTED(GT_NOW()));
    GT_SPAN_ACCUMULATED(LANE, COUNTED(5), *COUNTED(&turns));
    GT_EVERY(LANE);
    GT_CLOSE(LANE);
    return pinned == 1.5 ? evaluated : -1;
}

#endif
