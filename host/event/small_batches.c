/* Holding each track's spans until there are enough. */
#include "event/small_batches.h"

enum { SMALL = BATCH_EVENTS / 8, MAX_HELD = 1 << 18 };

struct held_span {
    int64_t time_ns;
    int64_t duration_ns;
    uint32_t site;
};

struct held {
    struct vector spans;
    struct place place;
    int64_t clock_error_ns;
};

static void pass_held(struct small_batches *batches, struct sink *sink, uint32_t track)
{
    struct held *held = vector_at(&batches->tracks, struct held, track);
    struct columns *columns = &batches->columns;
    columns->room = batches->room;
    for (size_t i = 0; i < held->spans.count; i++) {
        const struct held_span *span = vector_at(&held->spans, struct held_span, i);
        columns_set_span(columns, i, span->site, span->time_ns, span->duration_ns);
    }

    sink_events(sink, &(struct batch){.columns = columns,
                                      .count = held->spans.count,
                                      .track = track,
                                      .place = held->place,
                                      .clock_error_ns = held->clock_error_ns,
                                      .plain = true});
    batches->held_spans -= held->spans.count;
    held->spans.count = 0;
}

/* Returns false if memory ran out. */
static bool hold(struct small_batches *batches, const struct batch *batch)
{
    struct held *held = vector_reach(&batches->tracks, struct held, batch->track);
    if (!held)
        return false;

    size_t first = held->spans.count;
    if (!held->spans.items) {
        uint32_t *listed = vector_push(&batches->in_use, uint32_t);
        if (!listed)
            return false;
        *listed = batch->track;
    }
    if (!vector_reach(&held->spans, struct held_span, first + batch->count - 1))
        return false;

    const struct columns *columns = batch->columns;
    for (size_t i = 0; i < batch->count; i++)
        *vector_at(&held->spans, struct held_span, first + i) = (struct held_span){
            columns_start_ns(columns, i), columns->durations_ns[i], columns->sites[i]};
    held->place = batch->place;
    held->clock_error_ns =
        first ? MAX(held->clock_error_ns, batch->clock_error_ns) : batch->clock_error_ns;
    batches->held_spans += batch->count;
    return true;
}

/* Whether the batch can be joined to the spans that its track has waiting. A correction of the
 * clock can put it before them, and the joined spans would then not be plain. */
static bool continues(const struct held *held, const struct batch *batch)
{
    const struct held_span *oldest = held->spans.items;
    const struct held_span *last = &oldest[held->spans.count - 1];
    const struct columns *columns = batch->columns;
    return held->spans.count + batch->count <= BATCH_EVENTS &&
           place_is_same(held->place, batch->place) &&
           columns_start_ns(columns, 0) >= last->time_ns &&
           columns_end_ns(columns, 0) >= last->time_ns + last->duration_ns &&
           columns_end_ns(columns, batch->count - 1) <= oldest->time_ns + UINT32_MAX;
}

void small_batches_pass(struct small_batches *batches, struct sink *sink, const struct batch *batch)
{
    bool is_small = batch->columns && batch->plain && batch->count > 0 && batch->count < SMALL;
    const struct held *held = vector_get(&batches->tracks, struct held, batch->track);
    if (held && held->spans.count && !(is_small && continues(held, batch)))
        pass_held(batches, sink, batch->track);

    if (!is_small || !hold(batches, batch)) {
        if (is_small)
            small_batches_flush(batches, sink);
        sink_events(sink, batch);
    }
    if (batches->held_spans > MAX_HELD)
        small_batches_flush(batches, sink);
}

void small_batches_flush(struct small_batches *batches, struct sink *sink)
{
    vector_each (&batches->in_use, const uint32_t, track) {
        pass_held(batches, sink, *track);
        vector_free(&vector_at(&batches->tracks, struct held, *track)->spans);
    }
    batches->in_use.count = 0;
}

void small_batches_free(struct small_batches *batches)
{
    small_batches_flush(batches, NULL);
    vector_free(&batches->tracks);
    vector_free(&batches->in_use);
}
