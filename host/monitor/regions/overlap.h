/* An operation's GPU and transfer time, from the trace: how long the process had kernels, and
 * copies, running while the operation was active. */
#ifndef MONITOR_REGIONS_OVERLAP_H
#define MONITOR_REGIONS_OVERLAP_H

#include "analysis/timeline/intervals.h"
#include "event/catalog.h"
#include "event/sink.h"
#include "monitor/regions/series.h"

/* The sink. It does nothing until an operation has begun, and never reads a lane's events. */
struct overlap {
    struct sink sink;
    const struct catalog *catalog;
    struct intervals busy[BUSY_KINDS];
    int64_t taken_until_ns;
    bool incomplete;
};

/* What ran between two times. */
struct overlap_slice {
    struct intervals busy[BUSY_KINDS];
    int64_t from_ns;
    int64_t until_ns;
    bool incomplete;
};

void overlap_init(struct overlap *overlap, const struct catalog *catalog);
void overlap_free(struct overlap *overlap);

/* On the polling thread: all from the last slice's end. `open_spans` holds struct instance. */
struct overlap_slice overlap_take(struct overlap *overlap, const struct vector *open_spans,
                                  int64_t until_ns);

/* On any other: adds the slice to the operations that were active in it, and frees it. */
void overlap_settle(struct overlap_slice *slice);

#endif
