/* Details are an event's extra arguments. Each is packed into bytes as a type, key and value. */
#ifndef EVENT_DETAILS_H
#define EVENT_DETAILS_H

#include "event/batch.h"

/* Traces store these numbers. */
enum detail_type { DETAIL_INT, DETAIL_UINT, DETAIL_DOUBLE, DETAIL_BOOL, DETAIL_STRING };

/* Longer keys and strings are cut. */
enum {
    DETAIL_KEY_BYTES = 128,
    DETAIL_STRING_BYTES = 1024,
    DETAIL_MAX_BYTES = DETAIL_KEY_BYTES + DETAIL_STRING_BYTES + 3 * VARINT_MAX_BYTES
};

struct detail {
    enum detail_type type;
    struct reader key;
    struct reader string;
    uint64_t bits; /* of a number or a truth value */
};

/* Packs one detail into `out`, which has DETAIL_MAX_BYTES. Returns how many it wrote. */
size_t detail_pack(uint8_t *out, enum detail_type type, const char *key, uint64_t bits,
                   const char *string);

void details_put(struct buffer *details, enum detail_type type, const char *key, uint64_t bits,
                 const char *string);
void details_put_uint(struct buffer *details, const char *key, uint64_t value);
void details_put_string(struct buffer *details, const char *key, const char *value);

/* Adds an event's details, which may be NULL, to those of its batch. */
void event_put_details(struct event *event, struct buffer *of_batch, const struct buffer *details);

/* details_next unpacks, one by one, what details_of returns. It gives false at the end. */
struct reader details_of(const struct batch *batch, const struct event *event);
bool details_next(struct reader *details, struct detail *detail);

#endif
