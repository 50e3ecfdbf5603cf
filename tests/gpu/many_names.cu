/* 500 names, each with its own number as a counter's value: "n1000" to "n1499" in unit 1. The
 * macros are spelled out as their two halves, since each whole one has code for a refill. */
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include <gputap/device.h>

#include "many_names.h"

#ifndef UNIT
#define UNIT 1
#endif

enum { NAMES = 500 };

#define TEXT(token) #token
#define TEXT_OF(macro) TEXT(macro)
#define ONE(digits) GT_AT(lane, "n" TEXT_OF(UNIT) digits).site,
#define TEN(NEXT, digits) \
    NEXT(digits "0")      \
    NEXT(digits "1")      \
    NEXT(digits "2")      \
    NEXT(digits "3")      \
    NEXT(digits "4")      \
    NEXT(digits "5") NEXT(digits "6") NEXT(digits "7") NEXT(digits "8") NEXT(digits "9")
#define TENS(digits)     \
    TEN(ONE, digits "0") \
    TEN(ONE, digits "1") \
    TEN(ONE, digits "2") \
    TEN(ONE, digits "3") \
    TEN(ONE, digits "4") \
    TEN(ONE, digits "5") \
    TEN(ONE, digits "6") TEN(ONE, digits "7") TEN(ONE, digits "8") TEN(ONE, digits "9")

/* Both units' kernels have this name, and number their sites alike. */
static __global__ void many_names()
{
    gt_lane lane = gt_lane_open(gt_default_tap(), gt_block_leader());
    const gt_u32 sites[NAMES] = {TENS("0") TENS("1") TENS("2") TENS("3") TENS("4")};
    GT_NO_UNROLL
    for (int i = 0; i < NAMES; i++)
        GT_COUNTER(lane, sites[i], 1000 * UNIT + i);
}

template <int Unit>
void launch_many_names()
{
    many_names<<<4, 1>>>();
}

template void launch_many_names<UNIT>();
