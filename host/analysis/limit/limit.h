/* Works out what limits each kernel, and what a change would gain.
 *
 * It uses the replay of the kernel's spans where there is one that can be trusted. Otherwise it
 * goes by how busy each lane is, which needs only the statistics. */
#ifndef ANALYSIS_LIMIT_LIMIT_H
#define ANALYSIS_LIMIT_LIMIT_H

#include "analysis/snapshot/lane_rows.h"

/* Sets each kernel's `limit`, and adds the estimates and the table of who waited for whom. The
 * snapshot must be sorted and totalled. */
void limits_derive(gt_snapshot *snapshot);

/* Fails if an estimate was asked for at a site that no kernel has. */
gt_status limits_check_requests(const gt_snapshot *snapshot);

/* What follows is private to this folder. */

/* Returns why the replay cannot be used, and else sets the limit. */
enum replay_obstacle limit_from_replay(gt_snapshot *snapshot, struct kernel_row *kernel);
void limit_from_totals(gt_snapshot *snapshot, struct kernel_row *kernel,
                       enum replay_obstacle obstacle);

/* Picks the change to advise among the kernel's estimates, and returns it, or NULL. */
struct gt_what_if *limit_choose(gt_snapshot *snapshot, const struct kernel_row *kernel);

/* Adds the estimate, unless the kernel has it already. */
void limit_add_what_if(gt_snapshot *snapshot, struct kernel_row *kernel, struct gt_what_if what_if);

#endif
