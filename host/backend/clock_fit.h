/* Maps a device's ticks, which must be unwrapped, to host time, with a bound on the error.
 *
 * A record's arrival is an upper bound on its time. An echo is a record that repeats the beacon, a
 * time that the host published, which is a lower bound. The fit keeps the tightest of each, and
 * extrapolates them at the fastest and slowest rates that the evidence allows. */
#ifndef BACKEND_CLOCK_FIT_H
#define BACKEND_CLOCK_FIT_H

#include "base/clock.h"
#include "base/macros.h"

/* A timestamp that misses the fit by more than this shows that the clock has jumped. */
#define CLOCK_JUMP_NS NS_PER_MS

struct clock_point {
    int64_t ticks;
    int64_t ns;
};

struct clock_fit {
    double nominal_ns_per_tick;
    int64_t step_ticks; /* the timer's resolution: a stamp may be this much out of date */
    bool exact;         /* ticks are the host's nanoseconds */
    bool started;
    uint64_t resets;

    struct clock_point lower;
    struct clock_point upper;
    struct clock_point old_lower; /* the rate is measured from these */
    struct clock_point old_upper;
    int64_t rate_fitted_ns;
    double slowest;
    double fastest;

    /* The mapping is the line through this point with this slope. */
    struct clock_point anchor;
    double ns_per_tick;
};

void clock_fit_init(struct clock_fit *fit, double nominal_ns_per_tick, bool exact);

/* Adds an echo's bounds to a fit that is not exact, or a record's upper bound to any fit. */
void clock_fit_echo(struct clock_fit *fit, int64_t ticks, int64_t beacon_ns, int64_t arrival_ns);
void clock_fit_arrival(struct clock_fit *fit, int64_t ticks, int64_t arrival_ns);

/* Counts a jump, and starts again from a timestamp that was taken between these times. */
void clock_fit_reset(struct clock_fit *fit, int64_t ticks, int64_t earliest_ns, int64_t latest_ns);

/* These two need a fit that has started. The first returns the mapping's point near a host time. */
struct clock_point clock_fit_near(const struct clock_fit *fit, int64_t ns);
int64_t clock_fit_error_ns(const struct clock_fit *fit, int64_t ticks);

#endif
