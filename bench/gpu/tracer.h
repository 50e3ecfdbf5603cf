/* One kernel source for three builds: untraced, traced by gputap, and with a bare 16-byte store for
 * each span, which is the least that any tracer could do. */
#ifndef BENCH_GPU_TRACER_H
#define BENCH_GPU_TRACER_H

#include "buffer_tracer.h"
#include "builds.h"

/* `target` is a tap for gputap, and a buffer for the bare store, where `writer` picks the part. */
template <enum build build>
struct span_tracer {
    gt_lane lane;
    buffer_lane buffer;

    GT_METHOD void open(gt_device target, bool writes, gt_u64 writer, const char *kernel_name)
    {
        if (build == BUILD_GPUTAP)
            lane = gt_lane_open_as(target, writes, kernel_name);
        if (build == BUILD_BARE_STORE)
            buffer = buffer_open_for(target, writes, writer);
    }

    GT_METHOD gt_time now() const
    {
        return build == BUILD_UNTRACED ? 0 : GT_NOW();
    }

    GT_METHOD void span(gt_u32 site, gt_time start)
    {
        if (build == BUILD_GPUTAP)
            GT_SPAN(lane, site, start);
        if (build == BUILD_BARE_STORE)
            buffer_put_coherent(buffer, start);
    }
};

#endif
