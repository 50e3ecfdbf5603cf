/* Takes a state: what the pipeline shows, with readings of the machine, GPUs and other ranks. */
#ifndef MONITOR_HEALTH_STATE_H
#define MONITOR_HEALTH_STATE_H

#include <gputap/host/snapshot.h>

#include "monitor/health/traffic.h"
#include "system/machine.h"

struct heartbeats {
    const char *trace;  /* the absolute path of this process's trace */
    int64_t began_ns;   /* that file's modification time at the start */
    int64_t timeout_ns; /* how far a live rank's file may lag behind it */
};

/* Returns the file's modification time, on its file system's clock, or -1 if it is not there. */
int64_t heartbeats_mtime_ns(const char *path);

/* Returns whether a rank is one of the few that check the others periodically. If all did, the file
 * server's work would grow with the square of the number of ranks. */
bool heartbeats_is_watcher(int64_t rank, int64_t size);

/* Fills in the counts and lists of a group that has its rank and size. They are left as they are if
 * the folder cannot be read. */
void heartbeats_check(const struct heartbeats *heartbeats, struct gt_group_state *group);

/* What the pipeline showed at one moment. */
struct workload {
    gt_snapshot *snapshot;
    struct traffic_reading traffic;
    uint64_t clears; /* calls of gt_clear */
};

/* What taking a state needs to remember from one state to the next. */
struct prober {
    int64_t rank;
    int64_t launched_ranks;       /* 0 if unknown */
    struct heartbeats heartbeats; /* unused if there is no trace file */
    struct machine machine;
    struct traffic_totals traffic; /* at the last state */
};

void state_take(struct prober *prober, const struct workload *workload, bool on_demand,
                int64_t now_ns, struct gt_state *state);

#endif
