/* What `gputap report` and `gputap export` do, from inside a program.
 *
 * Structs that are handed out may gain fields at their ends. */
#ifndef GPUTAP_HOST_ANALYSIS_H
#define GPUTAP_HOST_ANALYSIS_H

#include "snapshot.h"

#ifdef __cplusplus
extern "C" {
#endif

/* docs/report.md describes the window, the steps and the thresholds. */
struct gt_trace_options {
    size_t size;
    const char *const
        *paths; /* files, folders or FOLDER@RUN; with none, this process's trace so far */
    size_t path_count;
    uint64_t from_ns; /* since each rank's first event */
    uint64_t to_ns;
    uint64_t first_step; /* GT_INDEX of its number, like the last */
    uint64_t last_step;
    const char *step_name;
    const char *thresholds;    /* such as "memory_transfer=0.3,launch_bound=0.1" */
    const char *what_if;       /* further estimates to make, such as "load=4,mma=1.5" */
    const char *communication; /* parts of further kernels' names, such as "my_exchange,ring_*" */
};

/* Unlike a live snapshot, it has the GPU's breakdown and the critical path. `options` may be NULL.
 * With paths, these three need no gt_init. */
GT_API gt_status gt_snapshot_read(const struct gt_trace_options *options, gt_snapshot **snapshot);

typedef enum gt_format {
    GT_FORMAT_CHROME = 0,
    GT_FORMAT_PERFETTO = 1,
    GT_FORMAT_HTML = 2,
    GT_FORMAT_PROMETHEUS = 3
} gt_format;

GT_API gt_status gt_trace_export(const struct gt_trace_options *options, gt_format format,
                                 FILE *out);

/* Valid during the call that passes it. */
struct gt_event {
    const char *name;
    const char *kind;     /* "span", "delivery", "counter", "mark", "send", "receive" or "event" */
    const char *origin;   /* "device", "host" or "gpu" */
    const char *category; /* or the kernel of a device event */
    const char *type;
    const char *track;
    int64_t rank; /* an imported trace may state its own only at its end, and is 0 until then */
    int64_t start_ns;
    uint64_t duration_ns;
    uint64_t id; /* which a call shares with its work, and a send with its receive */
    uint64_t bytes;
    uint64_t value;
    bool has_value;
    bool failed;
    uint64_t turns; /* if not 0, the span is a sum of so many, and its start is made up */
};

/* Passes each event on the timeline, in the order stored, until `take` returns false. */
GT_API gt_status gt_trace_events(const struct gt_trace_options *options,
                                 bool (*take)(const struct gt_event *event, void *data),
                                 void *data);

/* What tracing lanes cost, over all ranks. A rate or share that was not measured is 0. */
struct gt_cost {
    uint64_t records;         /* that lanes delivered */
    uint64_t claims;          /* times that a lane was opened */
    uint64_t refills;         /* times that a writer took a new chunk of the pool */
    uint64_t waits;           /* times that a writer waited for room */
    uint64_t drain_ns;        /* that polling threads spent draining lanes */
    uint64_t shared_drain_ns; /* the part of that spent on extra polling threads */
    double records_per_second;
    double busiest_lane_spans_per_second; /* an accumulated span counts once */
    double drain_cores;                   /* kept busy by draining, for an average rank */
};

/* A site's spans are too short or too frequent for the figures and findings to be believed. */
struct gt_warning {
    const char *id; /* "too_frequent", "too_short" or "short_turns" */
    const char *kernel;
    const char *site;
    const char *evidence;
    const char *advice;
};

struct gt_summary {
    uint64_t ranks;
    uint64_t spans;
    int64_t wall_ns;                     /* from first event to last, on the longest rank */
    const struct gt_finding *bottleneck; /* the primary one, or NULL */
    const struct gt_cost *cost;          /* NULL if no lane was opened, or the trace does not say */
};

/* Each is the length of a union, so time that kernels share counts once. */
struct gt_gpu_time {
    uint64_t kernels;
    int64_t span_ns; /* from the first start to the last end */
    int64_t busy_ns;
    int64_t idle_ns;
    int64_t compute_ns;
    int64_t communication_ns;
    int64_t memory_ns;
    int64_t exposed_communication_ns; /* with no compute beside it */
};

/* These add up to the idle time. */
struct gt_idle_time {
    int64_t host_ns;    /* the next work had not been launched */
    int64_t stream_ns;  /* it waited for another stream */
    int64_t gaps_ns;    /* it was free to start */
    int64_t unknown_ns; /* its launch is not in the trace */
};

/* From a launching call's return to its work's start. */
struct gt_launch_delay {
    uint64_t count;
    double mean_ns;
    int64_t p50_ns;
    int64_t p99_ns;
    int64_t max_ns;
};

struct gt_rank_time {
    int64_t rank;
    int64_t wall_ns;

    /* NULL unless all of the GPU's work is on the timeline. */
    const struct gt_gpu_time *gpu;
    const struct gt_idle_time *idle;
    const struct gt_launch_delay *launch_delay;
    double efficiency; /* the streams' busy time / (span * streams) */
};

/* A kernel's lanes on one rank. Times are self times, summed over the lanes. */
struct gt_kernel_time {
    const char *kernel;
    int64_t rank;
    uint64_t lanes;
    int64_t wall_ns;
    uint64_t work_ns;
    uint64_t wait_ns;
    uint64_t idle_ns;
    double efficiency;     /* work / (wall * lanes) */
    double lane_imbalance; /* the most work on one, over the mean; 0 if there is none */
    double sm_imbalance;
};

/* The lanes of a kernel that have one role. Times are self times, summed over the lanes. */
struct gt_role_time {
    const char *kernel;
    int64_t rank;
    const char *role;
    bool inferred;  /* the lanes have no role, so they are grouped and named by what they run */
    uint64_t lanes; /* the most that ran at the same time */
    uint64_t work_ns;
    uint64_t wait_ns;
    uint64_t idle_ns;
    double utilization;  /* work / (the kernel's wall time * lanes) */
    double busiest_lane; /* the same for the lane with the most work */
};

typedef enum gt_wait_cause {
    GT_WAIT_UNKNOWN = 0, /* nothing in the trace explains the wait */
    GT_WAIT_RESULT = 1,  /* for the result of a stage */
    GT_WAIT_SLOT = 2,    /* for room in a queue, which the stage makes */
    GT_WAIT_TURN = 3,    /* for its turn at a stage that lanes run one at a time */
    GT_WAIT_BARRIER = 4, /* at a barrier, for the lane that was last out of the stage */
    GT_WAIT_COPY = 5,    /* for a copy or a message that the stage had issued */
    GT_WAIT_INPUT = 6    /* for a message from the host, or from another kernel */
} gt_wait_cause;

/* Who waited for whom: the time that a role spent at a wait or idle site, for one cause. */
struct gt_wait {
    const char *kernel;
    int64_t rank;
    const char *role;
    const char *site;
    gt_wait_cause cause;
    const char *for_role; /* these two are NULL if the cause is unknown, or input */
    const char *for_site;
    uint64_t wait_ns; /* summed over the lanes */
};

/* What an estimate changes by its factor. */
typedef enum gt_change {
    GT_CHANGE_SPEED = 0,     /* the stage `site` runs so many times as fast */
    GT_CHANGE_DEPTH = 1,     /* the queue for whose slots `site` waits is so many times as deep */
    GT_CHANGE_BANDWIDTH = 2, /* the copies that `site` waits for get so many times the bandwidth */
    GT_CHANGE_LATENCY = 3    /* the latency of those copies is divided by the factor */
} gt_change;

/* A prediction of the time that one change would save a kernel. */
struct gt_what_if {
    const char *kernel;
    int64_t rank;
    const char *site;
    gt_change change;
    double factor;
    int64_t gain_ns;       /* of the kernel's wall time */
    bool advised;          /* this is the change that the kernel's finding names */
    const char *next_site; /* what would limit the kernel then, or NULL if that is not known */
    gt_change next_change; /* and the change that would lift that limit */
    bool at_most; /* the lanes' waits could not be followed, so another limit may come sooner */
};

typedef enum gt_path_part {
    GT_PATH_COMPUTE = 0,
    GT_PATH_COMMUNICATION = 1,
    GT_PATH_MEMORY = 2,
    GT_PATH_HOST = 3,
    GT_PATH_LAUNCH = 4,
    GT_PATH_GAPS = 5,
    GT_PATH_SYNCHRONIZATION = 6,
    GT_PATH_MESSAGES = 7,
    GT_PATH_UNTRACED = 8
} gt_path_part;

/* Time on the critical path. The entries add up to its length. */
struct gt_path_entry {
    const char *name; /* NULL for time between spans */
    gt_path_part part;
    int64_t rank;
    int64_t ns;
};

GT_API const struct gt_summary *gt_snapshot_summary(const gt_snapshot *snapshot);

/* Each returns NULL past its last row. The path's come longest first. */
GT_API const struct gt_rank_time *gt_snapshot_rank(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_kernel_time *gt_snapshot_kernel(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_path_entry *gt_snapshot_path(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_role_time *gt_snapshot_role(const gt_snapshot *snapshot, size_t index);

/* A snapshot has these if it has the findings. Each returns NULL past its last row. */
GT_API const struct gt_what_if *gt_snapshot_what_if(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_wait *gt_snapshot_wait(const gt_snapshot *snapshot, size_t index);
GT_API const struct gt_warning *gt_snapshot_warning(const gt_snapshot *snapshot, size_t index);

#ifdef __cplusplus
}
#endif

#endif
