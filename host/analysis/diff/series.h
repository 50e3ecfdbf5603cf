/* Measures the change and the noise in one row of `gputap diff`. A series is the row's durations in
 * one run, summed in blocks of consecutive spans, since neighbouring spans are not independent. */
#ifndef ANALYSIS_DIFF_SERIES_H
#define ANALYSIS_DIFF_SERIES_H

#include "base/vector.h"
#include "event/summary.h"

enum { SERIES_MAX_BLOCKS = 32, END_TO_END_BLOCKS = 32, MIN_RERUNS = 3 };

enum side { BEFORE, AFTER, SIDES };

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

    double useful_blocks; /* of a pace: how many blocks its spans are enough for */
};

/* These return false if memory ran out. */
bool diff_series_add(struct diff_series *series, int64_t total_ns, uint64_t turns);
bool diff_series_add_digest(struct diff_series *series, const struct summary *summary);
bool diff_series_finish(struct diff_series *series);

/* One quantity's series in every run. All zeros is empty. */
struct samples {
    struct vector runs[SIDES];       /* struct diff_series, which is empty if the run lacks it */
    struct span_block totals[SIDES]; /* over all the side's runs */
};

/* Returns the series of the side's run with that number, or NULL if memory ran out. */
static inline struct diff_series *samples_reach(struct samples *samples, enum side side, size_t run)
{
    return vector_reach(&samples->runs[side], struct diff_series, run);
}

/* Adds a run's finished series, if it has one, to the totals. */
void samples_count_run(struct samples *samples, enum side side, size_t run);
void samples_free(struct samples *samples);

/* Measures how far durations moved between the two sides, and how far chance might move them. */

/* The typical duration is the geometric mean. Outliers hardly affect it and, unlike a median, it
 * does not jump between a kernel's input sizes. The mean also shows changes in long spans alone. */
enum measure { MEASURE_TYPICAL, MEASURE_MEAN, MEASURES };

/* A change in duration, as the natural logarithm of after / before. */
struct shift {
    double size;
    double error;   /* the standard error; infinite if there are too few spans to tell */
    double freedom; /* the degrees of freedom */
    double ns[SIDES];
    double runs[SIDES]; /* how many of each side's runs have the quantity */
};

/* Whether the error comes from how runs differ, and not from the blocks within them. */
static inline bool shift_has_reruns(const struct shift *shift)
{
    return shift->runs[BEFORE] + shift->runs[AFTER] > SIDES;
}

struct shift shift_of_row(const struct samples *durations, enum measure measure);

/* Here the typical time is the mean without the stalls. With reruns it is simply the mean. */
struct shift shift_end_to_end(const struct samples *times, enum measure measure);

/* Returns how much the rows' shifts differ beyond what their errors explain. This is the part of
 * the noise between runs that no single row can show. */
double shifts_scatter(const struct shift *shifts, size_t count);

/* Returns the shift that chance alone exceeds, in one direction, with the given probability.
 * `scatter` is further noise between one run of each side. */
double shift_margin(struct shift shift, double scatter, double probability);

/* Returns how many runs on each side would bring the margin below `target`, or 0 if too many. */
unsigned shift_runs_needed(struct shift shift, double scatter, double probability, double target);

#endif
