/* Estimates the noise in a row from the means of its blocks, and applies Student's t-test. */
#include "analysis/diff/series.h"

#include <math.h>
#include <stdlib.h>

#include "base/compare.h"

enum { MIN_BLOCKS = 4, MIN_ROWS = 8, MAX_ROWS = 256, MAX_FREEDOM = 200 };

static const double MAX_CORRELATION = 0.8;

/* The variance of an estimated mean, with its degrees of freedom. */
struct spread {
    double variance;
    double freedom;
};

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

/* Adds two variances. The degrees of freedom follow the Welch-Satterthwaite equation. */
static struct spread sum_of(struct spread a, struct spread b)
{
    double variance = a.variance + b.variance;
    double weights = a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom;
    bool is_weighed = weights > 0 && isfinite(weights);
    return (struct spread){variance, is_weighed ? variance * variance / weights : 1};
}

struct shift shift_between(const struct diff_series *before, const struct diff_series *after,
                           enum measure measure)
{
    if (before->whole.log_count == 0 || after->whole.log_count == 0)
        return (struct shift){0, INFINITY, 1};

    if (block_is_accumulated(&before->whole) || block_is_accumulated(&after->whole))
        measure = MEASURE_MEAN;

    struct spread apart = sum_of(spread_of(before, measure), spread_of(after, measure));
    struct spread paired = paired_spread(before, after, measure);
    struct spread spread = paired.variance < apart.variance / 2 ? paired : apart;
    return (struct shift){level_of(&after->whole, measure) - level_of(&before->whole, measure),
                          sqrt(spread.variance), spread.freedom};
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_double);
    return values[count / 2];
}

/* Estimates a standard deviation by Rousseeuw and Croux's Qn, the first quartile of the distances
 * between values. It stays small when any number of the values have moved by the same amount. */
static double deviation_of(const double *values, size_t count, double *distances)
{
    size_t pairs = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            distances[pairs++] = fabs(values[i] - values[j]);
    qsort(distances, pairs, sizeof *distances, compare_double);
    return 2.22 * distances[pairs / 4];
}

double shifts_scatter(const struct shift *shifts, size_t count)
{
    count = MIN(count, MAX_ROWS);
    double *distances = count >= MIN_ROWS ? malloc(count * count * sizeof *distances) : NULL;
    if (!distances)
        return 0;

    double sizes[MAX_ROWS];
    double errors[MAX_ROWS];
    for (size_t i = 0; i < count; i++) {
        sizes[i] = shifts[i].size;
        errors[i] = shifts[i].error;
    }
    double middle = median_of(sizes, count);
    double error = median_of(errors, count);
    double deviation = deviation_of(sizes, count, distances);

    /* Outliers are left out, or a row that has really changed would raise the noise that hides
     * it. */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (fabs(sizes[i] - middle) <= 3 * deviation)
            sizes[kept++] = sizes[i];
    if (kept > count / 2)
        deviation = deviation_of(sizes, kept, distances);

    free(distances);
    return sqrt(fmax(deviation * deviation - error * error, 0));
}

/* The chance that Student's t lies within sqrt(freedom) * tan(angle) of 0, by its finite series. */
static double chance_within(double angle, int freedom)
{
    bool odd = freedom % 2;
    double cosine = cos(angle);
    double term = odd ? cosine : 1;
    double sum = 0;
    for (int power = odd; power <= freedom - 2; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double shift_margin(struct shift shift, double scatter, double probability)
{
    struct spread spread = sum_of((struct spread){shift.error * shift.error, shift.freedom},
                                  (struct spread){scatter * scatter, MAX_FREEDOM});
    int freedom = (int)CLAMP(spread.freedom, 1, MAX_FREEDOM);

    double low = 0;
    double high = M_PI_2;
    for (int step = 0; step < 40; step++) {
        double middle = (low + high) / 2;
        *(chance_within(middle, freedom) < 1 - 2 * probability ? &low : &high) = middle;
    }
    return sqrt(freedom) * tan(low) * sqrt(spread.variance);
}
