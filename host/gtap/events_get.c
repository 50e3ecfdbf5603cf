/* Reading a batch from a chunk's columns, and trusting none of it. events_put.c is its mirror.
 */
#include <string.h>

#include "gtap/events.h"

static inline uint64_t step(uint64_t *last, uint64_t difference)
{
    return *last += (uint64_t)unzigzag(difference);
}

static inline uint64_t miss(struct guess *guess, uint64_t difference)
{
    uint64_t number = guess->number + (uint64_t)unzigzag(difference);
    guess_learn(guess, number);
    return number;
}

static uint32_t look_up(const struct vector *numbers, uint64_t in_file)
{
    const uint32_t *number = vector_get(numbers, uint32_t, in_file);
    return number ? *number - 1 : NONE;
}

static struct site_memory *recall_site(struct events_reader *reader, uint64_t in_file)
{
    uint32_t number = look_up(reader->sites, in_file);
    struct site_memory *site =
        number == NONE ? NULL : vector_reach(&reader->memory.sites, struct site_memory, in_file);
    if (site)
        *site = (struct site_memory){reader->memory.chunk, .number = number,
                                     .kind = catalog_site(reader->catalog, number)->kind};
    return site;
}

/* NULL for one that is not defined. */
static inline struct site_memory *site_of(struct events_reader *reader, uint64_t in_file)
{
    struct site_memory *site = vector_get(&reader->memory.sites, struct site_memory, in_file);
    return LIKELY(site && site->chunk == reader->memory.chunk) ? site
                                                               : recall_site(reader, in_file);
}

static inline bool is_in_time(uint64_t start, uint64_t duration)
{
    const uint64_t limit = EVENT_TIME_LIMIT_NS;
    return start + limit <= 2 * limit && duration <= limit - start;
}

/* Reads a plain batch into columns or, if its times do not fit there, into events. */
static bool get_spans(struct events_reader *reader, struct track_memory *track, struct batch *batch)
{
    struct events_memory *memory = &reader->memory;
    struct columns *columns = &reader->spans;
    uint64_t end = track->end;

    for (size_t i = 0, count = batch->count; i < count; i++) {
        struct site_memory *site = site_of(reader, numbers_of(memory, COLUMN_SITE)[i]);
        if (!site || site->kind != EVENT_SPAN)
            return false;

        uint64_t start = end + miss(&site->gap, numbers_of(memory, COLUMN_GAP)[i]);
        uint64_t duration = miss(&site->duration, numbers_of(memory, COLUMN_DURATION)[i]);
        if (!is_in_time(start, duration))
            return false;

        if (columns && !columns_set_span(columns, i, site->number, (int64_t)start, (int64_t)duration)) {
            columns_to_events(columns, i, reader->events);
            columns = NULL;
        }
        if (!columns)
            reader->events[i] = (struct event){
                .time_ns = (int64_t)start, .duration_ns = (int64_t)duration, .site = site->number};
        end = start + duration;
    }
    track->end = end;
    batch->columns = columns;
    return true;
}

static bool get_optional_columns(struct events_reader *reader, size_t count, bool has_fields)
{
    uint64_t *fields = numbers_of(&reader->memory, COLUMN_FIELDS);
    if (!has_fields) {
        memset(fields, 0, count * sizeof *fields);
        return true;
    }

    uint64_t all_fields = 0;
    columns_get(&reader->columns, COLUMN_FIELDS, fields, count);
    for (size_t i = 0; i < count; i++)
        all_fields |= fields[i];

    for (unsigned field = 0; field < OPTIONAL_COLUMNS; field++) {
        size_t present = 0;
        for (size_t i = 0; (all_fields >> field & 1) && i < count; i++)
            present += fields[i] >> field & 1;
        columns_get(&reader->columns, COLUMN_OWN_TIME + field,
                    numbers_of(&reader->memory, COLUMN_OWN_TIME + field), present);
    }
    return all_fields < (uint64_t)2 * GTAP_HAS_DETAILS;
}

/* The file has a span's turns in its value's place. Nothing but a span has turns. */
static void take_turns(struct event *event)
{
    if (event->kind != EVENT_SPAN) {
        event->flags &= (uint8_t)~EVENT_ACCUMULATED;
        return;
    }

    event->bytes = CLAMP(event->value, 1, EVENT_MAX_TURNS);
    event->value = 0;
    event->flags &= EVENT_ACCUMULATED | EVENT_HAS_CHANNEL;
}

