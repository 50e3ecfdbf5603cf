/* Summing many short durations at once, with the widest vectors that the CPU has. */
#ifndef EVENT_DURATIONS_H
#define EVENT_DURATIONS_H

#include "event/summary.h"

/* Below this, the squares of a whole batch fit in 64 bits. */
#define DURATIONS_LIMIT_NS (1 << 27)

struct durations {
    const uint32_t *ns;
    size_t count; /* 1 to BATCH_EVENTS */
    uint64_t total;
    uint64_t squares;
    uint32_t min;
    uint32_t max;
};

/* Computes the total, squares, min and max from `ns` and `count`. */
void durations_sum(struct durations *durations);

static inline void moments_add_sums(struct moments *moments, const struct durations *sums)
{
    moments->count += sums->count;
    moments->total += sums->total;
    moments->squares += sums->squares;
    moments->min = MIN(moments->min, sums->min);
    moments->max = MAX(moments->max, sums->max);
}

/* Call these after durations_sum. Any element of `histograms` may be NULL. */
void durations_prefetch(const struct durations *durations, const struct histogram *histogram);
void durations_count(const struct durations *durations, struct histogram *const *histograms,
                     size_t histogram_count);

/* Adds to the histograms the counts of the buckets from that of `min` to that of `max`, and clears
 * those counts. */
void durations_move_counts(const struct durations *durations, uint64_t *counts,
                           struct histogram *const *histograms, size_t histogram_count);

#endif
