/* A history keeps a rank's latest operations of one function (and peer), indexed by sequence
 * number, so that they can be matched with other ranks'. Sequence numbers here count from 1. */
#ifndef ANALYSIS_COLLECTIVES_HISTORY_H
#define ANALYSIS_COLLECTIVES_HISTORY_H

#include "base/macros.h"

struct history_entry {
    uint64_t sequence; /* 0 in an empty slot */
    int64_t end_ns;
    float duration_ns;  /* negative if it was not timed */
    uint32_t signature; /* its row in the table of signatures, or NONE */
};

/* A zeroed history is empty. */
struct history {
    struct history_entry *entries; /* indexed by sequence number, modulo the capacity */
    size_t capacity;
    uint64_t added;
    uint64_t first; /* the lowest and the highest sequence number that were added */
    uint64_t highest;
};

/* The history grows to `max_entries` entries, a power of two, and then overwrites its oldest. */
void history_add(struct history *history, struct history_entry entry, size_t max_entries);
void history_free(struct history *history);

static inline const struct history_entry *history_find(const struct history *history,
                                                       uint64_t sequence)
{
    if (!history->capacity || !sequence)
        return NULL;
    const struct history_entry *entry = &history->entries[sequence & (history->capacity - 1)];
    return entry->sequence == sequence ? entry : NULL;
}

/* Returns the lowest sequence number that the ring could still hold. */
static inline uint64_t history_lowest(const struct history *history)
{
    return history->highest < history->capacity ? 1 : history->highest - history->capacity + 1;
}

#define history_each(history, sequence)               \
    for (uint64_t sequence = history_lowest(history); \
         (history)->capacity && sequence - 1 < (history)->highest; sequence++)

#endif
