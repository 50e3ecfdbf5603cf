/* Reads a batch of events from a chunk's columns, checking every number. It undoes events_put.c. */
#include <string.h>

#include "gtap/events.h"

static inline uint64_t apply_change(uint64_t *last, uint64_t difference)
{
    return *last += (uint64_t)unzigzag(difference);
}

static inline uint64_t correct_guess(struct guess *guess, uint64_t difference)
{
    uint64_t number = guess->number + (uint64_t)unzigzag(difference);
    guess_learn(guess, number);
    return number;
}

static struct site_memory *recall_site(struct events_reader *reader, uint64_t in_file)
{
    uint32_t number = renumbering_get(reader->numbers, CATALOG_SITES, in_file);
    struct site_memory *site =
        number == NONE ? NULL : vector_reach(&reader->memory.sites, struct site_memory, in_file);
    if (site)
        *site = (struct site_memory){reader->memory.chunk, .number = number,
                                     .kind = catalog_site(reader->catalog, number)->kind};
    return site;
}

/* Returns NULL for a site that the file has not defined. */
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

        uint64_t start = end + correct_guess(&site->gap, numbers_of(memory, COLUMN_GAP)[i]);
        uint64_t duration = correct_guess(&site->duration, numbers_of(memory, COLUMN_DURATION)[i]);
        if (!is_in_time(start, duration))
            return false;

        if (columns &&
            !columns_set_span(columns, i, site->number, (int64_t)start, (int64_t)duration)) {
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

/* Reads one number for each of the batch's events whose mask has `bit`. */
static void get_sparse_column(struct events_reader *reader, enum gtap_column column, size_t count,
                              unsigned bit)
{
    const uint64_t *fields = numbers_of(&reader->memory, COLUMN_FIELDS);
    size_t present = 0;
    for (size_t i = 0; bit && i < count; i++)
        present += (fields[i] & bit) != 0;
    columns_get(&reader->columns, column, numbers_of(&reader->memory, column), present);
}

/* Returns false if an event has a field that this gputap does not know. */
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

    uint64_t known_fields = GTAP_HAS_SELF_TIME | GTAP_HAS_DETAILS;
    get_sparse_column(reader, COLUMN_SELF_TIME, count, all_fields & GTAP_HAS_SELF_TIME);
    for (size_t field = 0; field < EVENT_FIELDS; field++) {
        unsigned bit = event_fields[field].bit;
        get_sparse_column(reader, COLUMN_FIRST_OPTIONAL + field, count, all_fields & bit);
        known_fields |= bit;
    }
    return !(all_fields & ~known_fields);
}

/* A trace stores an accumulated span's turns in the place of its value. Only spans have turns. */
static void take_turns(struct event *event)
{
    if (event->kind != EVENT_SPAN) {
        event->flags &= (uint8_t)~EVENT_ACCUMULATED;
        return;
    }

    event->turns = CLAMP(event->value, 1, EVENT_MAX_TURNS);
    event->value = 0;
    event->flags &= EVENT_ACCUMULATED | EVENT_HAS_CHANNEL;
}

/* Reads a batch that is not plain. Its details are not copied: they stay in `item`. */
static bool get_events(struct events_reader *reader, struct track_memory *track, size_t count,
                       struct reader *item)
{
    struct events_memory *memory = &reader->memory;
    const uint8_t *item_start = item->next;
    const uint64_t *self_times = numbers_of(memory, COLUMN_SELF_TIME);
    size_t taken[EVENT_FIELDS] = {0};

    for (size_t i = 0; i < count; i++) {
        struct site_memory *site = site_of(reader, numbers_of(memory, COLUMN_SITE)[i]);
        if (!site)
            return false;

        uint64_t fields = numbers_of(memory, COLUMN_FIELDS)[i];
        uint64_t duration = correct_guess(&site->duration, numbers_of(memory, COLUMN_DURATION)[i]);
        uint64_t start = track->end + correct_guess(&site->gap, numbers_of(memory, COLUMN_GAP)[i]);
        uint64_t self_plus_one = fields & GTAP_HAS_SELF_TIME ? *self_times++ : 0;
        start -= self_plus_one ? duration : 0;
        if (!is_in_time(start, duration) || self_plus_one > duration + 1)
            return false;

        track->end = start + duration;
        struct event *event = &reader->events[i];
        *event = (struct event){
            .time_ns = (int64_t)start,
            .duration_ns = (int64_t)duration,
            .nested_ns = self_plus_one ? (int64_t)(duration - (self_plus_one - 1)) : 0,
            .site = site->number,
            .kind = site->kind,
            .details = fields & GTAP_HAS_DETAILS ? (uint32_t)(item->next - item_start) + 1 : 0,
        };

        UNROLL_FIELDS
        for (size_t field = 0; field < EVENT_FIELDS; field++) {
            const struct event_field *row = &event_fields[field];
            uint64_t *last = last_value_of(field, site, track);
            uint64_t number =
                fields & row->bit
                    ? numbers_of(memory, COLUMN_FIRST_OPTIONAL + field)[taken[field]++]
                    : 0;
            field_set(event, row->offset, row->size, last ? apply_change(last, number) : number);
        }

        if (UNLIKELY(event_is_accumulated(event)))
            take_turns(event);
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
    batch->track = renumbering_get(reader->numbers, CATALOG_TRACKS,
                                   apply_change(&memory->track, get_one(reader, COLUMN_TRACK)));
    batch->clock_error_ns =
        (int64_t)apply_change(&memory->clock_error, get_one(reader, COLUMN_CLOCK_ERROR));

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
