/* Runs the passes that make a snapshot, in order: copying, sorting, totals and findings.
 *
 * A live reader calls snapshot_copy, snapshot_analyse_operations and snapshot_copy_cells on the
 * poller's thread, and then snapshot_finish on its own. */
#ifndef ANALYSIS_PASSES_PASSES_H
#define ANALYSIS_PASSES_PASSES_H

#include "analysis/snapshot/snapshot.h"

/* Adds the collectives and, as the GT_SNAPSHOT_ `parts` ask, their breakdowns and findings. */
void snapshot_analyse_operations(gt_snapshot *snapshot, const struct operations *operations,
                                 unsigned parts);

/* Copies what snapshot_finish will replay of a live process. Call it before the ranks are sorted.
 */
void snapshot_copy_selections(gt_snapshot *snapshot, const struct excerpts *excerpts,
                              uint32_t process);

/* Sorts and totals a copied snapshot, and adds the findings if asked. Frees it on failure. */
gt_status snapshot_finish(gt_snapshot *snapshot, bool findings);

/* What reading trace files gives a snapshot, besides the statistics and the operations. */
struct file_results {
    /* One for each process, which the snapshot takes over. NULL for files that still grow. */
    struct vector *profiles;
    struct thresholds thresholds;
    struct window window;
    const struct what_if_requests *requests; /* or NULL */

    /* For files that still grow: a pointer, or NULL, to each process's struct excerpts. */
    const struct vector *excerpts;
};

/* Runs every pass, for sinks that nothing is adding to. `operations` and `files` may be NULL. */
gt_status snapshot_take_whole(struct statistics *statistics, const struct operations *operations,
                              const struct file_results *files, gt_snapshot **out);

#endif
