/* Diagnostics are periodic pass-or-fail tests of the last five minutes of a running job. */
#ifndef MONITOR_HEALTH_DIAGNOSTICS_H
#define MONITOR_HEALTH_DIAGNOSTICS_H

#include "monitor/health/state.h"
#include "monitor/regions/region.h"

enum { DIAGNOSTICS_BUILT_IN = 5, DIAGNOSTICS_OF_USERS = 32, LOOKBACK_FINDINGS = 32 };

/* The running totals at one moment. What happened in a period is the difference of two of these. */
struct running_totals {
    int64_t time_ns;
    struct traffic_totals traffic;
    uint64_t clears;
    uint64_t spans; /* the host's */
    uint64_t failed_spans;
    struct {
        uint64_t key;
        uint64_t cost_ns;
    } findings[LOOKBACK_FINDINGS]; /* the costliest */
};

struct running_totals running_totals_of(const struct workload *workload, int64_t now_ns);

/* The lookback is a rolling window of totals. This restarts it from `totals`. */
void lookback_begin(struct rolling_window *lookback, const struct running_totals *totals);

/* Adds `now` to the lookback, and returns the totals at the start of the last five minutes: the
 * latest that are at least that old, or else the first. */
struct running_totals lookback_advance(struct rolling_window *lookback,
                                       const struct running_totals *now);

/* Returns what the finding had cost when the totals were taken. */
uint64_t lookback_cost_ns(const struct running_totals *totals, const struct gt_finding *finding);

/* What the built-in diagnostics judge. */
struct evidence {
    const struct gt_state *state;
    const gt_snapshot *snapshot; /* with findings */
    const struct thresholds *limits;
    struct running_totals then; /* the window's two ends */
    struct running_totals now;
};

/* Runs the built-in diagnostics. */
void diagnostics_run(const struct evidence *evidence,
                     struct gt_diagnostic results[DIAGNOSTICS_BUILT_IN]);
bool diagnostics_is_built_in(const char *name);

/* These two diagnostics have files of their own. */
void diagnose_resources(const struct evidence *evidence, struct gt_diagnostic *result);
void diagnose_bottlenecks(const struct evidence *evidence, struct gt_diagnostic *result);

/* These fill in a result. `passed` is its message if it measured something and did not fail. */
void diagnostic_begin(struct gt_diagnostic *result, const char *name, int64_t now_ns);
void diagnostic_end(struct gt_diagnostic *result, const char *passed);
void diagnostic_failf(struct gt_diagnostic *result, gt_level severity, const char *remedy,
                      const char *format, ...) PRINTF_LIKE(4);

/* Runs the program's own diagnostics, and returns how many. The caller must hold no lock. */
size_t user_diagnostics_run(int64_t now_ns, struct gt_diagnostic results[DIAGNOSTICS_OF_USERS]);
bool user_diagnostics_is_inside(void);
void user_diagnostics_forget(void);

#endif
