/* gputap inside a kernel. Header-only; compiles as CUDA, as HIP, and as C11 or C++ for CPU threads.
 *
 * No macro holds a barrier, and each evaluates its arguments once in every calling thread, writer
 * or not. Sites and roles are numbers below 16383 that the host names in gt_tap_options.
 * Define GPUTAP_DISABLE to compile the macros out, and GPUTAP_TARGET_CPU to trace CPU threads in a
 * file that nvcc or hipcc compiles. */
#ifndef GPUTAP_DEVICE_H
#define GPUTAP_DEVICE_H

#include "device/target.h"

/* Opaque: pass it to GT_SPAN in the thread that read it. */
typedef gt_u64 gt_time;

typedef struct gt_cycles {
    gt_u64 count;
} gt_cycles;

/* The turns of an inner loop, summed in registers. Its fields are private. */
typedef struct gt_accumulator {
    gt_u64 total;
    gt_u32 turns;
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

#ifdef GPUTAP_DISABLE
#include "device/disabled.h"
#else
#include "device/lane.h"

/* Never copy a lane: both copies would write the same slots. In C, close it on every path. */
typedef struct gt_lane {
    struct gt_writer writer;

#ifdef __cplusplus
    GT_METHOD gt_lane() : writer(gt_writer_inert())
    {
    }

    GT_METHOD gt_lane(gt_lane &&other) noexcept : writer(other.writer)
    {
        other.writer = gt_writer_inert();
    }

    GT_METHOD gt_lane &operator=(gt_lane &&other) noexcept
    {
        struct gt_writer taken = other.writer;
        other.writer = gt_writer_inert();
        gt_writer_close(&writer);
        writer = taken;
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

/* Only the first 60 bytes of `name` are used. It must not be NULL: testing for that would keep nvcc
 * from hashing a literal at compile time. Any other name is hashed at each call. */
GT_INLINE gt_lane gt_lane_open_as(gt_device tap, bool writes, const char *name)
{
    gt_lane lane;
    lane.writer = gt_writer_open(tap, writes, name);
    return lane;
}

GT_INLINE gt_cycles gt_cycles_now(void)
{
    gt_cycles now = {gt_cycle_counter()};
    return now;
}

GT_INLINE gt_accumulator gt_accumulator_empty(void)
{
    gt_accumulator empty = {0, 0};
    return empty;
}

GT_INLINE void gt_accumulate(gt_accumulator *accumulator, gt_time start)
{
    accumulator->total += gt_timer() - start;
    accumulator->turns++;
}

GT_INLINE void gt_span_accumulated(gt_lane *lane, gt_u32 site, gt_accumulator *accumulator)
{
    gt_put_accumulated(&lane->writer, site, accumulator->total, accumulator->turns);
    *accumulator = gt_accumulator_empty();
}

/* Lets the lane be claimed again. Closing twice is harmless. */
#define GT_CLOSE(lane) gt_writer_close(&(lane).writer)

/* The cheapest span: one record, written at its end. A value (task, layer) has 32 bits. */
#define GT_NOW() gt_timer()
#define GT_SPAN(lane, site, start) gt_put_one(&(lane).writer, GT_RECORD_SPAN, site, start)
#define GT_SPAN_VALUE(lane, site, start, value) \
    gt_put_pair(&(lane).writer, GT_RECORD_SPAN_VALUE, site, start, 0, value)

/* For inner loops: GT_ACCUMULATE adds a turn from `start` to here, and stores nothing.
 * GT_SPAN_ACCUMULATED writes the turns so far as one record, and starts afresh. It goes before the
 * end of the span around the loop. A turn must hold no other span or turn. */
#define GT_ACCUMULATOR() gt_accumulator_empty()
#define GT_ACCUMULATE(accumulator, start) gt_accumulate(&(accumulator), start)
#define GT_SPAN_ACCUMULATED(lane, site, accumulator) \
    gt_span_accumulated(&(lane), site, &(accumulator))

/* A span that is visible while open. An end belongs to the latest open begin of its site. */
#define GT_BEGIN(lane, site) gt_put_instant(&(lane).writer, GT_RECORD_BEGIN, site)
#define GT_BEGIN_VALUE(lane, site, value) \
    gt_put_one(&(lane).writer, GT_RECORD_BEGIN_VALUE, site, (gt_u32)(value))
#define GT_END(lane, site) gt_put_instant(&(lane).writer, GT_RECORD_END, site)
#define GT_END_FAILED(lane, site) gt_put_one(&(lane).writer, GT_RECORD_END, site, 1)

/* A span timed by the SM's cycle counter, for GPUs whose timer is coarse. */
#define GT_CYCLES() gt_cycles_now()
#define GT_CYCLE_SPAN(lane, site, start) gt_put_cycle_span(&(lane).writer, site, (start).count)

/* GT_COUNTER records a signed 64-bit value, and GT_MARK an instant. */
#define GT_COUNTER(lane, site, value) gt_put_counter(&(lane).writer, site, value)
#define GT_MARK(lane, site) gt_put_instant(&(lane).writer, GT_RECORD_MARK, site)

/* The two ends of a message. The host joins them by the 64-bit id, and derives the latency. */
#define GT_SEND(lane, site, id, bytes, priority) \
    gt_put_pair(&(lane).writer, GT_RECORD_SEND, site, bytes, id, priority)
#define GT_RECEIVE(lane, site, id, bytes, priority) \
    gt_put_pair(&(lane).writer, GT_RECORD_RECEIVE, site, bytes, id, priority)

/* Ties the following spans to a host operation (a gt_span_id) and a channel. Operation 0 unties. */
#define GT_TAG(lane, operation, channel) gt_put_tag(&(lane).writer, operation, channel)

/* What the lane is for (loader, consumer). Lanes are only compared within a role. */
#define GT_ROLE(lane, role) gt_put_role(&(lane).writer, role)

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
    GT_METHOD gt_scope(gt_lane &lane, gt_u32 site) : lane_(lane), site_(site)
    {
        GT_BEGIN(lane_, site_);
    }

    gt_scope(const gt_scope &) = delete;
    gt_scope &operator=(const gt_scope &) = delete;

    GT_METHOD ~gt_scope()
    {
        GT_END(lane_, site_);
    }

private:
    gt_lane &lane_;
    gt_u32 site_;
};

#define GT_JOIN(a, b) a##b
#define GT_SCOPE_NAME(number) GT_JOIN(gt_scope_, number)

/* A span from here to the end of the enclosing block. */
#define GT_SCOPE(lane, site) gt_scope GT_SCOPE_NAME(__COUNTER__)(lane, site)
#endif

#endif
#endif
