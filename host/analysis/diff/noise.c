/* Estimates the noise in a shift: from how the runs differ if a side has several, and otherwise
 * from how the blocks of each run do. */
#include "analysis/diff/series.h"

#include <math.h>

#include "analysis/diff/student.h"

enum { MIN_BLOCKS = 4 };

static const double MAX_CORRELATION = 0.8;

/* Returns the logarithm of the block's geometric or arithmetic mean duration. */
static double level_of(const struct span_block *block, enum measure measure)
{
    return measure == MEASURE_TYPICAL ? block->logs / block->log_count
                                      : log(block->total_ns / block->count);
}

/* Returns how far one block moves the whole run's level, to first order. These sum to 0. */
static double influence_of(const struct diff_series *series, size_t index, enum measure measure)
{
    const struct span_block *block = vector_at(&series->blocks, struct span_block, index);
    const struct span_block *whole = &series->whole;
    if (measure == MEASURE_TYPICAL)
        return (block->logs - block->log_count * level_of(whole, measure)) / whole->log_count;
    return block->total_ns / whole->total_ns - block->count / whole->count;
}

/* Correlation between neighbouring blocks, such as drift causes, increases the variance. */
static struct spread spread_of_influences(const double *influences, size_t count)
{
    double squares = 0;
    double products = 0;
    for (size_t i = 0; i < count; i++) {
        squares += influences[i] * influences[i];
        products += i ? influences[i] * influences[i - 1] : 0;
    }

    double blocks = (double)count;
    double correlation = squares > 0 ? CLAMP(products / squares, 0, MAX_CORRELATION) : 0;
    return (struct spread){squares * blocks / (blocks - 1) * (1 + correlation) / (1 - correlation),
                           blocks - 1};
}

/* A short sampled run has too few blocks. Its n records are then treated as sqrt(n) blocks, each as
 * variable as a single record. */
static struct spread spread_without_blocks(const struct span_block *whole, enum measure measure)
{
    double level = level_of(whole, measure);
    double variance = measure == MEASURE_TYPICAL
                          ? whole->log_squares / whole->log_count - level * level
                          : whole->squares / whole->count / exp(2 * level) - 1;
    double blocks = floor(sqrt(whole->records));
    if (blocks < MIN_BLOCKS)
        return (struct spread){INFINITY, 1};
    return (struct spread){fmax(variance, 0) / blocks, blocks - 1};
}

static struct spread spread_of(const struct diff_series *series, enum measure measure)
{
    if (series->blocks.count < MIN_BLOCKS)
        return spread_without_blocks(&series->whole, measure);

    double influences[SERIES_MAX_BLOCKS];
    for (size_t i = 0; i < series->blocks.count; i++)
        influences[i] = influence_of(series, i, measure);
    return spread_of_influences(influences, series->blocks.count);
}

/* Runs with equal counts make the same calls in the same order, so their blocks are compared in
 * pairs. What both have, such as a warm-up or a layer's shape, then does not count as noise. */
static struct spread paired_spread(const struct diff_series *before,
                                   const struct diff_series *after, enum measure measure)
{
    size_t count = before->blocks.count;
    if (before->whole.count != after->whole.count || count != after->blocks.count ||
        count < MIN_BLOCKS)
        return (struct spread){INFINITY, 1};

    double influences[SERIES_MAX_BLOCKS];
    for (size_t i = 0; i < count; i++)
        influences[i] = influence_of(after, i, measure) - influence_of(before, i, measure);
    return spread_of_influences(influences, count);
}

static struct spread spread_within(const struct diff_series *const *pair, enum measure measure)
{
    struct spread apart =
        spread_sum(spread_of(pair[BEFORE], measure), spread_of(pair[AFTER], measure));
    struct spread paired = paired_spread(pair[BEFORE], pair[AFTER], measure);
    return paired.variance < apart.variance / 2 ? paired : apart;
}

struct shift shift_of_runs(const struct samples *samples, enum measure measure,
                           const struct diff_series **pair)
{
    struct shift shift = {.error = INFINITY, .freedom = 1};
    double levels[SIDES] = {0};
    double squares = 0;
    for (enum side side = BEFORE; side < SIDES; side++) {
        vector_each (&samples->runs[side], const struct diff_series, series) {
            double level = series->whole.total_ns > 0 ? level_of(&series->whole, measure) : NAN;
            if (!isfinite(level))
                continue;

            /* This is Welford's update of a mean and a sum of squared deviations. */
            double deviation = level - levels[side];
            levels[side] += deviation / ++shift.runs[side];
            squares += deviation * (level - levels[side]);
            pair[side] = series;
        }
        shift.ns[side] = pair[side] ? exp(levels[side]) : 0;
    }
    if (!pair[BEFORE] || !pair[AFTER])
        return shift;

    shift.size = levels[AFTER] - levels[BEFORE];
    if (shift_has_reruns(&shift)) {
        shift.freedom = shift.runs[BEFORE] + shift.runs[AFTER] - SIDES;
        shift.error =
            sqrt(squares / shift.freedom * (1 / shift.runs[BEFORE] + 1 / shift.runs[AFTER]));
    }
    return shift;
}

struct shift shift_of_row(const struct samples *durations, enum measure measure)
{
    if (block_is_accumulated(&durations->totals[BEFORE]) ||
        block_is_accumulated(&durations->totals[AFTER]))
        measure = MEASURE_MEAN;

    const struct diff_series *pair[SIDES] = {0};
    struct shift shift = shift_of_runs(durations, measure, pair);
    bool is_pair = pair[BEFORE] && pair[AFTER] && !shift_has_reruns(&shift);
    return is_pair ? shift_with_spread(shift, spread_within(pair, measure)) : shift;
}
