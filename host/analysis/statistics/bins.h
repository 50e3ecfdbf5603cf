/* Spans that wait to be added to the statistics.
 *
 * A lane that goes through many sites gives each only a span or two in a batch, and adding those
 * would miss the cache in three cells. So its spans are held, in a bin for each range of sites,
 * until the bin has enough to make long runs or the statistics are to be read. Adding a bin takes
 * about 0.2 ms, which the lanes can wait. */
#ifndef ANALYSIS_STATISTICS_BINS_H
#define ANALYSIS_STATISTICS_BINS_H

#include "analysis/statistics/statistics.h"

/* Holds what it can of a lane's batch: short spans with no value, bytes, turns, nesting or
 * failure. Returns the rest, valid until the next call. */
struct batch held_add(struct statistics *statistics, const struct batch *batch);

/* Adds a millisecond's worth, from bin `*next` on. Returns whether there is more. */
bool held_settle_some(struct statistics *statistics, size_t *next);

/* Without adding them. */
void held_free(struct statistics *statistics);

#endif
