/* One row's durations in one run, as a few blocks of consecutive spans. Neighbouring spans are
 * alike, so it is the blocks, not the spans, that tell how noisy the row is. */
#ifndef ANALYSIS_DIFF_SERIES_H
#define ANALYSIS_DIFF_SERIES_H

#include "base/vector.h"
#include "event/summary.h"

enum { SERIES_MAX_BLOCKS = 32 };

struct block {
    double count;
    double total_ns;
    double squares;

    /* Of the durations that are not 0, as a coarse timer makes many. */
    double log_count;
    double logs;
    double log_squares;

    double records; /* fewer than the count if spans were accumulated */
};

/* If so, single durations are not known, and only the mean can be compared. */
static inline bool block_is_accumulated(const struct block *block)
{
    return block->records < block->count;
}

/* All zeros is an empty one. */
struct diff_series {
    struct block whole;
    struct vector blocks; /* struct block */
    double block_count;   /* a block is full once it has more than this */

    /* The spans that a sampler kept lean towards outliers, so with digests a block ends only where
     * a digest makes it whole. */
    bool sampled;
    struct block since_digest;
};

/* These return false if memory ran out. */
bool diff_series_add(struct diff_series *series, int64_t total_ns, uint64_t turns);
bool diff_series_add_digest(struct diff_series *series, const struct summary *summary);
bool diff_series_finish(struct diff_series *series);

#endif
