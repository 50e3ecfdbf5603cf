/* Runs the rules that turn a snapshot's figures into findings, and declares their helpers. */
#ifndef ANALYSIS_FINDINGS_FINDINGS_H
#define ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/findings/rules.h"

enum { EVIDENCE_BYTES = 1024 }; /* longer evidence is cut */

/* Runs the checks that compare ranks. They read the operations, which a snapshot does not keep. */
void findings_across_ranks(gt_snapshot *snapshot, const struct ranks *ranks);

/* These run the other checks, and add the warnings. The snapshot must be sorted and totalled. */
void findings_derive(gt_snapshot *snapshot);
void cost_warnings_derive(gt_snapshot *snapshot);

/* Where several ranks have the same finding, from index `first` on, keeps only the worst rank's. */
void findings_fold_ranks(gt_snapshot *snapshot, size_t first);

/* Gives each finding its share of the run, sorts them by cost, and picks the primary bottleneck. */
void findings_order(gt_snapshot *snapshot);

/* Whether the finding's rule has this trait, or one of these. */
bool finding_has(const struct gt_finding *finding, unsigned traits);

/* Whether the finding is about a stage, and something else is known to limit the stage's kernel. */
bool finding_is_beside_limit(const gt_snapshot *snapshot, const struct gt_finding *finding);

/* These four start a finding of severity "warning". A `rank` of -1 or NULL blames no rank. */
struct gt_finding findings_at_site(const char *id, int64_t rank, const char *kernel,
                                   const char *site, uint64_t cost_ns);
struct gt_finding findings_blame(gt_snapshot *snapshot, const char *id, const struct rank *rank);
/* The share is of the span of the rank's GPU work, or of the rank's wall time. */
struct gt_finding findings_on_gpu(const char *id, const struct rank_row *rank, int64_t cost_ns);
struct gt_finding findings_on_host(const char *id, const struct rank_row *rank, int64_t cost_ns);

/* Adds the finding to the snapshot. `evidence` is a printf format. */
void findings_add(gt_snapshot *snapshot, struct gt_finding finding, const char *evidence, ...)
    PRINTF_LIKE(3);

/* Whether so much of a rank's GPU work is missing that no verdict may rest on what there is. */
bool findings_lack_work(const gt_snapshot *snapshot, const struct rank_row *rank);

/* Whether most of the critical path is on the host. */
bool findings_path_is_hosts(const gt_snapshot *snapshot);

/* How much of a rank's waiting the findings so far may explain. `kernel` is NULL for any. */
double findings_waits_ns(const gt_snapshot *snapshot, int64_t rank, const char *kernel);

/* Returns what the rank logged of a kernel's fault, or NULL. */
const char *findings_gpu_fault(const struct rank_row *rank);

/* These look up a snapshot's rows, and return NULL if there is none or `kernel` is NULL. */
const struct kernel_row *findings_kernel(const gt_snapshot *snapshot, struct lane_rows lanes);
const struct kernel_row *finding_kernel(const gt_snapshot *snapshot,
                                        const struct gt_finding *finding);
const struct stage_row *findings_longest_stage(const struct kernel_row *kernel,
                                               gt_site_class site_class);
const struct gt_statistics *findings_largest_of_type(const gt_snapshot *snapshot,
                                                     gt_operation_type type);

#endif
