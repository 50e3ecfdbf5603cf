/* gputap inside a kernel. Header-only; compiles as CUDA, as HIP, and as C11 or C++ for CPU threads.
 *
 * No macro waits for a thread that does not call it, and each evaluates its arguments once in every
 * calling thread, writer or not. A site or a role is a constant name of up to 63 bytes, or a number
 * below 16383 that the host names. gt_default_tap() gives the tap that `gputap run` opens, with no
 * code on the host. Define GPUTAP_DISABLE to compile the macros out, and GPUTAP_TARGET_CPU to trace
 * CPU threads in a file that nvcc or hipcc compiles. */
#ifndef GPUTAP_DEVICE_H
#define GPUTAP_DEVICE_H

#include "device/site_names.h"

/* Opaque: pass it to GT_SPAN in the thread that read it. */
typedef gt_u64 gt_time;

typedef struct gt_cycles {
    gt_u64 count;
} gt_cycles;

/* The turns of an inner loop, summed in registers. Its fields are private. */
typedef struct gt_accumulator {
    gt_u64 total;
    gt_u32 turns;
    gt_u32 wraps; /* of `turns`. Unlike a wider count, this costs a counted loop nothing. */
} gt_accumulator;

/* True in one thread of each warp or block, and in every CPU thread. */
GT_INLINE bool gt_warp_leader(void)
{
    return gt_thread_index() % gt_warp_threads() == 0;
}

GT_INLINE bool gt_block_leader(void)
{
    return gt_thread_index() == 0;
}

/* Claims a lane for this thread if `writes`, without waiting. The lane is inert if not, or if none
 * is free. Reports name the kernel after the calling function; gt_lane_open_as takes a name. */
#define gt_lane_open(tap, writes) gt_lane_open_as(tap, writes, __func__)

/* In place of a plain name: a site that waits for others, one that has nothing to do, and one whose
 * every span moves so many bytes and does so many floating-point operations, both constants. */
#define GT_WAIT(name) gt_name_site(name, 1, 0, 0)
#define GT_IDLE(name) gt_name_site(name, 2, 0, 0)
#define GT_WORK(name, bytes, flops) gt_name_site(name, 0, GT_AMOUNT(bytes), GT_AMOUNT(flops))

#ifdef GPUTAP_DISABLE
#include "device/disabled.h"
#else
#include "device/default_tap.h"
#include "device/sites.h"

/* Never copy a lane: both copies would write the same slots. In C, close it on every path. */
typedef struct gt_lane {
    struct gt_writer writer;
    gt_u64 list; /* the hash of the list of sites that it was opened with */

#ifdef __cplusplus
    GT_METHOD gt_lane() : writer(gt_writer_inert()), list(0)
    {
    }

    GT_METHOD gt_lane(gt_lane &&other) noexcept : writer(other.writer), list(other.list)
    {
        other.writer = gt_writer_inert();
    }

    GT_METHOD gt_lane &operator=(gt_lane &&other) noexcept
    {
        struct gt_writer taken = other.writer;
        other.writer = gt_writer_inert();
        gt_writer_close(&writer);
        writer = taken;
        list = other.list;
        return *this;
    }

    gt_lane(const gt_lane &) = delete;
    gt_lane &operator=(const gt_lane &) = delete;

    GT_METHOD ~gt_lane()
    {
        gt_writer_close(&writer);
    }
#endif
} gt_lane;

GT_INLINE gt_lane gt_lane_open_with(gt_device tap, bool writes, gt_kernel_name name,
                                    struct gt_site_list list)
{
    gt_lane lane;
    lane.writer = gt_writer_open_with(tap, writes, name, list);
    lane.list = list.hash;
    return lane;
}

/* It takes `tap`, `writes` and `name`.
 *
 * Only the first 60 bytes of `name` are used. It must not be NULL: testing for that would keep nvcc
 * from hashing a literal at compile time. Any other name is hashed at each call. */
#define gt_lane_open_as(...) gt_lane_open_with(__VA_ARGS__, GT_SITE_LIST())

GT_INLINE gt_cycles gt_cycles_now(void)
{
    gt_hold_clock();
    gt_cycles now = {gt_cycle_counter()};
    return now;
}

GT_INLINE gt_accumulator gt_accumulator_empty(void)
{
    gt_accumulator empty = {0, 0, 0};
    return empty;
}

GT_INLINE void gt_accumulate(gt_accumulator *accumulator, gt_time start)
{
    gt_keep_loop();
    accumulator->total += gt_timer_here() - start;
    accumulator->wraps += ++accumulator->turns == 0;
}

GT_INLINE void gt_span_accumulated(struct gt_at at, gt_accumulator *accumulator)
{
    gt_put_accumulated(at.writer, at.site, accumulator->total,
                       (gt_u64)accumulator->wraps << 32 | accumulator->turns);
    *accumulator = gt_accumulator_empty();
}

