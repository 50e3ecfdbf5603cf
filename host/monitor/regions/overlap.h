/* Finds a gt_op run's GPU time and transfer time from the trace: how long the process had kernels,
 * or copies, running while the run was active. */
#ifndef MONITOR_REGIONS_OVERLAP_H
#define MONITOR_REGIONS_OVERLAP_H

#include "analysis/timeline/intervals.h"
#include "event/catalog.h"
#include "event/sink.h"
#include "monitor/regions/region.h"

/* This sink collects the busy intervals. It does nothing until a run has begun. */
struct overlap {
    struct sink sink;
    const struct catalog *catalog;
    struct intervals busy[BUSY_KINDS];
    struct intervals gaps; /* in the trace: a run that overlaps one gets no times from it */
    int64_t taken_until_ns;
    bool incomplete;
};

/* The intervals in which kernels and copies ran, between two times. */
struct overlap_slice {
    struct intervals busy[BUSY_KINDS];
    struct intervals gaps;
    int64_t from_ns;
    int64_t until_ns;
    bool incomplete;
};

void overlap_init(struct overlap *overlap, const struct catalog *catalog);
void overlap_free(struct overlap *overlap);

/* On the polling thread: takes all since the last slice. `open_spans` holds struct instance. */
struct overlap_slice overlap_take(struct overlap *overlap, const struct vector *open_spans,
                                  int64_t until_ns);

/* On any other thread: adds the slice's times to the runs that were active in it, and frees it. */
void overlap_charge(struct overlap_slice *slice);

#endif
