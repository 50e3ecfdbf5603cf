/* A chunk's columns: the numbers of all its events, gathered by field, so that like compresses with
 * like. Each is two planes, one of the numbers' low bytes and one of the rest. */
#ifndef GTAP_COLUMNS_H
#define GTAP_COLUMNS_H

#include "base/buffer.h"
#include "gtap/event_fields.h"

/* Stored in traces. */
enum gtap_column {
    COLUMN_TRACK,
    COLUMN_SHAPE,
    COLUMN_PLACE,
    COLUMN_CLOCK_ERROR,
    COLUMN_SITE,
    COLUMN_GAP,
    COLUMN_DURATION,
    COLUMN_FIELDS,
    COLUMN_OWN_TIME,
    COLUMN_FIRST_OPTIONAL, /* one for each row of optional_fields */
    GTAP_COLUMNS = COLUMN_FIRST_OPTIONAL + OPTIONAL_FIELDS
};

enum { GTAP_PLANES = 2 * GTAP_COLUMNS };

/* All zeros is an empty one. */
struct column_writer {
    struct buffer planes[GTAP_PLANES];
    size_t size;
};

void columns_put(struct column_writer *writer, enum gtap_column column, const uint64_t *numbers,
                 size_t count);

/* Appends them to the chunk as items, and empties them. */
void columns_move(struct column_writer *writer, struct buffer *chunk);
void columns_free(struct column_writer *writer);

struct column_reader {
    struct reader planes[GTAP_PLANES];
    bool failed; /* a column ran out, and gave zeros */
};

void columns_find(struct column_reader *reader, struct reader chunk);
void columns_get(struct column_reader *reader, enum gtap_column column, uint64_t *numbers,
                 size_t count);

#endif
