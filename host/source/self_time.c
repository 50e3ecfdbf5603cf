/* The self time of a span that has others inside it. */
#include "source/self_time.h"

void self_time_reset(struct self_time *self, int64_t time)
{
    self->now = self->floor = (struct coverage){time, 0};
    self->top = self->bottom = 0;
}

static struct coverage newest(const struct self_time *self)
{
    return self->history[(self->top - 1) % SELF_TIME_HISTORY];
}

int64_t self_time_add_outer(struct self_time *self, int64_t start, int64_t end,
                            int64_t covered_at_start)
{
    if (self->top - self->bottom > SELF_TIME_HISTORY)
        self->bottom = self->top - SELF_TIME_HISTORY;

    struct coverage inner = self->now;
    for (; self->top > self->bottom && newest(self).time >= start; self->top--)
        inner = newest(self);

    bool forgotten = self->top == self->bottom;
    int64_t before;
    if (forgotten) {
        before = MAX(inner.covered - (inner.time - start), covered_at_start);
        if (self->floor.time <= start)
            before = MAX(before, self->floor.covered);
    } else {
        before = newest(self).covered + (start - newest(self).time);
    }
    before = MIN(before, inner.covered);

    int64_t until = MAX(end, self->now.time);
    int64_t own = (until - start) - (self->now.covered - before);

    self->history[self->top++ % SELF_TIME_HISTORY] = (struct coverage){start, before};
    self->now = (struct coverage){until, before + (until - start)};
    if (forgotten)
        self->floor = self->now;
    return CLAMP(own, 0, end - start);
}
