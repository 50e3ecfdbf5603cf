/* Reads and writes an unsigned field of up to 8 bytes, for code that a table of fields drives. */
#ifndef BASE_FIELD_H
#define BASE_FIELD_H

#include <string.h>

#include "base/macros.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a number's low bytes come first");

/* A field's offset and size, as two initialisers or arguments. */
#define FIELD_OF(type, member) offsetof(type, member), sizeof(((type *)0)->member)

/* Goes before a loop over a constant table, so that each row compiles to code for its field. */
#define UNROLL_FIELDS _Pragma("GCC unroll 16")

static inline uint64_t field_get(const void *object, size_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)object + offset, size);
    return value;
}

static inline void field_set(void *object, size_t offset, size_t size, uint64_t value)
{
    memcpy((char *)object + offset, &value, size);
}

#endif
