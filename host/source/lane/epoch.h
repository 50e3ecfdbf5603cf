/* Turns a device's timestamps into host times, for the decoder. */
#ifndef SOURCE_LANE_EPOCH_H
#define SOURCE_LANE_EPOCH_H

#include <gputap/device/layout.h>

#include "backend/clock_fit.h"

/* A recent copy of a device's clock mapping. A record's 53-bit timestamp stands for the ticks
 * nearest `origin` that have those low bits. */
struct clock_view {
    struct clock_point origin;
    uint32_t whole_ns; /* a tick's length in 32.32 fixed point, which vectors multiply exactly */
    uint32_t fraction_ns;
    int64_t earliest_ticks; /* a stamp outside these two is a stray store */
    int64_t latest_ticks;
    int64_t present_ticks; /* a valid stamp after this shows that the clock has jumped */
    int64_t
        first_start_ticks; /* a span that starts before this may lie across a jump of the clock */
    int64_t half_batch_ticks; /* a little less than HALF_BATCH_NS */
};

/* A batch in columns has 32-bit times, which reach this far to either side of its middle. */
#define HALF_BATCH_NS (INT64_C(1) << 31)

static inline int64_t view_unwrap(const struct clock_view *view, uint64_t stamp)
{
    unsigned spare_bits = 64 - GT_PAYLOAD_BITS;
    int64_t ahead = (int64_t)((stamp - (uint64_t)view->origin.ticks) << spare_bits) >> spare_bits;
    return view->origin.ticks + ahead;
}

/* Rounds down. The fraction is scaled so that its product is a high half, and needs no shift. */
static inline int64_t view_length_ns(const struct clock_view *view, int64_t ticks)
{
    int128 product = (int128)(2 * ticks) * ((int64_t)view->fraction_ns << 31);
    return ticks * view->whole_ns + (int64_t)(product >> 64);
}

static inline int64_t view_time_ns(const struct clock_view *view, int64_t ticks)
{
    return view->origin.ns + view_length_ns(view, ticks - view->origin.ticks);
}

/* The fields in the high 32 bits of a record's half. */
#define WORD_LABEL_SHIFT (GT_PAYLOAD_BITS - 32)
#define WORD_KIND_SHIFT (WORD_LABEL_SHIFT + GT_SITE_BITS - GT_HALF_LABEL_BITS)
#define WORD_PAYLOAD_BITS ((1U << WORD_LABEL_SHIFT) - 1)
#define WORD_KIND_BITS (15U << WORD_KIND_SHIFT)
#define WORD_LAP_BITS (3U << (GT_LAP_SHIFT - 32))
#define WORD_STAMP_BITS (WORD_LAP_BITS | WORD_PAYLOAD_BITS)

/* An epoch is all the ticks with the same high word: about four seconds of them. Within one, the
 * decoder's fast path only compares a stamp's high bits, and works on its low 32. This is a
 * clock_view whose ticks are counted from the start of the epoch. */
struct epoch {
    uint32_t high_bits; /* the WORD_STAMP_BITS of a time in it, in a chunk of that lap */
    uint32_t earliest;
    uint32_t latest;
    uint32_t whole_ns;
    uint32_t fraction_ns;
    uint32_t first_fraction_ns;
    int64_t first_ns;
};

/* Some of the epoch's ticks must lie in the view's valid range. */
static inline struct epoch epoch_of(const struct clock_view *view, int64_t first_ticks,
                                    uint32_t lap)
{
    return (struct epoch){
        .high_bits =
            lap << (GT_LAP_SHIFT - 32) | ((uint32_t)(first_ticks >> 32) & WORD_PAYLOAD_BITS),
        .earliest = (uint32_t)MAX(view->earliest_ticks - first_ticks, 0),
        .latest = (uint32_t)MIN(view->latest_ticks - first_ticks, UINT32_MAX),
        .whole_ns = view->whole_ns,
        .fraction_ns = view->fraction_ns,
        .first_fraction_ns = (uint32_t)(first_ticks - view->origin.ticks) * view->fraction_ns,
        .first_ns = view_time_ns(view, first_ticks),
    };
}

static inline int64_t epoch_length_ns(const struct epoch *epoch, uint64_t ticks)
{
    return (int64_t)(ticks * epoch->whole_ns + (ticks * epoch->fraction_ns >> 32));
}

static inline int64_t epoch_time_ns(const struct epoch *epoch, uint64_t ticks)
{
    uint64_t fraction_ns = ticks * epoch->fraction_ns + epoch->first_fraction_ns;
    return epoch->first_ns + (int64_t)(ticks * epoch->whole_ns + (fraction_ns >> 32));
}

#endif
