/* Adds a batch's spans to the cells of their values.
 *
 * A value's spans come one at a time, and adding each to its cell would cost more than all the rest
 * of the drain. So their durations collect in a value buffer, which is added as one run. */
#ifndef ANALYSIS_STATISTICS_VALUES_H
#define ANALYSIS_STATISTICS_VALUES_H

#include "analysis/statistics/statistics.h"

/* The batch must be in columns. */
void values_add(struct statistics *statistics, const struct batch *batch);

/* Adds the value buffers to their cells. */
void values_finish(struct statistics *statistics);

/* Discards the value buffers. */
void values_free(struct statistics *statistics);

#endif
