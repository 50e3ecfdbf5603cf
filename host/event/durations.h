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

/* Fills in the last four from the first two. */
void durations_sum(struct durations *durations);

/* These follow durations_sum. Any of the histograms may be NULL. */
void durations_prefetch(const struct durations *durations, const struct histogram *histogram);
void durations_count(const struct durations *durations, struct histogram *const *histograms,
                     size_t histogram_count);

/* Durations in rows of the same length, summed by column. */
enum {
    DURATION_LANES = 8, /* the durations in one vector */
    DURATION_COLUMNS = 32,
    DURATION_BUCKETS = (27 - HISTOGRAM_PAGE_BITS + 1) * HISTOGRAM_PAGE_BUCKETS
};

struct duration_table {
    const uint32_t *ns; /* seven more are read, and count against the limit */
    const char *upcoming[2]; /* four bytes of each are prefetched for each duration */
    size_t rows;
    size_t columns;
    uint32_t first_buckets[DURATION_COLUMNS + DURATION_LANES]; /* where each column's counts are to go */

    uint64_t totals[DURATION_COLUMNS];
    uint64_t squares[DURATION_COLUMNS];
    uint32_t mins[DURATION_COLUMNS];
    uint32_t maxes[DURATION_COLUMNS];
};

/* Fills in the last four, and adds to `counts`. With a duration over the limit, or on a CPU
 * with no AVX2, it only returns false. */
bool durations_sum_table(struct duration_table *table, uint64_t *counts);

/* Adds to the histograms the counts of the buckets from that of `min` to that of `max`, and clears
 * those counts. */
void durations_move_counts(const struct durations *durations, uint64_t *counts,
                           struct histogram *const *histograms, size_t histogram_count);

#endif
