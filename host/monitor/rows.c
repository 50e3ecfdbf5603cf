/* Makes, reads and frees lists of rows, and writes them as JSON. */
#include "monitor/rows.h"
#include "event/note/fields.h"

#include <stdlib.h>

static const struct {
    size_t size;
    const struct note_field *fields; /* NULL if the row has no pointers and no JSON form */
} row_types[] = {
    [ROWS_LOG] = {sizeof(struct gt_log_entry), log_fields},
    [ROWS_ACTIVE] = {sizeof(struct gt_active), active_fields},
    [ROWS_SAMPLES] = {sizeof(struct gt_op_sample), NULL},
    [ROWS_STATISTICS] = {sizeof(struct region_statistics), region_statistics_fields},
    [ROWS_ALERTS] = {sizeof(struct alert_note), alert_fields},
};

gt_status rows_begin(enum rows_kind kind, gt_rows **out)
{
    if (!out)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the pointer for the rows is NULL");
    if (!(*out = calloc(1, sizeof **out)))
        return FAIL_NO_MEMORY();

    (*out)->kind = kind;
    return GT_OK;
}

void rows_add(gt_rows *rows, const void *row)
{
    void *copy = vector_append_sized(&rows->items, row, row_types[rows->kind].size);
    rows->arena.failed |= !copy;
    if (copy && row_types[rows->kind].fields)
        fields_own(row_types[rows->kind].fields, copy, &rows->arena, TEXT_MAX_BYTES);
}

gt_status rows_finish(gt_rows **rows)
{
    if (!(*rows)->arena.failed)
        return GT_OK;

    gt_rows_free(*rows);
    *rows = NULL;
    return FAIL_NO_MEMORY();
}

static const void *row_of(const gt_rows *rows, enum rows_kind kind, size_t index)
{
    if (!rows || rows->kind != kind || index >= rows->items.count)
        return NULL;
    return (const char *)rows->items.items + index * row_types[kind].size;
}

void rows_write_json(struct json_writer *json, const char *key, const gt_rows *rows)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < gt_rows_count(rows); i++)
        fields_write_item(json, row_types[rows->kind].fields, row_of(rows, rows->kind, i));
    json_close(json, ']');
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
