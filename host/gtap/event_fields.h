/* Lists the optional fields of an event that a .gtap trace stores. Each has a column, which holds a
 * number only for the events where that number is not 0. */
#ifndef GTAP_EVENT_FIELDS_H
#define GTAP_EVENT_FIELDS_H

#include "base/field.h"
#include "event/event.h"

/* Each event has a mask of the fields that it has. These two of its bits are not in the table. */
enum { GTAP_HAS_OWN_TIME = 1, GTAP_HAS_DETAILS = 64 };

/* A row's place gives its column, and traces store both that and its bit: only add to the end. */
static const struct optional_field {
    unsigned bit;
    size_t offset;
    size_t size;
    enum { STORE_AS_IS, STORE_CHANGE_IN_SITE, STORE_CHANGE_IN_TRACK } coding;
} optional_fields[] = {
    {2, FIELD_OF(struct event, flags), STORE_AS_IS},
    {4, FIELD_OF(struct event, value), STORE_CHANGE_IN_SITE},
    {8, FIELD_OF(struct event, bytes), STORE_CHANGE_IN_SITE},
    {16, FIELD_OF(struct event, id), STORE_CHANGE_IN_TRACK},
    {32, FIELD_OF(struct event, channel), STORE_AS_IS},
};

enum { OPTIONAL_FIELDS = COUNT_OF(optional_fields) };

/* Goes before a loop over the table. Unrolled, each row compiles to the code for its own field. */
#define UNROLL_FIELDS _Pragma("GCC unroll 16")

#endif
