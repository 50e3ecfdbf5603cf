/* The test rig's simulated lanes, drained into the real runtime's whole chain of sinks. */
#ifndef BENCH_PIPED_RIG_H
#define BENCH_PIPED_RIG_H

#include "runtime/pipeline.h"
#include "support/rig.h"

enum { PIPED_SMS = 132 };

struct piped_rig {
    uint32_t lane_count;
    uint32_t lane_records; /* 0 for the default */
    gt_switch monitor;
    const char *trace; /* or NULL */
    double drift;      /* of the timer */
    void (*work)(struct piped_rig *piped);
    const void *data;

    /* For `work`, which runs on the polling thread. Each lane is on an SM. */
    struct pipeline *pipeline;
    gt_lane *lanes;
    uint64_t written; /* records, which `work` counts */
};

/* It exits unless every record was delivered and, with a trace, put on its timeline. */
void piped_rig_run(struct piped_rig *piped);

/* A file for the trace, which is removed at exit. */
const char *piped_rig_trace(void);

#endif
