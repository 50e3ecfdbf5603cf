/* A device's clock mapping as of a moment ago, for turning stamps into times. */
#ifndef SOURCE_CLOCK_VIEW_H
#define SOURCE_CLOCK_VIEW_H

#include <gputap/device/layout.h>

#include "backend/clock_fit.h"

/* A stamp is unwrapped to the ticks nearest `origin`. */
struct clock_view {
    struct clock_point origin;
    double ns_per_tick;
    int64_t earliest_ticks; /* a stamp outside these two is a stray store */
    int64_t latest_ticks;
};

static inline int64_t view_unwrap(const struct clock_view *view, uint64_t stamp)
{
    unsigned spare_bits = 64 - GT_PAYLOAD_BITS;
    int64_t ahead = (int64_t)((stamp - (uint64_t)view->origin.ticks) << spare_bits) >> spare_bits;
    return view->origin.ticks + ahead;
}

static inline int64_t view_length_ns(const struct clock_view *view, int64_t ticks)
{
    return (int64_t)((double)ticks * view->ns_per_tick);
}

static inline int64_t view_time_ns(const struct clock_view *view, int64_t ticks)
{
    return view->origin.ns + view_length_ns(view, ticks - view->origin.ticks);
}

#endif
