/* The table of rules. A rule is one kind of finding, with the checks that look for it.
 *
 * To add a finding, write its check in a file of this folder and add a row here. The row also
 * declares the check. */
#ifndef ANALYSIS_FINDINGS_RULES_H
#define ANALYSIS_FINDINGS_RULES_H

#include "analysis/snapshot/lane_rows.h"

/* The scopes of a check: it is called once with all ranks' operations, once with the snapshot, or
 * for each kernel, rank or site. It adds its findings under `id`. */
typedef void across_ranks_check(gt_snapshot *snapshot, const char *id, const struct ranks *ranks);
typedef void on_job_check(gt_snapshot *snapshot, const char *id);
typedef void in_kernel_check(gt_snapshot *snapshot, const char *id, struct lane_rows kernel);
typedef void on_rank_check(gt_snapshot *snapshot, const char *id, const struct rank_row *rank);
typedef void at_site_check(gt_snapshot *snapshot, const char *id,
                           const struct statistics_row *site);

/* What other rules, the ordering and the doctor need to know about a rule's findings. */
enum rule_trait {
    EXPLAINS_WAITS = 1 << 0, /* later rules take its cost off the waiting that they see */
    DELAYS_PEERS = 1 << 1,   /* it explains the waits of every rank but the one that it blames */
    STOPS_JOB = 1 << 2,      /* the doctor lists it; if critical, it is the primary bottleneck */
    IS_MISMATCH = 1 << 3,    /* the rank that it blames called something other than its peers */
    IS_REMAINDER = 1 << 4,   /* it is no fault, but where the rest of the time goes */
    SLOWS_STAGE = 1 << 5,  /* in a kernel, it matters only as far as its stage limits the kernel */
    DOUBTS_TRACE = 1 << 6, /* it is a fault of the trace and not of the job, and is listed first */
    IS_CRASH = 1 << 7      /* other faults may follow from it, so it is listed even before those */
};

/* A row is RULE(id, category, traits, checks). Rules run in this order, so one that explains
 * waiting must come before those that would otherwise count it. */
/* clang-format off */
#define RULES(RULE, CHECK)                                                                    \
    RULE("incomplete_trace", "runtime", DOUBTS_TRACE,                                         \
         CHECK(on_rank, incomplete_trace_on_rank))                                            \
    RULE("clock_mismatch", "runtime", DOUBTS_TRACE, CHECK(on_rank, clock_mismatch_on_rank))   \
    RULE("straggler", "parallelism", DELAYS_PEERS,                                            \
         CHECK(across_ranks, straggler_across_ranks))                                         \
    RULE("slow_channel", "parallelism", EXPLAINS_WAITS,                                       \
         CHECK(across_ranks, slow_channel_across_ranks))                                      \
    RULE("collective_mismatch", "parallelism", EXPLAINS_WAITS | STOPS_JOB | IS_MISMATCH,      \
         CHECK(across_ranks, collective_mismatch_across_ranks))                               \
    RULE("hang", "parallelism", EXPLAINS_WAITS | STOPS_JOB,                                   \
         CHECK(across_ranks, hang_across_ranks) CHECK(on_job, hang_in_open_spans))            \
    RULE("gpu_fault", "runtime", STOPS_JOB | IS_CRASH, CHECK(on_rank, gpu_fault_on_rank))     \
    RULE("exposed_communication", "parallelism", 0,                                           \
         CHECK(on_rank, exposed_communication_on_rank))                                       \
    RULE("lane_imbalance", "parallelism", EXPLAINS_WAITS | SLOWS_STAGE,                       \
         CHECK(in_kernel, lane_imbalance_in_kernel))                                          \
    RULE("memory_transfer", "memory", EXPLAINS_WAITS,                                         \
         CHECK(in_kernel, memory_transfer_in_kernel) CHECK(on_rank, memory_transfer_on_rank)) \
    RULE("queue_depth", "parallelism", EXPLAINS_WAITS,                                        \
         CHECK(in_kernel, queue_depth_in_kernel))                                             \
    RULE("synchronization", "runtime", 0,                                                     \
         CHECK(in_kernel, synchronization_in_kernel) CHECK(on_rank, synchronization_on_rank)) \
    RULE("launch_bound", "runtime", 0, CHECK(on_rank, launch_bound_on_rank))                  \
    RULE("gpu_underutilized", "parallelism", 0, CHECK(on_rank, gpu_underutilized_on_rank))    \
    RULE("module_load", "runtime", 0, CHECK(on_rank, module_load_on_rank))                    \
    RULE("module_compile", "runtime", 0, CHECK(on_rank, module_compile_on_rank))              \
    RULE("degradation", "runtime", 0, CHECK(on_rank, degradation_on_rank))                    \
    RULE("error_rate", "runtime", 0, CHECK(at_site, error_rate_at_site))                      \
    RULE("high_variance", "kernel", SLOWS_STAGE, CHECK(at_site, high_variance_at_site))       \
    RULE("computation", "kernel", IS_REMAINDER | SLOWS_STAGE,                                 \
         CHECK(in_kernel, computation_in_kernel) CHECK(on_rank, computation_on_rank))
/* clang-format on */

#define DECLARE_RULE(id, category, traits, checks) checks
#define DECLARE_CHECK(scope, function) scope##_check function;
RULES(DECLARE_RULE, DECLARE_CHECK)

#endif
