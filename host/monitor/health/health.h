/* The health part of the monitor takes states, runs diagnostics, and keeps the latest of both. */
#ifndef MONITOR_HEALTH_HEALTH_H
#define MONITOR_HEALTH_HEALTH_H

#include "monitor/health/state.h"
#include "monitor/regions/active.h"

enum { HEALTH_STATES = 20, HEALTH_DIAGNOSTICS = 100 };

/* What the runtime supplies, since the monitor cannot reach the pipeline or the launcher. */
struct health_sources {
    /* Fails if there is no pipeline. The caller frees the snapshot. */
    gt_status (*observe)(bool findings, struct workload *workload);
    int64_t launched_ranks;
};

struct health_counters {
    uint64_t states;
    uint64_t diagnostics;
    uint64_t failed_diagnostics;
    int64_t busy_ns; /* of CPU time, in taking states and diagnosing */
};

struct health_history {
    struct health_counters counters;
    size_t latest_round; /* how many results the latest round of diagnostics gave */

    /* These are rings. The counters say how many items were ever added to each. */
    struct gt_state states[HEALTH_STATES];
    struct gt_diagnostic diagnostics[HEALTH_DIAGNOSTICS];
};

struct health_settings {
    int64_t rank;
    uint64_t state_interval_ms;
    uint64_t diagnostic_interval_ms;
    uint64_t heartbeat_timeout_ms;
    uint64_t hang_timeout_ms;
};

/* These are the start, finish and forget of a monitor_task. */
void health_start(const struct monitor_setup *setup, struct health_sources sources);
void health_finish(void);
void health_forget(void);

/* Takes a first reading of the machine, so that the first state can have rates. */
void health_read_machine(int64_t now_ns);

/* Takes a state, and also runs the diagnostics if `what` has GT_HEALTH_DIAGNOSE. */
gt_status health_measure(unsigned what, bool on_demand, int64_t now_ns);

struct gt_health {
    int64_t time_ns;
    bool running;
    struct health_settings settings;
    struct gt_monitor_options options;
    struct monitor_counters counters;
    gt_snapshot *snapshot; /* for its dumps; or NULL */
    gt_rows *active;
    gt_rows *operations;
    gt_rows *alerts;
    gt_rows *log;
    struct health_history history;
};

/* Fills in `running`, `settings`, `history` and `snapshot`. */
void health_copy(gt_health *health);

/* The counters or the settings, under the names that the text and JSON reports both use. */
enum { HEALTH_FIGURES = 20 };

struct health_figures {
    struct {
        const char *name; /* NULL after the last */
        double value;
        const char *word; /* in place of the value */
    } rows[HEALTH_FIGURES];
};

struct health_figures health_counters_of(const gt_health *health);
struct health_figures health_settings_of(const gt_health *health);

#endif
