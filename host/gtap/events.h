/* Stores batches of events in a chunk's columns, and reads them back. Numbers are stored as changes
 * from earlier ones of their site or track in the chunk, which writer and reader both remember. */
#ifndef GTAP_EVENTS_H
#define GTAP_EVENTS_H

#include "event/catalog_fields.h"
#include "gtap/columns.h"

/* A batch's shape is its count, above these bits. */
enum { SHAPE_HAS_FIELDS = 1, SHAPE_HAS_PLACE = 2, SHAPE_PLAIN = 4, SHAPE_BITS = 3 };

/* The bits of an event's mask of fields that have no row in event_fields. */
enum { GTAP_HAS_SELF_TIME = 1, GTAP_HAS_DETAILS = 64 };

/* Predicts a site's next gap or duration. The guess is an earlier value near the running mean,
 * because real values are whole numbers of timer steps and so repeat exactly, unlike the mean. */
struct guess {
    uint64_t number;
    uint64_t mean;
};

static inline void guess_learn(struct guess *guess, uint64_t number)
{
    uint64_t off = number - guess->mean;
    guess->number = zigzag((int64_t)off) < zigzag((int64_t)(guess->number - guess->mean))
                        ? number
                        : guess->number;
    guess->mean += (uint64_t)((int64_t)off >> 3);
}

/* What is remembered of a site, and below of a track. Each counts as all zeros when its `chunk` is
 * an earlier one. Arithmetic on them wraps. */
struct site_memory {
    uint64_t chunk;
    struct guess gap;
    struct guess duration;
    uint32_t number; /* the reader's, in its catalog */
    uint8_t kind;
    uint64_t last[EVENT_FIELDS];
};

struct track_memory {
    uint64_t chunk;
    uint64_t end;
    struct place place;
    uint64_t last[EVENT_FIELDS];
};

/* Returns the last value of an optional field that is stored as a change, or else NULL. */
static inline uint64_t *last_value_of(size_t field, struct site_memory *site,
                                      struct track_memory *track)
{
    if (event_fields[field].coding == STORE_AS_IS)
        return NULL;
    return event_fields[field].coding == STORE_CHANGE_IN_SITE ? &site->last[field]
                                                              : &track->last[field];
}

struct events_memory {
    struct vector sites;
    struct vector tracks;
    uint64_t chunk; /* from 1 */
    uint64_t track;
    uint64_t clock_error;

    /* The columns of the current batch, unpacked. */
    uint64_t numbers[GTAP_COLUMNS - COLUMN_SITE][BATCH_EVENTS];
};

static inline uint64_t *numbers_of(struct events_memory *memory, enum gtap_column column)
{
    return memory->numbers[column - COLUMN_SITE];
}

static inline void events_memory_start_chunk(struct events_memory *memory)
{
    memory->chunk++;
    memory->track = memory->clock_error = 0;
}

/* Returns what is remembered of the track in this chunk, or NULL if memory ran out. */
static inline struct track_memory *events_memory_track(struct events_memory *memory,
                                                       uint64_t number)
{
    struct track_memory *track = vector_reach(&memory->tracks, struct track_memory, number);
    if (track && track->chunk != memory->chunk)
        *track = (struct track_memory){.chunk = memory->chunk, .place = NOWHERE};
    return track;
}

static inline void events_memory_free(struct events_memory *memory)
{
    vector_free(&memory->sites);
    vector_free(&memory->tracks);
}

struct events_writer {
    struct events_memory memory;
    struct column_writer columns;
    /* Called before a site's first event in a chunk. */
    void (*use_site)(struct events_writer *writer, uint32_t site);
};

/* Adds the batch to the columns, and its details to `item`, which fails if memory ran out. */
void gtap_put_events(struct events_writer *writer, const struct catalog *catalog,
                     const struct batch *batch, struct buffer *item);

struct events_reader {
    struct events_memory memory;
    struct column_reader columns;
    const struct catalog *catalog;
    const struct renumbering *numbers;
    struct columns spans;
    struct event events[BATCH_EVENTS];
};

/* Returns the chunk's next batch, valid until the next call. A bad one sets item->failed. */
struct batch gtap_get_events(struct events_reader *reader, struct reader *item);

#endif
