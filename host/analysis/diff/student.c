/* Turns a shift's error into a margin of noise, by Student's t-test. */
#include "analysis/diff/student.h"

#include <stdlib.h>

#include "base/compare.h"

enum { MIN_ROWS = 8, MAX_ROWS = 256, MAX_FREEDOM = 200, MAX_RERUNS = 100 };

struct spread spread_sum(struct spread a, struct spread b)
{
    double variance = a.variance + b.variance;
    double weights = a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom;
    bool is_weighed = weights > 0 && isfinite(weights);
    return (struct spread){variance, is_weighed ? variance * variance / weights : 1};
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

/* Returns a shift's variance, as a multiple of one run's. */
static double variance_of_runs(const struct shift *shift)
{
    return 1 / shift->runs[BEFORE] + 1 / shift->runs[AFTER];
}

double shift_margin(struct shift shift, double scatter, double probability)
{
    /* Reruns show the noise between runs themselves, so the scatter is then only a lower limit. */
    double variance = shift.error * shift.error;
    double more = scatter * scatter;
    if (shift_has_reruns(&shift))
        more = fmax(more * variance_of_runs(&shift) / SIDES - variance, 0);

    struct spread spread =
        spread_sum((struct spread){variance, shift.freedom}, (struct spread){more, MAX_FREEDOM});
    int freedom = (int)CLAMP(spread.freedom, 1, MAX_FREEDOM);

    double low = 0;
    double high = M_PI_2;
    for (int step = 0; step < 40; step++) {
        double middle = (low + high) / 2;
        *(chance_within(middle, freedom) < 1 - 2 * probability ? &low : &high) = middle;
    }
    return sqrt(freedom) * tan(low) * sqrt(spread.variance);
}

unsigned shift_runs_needed(struct shift shift, double scatter, double probability, double target)
{
    if (!isfinite(shift.error))
        return MIN_RERUNS;

    double of_one_run = shift.error * shift.error / variance_of_runs(&shift);
    unsigned present = (unsigned)fmin(shift.runs[BEFORE], shift.runs[AFTER]);
    for (unsigned runs = MAX(MIN_RERUNS, present + 1); runs <= MAX_RERUNS; runs++) {
        struct shift planned = {.freedom = SIDES * (runs - 1.0), .runs = {runs, runs}};
        planned.error = sqrt(of_one_run * variance_of_runs(&planned));
        if (shift_margin(planned, scatter, probability) < target)
            return runs;
    }
    return 0;
}
