/* Making, reading and freeing rows. */
#include "monitor/rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"

static const size_t row_sizes[] = {
    [ROWS_LOG] = sizeof(struct gt_log_entry),
    [ROWS_ACTIVE] = sizeof(struct gt_active),
    [ROWS_SAMPLES] = sizeof(struct gt_op_sample),
    [ROWS_STATISTICS] = sizeof(struct statistics_of_series),
    [ROWS_ALERTS] = sizeof(struct gt_alert),
};

gt_status rows_begin(enum rows_sort sort, gt_rows **out)
{
    if (!out)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the pointer for the rows is NULL");
    if (!(*out = calloc(1, sizeof **out)))
        return FAIL_NO_MEMORY();

    (*out)->sort = sort;
    return GT_OK;
}

void rows_add(gt_rows *rows, const void *row)
{
    struct arena *arena = &rows->arena;
    void *copy = vector_reach_sized(&rows->items, rows->items.count, row_sizes[rows->sort]);
    arena->failed |= !copy;
    if (!copy)
        return;

    memcpy(copy, row, row_sizes[rows->sort]);
    if (rows->sort == ROWS_LOG) {
        arena_own_entry(arena, copy);
    } else if (rows->sort == ROWS_ACTIVE) {
        arena_own_active(arena, copy);
    } else if (rows->sort == ROWS_ALERTS) {
        arena_own_alert(arena, copy);
    } else if (rows->sort == ROWS_STATISTICS) {
        struct gt_op_statistics *statistics = copy;
        statistics->name = arena_text(arena, statistics->name);
        statistics->type = arena_text(arena, statistics->type);
        statistics->kernel = arena_text(arena, statistics->kernel);
    }
}

gt_status rows_finish(gt_rows **rows)
{
    if (!(*rows)->arena.failed)
        return GT_OK;

    gt_rows_free(*rows);
    *rows = NULL;
    return FAIL_NO_MEMORY();
}

static const void *row_of(const gt_rows *rows, enum rows_sort sort, size_t index)
{
    if (!rows || rows->sort != sort || index >= rows->items.count)
        return NULL;
    return (const char *)rows->items.items + index * row_sizes[sort];
}

const struct gt_log_entry *gt_rows_log_entry(const gt_rows *rows, size_t index)
{
    return row_of(rows, ROWS_LOG, index);
}

const struct gt_active *gt_rows_active(const gt_rows *rows, size_t index)
{
    return row_of(rows, ROWS_ACTIVE, index);
}

const struct gt_op_sample *gt_rows_sample(const gt_rows *rows, size_t index)
{
    return row_of(rows, ROWS_SAMPLES, index);
}

const struct gt_op_statistics *gt_rows_statistics(const gt_rows *rows, size_t index)
{
    return row_of(rows, ROWS_STATISTICS, index);
}

const struct gt_alert *gt_rows_alert(const gt_rows *rows, size_t index)
{
    return row_of(rows, ROWS_ALERTS, index);
}

size_t gt_rows_count(const gt_rows *rows)
{
    return rows ? rows->items.count : 0;
}

void gt_rows_free(gt_rows *rows)
{
    if (rows) {
        vector_free(&rows->items);
        arena_free(&rows->arena);
    }
    free(rows);
}
