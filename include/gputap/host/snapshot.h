/* Reading the statistics while a kernel runs.
 *
 * A snapshot is a copy: it never changes, and outlives gt_shutdown. Its rows belong to it, and may
 * gain fields at their ends. A string that does not apply is NULL, and such an index is -1. */
#ifndef GPUTAP_HOST_SNAPSHOT_H
#define GPUTAP_HOST_SNAPSHOT_H

#include <stdio.h>

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gt_snapshot gt_snapshot;

typedef enum gt_table {
    GT_BY_SITE = 0,
    GT_BY_VALUE = 1,
    GT_BY_LANE = 2,
    GT_BY_SM = 3,
    GT_MESSAGE_LATENCY = 4,
    GT_MESSAGE_LATENCY_BY_PRIORITY = 5,
    GT_BY_TYPE = 6,          /* of operation, on the host and on the GPU; `name` is the type */
    GT_TRANSFERS_BY_SIZE = 7 /* `value` is the most bytes, a power of two */
} gt_table;

struct gt_statistics {
    const char *name;
    const char *kind;   /* "device" (inside a kernel), "host", or "gpu" (a whole kernel or copy) */
    const char *kernel; /* of a device span */
    const char *category;
    const char *type;
    const char *direction;
    gt_site_class site_class;

    /* The row's key, beyond the site. */
    bool other_values; /* this row sums the values past the limit */
    uint64_t value;    /* or the priority */
    int64_t rank;
    int64_t device;
    int64_t tap;
    int64_t lane;
    int64_t block; /* block, thread and SM are those of a lane's latest claim */
    int64_t thread;
    int64_t sm;
    const char *role;
    uint64_t claims; /* of the lane */

    uint64_t count;
    uint64_t recorded; /* of those, on the trace's timeline; 0 in a live snapshot */
    uint64_t failures;
    uint64_t total_ns;
    uint64_t self_ns; /* device spans: the total, less the spans nested in them */
    uint64_t min_ns;
    uint64_t max_ns;
    double mean_ns;
    double stddev_ns; /* of the population */
    uint64_t p50_ns;  /* percentiles are by nearest rank, within 1% */
    uint64_t p90_ns;
    uint64_t p99_ns;
    uint64_t p999_ns;
    uint64_t bytes;
    double bytes_per_second; /* over total_ns; 0 for messages, whose flights overlap */
    uint64_t cycles;         /* of cycle spans */
    int64_t first_ns;        /* the first start and the last end, on CLOCK_MONOTONIC */
    int64_t last_ns;
    bool has_self_time;
    bool below_timer_step; /* the median is shorter than one step of the device's timer */
    bool has_wall_share;
    double wall_share;  /* of a type: how much of the ranks' time had such a span running */
    uint64_t failed_ns; /* of the total */

    /* A kernel summed the turns of a loop. The count is then of turns, and the total and the mean
     * are exact. The extremes, the deviation and the percentiles are of each record's mean turn. */
    bool accumulated;
    uint64_t records; /* that the count came in; the same as the count unless accumulated */

    const char *file; /* where a device site is named, if that is known; else NULL and 0 */
    uint64_t line;
    double flops;
    double flops_per_second; /* over total_ns */

    /* A device site's bytes and FLOPs over the time that its kernel ran, which are the rates of all
     * of a GPU's lanes together. Then those rates as shares of the GPU's peak. Each may be 0, for
     * unknown. Only GT_BY_SITE has them, and only in a snapshot with the findings. */
    double device_bytes_per_second;
    double device_flops_per_second;
    double peak_bytes_share;
    double peak_flops_share;
};

/* One span: open now, or among the slowest of its site. */
struct gt_instance {
    const char *name;
    const char *kind;
    const char *kernel;
    const char *track;
    int64_t rank;
    int64_t lane;
    int64_t block;
    int64_t sm;
    int64_t start_ns;
    uint64_t duration_ns; /* of an open span, its age */
    uint64_t value;
    bool has_value;
    gt_site_class site_class;
    uint64_t stuck_ns; /* how long its lane has made no progress, if that is a hang; else 0 */
};

struct gt_counter {
    const char *name;
    const char *kind; /* "counter"; or "mark", "send", "receive" or "event", which only count */
    const char *kernel;
    uint64_t count;
    uint64_t bytes;
    int64_t min;
    int64_t max;
    int64_t last;
    double mean;
};

