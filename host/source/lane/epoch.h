/* An epoch is all the ticks with the same high word: about four seconds of them. Within one, the
 * decoder's fast path only compares a stamp's high bits, and works on its low 32. */
#ifndef SOURCE_LANE_EPOCH_H
#define SOURCE_LANE_EPOCH_H

#include "source/lane/clock_view.h"

/* The fields in the high 32 bits of a record's half. */
#define WORD_LABEL_SHIFT (GT_PAYLOAD_BITS - 32)
#define WORD_KIND_SHIFT (WORD_LABEL_SHIFT + GT_SITE_BITS - GT_HALF_LABEL_BITS)
#define WORD_PAYLOAD_BITS ((1U << WORD_LABEL_SHIFT) - 1)
#define WORD_KIND_BITS (15U << WORD_KIND_SHIFT)
#define WORD_LAP_BITS (3U << (GT_LAP_SHIFT - 32))
#define WORD_STAMP_BITS (WORD_LAP_BITS | WORD_PAYLOAD_BITS)

/* A clock_view whose ticks are counted from the start of the epoch. */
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
