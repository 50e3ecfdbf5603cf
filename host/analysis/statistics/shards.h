/* Statistics that another thread adds to, and that are moved into the main ones when those settle.
 * Summaries merge exactly, so the result is what one thread would have made. */
#ifndef ANALYSIS_STATISTICS_SHARDS_H
#define ANALYSIS_STATISTICS_SHARDS_H

#include "analysis/statistics/statistics.h"

/* The main statistics own it. NULL if memory ran out. */
struct statistics *statistics_add_shard(struct statistics *statistics);

/* False if the batch could meet a limit there, which only the main statistics may decide. */
bool statistics_shard_suits(const struct statistics *shard, const struct batch *batch);

/* Brings each site's own summary and the counters up to date but for held spans, which is quick. */
void statistics_merge_sites(struct statistics *statistics);

/* Moves in up to `most` cells from number `*next` on, counted through all the shards. Returns
 * whether there are more. */
bool statistics_merge_cells(struct statistics *statistics, size_t *next, size_t most);

/* Without moving them in, they are left empty or freed. */
void statistics_clear_shards(struct statistics *statistics);
void statistics_free_shards(struct statistics *statistics);

#endif