/* Once it is closed, the records written to a lane = delivered + dropped + invalid + paused. Host
 * calls add their own records to these. */
struct gt_loss {
    uint64_t delivered;
    uint64_t dropped;            /* records for which there was no room */
    uint64_t invalid;            /* records that made no sense */
    uint64_t unclaimed;          /* writers that found no free lane */
    uint64_t sampled_out;        /* spans in the statistics but not on the timeline */
    uint64_t paused;             /* records left out by gt_disable */
    uint64_t skipped_iterations; /* left out by GT_ONE_IN */
    uint64_t unpaired;           /* begins and ends whose other half was lost or never written */
    uint64_t unmatched_messages; /* sends and receives given up on */
    uint64_t waited_ns;          /* writers' time spent waiting for room */
    uint64_t over_limit;         /* events missing from a table that was full */
    uint64_t damaged_chunks;     /* of a trace file */
    uint64_t ignored_events;     /* never timed, or unread in an imported trace */
    uint64_t overwritten;        /* spans that left the timeline at the trace's size limit */
};

struct gt_device_info {
    const char *backend;
    const char *name;
    const char *uuid;
    const char *pci_address;
    int64_t rank;
    int64_t ordinal;
    int64_t timer_step_ns;        /* these three are -1 until measured */
    int64_t clock_error_ns;       /* how far a device time mapped now could be from the truth */
    int64_t worst_clock_error_ns; /* the greatest such bound on any event so far */
    uint64_t clock_resets;        /* times that one of the two clocks jumped */
};

struct gt_finding {
    const char *id;
    const char *severity;
    const char *evidence;
    const char *advice;
    const char *kernel;
    const char *site;
    int64_t rank;
    int64_t lane;
    uint64_t cost_ns;
    int64_t channel;
    const char *host; /* of the rank, like the GPU */
    const char *gpu;
    const char *category; /* "memory", "kernel", "runtime" or "parallelism" */
    double share;         /* the cost's, of the run; 0 if its length is not known */
    uint64_t ranks;       /* that show it, of which `rank` does most; 0 if it is the job's */
};

/* One function, over all ranks. A time that was not measured is -1, and such a rate is 0. */
struct gt_collective_statistics {
    const char *name;
    const char *category;
    uint64_t count;
    uint64_t timed; /* of those; total_ns and the rates are theirs */
    uint64_t bytes;
    uint64_t total_ns;
    int64_t queued_ns; /* from the call to the start on the GPU */
    int64_t launch_ns;
    int64_t wait_gpu_ns; /* these three add up steps that overlap */
    int64_t wait_peer_ns;
    int64_t wait_network_ns;
    uint64_t network_steps;
    double algorithm_bytes_per_second;
    double bus_bytes_per_second;
};

/* Parts that take time in proportion to the lanes. The others are always there. */
enum {
    GT_SNAPSHOT_BREAKDOWNS = 1, /* by value, priority, lane, SM, rank and channel */
    GT_SNAPSHOT_FINDINGS = 2,   /* brings the breakdowns with it */
    GT_SNAPSHOT_ALL = 3
};

/* Covers every record that had arrived when it was called. */
GT_API gt_status gt_snapshot_take(unsigned parts, gt_snapshot **snapshot);
GT_API void gt_snapshot_free(gt_snapshot *snapshot);

/* Each returns NULL past its last row. Sites come by total time, instances longest first, and
 * findings costliest first. */
GT_API const struct gt_statistics *gt_snapshot_row(const gt_snapshot *snapshot, gt_table table,
                                                   size_t index);
GT_API const struct gt_instance *gt_snapshot_open(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_instance *gt_snapshot_slowest(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_counter *gt_snapshot_counter(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_device_info *gt_snapshot_device(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_finding *gt_snapshot_finding(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_collective_statistics *gt_snapshot_collective(const gt_snapshot *snapshot,
                                                                     size_t index);
GT_API const struct gt_loss *gt_snapshot_loss(const gt_snapshot *snapshot);

/* The first GT_BY_SITE row of that name, or NULL. */
GT_API const struct gt_statistics *gt_snapshot_find(const gt_snapshot *snapshot, const char *name);

/* What `gputap report` prints, with and without --json. */
GT_API gt_status gt_snapshot_write_text(const gt_snapshot *snapshot, FILE *out);
GT_API gt_status gt_snapshot_write_json(const gt_snapshot *snapshot, FILE *out);

#ifdef __cplusplus
}
#endif

#endif
