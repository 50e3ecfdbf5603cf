/* The writer's hot path: one inline function for each macro in device.h. */
#ifndef GPUTAP_DEVICE_LANE_H
#define GPUTAP_DEVICE_LANE_H

#include "claim.h"

/* The limit of a thread that is not writing. Its cursor advances, unused, and never reaches this
 * limit, so only the store itself has to test whether the thread writes. */
#define GT_NOT_WRITING (~0u)

/* Keeps the next read of a clock after all the code that comes before it. */
GT_INLINE void gt_hold_clock(void)
{
#ifdef GT_CLOCK_READS_MOVE
    gt_end_step();
#endif
}

/* Reads the timer for a macro, exactly where the kernel has that macro. */
GT_INLINE gt_u64 gt_timer_here(void)
{
    gt_hold_clock();
    return gt_timer();
}

/* The part of a lane's state that stays in registers. Its fields are private. */
struct gt_writer {
    gt_device tap; /* takes no register where it is a kernel's parameter */
    struct gt_stream stream;
    gt_u32 lap_bits;  /* gt_lap_bits_of the stream's limit */
    gt_u32 zero;      /* a 0 that ptxas cannot see, and so leaves in place from record to record */
    gt_u32 countdown; /* iterations that GT_ONE_IN has yet to leave out */
    gt_u64 skipped;   /* iterations that it has left out */
    gt_u32 saved_cursor; /* the cursor's low half and the limit, in a skipped iteration */
    gt_u32 saved_limit;
    bool skipping;
    bool writing;
};

GT_INLINE struct gt_writer gt_writer_inert(void)
{
    struct gt_writer writer = {
        {0, 0, 0, 0, 0, 0}, {0, GT_NOT_WRITING, 0}, 0, 0, 0, 0, 0, 0, false, false};
    return writer;
}

/* Call this when the stream changes chunk. `lane`'s top bit is 0, which a compiler cannot tell. */
GT_INLINE void gt_follow_stream(struct gt_writer *writer)
{
    writer->lap_bits = gt_opaque32(gt_lap_bits_of(writer->stream.limit));
    writer->zero = gt_opaque32(writer->stream.lane) >> 31;
}

GT_INLINE struct gt_writer gt_writer_open_with(gt_device tap, bool writes,
                                               gt_kernel_name kernel_name, struct gt_site_list list)
{
    struct gt_writer writer = gt_writer_inert();
    writer.tap = tap;
    gt_u32 threads = gt_threads_here();
    bool is_wanted = (int)writes & (int)(tap.backend == GT_TARGET);
    if (__builtin_expect((int)is_wanted & (int)(tap.layout == GT_LAYOUT_VERSION), 1))
        writer.stream = gt_claim(tap, writer.stream, kernel_name, list);
    else if (is_wanted)
        gt_report_layout(tap);
    gt_rejoin(threads);
    gt_follow_stream(&writer);
    writer.writing = (writer.stream.limit | writer.stream.lane) != GT_NOT_WRITING;
    gt_wait_for_loads();
    return writer;
}

GT_INLINE struct gt_writer gt_writer_open(gt_device tap, bool writes, gt_kernel_name kernel_name)
{
    return gt_writer_open_with(tap, writes, kernel_name, gt_no_site_list());
}

GT_INLINE void gt_start_skipping(struct gt_writer *writer)
{
    if (writer->skipping)
        return;

    writer->saved_cursor = (gt_u32)writer->stream.cursor;
    writer->saved_limit = writer->stream.limit;
    writer->stream.limit = GT_NOT_WRITING;
    writer->skipping = true;
    writer->writing = false;
}

GT_INLINE void gt_stop_skipping(struct gt_writer *writer)
{
    if (!writer->skipping)
        return;

    writer->stream.cursor = writer->stream.cursor >> 32 << 32 | writer->saved_cursor;
    writer->stream.limit = writer->saved_limit;
    writer->skipping = false;
    writer->writing = writer->saved_limit != GT_NOT_WRITING;
}

GT_INLINE void gt_writer_close(struct gt_writer *writer)
{
    gt_stop_skipping(writer);
    if (writer->stream.limit != GT_NOT_WRITING)
        gt_release(writer->tap, writer->stream, writer->lap_bits, writer->skipped);
    *writer = gt_writer_inert();
}

GT_INLINE gt_u32 gt_site(gt_u32 site)
{
    return site < GT_SITE_OVERFLOW ? site : GT_SITE_OVERFLOW;
}

/* Stores a macro's last record. Then comes the only branch on the hot path, which covers the
 * chunk's end, a full pool and a pause. By then the record's times hold no registers. */
GT_INLINE void gt_put_last(struct gt_writer *writer, struct gt_stored stored, gt_u64 first,
                           gt_u64 second)
{
    struct gt_stream *stream = &writer->stream;
    gt_fill_if(writer->writing, stream->cursor, writer->lap_bits,
               GT_LABEL(stored.kind, stored.site), first, second);

    bool is_full = (gt_u32)stream->cursor >= stream->limit;
    if (__builtin_expect(gt_in_any_thread(is_full), 0) && is_full) {
        *stream = gt_refill(writer->tap, *stream, stored);
        gt_follow_stream(writer);
    }
}

GT_INLINE void gt_put(struct gt_writer *writer, struct gt_stored stored, gt_u64 first,
                      gt_u64 second)
{
    writer->stream.cursor = gt_advance(writer->stream.cursor, GT_RECORD_BYTES);
    gt_put_last(writer, stored, first, second);
}

