/* A hash table with open addressing, over rows allocated one by one. */
#include "base/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/held.h"

enum { ROW_OVERHEAD_BYTES = 48 }; /* its entry, its slots and malloc's header */

struct entry {
    void *row;
    uint32_t hash;
    uint32_t key_size;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    uint128 product = (uint128)(hash ^ word) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t hash = size + 0x243f6a8885a308d3U;
    uint64_t word;

    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }

    for (word = 0; size > 0; size--)
        word = word << 8 | (unsigned char)*next++;
    return mix(hash, word);
}

/* Returns the slot that holds the key, or the empty one where it belongs. */
static uint32_t *probe(const struct table *table, const void *key, size_t key_size, uint32_t hash)
{
    for (size_t position = hash;; position++) {
        uint32_t *slot = &table->slots[position & (table->slot_count - 1)];
        if (!*slot)
            return slot;

        const struct entry *entry = vector_at(&table->entries, struct entry, *slot - 1);
        if (entry->hash == hash && entry->key_size == key_size &&
            !memcmp(entry->row, key, key_size))
            return slot;
    }
}

static bool grow(struct table *table)
{
    size_t slot_count = table->slot_count ? 2 * table->slot_count : 16;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;

    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;

    uint32_t number = 0;
    vector_each (&table->entries, const struct entry, entry)
        *probe(table, entry->row, entry->key_size, entry->hash) = ++number;
    return true;
}

uint32_t table_find(const struct table *table, const void *key, size_t key_size)
{
    if (!table->slots)
        return NONE;
    return *probe(table, key, key_size, (uint32_t)hash_bytes(key, key_size)) - 1;
}

uint32_t table_intern(struct table *table, const void *key, size_t key_size, size_t row_size)
{
    if (2 * table->entries.count >= table->slot_count && !grow(table))
        return table_find(table, key, key_size);

    uint32_t hash = (uint32_t)hash_bytes(key, key_size);
    uint32_t *slot = probe(table, key, key_size, hash);
    if (*slot)
        return *slot - 1;

    void *row = calloc(1, row_size);
    struct entry *entry = row ? vector_push(&table->entries, struct entry) : NULL;
    if (!entry) {
        free(row);
        return NONE;
    }

    *entry = (struct entry){memcpy(row, key, key_size), hash, (uint32_t)key_size};
    *slot = table_count(table);
    table->held_bytes += row_size + ROW_OVERHEAD_BYTES;
    held_add(row_size + ROW_OVERHEAD_BYTES);
    return *slot - 1;
}

void *table_row(const struct table *table, uint32_t number)
{
    return number == NONE ? NULL : vector_at(&table->entries, struct entry, number)->row;
}

void table_free(struct table *table)
{
    vector_each (&table->entries, struct entry, entry)
        free(entry->row);
    vector_free(&table->entries);
    free(table->slots);
    held_subtract(table->held_bytes);
    *table = (struct table){0};
}
