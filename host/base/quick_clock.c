/* Decides whether the CPU's timestamp counter can be trusted, and ties it to the host's clock. */
#include "base/quick_clock.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Two rates in a row must agree to one part in this many. */
enum { RATE_AGREEMENT = 1024 };
enum { SLOWEST_NS_PER_TICK = 4 };

static bool uses_counter; /* atomic */

static bool counter_is_invariant(void)
{
#ifdef __x86_64__
    enum { INVARIANT = 1 << 8 };
    const unsigned power_leaf = 0x80000007;
    unsigned unused;
    unsigned features;
    return __get_cpuid(power_leaf, &unused, &unused, &unused, &features) && (features & INVARIANT);
#else
    return false;
#endif
}

struct short_text clock_source(void)
{
    struct short_text name = {""};
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    if (file && fgets(name.text, sizeof name.text, file))
        name.text[strcspn(name.text, "\n")] = '\0';
    if (file)
        fclose(file);
    return name;
}

/* Linux stops using the counter as its clock source if it drifts or differs between CPUs. */
void quick_clocks_start(void)
{
    __atomic_store_n(&uses_counter, counter_is_invariant() && !strcmp(clock_source().text, "tsc"),
                     __ATOMIC_RELAXED);
}

/* Returns nanoseconds a tick in fixed point, or 0 for a rate that no counter could have. */
static uint64_t rate_of(int64_t elapsed_ns, uint64_t elapsed_ticks)
{
    double ns_per_tick = (double)elapsed_ns / (double)(int64_t)elapsed_ticks;
    bool is_possible = ns_per_tick > 0 && ns_per_tick < SLOWEST_NS_PER_TICK;
    return is_possible ? (int64_t)(ns_per_tick * (INT64_C(1) << QUICK_CLOCK_RATE_BITS)) : 0;
}

static void anchor(struct quick_clock *clock, uint64_t ticks, int64_t now_ns)
{
    uint64_t rate = rate_of(now_ns - clock->anchor_ns, ticks - clock->anchor_ticks);
    bool is_steady = MAX(rate, clock->rate) - MIN(rate, clock->rate) < rate / RATE_AGREEMENT;

    clock->window_ticks = is_steady ? QUICK_CLOCK_WINDOW_TICKS : 0;
    clock->anchor_ticks = ticks;
    clock->anchor_ns = clock->origin_ns = now_ns;
    clock->rate = rate;
}

int64_t quick_clock_take(struct quick_clock *clock, uint64_t before_ticks, int64_t now_ns,
                         uint64_t after_ticks)
{
    /* Anchors less than a window apart would give a rate too inexact to use for a whole window. */
    uint64_t reading_ticks = after_ticks - before_ticks;
    if (reading_ticks <= QUICK_CLOCK_READING_TICKS &&
        before_ticks - clock->anchor_ticks >= QUICK_CLOCK_WINDOW_TICKS)
        anchor(clock, before_ticks + reading_ticks / 2, now_ns);

    /* Hide a small step back, which is the counter's error. A step too large for that is real,
     * as in a process that was restored from a checkpoint. */
    if (clock->latest_ns - now_ns <= SLOWEST_NS_PER_TICK * (int64_t)QUICK_CLOCK_WINDOW_TICKS)
        now_ns = MAX(now_ns, clock->latest_ns);

    int64_t next_ns;
    if (quick_clock_at(clock, after_ticks, &next_ns))
        clock->origin_ns += MAX(now_ns - next_ns, 0);
    return clock->latest_ns = now_ns;
}

int64_t quick_clock_true_ns(struct quick_clock *clock)
{
    if (!__atomic_load_n(&uses_counter, __ATOMIC_RELAXED)) {
        clock->window_ticks = 0;
        return clock_now_ns();
    }

    uint64_t before_ticks = quick_clock_ticks();
    int64_t now_ns = clock_now_ns();
    return quick_clock_take(clock, before_ticks, now_ns, quick_clock_ticks());
}
