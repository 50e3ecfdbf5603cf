/* Gives one thread the host's monotonic time, at the cost of reading the CPU's timestamp counter.
 *
 * A true reading of the clock anchors the counter, which then stands in for the clock for one short
 * window, at the rate between the last two anchors. Errors therefore do not add up, and a suspend,
 * a migration or a change in the clock's rate spoils one window at most. */
#ifndef BASE_QUICK_CLOCK_H
#define BASE_QUICK_CLOCK_H

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

enum {
    QUICK_CLOCK_WINDOW_TICKS = 1 << 18, /* 0.1 ms at 2.6 GHz */
    QUICK_CLOCK_READING_TICKS = 512,    /* a true reading that takes longer anchors nothing */
    QUICK_CLOCK_RATE_BITS = 32,
    QUICK_CLOCK_ERROR_NS = 1000 /* bounds the error, while the clock's rate is steady */
};

/* All zeros is a clock that has not been read. */
struct quick_clock {
    uint64_t window_ticks; /* 0 while the counter cannot stand in */
    uint64_t anchor_ticks;
    uint64_t rate;     /* nanoseconds a tick, in fixed point */
    int64_t origin_ns; /* the anchor's time, raised if need be so that time never goes back */
    int64_t latest_ns;
    int64_t anchor_ns;
};

/* Lets quick clocks use the counter, if it is invariant and the kernel keeps time by it. */
void quick_clocks_start(void);

/* Takes a true reading, made between two readings of the counter, and returns the time to use. */
int64_t quick_clock_take(struct quick_clock *clock, uint64_t before_ticks, int64_t now_ns,
                         uint64_t after_ticks);

/* Reads the true clock. Unlike the counter, that waits for the thread's earlier loads. */
int64_t quick_clock_true_ns(struct quick_clock *clock);

static inline uint64_t quick_clock_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* Converts a reading of the counter to a time. Returns false if it is outside the window. */
static inline bool quick_clock_at(struct quick_clock *clock, uint64_t ticks, int64_t *now_ns)
{
    uint64_t elapsed = ticks - clock->anchor_ticks;
    if (UNLIKELY(elapsed >= clock->window_ticks))
        return false;

    *now_ns = clock->origin_ns + (int64_t)(elapsed * clock->rate >> QUICK_CLOCK_RATE_BITS);
    clock->latest_ns = *now_ns;
    return true;
}

/* Gets the time without a function call. Returns false if a true reading is due. */
static inline bool quick_clock_try(struct quick_clock *clock, int64_t *now_ns)
{
    return LIKELY(clock->window_ticks) && quick_clock_at(clock, quick_clock_ticks(), now_ns);
}

static inline int64_t quick_clock_now_ns(struct quick_clock *clock)
{
    int64_t now_ns;
    return quick_clock_try(clock, &now_ns) ? now_ns : quick_clock_true_ns(clock);
}

/* Returns the name of the kernel's clock source, such as "tsc", or "". */
struct short_text clock_source(void);

#endif
