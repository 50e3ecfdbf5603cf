/* The lane protocol behind functions of integers, which a Python DSL links as LLVM bitcode and
 * inlines. Every thread calls them. Triton needs each to take and return something, so some take an
 * unused argument and most return 0. */
#ifndef __HIP__
#include "cuda_builtins.h"
#endif

#define GT_FOR_ANY_GPU
#include <gputap/device/target.h>

/* A kernel's name, eight bytes to a word. Indexing an array would put it in local memory. */
struct packed_name {
    gt_u64 w0, w1, w2, w3, w4, w5, w6, w7;

    GT_METHOD char operator[](gt_u32 at) const
    {
        gt_u32 word = at / 8;
        gt_u64 bytes = (w0 & only(word == 0)) | (w1 & only(word == 1)) | (w2 & only(word == 2)) |
                       (w3 & only(word == 3)) | (w4 & only(word == 4)) | (w5 & only(word == 5)) |
                       (w6 & only(word == 6)) | (w7 & only(word == 7));
        return (char)(bytes >> at % 8 * 8);
    }

    static GT_METHOD gt_u64 only(bool condition)
    {
        return condition ? ~0ull : 0;
    }
};

#define GT_KERNEL_NAME_TYPE packed_name
#include <gputap/device/lane.h>

#define EXPORT extern "C" __attribute__((device, always_inline))
#define NAME_PARAMETERS \
    gt_u64 n0, gt_u64 n1, gt_u64 n2, gt_u64 n3, gt_u64 n4, gt_u64 n5, gt_u64 n6, gt_u64 n7
#define NAME (packed_name{n0, n1, n2, n3, n4, n5, n6, n7})

GT_INLINE gt_writer *writer_of(gt_u64 lane)
{
    return (gt_writer *)lane;
}

/* Returns room for a lane in the caller's frame, since a DSL has no stack variables of its own and
 * a call can return only one value. Once all is inlined, LLVM moves the lane into registers.
 *
 * The build removes the marker that would end the variable's life at the return. The inliner adds
 * none to a variable that has a marker for its start, so it lives until the kernel ends. */
EXPORT gt_u64 gputap_lane(gt_u32 /* unused */)
{
    gt_writer writer;
    asm volatile(""); /* keeps two calls from being merged */
    gt_writer *address = &writer;
    return (gt_u64)address; /* NOLINT(clang-analyzer-core.StackAddressEscape) */
}

/* Returns 1 in one of any `threads` consecutive threads. */
EXPORT gt_u32 gputap_leader(gt_u32 threads)
{
    return gt_thread_index() % threads == 0;
}

/* `t0` to `t3` are the words of a gt_device. */
EXPORT gt_u32 gputap_open(gt_u64 lane, gt_u32 writes, gt_u64 t0, gt_u64 t1, gt_u64 t2, gt_u64 t3,
                          NAME_PARAMETERS)
{
    gt_device tap = {(gt_u32)t0, (gt_u32)(t0 >> 32), t1, t2, (gt_u32)t3, (gt_u32)(t3 >> 32)};
    *writer_of(lane) = gt_writer_open(tap, writes, NAME);
    return 0;
}

/* `address` is that of a gt_device in global memory, or 0 for an inert lane. */
EXPORT gt_u32 gputap_open_at(gt_u64 lane, gt_u32 writes, gt_u64 address, NAME_PARAMETERS)
{
    gt_u64 words[4] = {0, 0, 0, 0};
    if (address)
        for (int i = 0; i < 4; i++)
            words[i] = ((const __attribute__((address_space(1))) gt_u64 *)address)[i];
    return gputap_open(lane, writes, words[0], words[1], words[2], words[3], n0, n1, n2, n3, n4, n5,
                       n6, n7);
}

/* The host writes a tap over these bytes of the binary before it loads it, so a kernel needs no
 * parameter for one, and no registers. As they are, they name no back end and give inert lanes. */
extern "C" {
__attribute__((constant)) gt_u64 gputap_bound[4] = {0x622d706174757067, 0x9c3f5ae1646e756f,
                                                    0x27d4eb2f165667c5, 0x85ebca77c2b2ae63};
}

/* Opens a lane on that tap, in one of any `threads` consecutive threads. */
EXPORT gt_u32 gputap_open_bound(gt_u64 lane, gt_u32 threads, NAME_PARAMETERS)
{
    return gputap_open(lane, gputap_leader(threads), gputap_bound[0], gputap_bound[1],
                       gputap_bound[2], gputap_bound[3], n0, n1, n2, n3, n4, n5, n6, n7);
}

EXPORT gt_u32 gputap_close(gt_u64 lane)
{
    gt_writer_close(writer_of(lane));
    return 0;
}

EXPORT gt_u64 gputap_now(gt_u32 /* unused */)
{
    return gt_timer_here();
}

EXPORT gt_u32 gputap_span(gt_u64 lane, gt_u32 site, gt_u64 start)
{
    gt_put_one(writer_of(lane), GT_RECORD_SPAN, site, start);
    return 0;
}

/* These keep a span's start in `room` from gputap_lane, so that no loop has to carry it. */
EXPORT gt_u32 gputap_set_start(gt_u64 room)
{
    *(gt_u64 *)room = gt_timer_here();
    return 0;
}

EXPORT gt_u32 gputap_span_from(gt_u64 lane, gt_u32 site, gt_u64 room)
{
    return gputap_span(lane, site, *(const gt_u64 *)room);
}

EXPORT gt_u32 gputap_span_value(gt_u64 lane, gt_u32 site, gt_u64 start, gt_u32 value)
{
    gt_put_pair(writer_of(lane), GT_RECORD_SPAN_VALUE, site, start, 0, value);
    return 0;
}

EXPORT gt_u32 gputap_begin(gt_u64 lane, gt_u32 site)
{
    gt_put_instant(writer_of(lane), GT_RECORD_BEGIN, site);
    return 0;
}

EXPORT gt_u32 gputap_begin_value(gt_u64 lane, gt_u32 site, gt_u32 value)
{
    gt_put_one(writer_of(lane), GT_RECORD_BEGIN_VALUE, site, value);
    return 0;
}

EXPORT gt_u32 gputap_end(gt_u64 lane, gt_u32 site)
{
    gt_put_instant(writer_of(lane), GT_RECORD_END, site);
    return 0;
}

EXPORT gt_u32 gputap_mark(gt_u64 lane, gt_u32 site)
{
    gt_put_instant(writer_of(lane), GT_RECORD_MARK, site);
    return 0;
}

EXPORT gt_u32 gputap_counter(gt_u64 lane, gt_u32 site, gt_i64 value)
{
    gt_put_counter(writer_of(lane), site, value);
    return 0;
}

EXPORT gt_u32 gputap_role(gt_u64 lane, gt_u32 role)
{
    gt_put_role(writer_of(lane), role);
    return 0;
}
