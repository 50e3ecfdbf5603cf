/* Writes the breakdowns by lane, SM and channel as flat lists of numbers, for page/heat_map.js. */
#include "report/html/writer.h"

#include <inttypes.h>

enum { MAX_CELLS = 65536 }; /* of each breakdown */

/* A snapshot's names are interned, so their addresses will do as a key. */
struct stage {
    const char *group;
    const char *name;
    const char *role; /* of a lane: only lanes in one role are compared */
    uint64_t is_work;
};

struct heat_cell {
    struct stage stage;
    int64_t rank;
    int64_t unit; /* the tap of a lane, or the device of an SM */
    int64_t index;
    uint64_t time_ns;
    uint64_t count;
};

static struct heat_cell span_cell(const struct vector *rows, size_t at)
{
    const struct gt_statistics *row = &vector_at(rows, struct statistics_row, at)->row;
    bool is_lane = row->lane >= 0;
    return (struct heat_cell){
        .stage = {row->kernel, row->name, is_lane ? row->role : NULL,
                  row->site_class == GT_SITE_WORK},
        .rank = row->rank,
        .unit = is_lane ? row->tap : row->device,
        .index = is_lane ? row->lane : row->sm,
        .time_ns = row->has_self_time ? row->self_ns : row->total_ns,
        .count = row->count,
    };
}

static struct heat_cell channel_cell(const struct vector *rows, size_t at)
{
    const struct channel_row *row = vector_at(rows, struct channel_row, at);
    return (struct heat_cell){.stage = {row->operation, row->site, NULL, true},
                              .rank = row->rank,
                              .index = row->channel,
                              .time_ns = row->total_ns,
                              .count = row->count};
}

static bool write_map(struct json_writer *json, const char *key, const struct vector *rows,
                      struct heat_cell (*cell_at)(const struct vector *, size_t))
{
    struct table stages = {0};
    bool has_memory = true;
    json_open(json, key, '{');
    json_uint(json, "whole_cells", rows->count);

    json_open(json, "cells", '[');
    for (size_t at = 0; at < MIN(rows->count, MAX_CELLS); at++) {
        struct heat_cell cell = cell_at(rows, at);
        uint32_t stage = table_intern(&stages, &cell.stage, sizeof cell.stage, sizeof cell.stage);
        has_memory &= stage != NONE;
        fprintf(json->out, "%s%" PRIu32 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRIu64 ",%" PRIu64,
                at ? "," : "", stage, cell.rank, cell.unit, cell.index, cell.time_ns, cell.count);
    }
    json_close(json, ']');

    json_open(json, "stages", '[');
    table_each (&stages, const struct stage, stage) {
        json_open(json, NULL, '{');
        json_string(json, "group", stage->group);
        json_string(json, "name", stage->name);
        json_string(json, "role", stage->role);
        json_bool(json, "is_work", stage->is_work);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    table_free(&stages);
    return has_memory;
}

gt_status html_heat_write(struct json_writer *json, const gt_snapshot *snapshot)
{
    json_open(json, "heat", '{');
    bool has_memory = write_map(json, "lane", &snapshot->tables[GT_BY_LANE], span_cell) &&
                      write_map(json, "sm", &snapshot->tables[GT_BY_SM], span_cell) &&
                      write_map(json, "channel", &snapshot->channels, channel_cell);
    json_close(json, '}');
    return has_memory ? GT_OK : FAIL_NO_MEMORY();
}
