/* Makes regions of the traced sites and collectives. Their samples come from the growth of the
 * statistics' running sums, so draining events does no extra work for them. */
#ifndef MONITOR_REGIONS_TRACED_H
#define MONITOR_REGIONS_TRACED_H

#include "analysis/collectives/operations.h"
#include "analysis/statistics/statistics.h"

/* All zeros is the state before the first reading. */
struct traced {
    struct vector sites;       /* the sums at the last sample, by site */
    struct vector collectives; /* the same for collectives, by the number of the row of its size */
    struct vector growths;
    uint64_t clears;
};

/* On the polling thread: reads the sums. `clears` is how often they have been cleared. */
void traced_read_sums(struct traced *traced, const struct statistics *statistics,
                      const struct operations *operations, uint64_t clears, int64_t now_ns);

/* On any other thread, while the catalog exists: records samples from the last reading. */
void traced_record(struct traced *traced, int64_t now_ns);

void traced_free(struct traced *traced);

#endif
