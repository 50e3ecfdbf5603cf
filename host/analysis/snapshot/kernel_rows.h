/* A snapshot's rows about kernels: their stages, roles and waits, and what limits each kernel. */
#ifndef ANALYSIS_SNAPSHOT_KERNEL_ROWS_H
#define ANALYSIS_SNAPSHOT_KERNEL_ROWS_H

#include <gputap/host/analysis.h>

#include "base/text.h"
#include "base/vector.h"

struct statistics_row;

/* One site of a kernel, summed over its lanes. */
struct stage_row {
    const char *name;
    gt_site_class site_class;
    uint64_t self_ns;
    uint64_t lanes; /* how many lanes run it */
    uint64_t count;
    double total_ns;

    /* These come with the findings. Without a replay, the busiest lane stands for the path. */
    double path_ns;   /* on the kernel's critical path */
    double flight_ns; /* on the path too: the flight of the copies that this site waits for */
    bool is_serial;   /* lanes run it one at a time */
};

struct role_row {
    struct gt_role_time time;
    const char *main_stage; /* the work site with the most time, or NULL */
    const char *main_wait;  /* the same of the wait and idle sites */
    const struct statistics_row *first_lane;
    const struct statistics_row *end_lane;
};

struct wait_row {
    struct gt_wait wait;
    const struct role_row *role;
    const struct role_row *for_role; /* or NULL */
    const char *next_site;           /* the stage that follows the wait, or NULL */
    uint32_t depth;                  /* of the queue, for GT_WAIT_SLOT */
};

struct limit {
    enum {
        LIMIT_UNKNOWN, /* the kernel has no spans of work */
        LIMIT_STAGE,
        LIMIT_QUEUE,
        LIMIT_COPIES,        /* their bandwidth or their latency, as `advised` says */
        LIMIT_UNSEEN_COPIES, /* probably, but the trace does not show their time in flight */
        LIMIT_UNSEEN_WAITS   /* every role waits, and the trace does not show for what */
    } kind;
    const char *stage; /* that limits the kernel, fills the queue or issues the copies */

    struct gt_what_if advised; /* all zeros if there is no estimate */
    const char *no_estimate;   /* then why not, and what to do about it */
    double running_ns;         /* the kernel's wall time, less the gaps between its launches */

    /* From a replay. */
    bool was_replayed;
    double replayed_share;
    double
        unexplained_ns; /* if too long for any estimate: the delay from waits that no lane ended */
    double untraced_ns; /* on the critical path */
    double flight_ns;   /* of an awaited copy, on average; 0 if there were none */
    double latency_ns;  /* what that would be if copies did not queue for the bandwidth */

    /* From the totals. */
    bool is_saturated;          /* a lane is busy nearly throughout */
    const char *may_take_turns; /* if none is: a stage that would fill the run in turns, or NULL */
    double waited_ns;           /* by the busiest lane */
    bool is_traced_time;        /* `running_ns` lacks much time between spans, which may be between
                                   launches */
};

struct kernel_row {
    struct gt_kernel_time time;
    const struct statistics_row *first_lane;
    const struct statistics_row *end_lane;
    struct vector stages; /* struct stage_row, the longest first */
    struct limit limit;

    /* Its ranges of the snapshot's tables. */
    size_t first_role;
    size_t role_count;
    size_t first_wait;
    size_t wait_count;
    size_t first_what_if;
    size_t what_if_count;
};

#define EACH_IN_RANGE(rows, type, first, count, row)                \
    for (type *row = (count) ? vector_at(rows, type, first) : NULL; \
         row && row < vector_at(rows, type, (first) + (count)); row++)
#define EACH_ROLE(snapshot, kernel, row)                                            \
    EACH_IN_RANGE (&(snapshot)->roles, const struct role_row, (kernel)->first_role, \
                   (kernel)->role_count, row)
#define EACH_WAIT_ROW(snapshot, kernel, row)                                        \
    EACH_IN_RANGE (&(snapshot)->waits, const struct wait_row, (kernel)->first_wait, \
                   (kernel)->wait_count, row)
#define EACH_WHAT_IF(snapshot, kernel, row)                                           \
    EACH_IN_RANGE (&(snapshot)->what_ifs, struct gt_what_if, (kernel)->first_what_if, \
                   (kernel)->what_if_count, row)

/* Returns the kernel's stage of that name, or NULL. */
static inline struct stage_row *kernel_stage(const struct kernel_row *kernel, const char *name)
{
    vector_each (&kernel->stages, struct stage_row, stage)
        if (!text_compare(stage->name, name))
            return stage;
    return NULL;
}

/* Returns the stage's share of its kernel's traced time. */
static inline double stage_share(const struct kernel_row *kernel, const struct stage_row *stage)
{
    const struct gt_kernel_time *time = &kernel->time;
    return (double)stage->self_ns /
           MAX((double)time->work_ns + (double)time->wait_ns + (double)time->idle_ns, 1);
}

#endif
