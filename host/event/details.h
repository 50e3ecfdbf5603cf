/* Details are an event's extra arguments. Each is packed into bytes as a type, key and value. */
#ifndef EVENT_DETAILS_H
#define EVENT_DETAILS_H

#include <string.h>

#include "event/batch.h"

/* Traces store these numbers. */
enum detail_type { DETAIL_INT, DETAIL_UINT, DETAIL_DOUBLE, DETAIL_BOOL, DETAIL_STRING };

/* Longer keys and strings are cut. */
enum {
    DETAIL_KEY_BYTES = 128,
    DETAIL_STRING_BYTES = 1024,
    DETAIL_MAX_BYTES = DETAIL_KEY_BYTES + DETAIL_STRING_BYTES + 3 * VARINT_MAX_BYTES
};

/* The keys under which PyTorch gives an operator's inputs: lists with an item for each. */
#define DETAIL_INPUT_DIMS "Input Dims"
#define DETAIL_INPUT_TYPES "Input type"
#define DETAIL_INPUT_VALUES "Concrete Inputs"

/* The keys under which a recording and PyTorch give the graph that a kernel is part of. */
#define DETAIL_GRAPH "graph"
#define DETAIL_GRAPH_ID "graph id"

/* The mark that PyTorch makes when it allocates or frees memory, and that mark's keys. */
#define ALLOCATION_MARK "[memory]"
#define DETAIL_DEVICE_TYPE "Device Type"
#define DETAIL_DEVICE_ID "Device Id"
#define DETAIL_TOTAL_ALLOCATED "Total Allocated"
#define DETAIL_TOTAL_RESERVED "Total Reserved"

struct detail {
    enum detail_type type;
    struct reader key;
    struct reader string;
    uint64_t bits; /* of a number or a truth value */
};

static inline bool detail_is(const struct detail *detail, const char *key)
{
    return detail->key.left == strlen(key) && !memcmp(detail->key.next, key, detail->key.left);
}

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
