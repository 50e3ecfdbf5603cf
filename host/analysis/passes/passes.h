/* Runs the passes that make a snapshot, in order: copying, sorting, totals and findings.
 *
 * A live reader calls snapshot_copy, snapshot_copy_operations and snapshot_copy_cells on the
 * poller's thread, and then snapshot_finish on its own. */
#ifndef ANALYSIS_PASSES_PASSES_H
#define ANALYSIS_PASSES_PASSES_H

#include "analysis/snapshot/snapshot.h"

/* Adds the collectives and, as the GT_SNAPSHOT_ `parts` ask, their breakdowns and findings. */
void snapshot_copy_operations(gt_snapshot *snapshot, const struct operations *operations,
                              unsigned parts);

/* Sorts and totals a copied snapshot, and adds the findings if asked. Frees it on failure. */
gt_status snapshot_finish(gt_snapshot *snapshot, bool findings);

/* What a snapshot of trace files has besides the sinks' sums. */
struct from_files {
    /* One for each process, which the snapshot takes over. NULL for files that still grow. */
    struct vector *profiles;
    struct thresholds thresholds;
    struct window window;
};

/* Runs every pass, for sinks that nothing is adding to. `operations` and `files` may be NULL. */
gt_status snapshot_take_whole(struct statistics *statistics, const struct operations *operations,
                              const struct from_files *files, gt_snapshot **out);

#endif
