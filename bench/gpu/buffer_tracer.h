/* The baseline: a tracer of the usual kind, which stores 16 bytes for each event into a buffer in
 * device memory, to be read after the kernel. It overwrites when full, checks nothing and claims
 * nothing: each writer knows its own number. The buffer's address travels as a gt_device's
 * directory. */
#ifndef BENCH_GPU_BUFFER_TRACER_H
#define BENCH_GPU_BUFFER_TRACER_H

#include <gputap/device.h>

enum { BUFFER_WRITER_EVENTS = 4096 };

/* The time's halves, the site and a value. As a vector, it is one store. */
#ifdef __HIP__
typedef gt_u32 buffer_event __attribute__((ext_vector_type(4)));
#else
typedef uint4 buffer_event;
#endif

struct buffer_lane {
    buffer_event *events;
    gt_u32 next;
    gt_u32 countdown;
    bool holds;
    bool writes;
};

GT_INLINE buffer_lane buffer_open_for(gt_device buffer, bool writes, gt_u64 writer)
{
    return {(buffer_event *)buffer.directory + writer * BUFFER_WRITER_EVENTS, 0, 0, writes, writes};
}

/* For a kernel that has one writer in each block. */
GT_INLINE buffer_lane buffer_open(gt_device buffer, bool writes)
{
    return buffer_open_for(buffer, writes, gt_block_index());
}

GT_INLINE buffer_event *buffer_next_slot(buffer_lane &lane)
{
    return lane.events + lane.next++ % BUFFER_WRITER_EVENTS;
}

GT_INLINE void buffer_put(buffer_lane &lane, gt_u32 site, gt_u64 value)
{
    gt_u64 now = gt_timer();
    buffer_event *slot = buffer_next_slot(lane);
    buffer_event event = {(gt_u32)now, (gt_u32)(now >> 32), site, (gt_u32)value};
#ifdef __CUDA_ARCH__
    /* Left to itself, nvcc branches around the store. */
    asm volatile("{\n\t.reg .pred writes;\n\tsetp.ne.u32 writes, %5, 0;\n\t"
                 "@writes st.global.v4.u32 [%0], {%1, %2, %3, %4};\n\t}"
                 :
                 : "l"(slot), "r"(event.x), "r"(event.y), "r"(event.z), "r"(event.w),
                   "r"((gt_u32)lane.writes));
#else
    if (lane.writes)
        *slot = event;
#endif
}

/* Stores a span's two times at system scope, as gputap stores a record. The buffer may then lie in
 * either memory. */
GT_INLINE void buffer_put_coherent(buffer_lane &lane, gt_u64 start)
{
    gt_u64 now = gt_timer();
    gt_u64 *slot = (gt_u64 *)buffer_next_slot(lane);
#ifdef __CUDA_ARCH__
    asm volatile("{\n\t.reg .pred writes;\n\tsetp.ne.u32 writes, %3, 0;\n\t"
                 "@writes st.relaxed.sys.global.v2.u64 [%0], {%1, %2};\n\t}"
                 :
                 : "l"(slot), "l"(start), "l"(now), "r"((gt_u32)lane.writes));
#else
    if (lane.writes) {
        gt_store(slot, start);
        gt_store(slot + 1, now);
    }
#endif
}

GT_INLINE void buffer_one_in(buffer_lane &lane, gt_u32 period)
{
    lane.writes = lane.holds && lane.countdown == 0;
    lane.countdown = lane.countdown ? lane.countdown - 1 : period - (period > 0);
}

#endif
