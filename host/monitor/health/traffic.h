/* A sink that keeps running totals of this process's collectives. gt_clear does not reset them. */
#ifndef MONITOR_HEALTH_TRAFFIC_H
#define MONITOR_HEALTH_TRAFFIC_H

#include "event/catalog.h"
#include "event/sink.h"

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

#endif
