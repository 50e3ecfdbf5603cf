/* The simulator's future events, as a heap that gives the earliest first. */
#ifndef SUPPORT_PIPELINES_AGENDA_H
#define SUPPORT_PIPELINES_AGENDA_H

#include "support/pipelines/workload.h"

struct appointment {
    int64_t time_ns;
    uint32_t lane;    /* that goes on then, or NONE */
    uint32_t counter; /* that a copy signals then, if there is no lane */
};

static inline int64_t agenda_next_ns(const struct vector *agenda)
{
    return agenda->count ? vector_at(agenda, struct appointment, 0)->time_ns : INT64_MAX;
}

static inline void agenda_add(struct vector *agenda, struct appointment added)
{
    if (agenda->count == agenda->capacity)
        sim_must(vector_reserve(agenda, struct appointment, 1) ? agenda : NULL);

    struct appointment *heap = agenda->items;
    size_t at = agenda->count++;
    for (; at > 0 && heap[(at - 1) / 2].time_ns > added.time_ns; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static inline struct appointment agenda_take(struct vector *agenda)
{
    struct appointment *heap = agenda->items;
    struct appointment first = heap[0];
    struct appointment last = heap[--agenda->count];

    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < agenda->count; at = child) {
        child += child + 1 < agenda->count && heap[child + 1].time_ns < heap[child].time_ns;
        if (heap[child].time_ns >= last.time_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

#endif
