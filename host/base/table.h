/* A hash table whose rows never move, and are numbered in the order they were added. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/vector.h"

/* All zeros is empty. A row starts with its key, which is compared as bytes, so has no padding. */
struct table {
    struct vector entries;
    uint32_t *slots; /* a row's number + 1, or 0 */
    size_t slot_count;
    size_t held_bytes; /* as base/held.h counts them */
};

uint64_t hash_bytes(const void *bytes, size_t size);

/* These return a row's number, or NONE. table_intern adds a zeroed row if the key is new. */
uint32_t table_find(const struct table *table, const void *key, size_t key_size);
uint32_t table_intern(struct table *table, const void *key, size_t key_size, size_t row_size);

/* As table_intern, but once there are `max_rows` rows it only finds. */
static inline uint32_t table_intern_within(struct table *table, const void *key, size_t key_size,
                                           size_t row_size, uint32_t max_rows)
{
    return table->entries.count < max_rows ? table_intern(table, key, key_size, row_size)
                                           : table_find(table, key, key_size);
}

/* Returns the row with that number, or NULL for NONE. */
void *table_row(const struct table *table, uint32_t number);

/* These return the row for `*key`, or NULL. table_put adds a zeroed row of `type` for a new key. */
#define table_get(table, key) table_row(table, table_find(table, key, sizeof *(key)))
#define table_put(table, key, type) \
    ((type *)table_row(table, table_intern(table, key, sizeof *(key), sizeof(type))))

void table_free(struct table *table);

static inline uint32_t table_count(const struct table *table)
{
    return (uint32_t)table->entries.count;
}

#define table_each(table, type, row)                                                   \
    for (uint32_t row##_number = 0; row##_number < table_count(table); row##_number++) \
        for (type *row = table_row(table, row##_number); row; row = NULL)

#endif
