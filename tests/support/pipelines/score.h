/* Marks the analysis of a workload's trace against the truth, which reruns give. */
#ifndef SUPPORT_PIPELINES_SCORE_H
#define SUPPORT_PIPELINES_SCORE_H

#include <stdio.h>

#include "support/pipelines/simulate.h"

/* Gains and errors are shares of the run. */
struct score {
    bool verdict_right;  /* the named change gains the most, or within 2% of the run of that */
    const char *finding; /* the id of the primary one, or NULL */
    bool has_advice;
    bool strict_right; /* the same, if a named queue is only doubled */
    bool copies_right; /* the same, if the copies' bandwidth and latency compete for the most too */
    bool estimates_right;   /* each is within 10%, and no stage that gains over 10% lacks one */
    struct sim_change best; /* of each stage halved and each queue doubled */
    double best_gain;
    double worst_error;
    uint64_t spans;
    char verdict_miss[256]; /* these say what was wrong, or are empty */
    char estimate_miss[256];
};

/* Records the trace at `path`, or in a temporary file if that is NULL. Prints each change's truth
 * and estimate to `details`, unless that is NULL. */
struct score score_workload(const struct workload *workload, const char *path, FILE *details);

/* Marks rows that the caller has: `count` estimates, and the primary finding or NULL. */
struct score score_rows(const struct workload *workload, const struct gt_what_if *rows,
                        size_t count, const struct gt_finding *finding, FILE *details);

#endif
