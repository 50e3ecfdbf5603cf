/* The one table of limits by which findings, warnings, bottlenecks, the causes of alerts and
 * diagnostics are judged. The `thresholds` setting changes them by name. */
#ifndef ANALYSIS_THRESHOLDS_H
#define ANALYSIS_THRESHOLDS_H

#include "base/status.h"

/* Each row gives a name, its default and its unit. */
#define THRESHOLDS(X)                        \
    X(memory_transfer, 0.4, SHARE)           \
    X(memory_transfer_critical, 0.5, SHARE)  \
    X(module_load, 0.2, SHARE)               \
    X(module_compile, 0.3, SHARE)            \
    X(gpu_busy, 0.3, SHARE)                  \
    X(host_wait, 0.2, SHARE)                 \
    X(launch_bound, 0.2, SHARE)              \
    X(synchronization, 0.1, SHARE)           \
    X(incomplete_trace, 0.02, SHARE)         \
    X(lane_wait, 0.5, SHARE)                 \
    X(saturation, 0.9, SHARE)                \
    X(exposed_communication, 0.1, SHARE)     \
    X(error_rate, 0.1, SHARE)                \
    X(high_variance, 2, RATIO)               \
    X(computation, 0.5, SHARE)               \
    X(hang_seconds, 5, SECONDS)              \
    X(span_gap_ns, 1000, NS)                 \
    X(short_span_steps, 2, RATIO)            \
    X(short_turn_ns, 100, NS)                \
    X(short_share, 0.05, SHARE)              \
    X(slowdown_on_gpu, 0.5, SHARE)           \
    X(slowdown_memory_bytes, 1048576, BYTES) \
    X(failed_collectives, 0.01, SHARE)       \
    X(slow_collective_ns, 1e9, NS)           \
    X(cpu_full, 0.95, SHARE)                 \
    X(memory_full, 0.9, SHARE)               \
    X(gpu_full, 0.98, SHARE)                 \
    X(recent_cost, 0.01, SHARE)

/* An error rate counts only after this many runs, since a call or two may be meant to fail. */
enum { MIN_RUNS_FOR_ERROR_RATE = 5 };

#define THRESHOLD_FIELD(name, value, unit) double name;
#define THRESHOLD_DEFAULT(name, value, unit) value,

struct thresholds {
    THRESHOLDS(THRESHOLD_FIELD)

    /* The `error_rate` diagnostic has a stricter default, but setting `error_rate` sets this too.
     */
    double recent_error_rate;

    /* Unless `hang_seconds` was set, a job that is still running is given its own hang timeout. */
    bool has_hang_seconds;
};

#define DEFAULT_THRESHOLDS ((struct thresholds){THRESHOLDS(THRESHOLD_DEFAULT) 0.05, false})

/* Sets the thresholds in a list such as "gpu_busy=0.5,error_rate=1%", which may be NULL. An error
 * names the list as `label`. */
gt_status thresholds_parse(struct thresholds *thresholds, const char *list, const char *label);

/* Sets the thresholds that GPUTAP_THRESHOLDS lists. */
gt_status thresholds_parse_variable(struct thresholds *thresholds);

#endif
