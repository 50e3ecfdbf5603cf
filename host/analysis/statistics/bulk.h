/* Three ways to add spans to the statistics in bulk, which bins.c, loop.c and values.c explain. */
#ifndef ANALYSIS_STATISTICS_BULK_H
#define ANALYSIS_STATISTICS_BULK_H

#include "analysis/statistics/statistics.h"

/* Defers what it can of a lane's batch: short spans with no value, bytes, turns, nesting or
 * failure. Returns the other events, which are valid until the next call. */
struct batch deferred_add(struct statistics *statistics, const struct batch *batch);

/* Flushes bins from number `*next` on for about a millisecond. Returns whether any are left. */
bool deferred_flush_some(struct statistics *statistics, size_t *next);

/* Discards the deferred spans. */
void deferred_free(struct statistics *statistics);

enum { LOOP_SITES = 32 };

/* Adds a batch in columns, except for its values. Returns false if it is not a loop's. */
bool loop_add(struct statistics *statistics, const struct batch *batch);

/* Adds the loop's sums so far to the cells. */
void loop_finish(struct statistics *statistics);

/* Discards the loop's sums. */
void loop_free(struct statistics *statistics);

/* Adds a batch's spans to the buffers of their values. The batch must be in columns. */
void values_add(struct statistics *statistics, const struct batch *batch);

/* Adds the value buffers to their cells. */
void values_finish(struct statistics *statistics);

/* Discards the value buffers. */
void values_free(struct statistics *statistics);

#endif
