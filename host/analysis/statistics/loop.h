/* Adding the spans of a loop, which goes through the same sites in the same order.
 *
 * Such a batch is a table with a column for each site, which vectors sum where it lies. The sums go
 * on from batch to batch, and reach the cells when another lane's or another loop's come. */
#ifndef ANALYSIS_STATISTICS_LOOP_H
#define ANALYSIS_STATISTICS_LOOP_H

#include "analysis/statistics/statistics.h"
#include "event/durations.h"

enum { LOOP_SITES = 32 };

/* Of a batch in columns: adds all but its values, or returns false if it is no loop's. */
bool loop_add(struct statistics *statistics, const struct batch *batch);

/* Adds the sums so far to the cells. */
void loop_finish(struct statistics *statistics);

/* Without adding them. */
void loop_free(struct statistics *statistics);

#endif
