/* Keeps a rank's latest operations for matching with other ranks', in a ring buffer that grows. */
#include "analysis/collectives/history.h"

#include <stdlib.h>

enum { MAX_SLOTS_PER_ENTRY = 256 };

static bool grow(struct history *history)
{
    size_t capacity = MAX(2 * history->capacity, 16);
    struct history_entry *entries = calloc(capacity, sizeof *entries);
    if (!entries)
        return false;

    for (size_t i = 0; i < history->capacity; i++)
        if (history->entries[i].sequence)
            entries[history->entries[i].sequence & (capacity - 1)] = history->entries[i];
    free(history->entries);
    history->entries = entries;
    history->capacity = capacity;
    return true;
}

/* Operations can finish out of order or be lost, so the ring is kept half empty until its limit. */
void history_add(struct history *history, struct history_entry entry, size_t max_entries)
{
    if (2 * history->added >= history->capacity && history->capacity < max_entries)
        grow(history);

    /* PyTorch numbers all functions together, so one function's sequences have gaps. */
    history->first = history->added ? MIN(history->first, entry.sequence) : entry.sequence;
    while (entry.sequence - history->first >= history->capacity &&
           history->capacity < MIN(max_entries, MAX_SLOTS_PER_ENTRY * history->added) &&
           grow(history))
        continue;
    if (!history->capacity)
        return;

    history->entries[entry.sequence & (history->capacity - 1)] = entry;
    history->highest = MAX(history->highest, entry.sequence);
    history->added++;
}

void history_free(struct history *history)
{
    free(history->entries);
    *history = (struct history){0};
}
