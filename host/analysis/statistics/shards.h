/* A shard is the statistics of one extra polling thread, which a flush moves into the main ones.
 * Summaries merge exactly, so the result is what one thread would have made. */
#ifndef ANALYSIS_STATISTICS_SHARDS_H
#define ANALYSIS_STATISTICS_SHARDS_H

#include "analysis/statistics/statistics.h"

/* Returns a new shard, which the main statistics own, or NULL if memory ran out. */
struct statistics *statistics_add_shard(struct statistics *statistics);

/* Returns false if the batch could reach STATISTICS_MAX_VALUES or STATISTICS_MAX_CELLS. Only the
 * main statistics may apply those limits, so the batch must then go there. */
bool statistics_shard_accepts(const struct statistics *shard, const struct batch *batch);

/* Merges only the counters and each site's overall summary, which is quick. Deferred spans wait. */
void statistics_merge_sites(struct statistics *statistics);

/* Merges up to `max_cells` of the shards' cells, from `*next` on. Returns whether any are left. */
bool statistics_merge_cells(struct statistics *statistics, size_t *next, size_t max_cells);

/* These discard what the shards have, without merging it. */
void statistics_clear_shards(struct statistics *statistics);
void statistics_free_shards(struct statistics *statistics);

#endif
