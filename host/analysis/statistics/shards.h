/* A shard is the statistics of one extra polling thread, which a flush moves into the main ones.
 * Summaries merge exactly, so the result is what one thread would have made. */
#ifndef ANALYSIS_STATISTICS_SHARDS_H
#define ANALYSIS_STATISTICS_SHARDS_H

#include "analysis/statistics/statistics.h"

/* Returns a new shard, which the main statistics own, or NULL if memory ran out. */
struct statistics *statistics_add_shard(struct statistics *statistics);

/* Returns false if the batch could reach a limit, which only the main statistics may apply. */
bool statistics_shard_suits(const struct statistics *shard, const struct batch *batch);

/* Quickly brings each site's own summary and the counters up to date, except for deferred spans. */
void statistics_merge_sites(struct statistics *statistics);

/* Merges up to `most` of all the shards' cells, from `*next` on. Returns whether any are left. */
bool statistics_merge_cells(struct statistics *statistics, size_t *next, size_t most);

/* These discard what the shards have, without merging it. */
void statistics_clear_shards(struct statistics *statistics);
void statistics_free_shards(struct statistics *statistics);

#endif
