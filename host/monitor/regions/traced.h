/* Series for what is traced anyway, from how the statistics' sums grow between looks. The drain
 * does nothing for it. */
#ifndef MONITOR_REGIONS_TRACED_H
#define MONITOR_REGIONS_TRACED_H

#include "analysis/collectives/operations.h"
#include "analysis/statistics/statistics.h"

/* All zeros has not looked yet. */
struct traced {
    struct vector sites;       /* the sums at the last sample, by site */
    struct vector collectives; /* likewise, by the number of the row of its size */
    struct vector growths;
    uint64_t clears;
};

/* On the polling thread. `clears` is how often the sums have been cleared. */
void traced_look(struct traced *traced, const struct statistics *statistics,
                 const struct operations *operations, uint64_t clears, int64_t now_ns);

/* On any other, while the catalog lasts: makes samples of what the look found. */
void traced_record(struct traced *traced, int64_t now_ns);

void traced_free(struct traced *traced);

#endif
