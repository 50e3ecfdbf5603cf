/* What a gt_health holds. */
#ifndef MONITOR_HEALTH_COPY_H
#define MONITOR_HEALTH_COPY_H

#include "monitor/health/health.h"
#include "monitor/query.h"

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

/* The counters or the settings, by the names that both reports give them. */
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
