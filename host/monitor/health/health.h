/* Taking states and running diagnostics, and keeping the latest. */
#ifndef MONITOR_HEALTH_HEALTH_H
#define MONITOR_HEALTH_HEALTH_H

#include "monitor/health/state.h"
#include "monitor/task.h"

enum { HEALTH_STATES = 20, HEALTH_DIAGNOSTICS = 100 };

/* What only the runtime knows. */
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
    size_t latest_round; /* how many results it gave */

    /* Rings, of which the counters say how many were ever added. */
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

/* As a monitor_task's. */
void health_start(const struct monitor_setup *setup, struct health_sources sources);
void health_finish(void);
void health_forget(void);

/* Gives the first rates something to start from. */
void health_read_machine(int64_t now_ns);

/* Does what the GT_HEALTH_ bits say. */
gt_status health_measure(unsigned what, bool on_demand, int64_t now_ns);

/* Returns whether the monitor is running. *snapshot has findings, or is NULL. */
bool health_copy(struct health_history *history, struct health_settings *settings,
                 gt_snapshot **snapshot);

#endif