/* Details stay where they are in the item, which is what the batch is given. */
static bool get_events(struct events_reader *reader, struct track_memory *track, size_t count,
                       struct reader *item)
{
    struct events_memory *memory = &reader->memory;
    const uint8_t *item_start = item->next;
    size_t taken[OPTIONAL_COLUMNS] = {0};

    for (size_t i = 0; i < count; i++) {
        struct site_memory *site = site_of(reader, numbers_of(memory, COLUMN_SITE)[i]);
        if (!site)
            return false;

        uint64_t fields = numbers_of(memory, COLUMN_FIELDS)[i];
        uint64_t optional[OPTIONAL_COLUMNS];
#pragma GCC unroll 6
        for (unsigned field = 0; field < OPTIONAL_COLUMNS; field++)
            optional[field] = fields >> field & 1
                                  ? numbers_of(memory, COLUMN_OWN_TIME + field)[taken[field]++]
                                  : 0;

        uint64_t duration = miss(&site->duration, numbers_of(memory, COLUMN_DURATION)[i]);
        uint64_t start = track->end + miss(&site->gap, numbers_of(memory, COLUMN_GAP)[i]);
        uint64_t own = optional[0];
        start -= own ? duration : 0;
        if (!is_in_time(start, duration) || own > duration + 1)
            return false;

        track->end = start + duration;
        reader->events[i] = (struct event){
            .time_ns = (int64_t)start,
            .duration_ns = (int64_t)duration,
            .nested_ns = own ? (int64_t)(duration - (own - 1)) : 0,
            .flags = (uint8_t)optional[COLUMN_FLAGS - COLUMN_OWN_TIME],
            .value = step(&site->value, optional[COLUMN_VALUE - COLUMN_OWN_TIME]),
            .bytes = step(&site->bytes, optional[COLUMN_BYTES - COLUMN_OWN_TIME]),
            .id = step(&track->id, optional[COLUMN_ID - COLUMN_OWN_TIME]),
            .channel = (uint32_t)optional[COLUMN_CHANNEL - COLUMN_OWN_TIME],
            .site = site->number,
            .kind = site->kind,
            .details = fields & GTAP_HAS_DETAILS ? (uint32_t)(item->next - item_start) + 1 : 0,
        };
        if (UNLIKELY(event_is_accumulated(&reader->events[i])))
            take_turns(&reader->events[i]);
        if (fields & GTAP_HAS_DETAILS)
            reader_blob(item);
    }
    return true;
}

static struct place get_place(struct column_reader *columns)
{
    uint64_t numbers[3];
    columns_get(columns, COLUMN_PLACE, numbers, COUNT_OF(numbers));
    return (struct place){unzigzag(numbers[0]), (int32_t)unzigzag(numbers[1]),
                          (int32_t)unzigzag(numbers[2])};
}

static uint64_t get_one(struct events_reader *reader, enum gtap_column column)
{
    uint64_t number;
    columns_get(&reader->columns, column, &number, 1);
    return number;
}

static bool get_batch(struct events_reader *reader, struct batch *batch, struct reader *item)
{
    struct events_memory *memory = &reader->memory;
    uint64_t shape = get_one(reader, COLUMN_SHAPE);
    batch->count = shape >> SHAPE_BITS;
    batch->track = look_up(reader->tracks, step(&memory->track, get_one(reader, COLUMN_TRACK)));
    batch->clock_error_ns =
        (int64_t)step(&memory->clock_error, get_one(reader, COLUMN_CLOCK_ERROR));

    struct track_memory *track =
        batch->track == NONE ? NULL : events_memory_track(memory, memory->track);
    if (!track || batch->count > BATCH_EVENTS || !is_in_time(memory->clock_error, 0))
        return false;

    if (shape & SHAPE_HAS_PLACE)
        track->place = get_place(&reader->columns);
    batch->place = track->place;
    for (enum gtap_column column = COLUMN_SITE; column <= COLUMN_DURATION; column++)
        columns_get(&reader->columns, column, numbers_of(memory, column), batch->count);

    if (!(shape & SHAPE_PLAIN))
        return get_optional_columns(reader, batch->count, shape & SHAPE_HAS_FIELDS) &&
               get_events(reader, track, batch->count, item);

    reader->spans.room = reader->events;
    batch->plain = true;
    return catalog_track(reader->catalog, batch->track)->origin == ORIGIN_DEVICE &&
           get_spans(reader, track, batch);
}

struct batch gtap_get_events(struct events_reader *reader, struct reader *item)
{
    struct batch batch = {.events = reader->events, .details = *item};
    bool is_sound = get_batch(reader, &batch, item);
    item->failed |= !is_sound || reader->columns.failed;
    return batch;
}
