/* Gives each extra polling thread its own statistics (a shard), and merges the shards back. */
#include "analysis/statistics/shards.h"

#include <stdlib.h>

#include "analysis/statistics/bulk.h"

/* Each event may need a cell for its value, its lane and its SM, and so may a loop before it. */
enum { MAX_CELLS_PER_BATCH = 3 * BATCH_EVENTS + 2 * LOOP_SITES };

struct statistics *statistics_add_shard(struct statistics *statistics)
{
    struct statistics *shard =
        vector_reserve(&statistics->shards, struct statistics *, 1) ? malloc(sizeof *shard) : NULL;
    if (shard) {
        statistics_init(shard, statistics->catalog);
        shard->is_shard = true;
        *vector_at(&statistics->shards, struct statistics *, statistics->shards.count++) = shard;
    }
    return shard;
}

/* A shard accepts only values below STATISTICS_MAX_VALUES, which always get their own cell. */
bool statistics_shard_accepts(const struct statistics *shard, const struct batch *batch)
{
    _Static_assert(!(STATISTICS_MAX_VALUES & (STATISTICS_MAX_VALUES - 1)), "their bits bound them");
    const struct columns *columns = batch->columns;
    uint64_t bits = 0;
    for (size_t i = 0; columns && columns->has_values && i < batch->count; i++)
        bits |= (uint32_t)columns->values[i];
    for (size_t i = 0; !columns && i < batch->count; i++)
        bits |= batch->events[i].flags & EVENT_HAS_VALUE ? batch->events[i].value : 0;

    return bits < STATISTICS_MAX_VALUES &&
           table_count(&shard->cells) + MAX_CELLS_PER_BATCH < STATISTICS_MAX_CELLS;
}

void statistics_merge_sites(struct statistics *statistics)
{
    loop_finish(statistics);
    vector_each (&statistics->shards, struct statistics *, shard) {
        loop_finish(*shard);
        statistics_move_sites(*shard, &statistics->sink);
        statistics_move_counters(*shard, &statistics->sink);
    }
}

/* If a shard has grown since the last call, some cells are visited twice, which is harmless. */
bool statistics_merge_cells(struct statistics *statistics, size_t *next, size_t max_cells)
{
    const bool is_starting = *next == 0;
    size_t first = 0;
    vector_each (&statistics->shards, struct statistics *, shard) {
        if (is_starting) {
            loop_finish(*shard);
            values_finish(*shard);
        }
        size_t end = first + table_count(&(*shard)->cells);
        for (; max_cells && *next < end; ++*next, max_cells--)
            statistics_move_cell(*shard, (uint32_t)(*next - first), &statistics->sink);
        first = end;
    }
    return *next < first;
}

void statistics_clear_shards(struct statistics *statistics)
{
    vector_each (&statistics->shards, struct statistics *, shard)
        statistics_clear(*shard);
}

void statistics_free_shards(struct statistics *statistics)
{
    vector_each (&statistics->shards, struct statistics *, shard) {
        statistics_free(*shard);
        free(*shard);
    }
    vector_free(&statistics->shards);
}
