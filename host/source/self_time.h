/* Works out how much of each span on a lane is its own, rather than that of spans inside it.
 *
 * Spans arrive in the order that they end, and a GT_SPAN gives no notice that it has begun. So the
 * lane keeps a running total of covered time, and its value at the start of each recent outermost
 * span. Each instant goes to the first span that ends over it, so self times add up to the union.
 */
#ifndef SOURCE_SELF_TIME_H
#define SOURCE_SELF_TIME_H

#include "base/macros.h"

enum { SELF_TIME_HISTORY = 64 };

struct coverage {
    int64_t time;
    int64_t covered; /* by then */
};

struct self_time {
    struct coverage now;
    struct coverage floor; /* for spans that began before the history */
    uint64_t top;
    uint64_t bottom;
    struct coverage history[SELF_TIME_HISTORY];
};

void self_time_reset(struct self_time *self, int64_t time);

/* `covered_at_start` is now.covered as it was when the span began, or 0 if that is unknown. A span
 * around more than SELF_TIME_HISTORY others needs it, and without it may get too little. */
int64_t self_time_add_outer(struct self_time *self, int64_t start, int64_t end,
                            int64_t covered_at_start);

static inline int64_t self_time_add(struct self_time *self, int64_t start, int64_t end,
                                    int64_t covered_at_start)
{
    if (UNLIKELY(start < self->now.time))
        return self_time_add_outer(self, start, end, covered_at_start);

    self->history[self->top++ % SELF_TIME_HISTORY] = (struct coverage){start, self->now.covered};
    self->now = (struct coverage){end, self->now.covered + (end - start)};
    return end - start;
}

/* Gives a stretch that was not traced to no span. */
static inline void self_time_skip_to(struct self_time *self, int64_t time)
{
    if (time > self->now.time)
        self_time_add(self, self->now.time, time, 0);
}

#endif
