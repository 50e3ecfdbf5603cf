/* Reads and writes an unsigned field of 1, 4 or 8 bytes, for code that a table of fields drives. */
#ifndef BASE_FIELD_H
#define BASE_FIELD_H

#include "base/macros.h"

/* A field's offset and size, as two initialisers or arguments. */
#define FIELD_OF(type, member) offsetof(type, member), sizeof(((type *)0)->member)

static inline uint64_t field_get(const void *object, size_t offset, size_t size)
{
    const void *field = (const char *)object + offset;
    return size == 8   ? *(const uint64_t *)field
           : size == 4 ? *(const uint32_t *)field
                       : *(const uint8_t *)field;
}

static inline void field_set(void *object, size_t offset, size_t size, uint64_t value)
{
    void *field = (char *)object + offset;
    if (size == 8)
        *(uint64_t *)field = value;
    else if (size == 4)
        *(uint32_t *)field = (uint32_t)value;
    else
        *(uint8_t *)field = (uint8_t)value;
}

#endif
