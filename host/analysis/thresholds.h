/* The shares, ratios and times past which findings and warnings are raised. */
#ifndef ANALYSIS_THRESHOLDS_H
#define ANALYSIS_THRESHOLDS_H

#include "base/status.h"

#define THRESHOLDS(X)                \
    X(memory_transfer, 0.4)          \
    X(memory_transfer_critical, 0.5) \
    X(module_load, 0.2)              \
    X(module_compile, 0.3)           \
    X(gpu_busy, 0.3)                 \
    X(host_wait, 0.2)                \
    X(launch_bound, 0.2)             \
    X(synchronization, 0.1)          \
    X(lane_wait, 0.5)                \
    X(exposed_communication, 0.1)    \
    X(error_rate, 0.1)               \
    X(high_variance, 2)              \
    X(computation, 0.5)              \
    X(hang_seconds, 5)               \
    X(span_gap_ns, 1000)             \
    X(short_span_steps, 2)           \
    X(short_turn_ns, 100)            \
    X(short_share, 0.05)

/* Runs, before an error rate counts. A call or two may be a probe, which is meant to fail. */
enum { LEAST_FOR_ERRORS = 5 };

#define THRESHOLD_FIELD(name, value) double name;
#define THRESHOLD_DEFAULT(name, value) value,

struct thresholds {
    THRESHOLDS(THRESHOLD_FIELD)
};

#define DEFAULT_THRESHOLDS ((struct thresholds){THRESHOLDS(THRESHOLD_DEFAULT)})

/* Changes those in a list such as "gpu_busy=0.5,error_rate=1%", which may be NULL. */
gt_status thresholds_parse(struct thresholds *thresholds, const char *list, const char *label);

/* Likewise, from GPUTAP_THRESHOLDS. */
gt_status thresholds_parse_variable(struct thresholds *thresholds);

#endif
