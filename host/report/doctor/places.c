/* Finds where each lane and thread of a rank was when its trace ended. */
#include <inttypes.h>

#include "analysis/snapshot/lane_rows.h"
#include "report/doctor/doctor.h"

static void add(struct last_places *places, struct last_place place, bool folds)
{
    place.key.number = folds ? 0 : table_count(&places->rows);
    struct last_place *row = table_put(&places->rows, &place.key, struct last_place);
    if (!row)
        return;

    place.count = row->count + 1;
    if (row->count == 0 || place.ns > row->ns)
        *row = place;
    row->count = place.count;
}

/* A lane has rows for each of its roles, so they are gathered by this. */
struct lane_state {
    struct lane_key {
        const char *kernel;
        int64_t lane;
    } key;
    bool has_open_span;
    const struct gt_statistics *latest;
};

static void add_lanes(struct last_places *places, const gt_snapshot *snapshot,
                      const struct process *process, struct table *lanes, bool folds)
{
    vector_each (&snapshot->tables[GT_BY_LANE], const struct statistics_row, each) {
        const struct gt_statistics *row = &each->row;
        struct lane_key key = {row->kernel, row->lane};
        struct lane_state *lane = row->rank == process->rank && row->count
                                      ? table_put(lanes, &key, struct lane_state)
                                      : NULL;
        if (lane && (!lane->latest || row->last_ns > lane->latest->last_ns))
            lane->latest = row;
    }

    table_each (lanes, const struct lane_state, lane) {
        if (lane->has_open_span)
            continue;

        const struct gt_statistics *row = lane->latest;
        struct phrase track = phrase_of("%.200s%slane %" PRId64, text_or_empty(row->kernel),
                                        row->kernel ? " " : "", row->lane);
        add(places,
            (struct last_place){
                .key = {row->kernel, row->name, false, 0},
                .track = text_intern(&places->texts, track.text),
                .lane = row->lane,
                .ns = saturate(MAX((double)process->alive_ns - (double)row->last_ns, 0))},
            folds);
    }
}

void last_places_gather(struct last_places *places, const gt_snapshot *snapshot,
                        const struct rank_status *status, bool folds)
{
    *places = (struct last_places){0};
    const struct process *process = doctor_process(snapshot, status);
    if (!process)
        return;

    struct table lanes = {0};
    vector_each (&snapshot->open, const struct gt_instance, span) {
        if (span->rank != process->rank)
            continue;

        add(places,
            (struct last_place){.key = {span->kernel, span->name, true, 0},
                                .track = span->track,
                                .lane = span->lane,
                                .ns = span->duration_ns},
            folds);
        struct lane_key key = {span->kernel, span->lane};
        struct lane_state *lane = table_put(&lanes, &key, struct lane_state);
        if (lane)
            lane->has_open_span = true;
    }

    if (process->alive_ns)
        add_lanes(places, snapshot, process, &lanes, folds);
    table_free(&lanes);
}

void last_places_free(struct last_places *places)
{
    table_free(&places->rows);
    table_free(&places->texts);
}
