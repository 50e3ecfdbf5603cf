/* A snapshot is a copy of the results at one moment, from which the API and every report read. */
#ifndef ANALYSIS_SNAPSHOT_SNAPSHOT_H
#define ANALYSIS_SNAPSHOT_SNAPSHOT_H

#include <gputap/host/snapshot.h>

#include "analysis/collectives/ranks.h"
#include "analysis/replay/selection.h"
#include "analysis/snapshot/kernel_rows.h"
#include "analysis/snapshot/rank_status.h"
#include "analysis/statistics/statistics.h"
#include "analysis/thresholds.h"
#include "analysis/timeline/profile.h"
#include "analysis/timeline/window.h"
#include "analysis/what_if_requests.h"
#include "base/status.h"

enum { SNAPSHOT_TABLES = GT_TRANSFERS_BY_SIZE + 1, PATH_PARTS = GT_PATH_UNTRACED + 1 };

struct rank_row {
    struct gt_rank_time time;
    uint32_t number; /* of the process, in the catalog */
    struct process process;
    struct profile profile;
    struct vector
        selections;     /* struct selection: those of a live process, until they are replayed */
    struct notes notes; /* a live snapshot has these only if it has findings */
    int64_t waited_for_ranks_ns; /* in collectives, until the last rank arrived */
};

struct collective_row {
    struct gt_collective_statistics figures;

    /* The key, in the tables that have one. */
    uint64_t up_to_bytes;
    uint64_t communicator;
    uint32_t communicator_rank;
    int64_t rank;
    int64_t peer;
};

struct member_row {
    uint64_t communicator;
    const char *name;
    uint32_t size;
    uint32_t nodes;
    uint32_t communicator_rank;
    int64_t rank;
    const char *host;
    const char *gpu;
};

/* The sends from one rank to another. A figure that is not known is -1. */
struct pair_row {
    uint64_t communicator;
    int64_t from;
    int64_t to;
    uint64_t sends;
    uint64_t receives;
    int64_t matched;
    int64_t send_ns;
    int64_t receive_ns;
};

struct channel_row {
    int64_t rank;
    const char *operation;
    bool has_communicator;
    uint64_t communicator;
    uint32_t channel;
    const char *site;
    uint64_t count;
    uint64_t total_ns;
};

/* The time that a kernel's site waited for transfers of one name. */
struct stall_row {
    uint32_t process;
    int64_t rank;
    const char *transfer;
    const char *kernel;
    const char *site;
    uint64_t count;
    uint64_t bytes;
    uint64_t transfer_ns;
    uint64_t stall_ns;
    uint64_t worst_ns;
};

/* A lane's innermost open span, if it is work; else all zeros. */
struct open_work {
    int64_t since_ns;
    int64_t until_ns;
};

/* An open span of a stuck lane. Its rank is the one that collectives give to its GPU, which is not
 * its process's if that drives several GPUs, or if no launcher numbered it. */
struct stuck_span {
    struct gt_instance span;
    const char *host;
    const char *gpu;
    uint32_t device; /* in the catalog */
};

struct track_facts {
    uint64_t claims;
    struct open_work open;
};

/* A public row of statistics, with the private fields that grouping and the rules need. */
struct statistics_row {
    struct gt_statistics row;
    uint32_t process;
    uint32_t track;
    uint32_t group; /* of a lane with no role, among those of its kernel */
    enum origin origin;
    struct open_work open; /* of the lane */
    int64_t timer_step_ns; /* of its device */
};

struct gt_snapshot {
    struct table names;
    bool live;
    bool has_breakdowns;
    int64_t coarsest_step_ns; /* of the GPUs' timers */
    bool has_stuck_mismatch;  /* a mismatch keeps ranks waiting, which explains a hang */
    struct thresholds thresholds;
    struct window window;
    struct what_if_requests requests;
    struct gt_summary summary;
    struct gt_cost cost;
    bool failed; /* memory ran out */

