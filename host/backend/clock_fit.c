/* Fits a device's clock to the host's, from upper and lower bounds on when records were stamped. */
#include "backend/clock_fit.h"

#include <math.h>

#include "base/clock.h"

/* Once measured, the rate is assumed to change by less than this until the next measurement. */
static const double WANDER = 10e-6;
/* A rate that is known to within this replaces the nominal one, and a new measurement begins. */
static const double TIGHT = 20e-6;

static const int64_t REFIT_NS = 10 * NS_PER_MS;
static const int64_t SHORTEST_BASELINE_NS = NS_PER_S;
static const int64_t LONGEST_BASELINE_NS = 64 * NS_PER_S;
static const double UNMEASURED_STEP_NS = 2048;

void clock_fit_init(struct clock_fit *fit, double nominal_ns_per_tick, bool exact)
{
    *fit = (struct clock_fit){
        .nominal_ns_per_tick = nominal_ns_per_tick,
        .step_ticks = llround(UNMEASURED_STEP_NS / nominal_ns_per_tick),
        .exact = exact,
        .started = exact,
        .ns_per_tick = nominal_ns_per_tick,
    };
}

static int64_t extrapolate(struct clock_point point, int64_t ticks, double ns_per_tick)
{
    return point.ns + (int64_t)((double)(ticks - point.ticks) * ns_per_tick);
}

static int64_t earliest(const struct clock_fit *fit, struct clock_point lower, int64_t ticks)
{
    return extrapolate(lower, ticks, ticks > lower.ticks ? fit->slowest : fit->fastest);
}

static int64_t latest(const struct clock_fit *fit, struct clock_point upper, int64_t ticks)
{
    return extrapolate(upper, ticks, ticks > upper.ticks ? fit->fastest : fit->slowest);
}

static int64_t step_ns(const struct clock_fit *fit)
{
    return (int64_t)((double)fit->step_ticks * fit->nominal_ns_per_tick) + 1;
}

static int64_t newest_ticks(const struct clock_fit *fit)
{
    return MAX(fit->lower.ticks, fit->upper.ticks);
}

/* Each move shifts later spans against earlier ones, so the mapping moves only when it has left the
 * middle half of the possible range. */
static void recenter(struct clock_fit *fit)
{
    int64_t ticks = newest_ticks(fit);
    int64_t low = earliest(fit, fit->lower, ticks);
    int64_t high = latest(fit, fit->upper, ticks);
    int64_t mapped = extrapolate(fit->anchor, ticks, fit->ns_per_tick);

    int64_t quarter = (high - low) / 4;
    if (mapped < low + quarter || mapped > high - quarter)
        fit->anchor = (struct clock_point){ticks, low + (high - low) / 2};
}

static void restart(struct clock_fit *fit, struct clock_point lower, struct clock_point upper)
{
    fit->started = true;
    fit->lower = fit->old_lower = lower;
    fit->upper = fit->old_upper = upper;
    fit->rate_fitted_ns = upper.ns;
    fit->slowest = fit->nominal_ns_per_tick * (1 - CLOCK_MAX_DRIFT);
    fit->fastest = fit->nominal_ns_per_tick * (1 + CLOCK_MAX_DRIFT);
    fit->anchor = (struct clock_point){upper.ticks, lower.ns + (upper.ns - lower.ns) / 2};
}

static double slope(struct clock_point from, struct clock_point to)
{
    return (double)(to.ns - from.ns) / (double)(to.ticks - from.ticks);
}

static int64_t width_ns(const struct clock_fit *fit, struct clock_point lower,
                        struct clock_point upper)
{
    return latest(fit, upper, lower.ticks) - lower.ns;
}

