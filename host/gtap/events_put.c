/* Writing a batch into a chunk's columns. events_get.c is its mirror. */
#include "event/details.h"
#include "gtap/events.h"

/* Gives the difference, and remembers the number. */
static inline uint64_t step(uint64_t *last, uint64_t number)
{
    uint64_t difference = zigzag((int64_t)(number - *last));
    *last = number;
    return difference;
}

static inline uint64_t miss(struct guess *guess, uint64_t number)
{
    uint64_t difference = zigzag((int64_t)(number - guess->number));
    guess_learn(guess, number);
    return difference;
}

static inline struct site_memory *site_of(struct events_writer *writer, struct site_memory *sites,
                                          uint64_t chunk, uint32_t number)
{
    if (UNLIKELY(sites[number].chunk != chunk)) {
        sites[number] = (struct site_memory){.chunk = chunk};
        writer->use_site(writer, number);
    }
    return &sites[number];
}

static void put_spans(struct events_writer *writer, struct track_memory *track,
                      const struct columns *spans, size_t count)
{
    struct events_memory *memory = &writer->memory;
    struct site_memory *sites = memory->sites.items;
    uint64_t chunk = memory->chunk;
    uint64_t end = track->end;

    for (size_t i = 0; i < count; i++) {
        uint32_t number = spans->sites[i];
        struct site_memory *site = site_of(writer, sites, chunk, number);
        uint64_t start = (uint64_t)columns_start_ns(spans, i);
        uint64_t duration = spans->durations_ns[i];

        numbers_of(memory, COLUMN_SITE)[i] = number;
        numbers_of(memory, COLUMN_GAP)[i] = miss(&site->gap, start - end);
        numbers_of(memory, COLUMN_DURATION)[i] = miss(&site->duration, duration);
        end = start + duration;
    }
    track->end = end;
}

/* Returns whether any event has an optional field. */
static bool put_events(struct events_writer *writer, struct track_memory *track,
                       const struct batch *batch, struct buffer *item)
{
    struct events_memory *memory = &writer->memory;
    size_t counts[OPTIONAL_COLUMNS] = {0};
    unsigned all_fields = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const struct event *event = &batch->events[i];
        struct site_memory *site = site_of(writer, memory->sites.items, memory->chunk, event->site);
        uint64_t duration = (uint64_t)event->duration_ns;
        uint64_t end = (uint64_t)event->time_ns + duration;

        /* A span with others inside it begins before the last one's end, but ends soon after. */
        uint64_t gap = (event->nested_ns ? end : (uint64_t)event->time_ns) - track->end;
        numbers_of(memory, COLUMN_SITE)[i] = event->site;
        numbers_of(memory, COLUMN_GAP)[i] = miss(&site->gap, gap);
        numbers_of(memory, COLUMN_DURATION)[i] = miss(&site->duration, duration);
        track->end = end;

        /* Turns go in the value's place, where a reader that predates them passes over them. */
        bool accumulated = event_is_accumulated(event);
        const uint64_t optional[OPTIONAL_COLUMNS] = {
            event->nested_ns ? duration - (uint64_t)event->nested_ns + 1 : 0,
            event->flags,
            step(&site->value, accumulated ? event->bytes : event->value),
            step(&site->bytes, accumulated ? 0 : event->bytes),
            step(&track->id, event->id),
            event->channel,
        };
        unsigned fields = event->details ? GTAP_HAS_DETAILS : 0;
#pragma GCC unroll 6
        for (unsigned field = 0; field < OPTIONAL_COLUMNS; field++) {
            if (optional[field]) {
                fields |= 1U << field;
                numbers_of(memory, COLUMN_OWN_TIME + field)[counts[field]++] = optional[field];
            }
        }
        numbers_of(memory, COLUMN_FIELDS)[i] = fields;
        all_fields |= fields;

        if (event->details) {
            struct reader details = details_of(batch, event);
            buffer_put_blob(item, details.next, details.left);
        }
    }

    columns_put(&writer->columns, COLUMN_FIELDS, numbers_of(memory, COLUMN_FIELDS),
                all_fields ? batch->count : 0);
    for (unsigned field = 0; field < OPTIONAL_COLUMNS; field++)
        columns_put(&writer->columns, COLUMN_OWN_TIME + field,
                    numbers_of(memory, COLUMN_OWN_TIME + field), counts[field]);
    return all_fields;
}

static bool put_place(struct column_writer *columns, struct place *last, struct place place)
{
    if (place_is_same(*last, place))
        return false;

    *last = place;
    const uint64_t numbers[] = {zigzag(place.block), zigzag(place.thread), zigzag(place.sm)};
    columns_put(columns, COLUMN_PLACE, numbers, COUNT_OF(numbers));
    return true;
}

static void put_one(struct events_writer *writer, enum gtap_column column, uint64_t number)
{
    columns_put(&writer->columns, column, &number, 1);
}

void gtap_put_events(struct events_writer *writer, const struct catalog *catalog,
                     const struct batch *batch, struct buffer *item)
{
    struct events_memory *memory = &writer->memory;
    struct track_memory *track = events_memory_track(memory, batch->track);
    if (!track || !vector_reach(&memory->sites, struct site_memory, table_count(&catalog->sites))) {
        item->failed = true;
        return;
    }

    uint64_t shape = batch->count << SHAPE_BITS;
    if (batch->columns && batch->plain) {
        put_spans(writer, track, batch->columns, batch->count);
        shape |= SHAPE_PLAIN;
    } else {
        struct batch events = batch_as_events(*batch);
        shape |= put_events(writer, track, &events, item) ? SHAPE_HAS_FIELDS : 0;
    }
    if (put_place(&writer->columns, &track->place, batch->place))
        shape |= SHAPE_HAS_PLACE;

    put_one(writer, COLUMN_TRACK, step(&memory->track, batch->track));
    put_one(writer, COLUMN_SHAPE, shape);
    put_one(writer, COLUMN_CLOCK_ERROR,
            step(&memory->clock_error, (uint64_t)batch->clock_error_ns));
    for (enum gtap_column column = COLUMN_SITE; column <= COLUMN_DURATION; column++)
        columns_put(&writer->columns, column, numbers_of(memory, column), batch->count);
}
