/* Consecutive rows of a snapshot's sorted GT_BY_LANE table: those of a kernel, a role or a lane. */
#ifndef ANALYSIS_SNAPSHOT_LANE_ROWS_H
#define ANALYSIS_SNAPSHOT_LANE_ROWS_H

#include "analysis/snapshot/snapshot.h"

struct lane_rows {
    const struct statistics_row *first;
    const struct statistics_row *end;
};

struct lane_rows lane_rows_all(const gt_snapshot *snapshot);

static inline struct lane_rows kernel_lane_rows(const struct kernel_row *kernel)
{
    return (struct lane_rows){kernel->first_lane, kernel->end_lane};
}

enum lane_grouping { SAME_KERNEL, SAME_DEVICE, SAME_ROLE, SAME_LANE };

/* Takes the first group off `rest`. Returns false if there is none. */
bool lane_rows_next(struct lane_rows *rest, enum lane_grouping grouping, struct lane_rows *group);

struct lane_totals {
    double self_ns[GT_SITE_IDLE + 1]; /* by class */
    double records;                   /* an accumulated span counts as one */
    int64_t first_ns;
    int64_t last_ns;
};

struct lane_totals lane_rows_totals(struct lane_rows rows);

#endif
