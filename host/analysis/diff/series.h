/* Measures the change and the noise in one row of `gputap diff`. A series is the row's durations in
 * one run, summed in blocks of consecutive spans, since neighbouring spans are not independent. */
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

/* Measures how far a row's durations moved between two runs, and how far chance might move them. */

/* The typical duration is the geometric mean. Outliers hardly affect it and, unlike a median, it
 * does not jump between a kernel's input sizes. The mean also shows changes in long spans alone. */
enum measure { MEASURE_TYPICAL, MEASURE_MEAN, MEASURES };

/* A change in duration, as the natural logarithm of after / before. */
struct shift {
    double size;
    double error;   /* the standard error; infinite if there are too few spans to tell */
    double freedom; /* the degrees of freedom */
};

struct shift shift_between(const struct diff_series *before, const struct diff_series *after,
                           enum measure measure);

/* Returns how much the rows' shifts differ beyond what their errors explain. This is the part of
 * the noise between runs that no single row can show. */
double shifts_scatter(const struct shift *shifts, size_t count);

/* Returns the shift that chance alone exceeds, in one direction, with the given probability. */
double shift_margin(struct shift shift, double scatter, double probability);

#endif
