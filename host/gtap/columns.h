/* A .gtap chunk stores its events in columns, one for each field, since similar numbers compress
 * well together. A column is two planes: the numbers' low bytes, and the rest as varints. */
#ifndef GTAP_COLUMNS_H
#define GTAP_COLUMNS_H

#include "base/buffer.h"
#include "event/event.h"

/* Traces store these numbers. docs/trace-format.md says what each column holds. */
enum gtap_column {
    COLUMN_TRACK,
    COLUMN_SHAPE,
    COLUMN_PLACE,
    COLUMN_CLOCK_ERROR,
    COLUMN_SITE,
    COLUMN_GAP,
    COLUMN_DURATION,
    COLUMN_FIELDS,
    COLUMN_SELF_TIME,
    COLUMN_FIRST_OPTIONAL, /* one for each row of event_fields */
    GTAP_COLUMNS = COLUMN_FIRST_OPTIONAL + EVENT_FIELDS
};

enum { GTAP_PLANES = 2 * GTAP_COLUMNS };

/* All zeros is an empty one. */
struct column_writer {
    struct buffer planes[GTAP_PLANES];
    size_t size;
};

void columns_put(struct column_writer *writer, enum gtap_column column, const uint64_t *numbers,
                 size_t count);

/* Appends each plane to the chunk as an item, and empties the writer. */
void columns_move(struct column_writer *writer, struct buffer *chunk);
void columns_free(struct column_writer *writer);

struct column_reader {
    struct reader planes[GTAP_PLANES];
    bool failed; /* a column ran out, and gave zeros */
};

/* columns_find locates a chunk's planes, and columns_get takes a column's next `count` numbers. */
void columns_find(struct column_reader *reader, struct reader chunk);
void columns_get(struct column_reader *reader, enum gtap_column column, uint64_t *numbers,
                 size_t count);

#endif
