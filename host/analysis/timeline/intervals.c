/* Builds a union of time intervals, and measures its length. */
#include "analysis/timeline/intervals.h"

#include <string.h>

static void absorb(struct interval *into, struct interval other)
{
    int64_t shared_ns = MIN(into->end_ns, other.end_ns) - MAX(into->start_ns, other.start_ns);
    *into = (struct interval){MIN(into->start_ns, other.start_ns), MAX(into->end_ns, other.end_ns),
                              MAX(into->holes_ns + other.holes_ns - shared_ns, 0)};
}

void intervals_add(struct intervals *intervals, int64_t start_ns, int64_t end_ns)
{
    struct vector *items = &intervals->items;
    struct interval added = {start_ns, end_ns, 0};

    for (; items->count > 0; items->count--) {
        const struct interval *last = vector_at(items, struct interval, items->count - 1);
        if (last->end_ns < added.start_ns || last->start_ns > added.end_ns)
            break;
        absorb(&added, *last);
    }
    intervals->merged = MIN(intervals->merged, items->count);

    bool follows = intervals->merged == items->count &&
                   (!items->count ||
                    vector_at(items, struct interval, items->count - 1)->end_ns < added.start_ns);
    struct interval *slot = vector_push(items, struct interval);
    if (slot)
        *slot = added;
    intervals->merged += slot && follows;
    intervals->failed |= !slot;

    if (items->count > 2 * intervals->merged + 1024)
        intervals_merge(intervals);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct interval *)a)->start_ns, ((const struct interval *)b)->start_ns);
}

void intervals_merge(struct intervals *intervals)
{
    if (intervals->merged == intervals->items.count)
        return;

    vector_sort(&intervals->items, struct interval, by_start);
    struct interval *first = intervals->items.items;
    struct interval *last = first;
    for (const struct interval *next = first + 1; next < first + intervals->items.count; next++) {
        if (next->start_ns <= last->end_ns)
            absorb(last, *next);
        else
            *++last = *next;
    }
    intervals->merged = intervals->items.count = (size_t)(last - first) + 1;
}

int64_t intervals_total_ns(const struct intervals *intervals)
{
    int64_t total_ns = 0;
    vector_each (&intervals->items, const struct interval, item)
        total_ns += item->end_ns - item->start_ns - item->holes_ns;
    return total_ns;
}

static int ends_by(const void *interval, const void *time_ns)
{
    return ((const struct interval *)interval)->end_ns <= *(const int64_t *)time_ns ? -1 : 1;
}

int64_t intervals_within_ns(const struct intervals *intervals, int64_t start_ns, int64_t end_ns)
{
    const struct interval *items = intervals->items.items;
    size_t low = vector_count_before(&intervals->items, struct interval, &start_ns, ends_by);

    int64_t total_ns = 0;
    for (; low < intervals->items.count && items[low].start_ns < end_ns; low++)
        total_ns += MIN(items[low].end_ns, end_ns) - MAX(items[low].start_ns, start_ns);
    return MAX(total_ns, 0);
}

int64_t intervals_end_of_part(const struct intervals *intervals, int64_t start_ns, int64_t end_ns,
                              bool *is_inside)
{
    size_t ended = vector_count_before(&intervals->items, struct interval, &start_ns, ends_by);
    const struct interval *next = vector_get(&intervals->items, struct interval, ended);
    *is_inside = next && next->start_ns <= start_ns;
    return next ? MIN(end_ns, *is_inside ? next->end_ns : next->start_ns) : end_ns;
}

void intervals_compact(struct intervals *intervals)
{
    intervals_merge(intervals);
    struct interval *items = intervals->items.items;
    size_t folded = intervals->items.count / 2;
    if (folded < 2)
        return;

    for (size_t i = 1; i < folded; i++)
        absorb(items, items[i]);
    memmove(items + 1, items + folded, (intervals->items.count - folded) * sizeof *items);
    intervals->merged = intervals->items.count -= folded - 1;
}

void intervals_free(struct intervals *intervals)
{
    vector_free(&intervals->items);
    intervals->merged = 0;
}
