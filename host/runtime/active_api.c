/* The public call that lists all that is in progress: gt_op runs, open spans and collectives. */
#include "event/words.h"
#include "monitor/regions/active.h"
#include "runtime/runtime.h"

struct listing {
    struct pipeline *pipeline;
    gt_rows *rows;
};

/* An open collective is listed once, so its host span is left out. */
static bool is_open_collective(const struct pipeline *pipeline, const struct instance *span)
{
    vector_each (&pipeline->open_operations, const struct operation, operation)
        if (operation->site == span->site)
            return true;
    return false;
}

static void list_on_poller(void *argument)
{
    struct listing *listing = argument;
    struct pipeline *pipeline = listing->pipeline;
    pipeline_list_open(pipeline);

    vector_each (&pipeline->open_spans, const struct instance, span) {
        const struct site *site = catalog_site(&pipeline->catalog, span->site);
        const struct track *track = catalog_track(&pipeline->catalog, span->track);
        bool on_lane = site->origin == ORIGIN_DEVICE;
        if (on_lane || !is_open_collective(pipeline, span))
            rows_add(listing->rows,
                     &(struct gt_active){.kind = origin_words[site->origin],
                                         .name = site->name,
                                         .type = site->type,
                                         .kernel = on_lane ? site->group : NULL,
                                         .lane = on_lane ? (int64_t)track->number : -1,
                                         .start_ns = span->time_ns,
                                         .age_ns = span->duration_ns});
    }

    vector_each (&pipeline->open_operations, const struct operation, operation)
        rows_add(listing->rows, &(struct gt_active){
                                    .kind = KIND_COLLECTIVE,
                                    .name = catalog_site(&pipeline->catalog, operation->site)->name,
                                    .type = operation_words[GT_OPERATION_COLLECTIVE],
                                    .lane = -1,
                                    .start_ns = operation->start_ns,
                                    .age_ns = operation->duration_ns});
}

gt_status gt_op_read_active(gt_rows **rows)
{
    gt_status status = rows_begin(ROWS_ACTIVE, rows);
    if (status != GT_OK)
        return status;

    struct listing listing = {.rows = *rows};
    runtime_call(&listing.pipeline, list_on_poller, &listing);
    return active_finish_rows(rows);
}