/* Lets the lane be claimed again. Closing twice is harmless. */
#define GT_CLOSE(lane) gt_writer_close(&(lane).writer)

/* The cheapest span: one record, written at its end. A value (task, layer) has 32 bits. */
#define GT_NOW() gt_timer_here()
#define GT_SPAN(lane, site, start) gt_write_one(GT_AT(lane, site), GT_RECORD_SPAN, start)
#define GT_SPAN_VALUE(lane, site, start, value) \
    gt_write_pair(GT_AT(lane, site), GT_RECORD_SPAN_VALUE, start, 0, value)

/* A span whose bytes and floating-point operations vary. Each may be up to 2^48 - 1. */
#define GT_SPAN_WORK(lane, site, start, bytes, flops) \
    gt_write_work(GT_AT(lane, site), start, bytes, flops)

/* For inner loops: GT_ACCUMULATE adds a turn from `start` to here, and stores nothing.
 * GT_SPAN_ACCUMULATED writes the turns so far as one record, and starts afresh. It goes before the
 * end of the span around the loop. A turn must hold no other span or turn. */
#define GT_ACCUMULATOR() gt_accumulator_empty()
#define GT_ACCUMULATE(accumulator, start) gt_accumulate(&(accumulator), start)
#define GT_SPAN_ACCUMULATED(lane, site, accumulator) \
    gt_span_accumulated(GT_AT(lane, site), &(accumulator))

/* A span that is visible while open. An end belongs to the latest open begin of its name
 * or number. */
#define GT_BEGIN(lane, site) gt_write_instant(GT_AT(lane, site), GT_RECORD_BEGIN)
#define GT_BEGIN_VALUE(lane, site, value) \
    gt_write_one(GT_AT(lane, site), GT_RECORD_BEGIN_VALUE, (gt_u32)(value))
#define GT_END(lane, site) gt_write_instant(GT_AT(lane, site), GT_RECORD_END)
#define GT_END_FAILED(lane, site) gt_write_one(GT_AT(lane, site), GT_RECORD_END, 1)

/* A span timed by the SM's cycle counter, for GPUs whose timer is coarse. */
#define GT_CYCLES() gt_cycles_now()
#define GT_CYCLE_SPAN(lane, site, start) gt_write_cycle_span(GT_AT(lane, site), (start).count)

/* GT_COUNTER records a signed 64-bit value, and GT_MARK an instant. */
#define GT_COUNTER(lane, site, value) gt_write_counter(GT_AT(lane, site), value)
#define GT_MARK(lane, site) gt_write_instant(GT_AT(lane, site), GT_RECORD_MARK)

/* The two ends of a message. The host joins them by the 64-bit id, and derives the latency. */
#define GT_SEND(lane, site, id, bytes, priority) \
    gt_write_pair(GT_AT(lane, site), GT_RECORD_SEND, bytes, id, priority)
#define GT_RECEIVE(lane, site, id, bytes, priority) \
    gt_write_pair(GT_AT(lane, site), GT_RECORD_RECEIVE, bytes, id, priority)

/* Ties the following spans to a host operation (a gt_span_id) and a channel. Operation 0 unties. */
#define GT_TAG(lane, operation, channel) gt_put_tag(&(lane).writer, operation, channel)

/* What the lane is for (loader, consumer). Lanes are only compared within a role. */
#define GT_ROLE(lane, role) gt_write_role(GT_AT(lane, role))

/* At the top of a loop, traces one iteration in `period`. Put GT_EVERY after the loop. */
#define GT_ONE_IN(lane, period) gt_trace_one_in(&(lane).writer, period)
#define GT_EVERY(lane) gt_trace_all(&(lane).writer)

/* Compilers move arithmetic across timer reads. Pin a span's inputs after it begins, and its
 * results before it ends. */
#define GT_PIN(variable) gt_pin_bytes(&(variable), sizeof(variable))

#ifdef __cplusplus
class gt_scope
{
public:
    GT_METHOD explicit gt_scope(gt_at at) : at_(at)
    {
        gt_write_instant(at_, GT_RECORD_BEGIN);
    }

    gt_scope(const gt_scope &) = delete;
    gt_scope &operator=(const gt_scope &) = delete;

    GT_METHOD ~gt_scope()
    {
        gt_write_instant(at_, GT_RECORD_END);
    }

private:
    gt_at at_;
};

#define GT_JOIN(a, b) a##b
#define GT_SCOPE_NAME(number) GT_JOIN(gt_scope_, number)

/* A span from here to the end of the enclosing block. */
#define GT_SCOPE(lane, site) gt_scope GT_SCOPE_NAME(__COUNTER__)(GT_AT(lane, site))
#endif

#endif
#endif
