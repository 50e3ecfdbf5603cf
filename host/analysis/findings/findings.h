/* The rules that turn a snapshot's figures into findings. */
#ifndef ANALYSIS_FINDINGS_FINDINGS_H
#define ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/collectives/ranks.h"
#include "analysis/snapshot/lane_rows.h"
#include "analysis/snapshot/snapshot.h"
#include "base/status.h"

/* Needs the lanes' rows, sorted. */
void findings_derive(gt_snapshot *snapshot);

/* Drops what is outweighed, gives each its share, and sorts them. */
void findings_order(gt_snapshot *snapshot);

/* Of those from `first` on that several ranks have, keeps the worst rank's. */
void findings_fold_ranks(gt_snapshot *snapshot, size_t first);

/* The rules that match ranks, which read the operations themselves. */
void findings_across_ranks(gt_snapshot *snapshot, const struct ranks *ranks);

/* The rest is for the rules. */

/* Adds the finding, with the evidence made from the format. */
void findings_add(gt_snapshot *snapshot, struct gt_finding finding, const char *evidence, ...)
    PRINTF_LIKE(3);

/* A finding that blames that rank, its host and its GPU, or nothing if it is NULL. */
struct gt_finding findings_blame(gt_snapshot *snapshot, const char *id, const struct rank *rank);

/* A warning with that cost, as a share of the rank's GPU span or of its wall time. */
struct gt_finding findings_on_gpu(const char *id, const struct rank_row *rank, int64_t cost_ns);
struct gt_finding findings_on_host(const char *id, const struct rank_row *rank, int64_t cost_ns);

/* How much of this rank's waiting the findings so far may account for. */
double findings_waits_ns(const gt_snapshot *snapshot, int64_t rank, const char *kernel);

/* These return NULL if there is none. */
const struct kernel_row *findings_kernel(const gt_snapshot *snapshot, struct lane_rows kernel);
/* NULL if there is none, or no kernel. */
const struct stage_row *findings_longest_stage(const struct kernel_row *kernel,
                                               gt_site_class site_class);
const struct gt_statistics *findings_largest_of_type(const gt_snapshot *snapshot,
                                                     gt_operation_type type);

/* Whether it is of a kind that can bring a job to a stop. */
bool finding_can_stop_job(const struct gt_finding *finding);

/* "rank 2 (host node7, GPU 1 at 0000:3b:00.0)". */
struct rank_name {
    char text[256];
};

struct rank_name findings_name_rank(const struct rank *rank, bool starts_sentence);

typedef void ranks_rule(gt_snapshot *snapshot, const char *id, const struct ranks *ranks);
typedef void job_rule(gt_snapshot *snapshot, const char *id);
typedef void kernel_rule(gt_snapshot *snapshot, const char *id, struct lane_rows kernel);
typedef void rank_rule(gt_snapshot *snapshot, const char *id, const struct rank_row *rank);
typedef void site_rule(gt_snapshot *snapshot, const char *id, const struct statistics_row *site);

ranks_rule straggler_across_ranks, slow_channel_across_ranks, collective_mismatch_across_ranks,
    hang_across_ranks;
job_rule hang_in_lanes;
kernel_rule computation_in_kernel, lane_imbalance_in_kernel, memory_transfer_in_kernel,
    synchronization_in_kernel;
rank_rule computation_on_rank, exposed_communication_on_rank, memory_transfer_on_rank,
    synchronization_on_rank, launch_bound_on_rank, gpu_underutilized_on_rank, module_load_on_rank,
    module_compile_on_rank, degradation_on_rank;
site_rule error_rate_at_site, high_variance_at_site;

#endif
