/* Works out each span's self time: its duration less that of the spans inside it.
 *
 * Spans arrive in the order that they end, and a GT_SPAN gives no notice that it has begun. So the
 * lane keeps a running total of covered time, and its value at the start of past outermost spans.
 * Each instant goes to the first span that ends over it, so self times add up to the union.
 *
 * The newest SELF_TIME_EXACT starts are all kept. Older ones are thinned, so that no merged
 * interval is longer than an eighth of its age. Interpolating in an interval is off by a quarter of
 * it at worst. So a span that began within one is off by under 4% of its own length, and by next to
 * nothing if the interval was evenly covered. */
#ifndef SOURCE_LANE_SELF_TIME_H
#define SOURCE_LANE_SELF_TIME_H

#include "base/macros.h"

enum { SELF_TIME_EXACT = 64, SELF_TIME_HISTORY = 256, SELF_TIME_UNKNOWN = -1 };

struct coverage {
    int64_t time;
    int64_t covered; /* the total that spans had covered by that time */
};

struct self_time {
    struct coverage now;
    size_t count;
    size_t room;    /* the history is thinned when `count` reaches this */
    size_t thinned; /* the entries before this one were thinned recently */
    struct coverage history[SELF_TIME_HISTORY];
    bool merged[SELF_TIME_HISTORY]; /* several spans lie between this start and the next */
};

/* `lane` staggers the first thinning, so that lanes in lockstep do not all thin in one round. */
void self_time_reset(struct self_time *self, int64_t time, uint32_t lane);

/* Returns the span's own time. `covered_at_start` is now.covered as it was when the span began,
 * which makes the result exact, or SELF_TIME_UNKNOWN. */
int64_t self_time_add(struct self_time *self, int64_t start, int64_t end, int64_t covered_at_start);

/* Adds spans that overlap neither each other nor earlier ones. Their times count from `base`. */
void self_time_add_plain(struct self_time *self, int64_t base, const uint32_t *starts,
                         const uint32_t *lengths, size_t count);

static inline void self_time_prefetch(const struct self_time *self)
{
    PREFETCH(self->history + self->count, 1);
    PREFETCH(self->merged + self->count, 1);
}

/* Prefetches what adding many spans will thin out, and where their starts will go. */
static inline void self_time_prefetch_history(const struct self_time *self)
{
    size_t end = MIN(self->count + SELF_TIME_EXACT / 2, SELF_TIME_HISTORY);
    for (size_t i = end > self->room - SELF_TIME_EXACT ? 0 : self->thinned; i < end; i += 4)
        PREFETCH(&self->history[i], 1);
}

/* The earliest piece of the time that self_time_fill took. */
struct free_time {
    int64_t start;
    int64_t end;
};

/* Marks as covered the latest `amount` of free time between `earliest` and `end`. */
struct free_time self_time_fill(struct self_time *self, int64_t earliest, int64_t end,
                                int64_t amount);

/* Marks the untraced time up to `time` as covered, so that it is no span's self time. */
void self_time_skip_to(struct self_time *self, int64_t time);

#endif
