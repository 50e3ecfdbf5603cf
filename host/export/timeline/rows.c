/* Splits each exported track into rows within which slices nest. A slice goes to the first row
 * where it lies inside the innermost open slice, or after them all. */
#include "export/timeline/rows.h"

enum {
    MAX_DEPTH = 250,   /* Perfetto drops slices that are too deep */
    ROWS_SEARCHED = 64 /* only one further row is tried, each in turn, to keep the work linear */
};

struct row {
    uint64_t number;
    struct vector ends; /* int64_t, of the slices still open, outermost first */
};

struct rows {
    struct row_visitor *visitor;
    struct vector rows;
    size_t turn;
    uint64_t last_number;
};

static void end_slices(struct rows *rows, struct row *row, int64_t until_ns)
{
    for (; row->ends.count; row->ends.count--) {
        int64_t end_ns = *vector_at(&row->ends, int64_t, row->ends.count - 1);
        if (end_ns > until_ns)
            return;
        if (rows->visitor->end)
            rows->visitor->end(rows->visitor, row->number, end_ns);
    }
}

static void end_rows(struct rows *rows)
{
    vector_each (&rows->rows, struct row, row) {
        end_slices(rows, row, SPOOL_OPEN - 1);
        vector_free(&row->ends);
    }
    rows->rows.count = 0;
    rows->turn = 0;
}

static bool fits(struct rows *rows, size_t index, const struct placed *placed, int64_t end_ns)
{
    struct row *row = vector_at(&rows->rows, struct row, index);
    end_slices(rows, row, placed->time_ns);

    /* A message's flight never nests in another's. */
    size_t depth = row->ends.count;
    return depth == 0 || (placed->event->kind != EVENT_DELIVERY && depth < MAX_DEPTH &&
                          end_ns <= *vector_at(&row->ends, int64_t, depth - 1));
}

/* Returns the index of a row that the event fits in or, if there is none, of a new row. */
static size_t find_row(struct rows *rows, const struct placed *placed, int64_t end_ns)
{
    size_t count = rows->rows.count;
    for (size_t index = 0; index < MIN(count, ROWS_SEARCHED); index++)
        if (fits(rows, index, placed, end_ns))
            return index;
    if (count <= ROWS_SEARCHED)
        return count;

    size_t index = ROWS_SEARCHED + rows->turn;
    if (!fits(rows, index, placed, end_ns))
        return count;
    rows->turn = (rows->turn + 1) % (count - ROWS_SEARCHED);
    return index;
}

static bool place(struct rows *rows, struct placed *placed)
{
    const struct spool_key *key = placed->key;
    int64_t end_ns = SPOOL_OPEN;
    if (key->duration_ns != SPOOL_OPEN)
        end_ns = placed->time_ns + MIN(key->duration_ns, SPOOL_OPEN - 1 - placed->time_ns);

    size_t index = find_row(rows, placed, end_ns);
    placed->starts_row = index == rows->rows.count;
    struct row *row = vector_reach(&rows->rows, struct row, index);
    if (!row)
        return false;

    if (placed->starts_row)
        row->number =
            index == 0 && key->section == SECTION_SLICES ? key->track + 1 : ++rows->last_number;
    placed->row = row->number;
    placed->row_index = (uint32_t)index;
    return !event_has_duration(placed->event->kind) || vector_append(&row->ends, &end_ns);
}

gt_status export_visit(struct exporter *exporter, struct row_visitor *visitor)
{
    struct spool *spool = &exporter->spool;
    struct rows rows = {.visitor = visitor, .last_number = table_count(&spool->catalog->tracks)};
    struct spool_key last = {0};
    bool has_memory = true;

    for (const struct spooled *spooled; has_memory && (spooled = spool_next(spool));) {
        uint32_t track = spooled->key.track;
        if (track != last.track || spooled->key.section != last.section)
            end_rows(&rows);
        last = spooled->key;

        struct placed placed = {
            .key = &spooled->key,
            .event = &spooled->event,
            .place = spooled->place,
            .site = catalog_site(spool->catalog, spooled->event.site),
            .track = catalog_track(spool->catalog, track),
            .time_ns = spool_shared_ns(spool, track, spooled->key.time_ns) - exporter->base_ns,
            .position = *vector_at(&exporter->positions, uint32_t, track),
            .flows = flows_of(&exporter->flows, spooled),
            .details = spool_details(spool, spooled),
        };
        if ((has_memory = place(&rows, &placed)))
            visitor->event(visitor, &placed);
    }
    end_rows(&rows);
    vector_free(&rows.rows);

    gt_status status = has_memory ? spool_status(spool) : FAIL_NO_MEMORY();
    return status == GT_OK ? flows_status(&exporter->flows) : status;
}
