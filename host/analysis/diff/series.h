/* A series is one row's durations in one run, summed in a few blocks of consecutive spans.
 * Neighbouring spans are alike, so noise is estimated from the blocks and not from single spans. */
#ifndef ANALYSIS_DIFF_SERIES_H
#define ANALYSIS_DIFF_SERIES_H

#include "base/vector.h"
#include "event/summary.h"

enum { SERIES_MAX_BLOCKS = 32 };

struct span_block {
    double count;
    double total_ns;
    double squares;

    /* The sums of logarithms leave out durations of 0, of which a coarse timer gives many. */
    double log_count;
    double logs;
    double log_squares;

    double records; /* fewer than the count if spans were accumulated */
};

/* Accumulated spans have no single durations, so only their mean can be compared. */
static inline bool block_is_accumulated(const struct span_block *block)
{
    return block->records < block->count;
}

/* A zeroed series is empty. Its owner frees `blocks`. */
struct diff_series {
    struct span_block whole;
    struct vector blocks;   /* struct span_block */
    double spans_per_block; /* a block is full once it has more spans than this */

    /* A sampler keeps outliers by preference. So in a sampled run a block ends only at a digest,
     * which supplies the spans that were left out. */
    bool sampled;
    struct span_block since_digest;
};

/* These return false if memory ran out. */
bool diff_series_add(struct diff_series *series, int64_t total_ns, uint64_t turns);
bool diff_series_add_digest(struct diff_series *series, const struct summary *summary);
bool diff_series_finish(struct diff_series *series);

#endif
