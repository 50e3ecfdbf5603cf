/* Takes a state: what the pipeline shows, with readings of the machine, GPUs and other ranks. */
#ifndef MONITOR_HEALTH_STATE_H
#define MONITOR_HEALTH_STATE_H

#include <gputap/host/snapshot.h>

#include "event/catalog.h"
#include "event/sink.h"
#include "system/machine.h"

/* A sink that keeps running totals of this process's collectives. gt_clear does not reset them. */
struct traffic_totals {
    int64_t completed;
    int64_t failed;
    int64_t timed; /* those of the completed that make up the next two */
    double total_ns;
    double bytes;
    int64_t last_success_ns; /* 0 if there was none */
};

struct traffic_reading {
    struct traffic_totals totals;
    int64_t pending;
    int64_t largest_group; /* 0 if there is none */
    const char *backend;   /* of the latest collective, or NULL */
};

struct traffic {
    struct sink sink;
    const struct catalog *catalog;
    struct traffic_totals totals;
    uint32_t latest_site;
};

void traffic_init(struct traffic *traffic, const struct catalog *catalog);

/* `open` holds a struct operation for each that has not ended. */
struct traffic_reading traffic_read(const struct traffic *traffic, const struct vector *open);

/* Returns what happened between two readings. */
struct traffic_totals traffic_since(struct traffic_totals now, struct traffic_totals before);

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
