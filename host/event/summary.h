/* Statistics of spans that merge exactly. A trace stores them for the spans that it sampled out. */
#ifndef EVENT_SUMMARY_H
#define EVENT_SUMMARY_H

#include "base/histogram.h"
#include "event/batch.h"

/* Sums and extremes of durations in nanoseconds or, for a counter, of its values. The wide sums
 * wrap only after centuries of a whole GPU's time, and make the deviation exact. Each turn of an
 * accumulated span counts as a span that took the mean of its record's turns. */
struct moments {
    uint128 total; /* two's complement */
    uint128 squares;
    uint128 nested;
    uint64_t count;
    int64_t min;
    int64_t max;
    int64_t first_ns;
    int64_t last_ns;
    int64_t last_value;
    uint64_t failures;
    uint64_t failed_ns;
    uint64_t bytes;
    double flops; /* a GPU overflows 64 bits in hours */
    uint64_t cycles;
    uint64_t turns;         /* of the count, those that came in accumulated spans */
    uint64_t accumulations; /* how many accumulated spans there were */
};

#define NO_MOMENTS     \
    ((struct moments){ \
        .min = INT64_MAX, .max = INT64_MIN, .first_ns = INT64_MAX, .last_ns = INT64_MIN})

/* To add a span that is not accumulated, call both this and moments_add_rest. */
static inline void moments_add_duration(struct moments *moments, int64_t duration_ns)
{
    moments->count++;
    moments->total += (uint64_t)duration_ns;
    moments->squares += (uint128)(uint64_t)duration_ns * (uint64_t)duration_ns;
    moments->min = MIN(moments->min, duration_ns);
    moments->max = MAX(moments->max, duration_ns);
}

static inline void moments_add_rest(struct moments *moments, const struct event *event)
{
    moments->first_ns = MIN(moments->first_ns, event->time_ns);
    moments->last_ns = MAX(moments->last_ns, event->time_ns + event->duration_ns);

    if ((uint64_t)event->nested_ns | event->bytes |
        (event->flags & (EVENT_FAILED | EVENT_HAS_FLOPS))) {
        moments->nested += (uint64_t)event->nested_ns;
        moments->failed_ns += event->flags & EVENT_FAILED ? (uint64_t)event->duration_ns : 0;
        moments->failures += (event->flags & EVENT_FAILED) != 0;
        if (event->flags & EVENT_HAS_FLOPS)
            moments->flops += (double)event->value;
        if (event->flags & EVENT_IN_CYCLES)
            moments->cycles += event->cycles;
        else
            moments->bytes += event->bytes;
    }
}

void moments_add_instant(struct moments *moments, const struct event *event);

/* Returns how many events were added. Unlike `count`, it takes an accumulated span as one. */
static inline uint64_t moments_events(const struct moments *moments)
{
    return moments->count - MIN(moments->turns, moments->count) +
           MIN(moments->accumulations, moments->count);
}

/* `into` may be all zeros. */
void moments_merge(struct moments *into, const struct moments *from);
double moments_mean(const struct moments *moments);
double moments_deviation(const struct moments *moments);

/* Moments, with a histogram for percentiles. All zeros is an empty summary. */
struct summary {
    struct moments moments;
    struct histogram histogram;
};

void summary_add_accumulated(struct summary *summary, const struct event *event);

/* Returns the nanoseconds at that percentile (990 is p99), by the nearest-rank method. */
int64_t summary_percentile(const struct summary *summary, unsigned per_mille);
void summary_merge(struct summary *into, const struct summary *from);
void summary_clear(struct summary *summary);

/* Which of a site's events a summary covers: all, or one breakdown's. Traces store the number. */
enum scope {
    SCOPE_SITE,
    SCOPE_VALUE,
    SCOPE_OTHER_VALUES,
    SCOPE_LANE,
    SCOPE_SM,
    SCOPE_SIZE,
    SCOPES
};

struct cell_key {
    uint32_t site;
    uint32_t scope;
    uint64_t value;  /* the value, the lane's track, the SM, or a transfer's most bytes */
    uint64_t device; /* of the SM */
};

enum { SLOWEST_KEPT = 5 };

/* A summary on its way to a sink, with the key that says which events it covers. */
struct digest {
    struct cell_key key;
    const struct summary *summary;
    struct place place;             /* of a lane */
    const struct instance *slowest; /* of a site, longest first */
    size_t slowest_count;
    uint64_t recorded; /* how many of those are also on a timeline; 0 in a trace */
};

#endif
