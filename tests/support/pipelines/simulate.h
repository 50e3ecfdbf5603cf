/* Runs a workload on a simulated clock, as it is or with one change. */
#ifndef SUPPORT_PIPELINES_SIMULATE_H
#define SUPPORT_PIPELINES_SIMULATE_H

#include <gputap/gputap.h>

#include "support/pipelines/workload.h"

/* A change that does not apply to its site, such as the depth of a stage, changes nothing. */
struct sim_change {
    uint32_t site;
    gt_change change;
    double factor;
};

#define NO_CHANGE ((struct sim_change){NONE, GT_CHANGE_SPEED, 1})

/* Returns the time from the first lane's start to the last one's end, or -1 after a deadlock.
 * Unless `logs` is NULL, it gets a vector for each lane of the events that the lane wrote. Their
 * sites are the workload's, and their clock starts at 0. */
int64_t simulate(const struct workload *workload, struct sim_change change, struct vector *logs);

/* Returns the time that the change saves, found by running the workload again. */
static inline int64_t true_gain_ns(const struct workload *workload, int64_t wall_ns,
                                   struct sim_change change)
{
    return wall_ns - simulate(workload, change, NULL);
}

#endif
