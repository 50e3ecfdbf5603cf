/* Taking a state: what the pipeline shows, joined with the probes of the machine and the ranks. */
#ifndef MONITOR_HEALTH_STATE_H
#define MONITOR_HEALTH_STATE_H

#include <gputap/host/snapshot.h>

#include "monitor/health/heartbeats.h"
#include "monitor/health/traffic.h"
#include "system/machine.h"

/* What the pipeline showed at one moment. */
struct workload {
    gt_snapshot *snapshot;
    struct traffic_reading traffic;
    uint64_t clears; /* calls of gt_clear */
};

struct prober {
    int64_t rank;
    int64_t launched_ranks;       /* 0 if unknown */
    struct heartbeats heartbeats; /* with no trace, there are none */
    struct machine machine;
    struct traffic_totals traffic; /* at the last state */
};

void state_take(struct prober *prober, const struct workload *workload, bool on_demand,
                int64_t now_ns, struct gt_state *state);

#endif
