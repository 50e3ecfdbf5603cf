/* Estimates the noise in a shift: from how the runs differ if a side has several, and otherwise from
 * how the blocks of each run do. */
#include "analysis/diff/series.h"

#include <math.h>
#include <stdlib.h>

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

/* Sets each deviation to how much longer than the whole run's the spans of one block took, as a
 * fraction. The series's blocks are merged into `count` of them, as evenly as they can be. */
static void find_deviations(const struct diff_series *series, size_t count, double *deviations)
{
    const struct span_block *blocks = series->blocks.items;
    for (size_t i = 0, next = 0; i < count; i++) {
        double spans = 0;
        double total_ns = 0;
        for (; next < (i + 1) * series->blocks.count / count; next++) {
            spans += blocks[next].count;
            total_ns += blocks[next].total_ns;
        }
        deviations[i] = total_ns / spans / (series->whole.total_ns / series->whole.count) - 1;
    }
}

static struct spread spread_of_values(const double *values, size_t count)
{
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    double freedom = (double)count - 1;
    return (struct spread){fmax(squares - sum * sum / (double)count, 0) / freedom, freedom};
}

static size_t blocks_to_use(const struct diff_series *series)
{
    size_t count = MIN(series->blocks.count, (size_t)atoi(getenv("NB")));
    return series->useful_blocks > 0 ? (size_t)fmin((double)count, series->useful_blocks) : count;
}

/* A machine that disturbs parts of a run also disturbs whole runs, and no average over one run
 * removes that. So runs are taken to differ as much as the blocks of a run do, however many blocks
 * there are. Runs with equal counts are compared block by block, as in paired_spread. */
static struct spread unsteadiness(const struct diff_series *const *pair)
{
    double deviations[SIDES][END_TO_END_BLOCKS];
    struct spread spreads[SIDES];
    size_t counts[SIDES];
    for (enum side side = BEFORE; side < SIDES; side++) {
        counts[side] = blocks_to_use(pair[side]);
        if (counts[side] < 2)
            return (struct spread){INFINITY, 1};
        find_deviations(pair[side], counts[side], deviations[side]);
        spreads[side] = spread_of_values(deviations[side], counts[side]);
    }

    struct spread apart = spread_sum(spreads[BEFORE], spreads[AFTER]);
    if (pair[BEFORE]->whole.count != pair[AFTER]->whole.count || counts[BEFORE] != counts[AFTER])
        return apart;

    for (size_t i = 0; i < counts[AFTER]; i++)
        deviations[AFTER][i] -= deviations[BEFORE][i];
    struct spread paired = spread_of_values(deviations[AFTER], counts[AFTER]);
    return paired.variance < apart.variance / 2 ? paired : apart;
}

/* Measures a shift by the runs' levels. If there are reruns, its error is that of Student's test
 * with a pooled variance. Otherwise the error is left unknown, and `pair` has the two runs. */
static struct shift shift_of_runs(const struct samples *samples, enum measure measure,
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

static struct shift with_spread(struct shift shift, struct spread spread)
{
    shift.error = isnan(spread.variance) ? INFINITY : sqrt(spread.variance);
    shift.freedom = spread.freedom;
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
    return is_pair ? with_spread(shift, spread_within(pair, measure)) : shift;
}

struct shift shift_end_to_end(const struct samples *times)
{
    const struct diff_series *pair[SIDES] = {0};
    struct shift shift = shift_of_runs(times, MEASURE_MEAN, pair);
    bool is_pair = pair[BEFORE] && pair[AFTER] && !shift_has_reruns(&shift);
    return is_pair ? with_spread(shift, unsteadiness(pair)) : shift;
}
