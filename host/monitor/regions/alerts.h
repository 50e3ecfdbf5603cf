/* Telling the callback, the log and the trace when an episode of degradation begins and ends. */
#ifndef MONITOR_REGIONS_ALERTS_H
#define MONITOR_REGIONS_ALERTS_H

#include "monitor/regions/series.h"

enum episode_state { EPISODE_DEGRADED, EPISODE_RECOVERED, EPISODE_RESET };

/* On the monitor's thread. An alert whose cause the trace may show is held until `traced_until_ns`
 * has passed it. */
void alerts_deliver(int64_t traced_until_ns);

/* The rest need the core's lock. */
void alerts_queue(const struct series *series, enum episode_state state);
void alerts_clear(void);
void alerts_drop_pending(void);
void alerts_forget(void);

/* In alert_cause.c: sets the cause and advice. `series` may be NULL. */
void alert_explain(struct gt_alert *alert, const struct series *series, int64_t slow_since_ns);

#endif
