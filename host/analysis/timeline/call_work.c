/* Groups a timeline's work by id, and finds the call that has each id. */
#include "analysis/timeline/call_work.h"

static void add_work(struct call_works *works, struct timeline *timeline, const struct slice *slice)
{
    struct call_work *row = call_work_of_id(works, slice->id);
    if (row) {
        row->all.start_ns = MIN(row->all.start_ns, slice->start_ns);
        row->all.end_ns = MAX(row->all.end_ns, slice->end_ns);
        return;
    }

    struct call_work added = {.all = *slice};
    timeline_append(timeline, &works->rows, added);
    timeline->failed |= !id_map_add(&works->by_id, slice->id, (void *)works->rows.count);
}

void call_works_make(struct call_works *works, struct timeline *timeline)
{
    *works = (struct call_works){0};
    vector_each (&timeline->works, const struct work, work)
        if (work->slice.id && !timeline->failed)
            add_work(works, timeline, &work->slice);

    vector_each (&timeline->calls, const struct slice, call) {
        struct call_work *row = call_work_of_id(works, call->id);
        uint32_t number = row ? (uint32_t)(row - (struct call_work *)works->rows.items) : NONE;
        timeline_append(timeline, &works->by_call, number);

        /* A driver's call may share the id of the runtime's call that it lies in. */
        if (row && row->call)
            row->is_ambiguous |= call->start_ns >= row->call->end_ns;
        else if (row)
            row->call = call;
    }
}

void call_works_free(struct call_works *works)
{
    vector_free(&works->rows);
    id_map_free(&works->by_id);
    vector_free(&works->by_call);
}