GT_INLINE void gt_put_one(struct gt_writer *writer, gt_u32 kind, gt_u32 site, gt_u64 first)
{
    struct gt_stored stored = {1, kind, gt_site(site), gt_site(site)};
    gt_put(writer, stored, first, gt_timer_here());
}

/* Writes a begin, an end or a mark, whose only payload is its time. */
GT_INLINE void gt_put_instant(struct gt_writer *writer, gt_u32 kind, gt_u32 site)
{
    gt_put_one(writer, kind, site, writer->zero);
}

/* Writes a record and, if `has_extra`, an extra record before it with 96 more bits. */
GT_INLINE void gt_put_extended(struct gt_writer *writer, bool has_extra, gt_u32 kind, gt_u32 site,
                               gt_u64 first, gt_u64 wide, gt_u32 narrow)
{
    gt_u64 now = gt_timer_here();
    struct gt_stored stored = {has_extra ? 2u : 1u, kind, gt_site(site), 0};
    struct gt_stream *stream = &writer->stream;
    stream->cursor = gt_advance(stream->cursor, stored.records * GT_RECORD_BYTES);
    gt_fill_if(writer->writing && has_extra, stream->cursor - GT_RECORD_BYTES, writer->lap_bits,
               GT_LABEL(GT_RECORD_CONTROL, GT_CONTROL_EXTRA), wide, gt_wide_rest(wide, narrow));
    gt_put_last(writer, stored, first, now);
}

GT_INLINE void gt_put_pair(struct gt_writer *writer, gt_u32 kind, gt_u32 site, gt_u64 first,
                           gt_u64 wide, gt_u32 narrow)
{
    gt_put_extended(writer, true, kind, site, first, wide, narrow);
}

GT_INLINE void gt_put_cycle_span(struct gt_writer *writer, gt_u32 site, gt_u64 start)
{
    gt_hold_clock();
    gt_u64 end = gt_cycle_counter();
    gt_put_pair(writer, GT_RECORD_CYCLE_SPAN, site, end - start, end, 0);
}

GT_INLINE void gt_put_work(struct gt_writer *writer, gt_u32 site, gt_u64 start, gt_u64 bytes,
                           gt_u64 flops)
{
    bytes = bytes < GT_AMOUNT_MAX ? bytes : GT_AMOUNT_MAX;
    flops = flops < GT_AMOUNT_MAX ? flops : GT_AMOUNT_MAX;
    gt_put_pair(writer, GT_RECORD_SPAN_WORK, site, start, bytes | flops << GT_AMOUNT_BITS,
                (gt_u32)(flops >> (64 - GT_AMOUNT_BITS)));
}

/* For a value of 32 bits, the compiler drops the test. */
GT_INLINE void gt_put_counter(struct gt_writer *writer, gt_u32 site, gt_i64 value)
{
    gt_i64 bound = 1ll << (GT_PAYLOAD_BITS - 1);
    bool is_wide = value < -bound || value >= bound;
    gt_u32 kind = is_wide ? GT_RECORD_COUNTER_WIDE : GT_RECORD_COUNTER;
    gt_put_extended(writer, is_wide, kind, site, (gt_u64)value, (gt_u64)value, 0);
}

GT_INLINE void gt_put_accumulated(struct gt_writer *writer, gt_u32 site, gt_u64 total, gt_u64 turns)
{
    bool is_wide = (total >> GT_TOTAL_BITS | turns >> (GT_PAYLOAD_BITS - GT_TOTAL_BITS)) != 0;
    if (turns)
        gt_put_extended(writer, is_wide, GT_RECORD_ACCUMULATED, site,
                        is_wide ? total : turns << GT_TOTAL_BITS | total,
                        total >> GT_PAYLOAD_BITS << 32 | turns >> 32, (gt_u32)turns);
}

/* Roles and tags describe later spans, so they are written in skipped iterations too. */
GT_INLINE void gt_put_control(struct gt_writer *writer, gt_u32 type, gt_u64 first, gt_u64 second)
{
    bool skipping = writer->skipping;
    gt_stop_skipping(writer);
    struct gt_stored stored = {1, GT_RECORD_CONTROL, type, 0};
    gt_put(writer, stored, first, second);
    if (skipping)
        gt_start_skipping(writer);
}

GT_INLINE void gt_put_role(struct gt_writer *writer, gt_u32 role)
{
    gt_put_control(writer, GT_CONTROL_ROLE, gt_site(role) + 1, 0);
}

GT_INLINE void gt_put_tag(struct gt_writer *writer, gt_u64 operation, gt_u32 channel)
{
    gt_put_control(writer, GT_CONTROL_TAG, operation, gt_wide_rest(operation, channel));
}

GT_INLINE void gt_trace_all(struct gt_writer *writer)
{
    if (writer->skipping)
        gt_put_control(writer, GT_CONTROL_SKIP, writer->skipped, gt_timer());
    gt_stop_skipping(writer);
    writer->countdown = 0;
}

GT_INLINE void gt_trace_one_in(struct gt_writer *writer, gt_u32 period)
{
    if (writer->countdown == 0) {
        gt_trace_all(writer);
        writer->countdown = period > 0 ? period - 1 : 0;
    } else {
        gt_start_skipping(writer);
        writer->countdown--;
        writer->skipped++;
    }
}

GT_INLINE void gt_pin_bytes(void *value, gt_u32 bytes)
{
    for (gt_u32 offset = 0; offset < bytes; offset += 4) {
        gt_u32 length = bytes - offset < 4 ? bytes - offset : 4;
        gt_u32 word = 0;
        GT_MEMCPY(&word, (char *)value + offset, length);
        word = gt_pin_word(word);
        GT_MEMCPY((char *)value + offset, &word, length);
    }
}

#endif
