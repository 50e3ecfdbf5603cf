/* Included first in a build with GPUTAP_DISABLE, this gives a kernel's macros to the baseline. */
#ifndef BENCH_GPU_AS_BUFFER_TRACER_H
#define BENCH_GPU_AS_BUFFER_TRACER_H

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "buffer_tracer.h"

/* A kernel in which only block leaders write has the same number for its writer as for its block.
 * The writers of later warps come after those. */
GT_INLINE buffer_lane buffer_open_by_warp(gt_device buffer, bool writes)
{
    gt_u64 warp = gt_thread_index() / gt_warp_threads();
    return buffer_open_for(buffer, writes, warp * gt_block_count() + gt_block_index());
}

#undef gt_lane_open
#undef GT_NOW
#undef GT_SPAN
#undef GT_BEGIN
#undef GT_BEGIN_VALUE
#undef GT_END
#undef GT_CYCLES
#undef GT_CYCLE_SPAN
#undef GT_COUNTER
#undef GT_SEND
#undef GT_ONE_IN

#define gt_lane buffer_lane
#define gt_lane_open buffer_open_by_warp
#define GT_NOW() gt_timer()
#define GT_SPAN(lane, site, start) buffer_put(lane, site, start)
#define GT_BEGIN(lane, site) buffer_put(lane, site, 0)
#define GT_BEGIN_VALUE(lane, site, value) buffer_put(lane, site, value)
#define GT_END(lane, site) buffer_put(lane, site, 1)
#define GT_CYCLES() (gt_cycles{gt_cycle_counter()})
#define GT_CYCLE_SPAN(lane, site, start) buffer_put(lane, site, gt_cycle_counter() - (start).count)
#define GT_COUNTER(lane, site, value) buffer_put(lane, site, value)
#define GT_SEND(lane, site, id, bytes, priority) buffer_put(lane, site, id)
#define GT_ONE_IN(lane, period) buffer_one_in(lane, period)

#endif