    union {
        struct gt_loss loss;
        uint64_t trace_counters[TRACE_COUNTERS];
    };
    struct vector tables[SNAPSHOT_TABLES]; /* struct statistics_row */
    struct vector open;                    /* struct gt_instance */
    struct vector stuck;                   /* struct stuck_span */
    struct vector slowest;                 /* struct gt_instance */
    struct vector counters;                /* struct gt_counter */
    struct vector devices;                 /* struct gt_device_info */
    struct vector ranks;                   /* struct rank_row */
    struct vector collectives;             /* struct collective_row, like the next two */
    struct vector collectives_by_size;
    struct vector collectives_by_rank;
    struct vector members;  /* struct member_row, by communicator */
    struct vector pairs;    /* struct pair_row */
    struct vector channels; /* struct channel_row */
    struct vector stalls;   /* struct stall_row */
    struct vector tracks;   /* struct track_facts, by track */
    struct vector findings; /* struct gt_finding */
    struct vector warnings; /* struct gt_warning */
    struct vector kernels;  /* struct kernel_row, in the order of their lanes */
    struct vector roles;    /* struct role_row, in the same order */
    struct vector waits;    /* struct wait_row; only with the findings, like the next two */
    struct vector what_ifs; /* struct gt_what_if */
    struct rank_statuses statuses;

    /* The critical path, as struct gt_path_entry: by name, part and rank, and by rank alone. */
    struct vector path;
    struct vector path_ranks;
    int64_t path_parts_ns[PATH_PARTS];
    int64_t path_length_ns;
};

_Static_assert(sizeof(struct gt_loss) == LOSS_COUNTERS * sizeof(uint64_t),
               "one field for each loss");

/* Starts a snapshot. Nothing may add to the statistics meanwhile. Its ranks are in the catalog's
 * order, with empty profiles. Returns NULL if memory ran out. */
gt_snapshot *snapshot_copy(const struct statistics *statistics, bool live);

void snapshot_copy_notes(gt_snapshot *snapshot, const struct statistics *statistics);

/* Adds the breakdowns, from cell number `first`. A live snapshot takes a few at a time, so that the
 * lanes are drained in between. Returns whether there are more. */
bool snapshot_copy_cells(gt_snapshot *snapshot, const struct statistics *statistics, uint32_t first,
                         uint32_t count);

/* These copy the operations' sums: by function and size; and by rank, pair, channel and stall. */
void snapshot_copy_collectives(gt_snapshot *snapshot, const struct operations *operations);
void snapshot_copy_communicators(gt_snapshot *snapshot, const struct ranks *ranks);

/* Joins the ranks' profiles into the job's critical path. Call it before the ranks are sorted. */
void snapshot_find_critical_path(gt_snapshot *snapshot, const struct catalog *catalog,
                                 const struct operations *operations);

/* These need only the snapshot, so any thread can run them. Each needs the one before it. */
void snapshot_sort(gt_snapshot *snapshot);
void snapshot_add_totals(gt_snapshot *snapshot);
void snapshot_add_tracing_cost(gt_snapshot *snapshot);

/* Parts of the above. The first sets the lanes' groups, and returns whether they need sorting. */
bool snapshot_group_lanes(gt_snapshot *snapshot);
void snapshot_add_roles(gt_snapshot *snapshot, struct kernel_row *kernel);
void snapshot_sort_path(gt_snapshot *snapshot);

/* Sets the device sites' rates over their kernels' time. It needs the kernels' limits. */
void snapshot_add_rates(gt_snapshot *snapshot);

/* Returns the kernel that ran for the longest, or NULL. It needs the findings. */
const struct kernel_row *snapshot_longest_kernel(const gt_snapshot *snapshot);

/* If memory runs out, the functions below set `failed` and return NULL. These two return the
 * snapshot's one copy of a text, so equal names are equal pointers. No text or no GPU is NULL. */
const char *snapshot_name(gt_snapshot *snapshot, const char *text);
const char *snapshot_name_gpu(gt_snapshot *snapshot, const struct rank *rank);

/* Appends a copy of the row to a vector, and returns the copy. */
void *snapshot_add_sized(gt_snapshot *snapshot, struct vector *rows, const void *row, size_t size);
#define snapshot_add(snapshot, rows, row) snapshot_add_sized(snapshot, rows, &(row), sizeof(row))

/* Returns the table's row with that key, which is added, zeroed, if the key is new. */
void *snapshot_intern_sized(gt_snapshot *snapshot, struct table *table, const void *key,
                            size_t key_size, size_t row_size);
#define snapshot_intern(snapshot, table, key, type) \
    ((type *)snapshot_intern_sized(snapshot, table, &(key), sizeof(key), sizeof(type)))

#endif
