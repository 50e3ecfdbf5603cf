/* A recent copy of a device's clock mapping, which turns timestamps into host times. */
#ifndef SOURCE_LANE_CLOCK_VIEW_H
#define SOURCE_LANE_CLOCK_VIEW_H

#include <gputap/device/layout.h>

#include "backend/clock_fit.h"

/* A record's 53-bit timestamp stands for the ticks nearest `origin` that have those low bits. */
struct clock_view {
    struct clock_point origin;
    uint32_t whole_ns; /* a tick's length in 32.32 fixed point, which vectors multiply exactly */
    uint32_t fraction_ns;
    int64_t earliest_ticks; /* a stamp outside these two is a stray store */
    int64_t latest_ticks;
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

#endif
