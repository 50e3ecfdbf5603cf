/* A region is something whose speed the monitor follows: a named gt_op, or a traced site. It has a
 * history and baselines. A pointer to one is valid only while the core's lock is held. */
#ifndef MONITOR_REGIONS_REGION_H
#define MONITOR_REGIONS_REGION_H

#include "monitor/regions/baseline.h"
#include "monitor/rows.h"

#define KIND_OPERATION "operation" /* also the category of an operation's span */
#define KIND_COLLECTIVE "collective"

/* What a throughput counts. If runs report both, items are used rather than bytes. */
enum unit { UNIT_NONE, UNIT_BYTES, UNIT_ITEMS };

enum busy { BUSY_GPU, BUSY_TRANSFER, BUSY_KINDS };

struct sample {
    struct gt_op_sample row;
    int64_t overlaps_ns[BUSY_KINDS]; /* summed from the trace so far; -1 if unknown */
};

/* A sum of parts over the sum of their wholes. ratio_of gives -1 if nothing was measured. */
struct ratio {
    double part;
    double whole;
};

static inline void ratio_add(struct ratio *ratio, bool measured, double part, double whole)
{
    ratio->part += measured ? part : 0;
    ratio->whole += measured ? whole : 0;
}

static inline double ratio_of(struct ratio ratio)
{
    return ratio.whole > 0 ? ratio.part / ratio.whole : -1;
}

struct region_name {
    const char *name;
    const char *kind; /* a string literal */
    const char *kernel;
    const char *type;
};

struct region {
    struct region_name named;
    struct arena arena;
    bool traced;                   /* a traced site, rather than a gt_op */
    bool has_overlaps[BUSY_KINDS]; /* the trace has shown such work during a run */
    uint64_t count;
    uint64_t failures;
    uint64_t alerts;

    struct rolling_window history; /* struct sample */

    enum unit unit;
    struct baseline time;
    struct baseline time_per_unit; /* seconds for each unit */
    double average_throughput;     /* 0 until there is one */

    int64_t episode; /* 0 unless the region is degraded */
    struct gt_alert alert;
    int64_t slow_since_ns;
    double lost_ns;
};

/* These need the core's lock. They return NULL if there is no such region, or no room to add it. */
struct region *region_find(const struct region_name *named);
struct region *region_find_or_add(const struct region_name *named);
struct region *region_at(size_t index);

/* A NULL name matches every region. */
bool region_is_named(const struct region *region, const char *name);

/* Returns a sample by its index, where 0 is the oldest. */
static inline struct sample *region_sample(const struct region *region, size_t index)
{
    return rolling_window_at(&region->history, index);
}

/* Adds a sample and judges it. `wall_ns` is the most wall time that its runs can have taken. */
void region_record(struct core *core, struct region *region, const struct sample *sample,
                   enum unit unit, int64_t wall_ns);

/* These queue a change of episode, and forget the delivered alerts, the queued ones, or both. */
void alerts_queue(const struct region *region, enum episode_state state);
void alerts_clear(void);
void alerts_drop_pending(void);
void alerts_forget(void);

/* In alert_cause.c: sets the alert's cause and advice. `region` may be NULL. */
void alert_explain(struct gt_alert *alert, const struct region *region, int64_t slow_since_ns,
                   const struct thresholds *limits);

/* The functions below take the lock themselves. */

/* On the monitor's thread: sends queued alerts to the trace, the log and the callback. An alert
 * whose cause depends on the trace waits until `traced_until_ns` has passed its time. */
void alerts_deliver(int64_t traced_until_ns);

/* Starts the monitor's core and regions afresh. */
void regions_start(const struct monitor_setup *setup);

/* Forgets the log, histories, baselines, alerts and counters. Runs that are active go on. */
void regions_clear(void);

/* Reads the statistics of at most `max` regions, the most important first. */
gt_status regions_read_foremost(size_t max, gt_rows **rows);

/* Reads statistics from `since_ns` on, of the regions that have a bottleneck or are degraded. */
gt_status regions_bottlenecks_since(int64_t since_ns, gt_rows **rows);

struct run_outcomes {
    uint64_t completed;
    uint64_t failed;
};

/* Counts the gt_op runs that ended at `since_ns` or later, as far back as the histories reach. */
struct run_outcomes regions_outcomes_since(int64_t since_ns);

#endif
