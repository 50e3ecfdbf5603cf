/* Adds the spans of a loop, which goes through the same sites in the same order.
 *
 * Such a batch is a table with a column for each site, which vectors sum in place. The sums carry
 * over between batches, and are added to the cells when another lane or another loop comes. */
#ifndef ANALYSIS_STATISTICS_LOOP_H
#define ANALYSIS_STATISTICS_LOOP_H

#include "analysis/statistics/statistics.h"

enum { LOOP_SITES = 32 };

/* Adds a batch in columns, except for its values. Returns false if it is not a loop's. */
bool loop_add(struct statistics *statistics, const struct batch *batch);

/* Adds the sums so far to the cells. */
void loop_finish(struct statistics *statistics);

/* Discards the sums. */
void loop_free(struct statistics *statistics);

#endif