static void refit_rate(struct clock_fit *fit, int64_t now_ns)
{
    if (now_ns - fit->rate_fitted_ns < REFIT_NS || fit->lower.ticks <= fit->old_upper.ticks ||
        fit->upper.ticks <= fit->old_lower.ticks)
        return;
    fit->rate_fitted_ns = now_ns;

    double nominal = fit->nominal_ns_per_tick;
    double slowest = fmax(slope(fit->old_upper, fit->lower), nominal * (1 - CLOCK_MAX_DRIFT));
    double fastest = fmin(slope(fit->old_lower, fit->upper), nominal * (1 + CLOCK_MAX_DRIFT));
    int64_t baseline_ns = now_ns - fit->old_upper.ns;
    bool tight = baseline_ns >= SHORTEST_BASELINE_NS && fastest - slowest < nominal * TIGHT;
    bool overdue = baseline_ns > LONGEST_BASELINE_NS;

    if (slowest <= fastest &&
        (tight || overdue || fastest - slowest < fit->fastest - fit->slowest)) {
        int64_t ticks = newest_ticks(fit);
        fit->anchor =
            (struct clock_point){ticks, extrapolate(fit->anchor, ticks, fit->ns_per_tick)};
        fit->ns_per_tick =
            tight ? (slowest + fastest) / 2 : CLAMP(fit->ns_per_tick, slowest, fastest);
        fit->slowest = slowest - nominal * WANDER;
        fit->fastest = fastest + nominal * WANDER;
    }

    /* Loose first bounds, as from an echo while the poller slept, would spoil the measurement. */
    bool loose_start =
        width_ns(fit, fit->old_lower, fit->old_upper) > 4 * width_ns(fit, fit->lower, fit->upper);
    if (tight || overdue || loose_start) {
        fit->old_lower = fit->lower;
        fit->old_upper = fit->upper;
    }
}

static void tighten_upper(struct clock_fit *fit, struct clock_point upper)
{
    int64_t ticks = MAX(upper.ticks, fit->upper.ticks);
    if (latest(fit, upper, ticks) <= latest(fit, fit->upper, ticks))
        fit->upper = upper;
}

void clock_fit_echo(struct clock_fit *fit, int64_t ticks, int64_t beacon_ns, int64_t arrival_ns)
{
    struct clock_point lower = {ticks, beacon_ns - step_ns(fit)};
    struct clock_point upper = {ticks, arrival_ns};
    if (!fit->started) {
        restart(fit, lower, upper);
        return;
    }

    /* An echo outside the fit's bounds means that a rate changed or a clock jumped. */
    int64_t miss_ns =
        MAX(lower.ns - latest(fit, fit->upper, ticks), earliest(fit, fit->lower, ticks) - upper.ns);
    if (miss_ns > 0) {
        fit->resets += miss_ns > CLOCK_JUMP_NS;
        restart(fit, lower, upper);
        return;
    }

    int64_t newer = MAX(ticks, fit->lower.ticks);
    if (earliest(fit, lower, newer) >= earliest(fit, fit->lower, newer))
        fit->lower = lower;
    tighten_upper(fit, upper);
    refit_rate(fit, arrival_ns);
    recenter(fit);
}

void clock_fit_reset(struct clock_fit *fit, int64_t ticks, int64_t earliest_ns, int64_t latest_ns)
{
    fit->resets++;
    restart(fit, (struct clock_point){ticks, earliest_ns}, (struct clock_point){ticks, latest_ns});
}

/* Any record might be a kernel's stray store, so one that contradicts the fit is ignored. */
void clock_fit_arrival(struct clock_fit *fit, int64_t ticks, int64_t arrival_ns)
{
    if (fit->exact || !fit->started || arrival_ns < earliest(fit, fit->lower, ticks))
        return;

    tighten_upper(fit, (struct clock_point){ticks, arrival_ns});
    recenter(fit);
}

struct clock_point clock_fit_near(const struct clock_fit *fit, int64_t ns)
{
    if (fit->exact)
        return (struct clock_point){ns, ns};

    int64_t ticks = fit->anchor.ticks + (int64_t)((double)(ns - fit->anchor.ns) / fit->ns_per_tick);
    return (struct clock_point){ticks, extrapolate(fit->anchor, ticks, fit->ns_per_tick)};
}

int64_t clock_fit_error_ns(const struct clock_fit *fit, int64_t ticks)
{
    if (fit->exact)
        return 0;

    int64_t mapped = extrapolate(fit->anchor, ticks, fit->ns_per_tick);
    int64_t rounding_ns = 2;
    return rounding_ns + MAX(mapped - earliest(fit, fit->lower, ticks),
                             latest(fit, fit->upper, ticks) + step_ns(fit) - mapped);
}
