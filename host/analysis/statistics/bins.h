/* Defers a lane's spans, so that they can be added to the statistics in bulk.
 *
 * A lane that goes through many sites gives each only a span or two in a batch, and adding those
 * would miss the cache in three cells. So its spans wait in a bin for each range of sites, until
 * the bin has enough to make long runs or the statistics are to be read. Flushing a bin takes about
 * 0.2 ms, which is too short to hold the lanes up. */
#ifndef ANALYSIS_STATISTICS_BINS_H
#define ANALYSIS_STATISTICS_BINS_H

#include "analysis/statistics/statistics.h"

/* Defers what it can of a lane's batch: short spans with no value, bytes, turns, nesting or
 * failure. Returns the rest, which is valid until the next call. */
struct batch deferred_add(struct statistics *statistics, const struct batch *batch);

/* Flushes bins from number `*next` on for about a millisecond. Returns whether any are left. */
bool deferred_flush_some(struct statistics *statistics, size_t *next);

/* Discards the deferred spans. */
void deferred_free(struct statistics *statistics);

#endif
