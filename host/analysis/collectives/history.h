/* The latest operations of one rank, function and peer, by sequence, for matching with others'. */
#ifndef ANALYSIS_COLLECTIVES_HISTORY_H
#define ANALYSIS_COLLECTIVES_HISTORY_H

#include "base/macros.h"

struct history_entry {
    uint64_t sequence; /* + 1; 0 in an empty slot */
    int64_t end_ns;
    float duration_ns; /* negative if it was not timed */
    uint32_t signature;
};

/* All zeros is an empty one. */
struct history {
    struct history_entry *entries; /* at their sequence, modulo the capacity */
    size_t capacity;
    uint64_t added;
    uint64_t first;   /* sequence */
    uint64_t highest; /* sequence */
};

/* It grows to `most` entries, a power of two, and then overwrites. */
void history_add(struct history *history, struct history_entry entry, size_t most);
void history_free(struct history *history);

static inline const struct history_entry *history_find(const struct history *history,
                                                       uint64_t sequence)
{
    if (!history->capacity || !sequence)
        return NULL;
    const struct history_entry *entry = &history->entries[sequence & (history->capacity - 1)];
    return entry->sequence == sequence ? entry : NULL;
}

/* The lowest sequence that it could hold. */
static inline uint64_t history_lowest(const struct history *history)
{
    return history->highest < history->capacity ? 1 : history->highest - history->capacity + 1;
}

#define history_each(history, sequence)               \
    for (uint64_t sequence = history_lowest(history); \
         (history)->capacity && sequence - 1 < (history)->highest; sequence++)

#endif
