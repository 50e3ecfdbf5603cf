/* Statistics that merge exactly, which is how a trace covers the spans it sampled out. */
#ifndef EVENT_SUMMARY_H
#define EVENT_SUMMARY_H

#include "base/histogram.h"
#include "event/batch.h"

/* Of durations or, for a counter, of its values. The wide sums wrap only after centuries of a
 * whole GPU's time, and make the deviation exact. Each turn of an accumulated span counts as a span
 * that took the mean of its record's turns. */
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
    uint64_t cycles;
    uint64_t turns;         /* of the count, those that came in accumulated spans */
    uint64_t accumulations; /* those spans */
};

#define NO_MOMENTS     \
    ((struct moments){ \
        .min = INT64_MAX, .max = INT64_MIN, .first_ns = INT64_MAX, .last_ns = INT64_MIN})

/* Adding a span that is not accumulated takes both of these. */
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

    if ((uint64_t)event->nested_ns | event->bytes | (event->flags & EVENT_FAILED)) {
        moments->nested += (uint64_t)event->nested_ns;
        moments->failed_ns += event->flags & EVENT_FAILED ? (uint64_t)event->duration_ns : 0;
        moments->failures += (event->flags & EVENT_FAILED) != 0;
        if (event->flags & EVENT_IN_CYCLES)
            moments->cycles += event->cycles;
        else
            moments->bytes += event->bytes;
    }
}

void moments_add_instant(struct moments *moments, const struct event *event);

/* The events that were added, where the count has each one's turns. */
static inline uint64_t moments_events(const struct moments *moments)
{
    return moments->count - MIN(moments->turns, moments->count) +
           MIN(moments->accumulations, moments->count);
}

/* `into` may be all zeros. */
void moments_merge(struct moments *into, const struct moments *from);
double moments_mean(const struct moments *moments);
double moments_deviation(const struct moments *moments);

/* All zeros is an empty one. */
struct summary {
    struct moments moments;
    struct histogram histogram;
};

void summary_add_accumulated(struct summary *summary, const struct event *event);

/* By nearest rank. */
int64_t summary_percentile(const struct summary *summary, unsigned per_mille);
void summary_merge(struct summary *into, const struct summary *from);
void summary_clear(struct summary *summary);

/* Stored in traces. */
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

struct digest {
    struct cell_key key;
    const struct summary *summary;
    struct place place;             /* of a lane */
    const struct instance *slowest; /* of a site, longest first */
    size_t slowest_count;
    uint64_t recorded; /* of its count, on a timeline elsewhere; never so in a trace */
};

#endif
