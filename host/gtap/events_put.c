/* Writes a batch of events into a chunk's columns, which events_get.c reads back. */
#include "event/details.h"
#include "gtap/events.h"

/* Returns the zigzag-coded change from *last, and remembers the number there. */
static inline uint64_t change_from(uint64_t *last, uint64_t number)
{
    uint64_t difference = zigzag((int64_t)(number - *last));
    *last = number;
    return difference;
}

static inline uint64_t error_of_guess(struct guess *guess, uint64_t number)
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

static void put_column(struct events_writer *writer, enum gtap_column column, size_t count)
{
    columns_put(&writer->columns, column, numbers_of(&writer->memory, column), count);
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
        numbers_of(memory, COLUMN_GAP)[i] = error_of_guess(&site->gap, start - end);
        numbers_of(memory, COLUMN_DURATION)[i] = error_of_guess(&site->duration, duration);
        end = start + duration;
    }
    track->end = end;
}

/* A trace stores an accumulated span's turns in the place of its value. */
static const struct event *as_stored(const struct event *event, struct event *copy)
{
    if (LIKELY(!event_is_accumulated(event)))
        return event;

    *copy = *event;
    copy->value = event->turns;
    copy->turns = 0;
    return copy;
}

/* Returns whether any event has an optional field. */
static bool put_events(struct events_writer *writer, struct track_memory *track,
                       const struct batch *batch, struct buffer *item)
{
    struct events_memory *memory = &writer->memory;
    size_t counts[EVENT_FIELDS] = {0};
    size_t self_times = 0;
    unsigned all_fields = 0;

    for (size_t i = 0; i < batch->count; i++) {
        struct event copy;
        const struct event *event = as_stored(&batch->events[i], &copy);
        struct site_memory *site = site_of(writer, memory->sites.items, memory->chunk, event->site);
        uint64_t duration = (uint64_t)event->duration_ns;
        uint64_t end = (uint64_t)event->time_ns + duration;

        /* A span with others inside it starts long before the previous event's end, but ends soon
         * after it, so its gap is measured to its end. */
        uint64_t gap = (event->nested_ns ? end : (uint64_t)event->time_ns) - track->end;
        numbers_of(memory, COLUMN_SITE)[i] = event->site;
        numbers_of(memory, COLUMN_GAP)[i] = error_of_guess(&site->gap, gap);
        numbers_of(memory, COLUMN_DURATION)[i] = error_of_guess(&site->duration, duration);
        track->end = end;

        unsigned fields = event->details ? GTAP_HAS_DETAILS : 0;
        uint64_t self_plus_one = event->nested_ns ? duration - (uint64_t)event->nested_ns + 1 : 0;
        if (self_plus_one) {
            fields |= GTAP_HAS_SELF_TIME;
            numbers_of(memory, COLUMN_SELF_TIME)[self_times++] = self_plus_one;
        }

        UNROLL_FIELDS
        for (size_t field = 0; field < EVENT_FIELDS; field++) {
            const struct event_field *row = &event_fields[field];
            uint64_t *last = last_value_of(field, site, track);
            uint64_t number = field_get(event, row->offset, row->size);
            number = last ? change_from(last, number) : number;
            if (number) {
                fields |= row->bit;
                numbers_of(memory, COLUMN_FIRST_OPTIONAL + field)[counts[field]++] = number;
            }
        }
        numbers_of(memory, COLUMN_FIELDS)[i] = fields;
        all_fields |= fields;

        if (event->details) {
            struct reader details = details_of(batch, event);
            buffer_put_blob(item, details.next, details.left);
        }
    }

    put_column(writer, COLUMN_FIELDS, all_fields ? batch->count : 0);
    put_column(writer, COLUMN_SELF_TIME, self_times);
    for (size_t field = 0; field < EVENT_FIELDS; field++)
        put_column(writer, COLUMN_FIRST_OPTIONAL + field, counts[field]);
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

    put_one(writer, COLUMN_TRACK, change_from(&memory->track, batch->track));
    put_one(writer, COLUMN_SHAPE, shape);
    put_one(writer, COLUMN_CLOCK_ERROR,
            change_from(&memory->clock_error, (uint64_t)batch->clock_error_ns));
    for (enum gtap_column column = COLUMN_SITE; column <= COLUMN_DURATION; column++)
        put_column(writer, column, batch->count);
}
