/* Buffers each track's spans until there are enough for a long batch. */
#include "event/batcher.h"

enum { SMALL = BATCH_EVENTS / 8, MAX_SPANS = 1 << 18 };

struct buffered_span {
    int64_t time_ns;
    int64_t duration_ns;
    uint32_t site;
};

struct track_buffer {
    struct vector spans;
    struct place place;
    int64_t clock_error_ns;
};

static void flush_track(struct small_batches *batches, struct sink *sink, uint32_t track)
{
    struct track_buffer *buffer = vector_at(&batches->tracks, struct track_buffer, track);
    struct columns *columns = &batches->columns;
    columns->room = batches->room;
    for (size_t i = 0; i < buffer->spans.count; i++) {
        const struct buffered_span *span = vector_at(&buffer->spans, struct buffered_span, i);
        columns_set_span(columns, i, span->site, span->time_ns, span->duration_ns);
    }

    sink_events(sink, &(struct batch){.columns = columns,
                                      .count = buffer->spans.count,
                                      .track = track,
                                      .place = buffer->place,
                                      .clock_error_ns = buffer->clock_error_ns,
                                      .plain = true});
    batches->span_count -= buffer->spans.count;
    buffer->spans.count = 0;
}

/* Returns false if memory ran out. */
static bool buffer_batch(struct small_batches *batches, const struct batch *batch)
{
    struct track_buffer *buffer = vector_reach(&batches->tracks, struct track_buffer, batch->track);
    if (!buffer)
        return false;

    size_t first = buffer->spans.count;
    if (!buffer->spans.items) {
        uint32_t *listed = vector_push(&batches->in_use, uint32_t);
        if (!listed)
            return false;
        *listed = batch->track;
    }
    if (!vector_reach(&buffer->spans, struct buffered_span, first + batch->count - 1))
        return false;

    const struct columns *columns = batch->columns;
    for (size_t i = 0; i < batch->count; i++)
        *vector_at(&buffer->spans, struct buffered_span, first + i) = (struct buffered_span){
            columns_start_ns(columns, i), columns->durations_ns[i], columns->sites[i]};
    buffer->place = batch->place;
    buffer->clock_error_ns =
        first ? MAX(buffer->clock_error_ns, batch->clock_error_ns) : batch->clock_error_ns;
    batches->span_count += batch->count;
    return true;
}

/* Whether the batch can be joined to the spans that its track has waiting. A correction of the
 * clock can put it before them, and the joined spans would then not be plain. */
static bool continues(const struct track_buffer *buffer, const struct batch *batch)
{
    const struct buffered_span *oldest = buffer->spans.items;
    const struct buffered_span *last = &oldest[buffer->spans.count - 1];
    const struct columns *columns = batch->columns;
    return buffer->spans.count + batch->count <= BATCH_EVENTS &&
           place_is_same(buffer->place, batch->place) &&
           columns_start_ns(columns, 0) >= last->time_ns &&
           columns_end_ns(columns, 0) >= last->time_ns + last->duration_ns &&
           columns_end_ns(columns, batch->count - 1) <= oldest->time_ns + UINT32_MAX;
}

void small_batches_pass(struct small_batches *batches, struct sink *sink, const struct batch *batch)
{
    bool is_small = batch->columns && batch->plain && batch->count > 0 && batch->count < SMALL;
    const struct track_buffer *buffer =
        vector_get(&batches->tracks, struct track_buffer, batch->track);
    if (buffer && buffer->spans.count && !(is_small && continues(buffer, batch)))
        flush_track(batches, sink, batch->track);

    if (!is_small || !buffer_batch(batches, batch)) {
        if (is_small)
            small_batches_flush(batches, sink);
        sink_events(sink, batch);
    }
    if (batches->span_count > MAX_SPANS)
        small_batches_flush(batches, sink);
}

void small_batches_flush(struct small_batches *batches, struct sink *sink)
{
    vector_each (&batches->in_use, const uint32_t, track) {
        flush_track(batches, sink, *track);
        vector_free(&vector_at(&batches->tracks, struct track_buffer, *track)->spans);
    }
    batches->in_use.count = 0;
}

void small_batches_free(struct small_batches *batches)
{
    small_batches_flush(batches, NULL);
    vector_free(&batches->tracks);
    vector_free(&batches->in_use);
}
