/* A copy of the results, in the public structs. Live readers and `gputap report` share it. */
#ifndef ANALYSIS_SNAPSHOT_H
#define ANALYSIS_SNAPSHOT_H

#include <gputap/host/snapshot.h>

#include "analysis/gpu_time.h"
#include "analysis/statistics.h"

enum { SNAPSHOT_TABLES = GT_MESSAGE_LATENCY_BY_PRIORITY + 1 };

struct rank_row {
    struct process process;
    bool has_gpu;
    struct gpu_breakdown gpu;
    const char *top_kernel;
};

struct collective_row {
    const char *name;
    uint64_t count;
    uint64_t bytes;
    uint64_t total_ns;
};

/* A lane's innermost open span, if it is work; else all zeros. */
struct open_work {
    int64_t since_ns;
    int64_t until_ns;
};

struct track_facts {
    uint64_t claims;
    struct open_work open;
};

/* A lane's row has more to its key than the public struct shows. */
struct statistics_row {
    struct gt_statistics row;
    uint32_t process;
    uint32_t track;
    struct open_work open; /* of the lane */
};

struct gt_snapshot {
    struct table names;
    bool live;
    bool has_breakdowns;
    int64_t coarsest_step_ns; /* of the GPUs' timers */
    bool failed;              /* memory ran out */

    union {
        struct gt_loss loss;
        uint64_t tallies[TALLIES];
    };
    struct vector tables[SNAPSHOT_TABLES]; /* struct statistics_row */
    struct vector open;                    /* struct gt_instance */
    struct vector slowest;                 /* struct gt_instance */
    struct vector counters;                /* struct gt_counter */
    struct vector devices;                 /* struct gt_device_info */
    struct vector ranks;                   /* struct rank_row */
    struct vector collectives;             /* struct collective_row */
    struct vector tracks;                  /* struct track_facts, by track */
    struct vector findings;                /* struct gt_finding */
};

_Static_assert(sizeof(struct gt_loss) == TALLIES * sizeof(uint64_t), "one field for each tally");

/* The part that needs the statistics to stand still. `gpu_time` is NULL for a live snapshot.
 * Returns NULL if memory ran out. */
gt_snapshot *snapshot_copy(const struct statistics *statistics, struct gpu_time *gpu_time);

/* Adds the breakdowns, from cell number `first`. A live snapshot takes a few at a time, so that the
 * rings are drained in between. Returns whether there are more. */
bool snapshot_copy_cells(gt_snapshot *snapshot, const struct statistics *statistics, uint32_t first,
                         uint32_t count);

/* The rest, which any thread can do: sorting, and the findings if asked for. Frees the snapshot
 * if it fails. */
gt_status snapshot_finish(gt_snapshot *snapshot, bool findings);

/* All three steps at once, for statistics that nothing is adding to. */
gt_status snapshot_take_whole(const struct statistics *statistics, struct gpu_time *gpu_time,
                              gt_snapshot **out);

/* These two note a failure in the snapshot, and return NULL. */
const char *snapshot_name(gt_snapshot *snapshot, const char *text);
void *snapshot_add_sized(gt_snapshot *snapshot, struct vector *rows, const void *row, size_t size);
#define snapshot_add(snapshot, rows, row) snapshot_add_sized(snapshot, rows, &(row), sizeof(row))

#endif
