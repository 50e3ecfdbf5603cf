/* Adding a batch's spans to the cells of their values.
 *
 * A value's spans come one at a time, and adding each to its cell would cost more than all the rest
 * of the drain. So their durations pile up, and each pile is added as a run. */
#ifndef ANALYSIS_STATISTICS_VALUES_H
#define ANALYSIS_STATISTICS_VALUES_H

#include "analysis/statistics/statistics.h"

/* Of a batch in columns. */
void values_add(struct statistics *statistics, const struct batch *batch);

/* Adds the piles to their cells. */
void values_finish(struct statistics *statistics);

/* Without adding them. */
void values_free(struct statistics *statistics);

#endif
