/* The last five minutes, as the difference between running totals now and then. */
#ifndef MONITOR_HEALTH_LOOKBACK_H
#define MONITOR_HEALTH_LOOKBACK_H

#include "monitor/health/state.h"

enum { LOOKBACK_MARKS = 64, LOOKBACK_FINDINGS = 32 };

struct lookback_mark {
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

struct lookback {
    size_t count;
    struct lookback_mark marks[LOOKBACK_MARKS]; /* the oldest first */
};

struct lookback_mark lookback_mark_of(const struct workload *workload, int64_t now_ns);

/* Nothing before `mark` counts. */
void lookback_begin(struct lookback *lookback, const struct lookback_mark *mark);

/* Keeps `now`, and returns where the window starts: the latest mark that is five minutes old, or
 * the first. */
struct lookback_mark lookback_advance(struct lookback *lookback, const struct lookback_mark *now);

/* What the finding had cost by then. */
uint64_t lookback_cost_ns(const struct lookback_mark *mark, const struct gt_finding *finding);

#endif
