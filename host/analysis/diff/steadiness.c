/* Estimates the noise in an end-to-end time from one run on each side.
 *
 * A machine that disturbs parts of a run also disturbs whole runs, and no average over one run
 * removes that. So runs are taken to differ as much as the blocks of a run do, however many blocks
 * there are. A stall is not such a disturbance, so the most extreme blocks count only towards
 * the ordinary standard error of the mean. */
#include <stdlib.h>

#include "analysis/diff/student.h"
#include "base/compare.h"

/* One block in this many, at each extreme, may hold a stall or a burst. */
enum { BLOCKS_PER_OUTLIER = 4 };

/* How much longer than the whole run's the spans of each block took, as a fraction. */
struct deviations {
    double values[END_TO_END_BLOCKS];
    size_t count;
};

/* The series's blocks are merged into fewer, as evenly as they can be. */
static struct deviations deviations_of(const struct diff_series *series)
{
    struct deviations found = {.count = MIN(series->blocks.count, END_TO_END_BLOCKS)};
    if (series->useful_blocks > 0)
        found.count = (size_t)fmin((double)found.count, series->useful_blocks);

    const struct span_block *blocks = series->blocks.items;
    for (size_t i = 0, next = 0; i < found.count; i++) {
        double spans = 0;
        double total_ns = 0;
        for (; next < (i + 1) * series->blocks.count / found.count; next++) {
            spans += blocks[next].count;
            total_ns += blocks[next].total_ns;
        }
        found.values[i] = total_ns / spans / (series->whole.total_ns / series->whole.count) - 1;
    }
    return found;
}

/* Replaces the outliers by the nearest of the other values, which is called winsorising. */
static struct deviations without_outliers(struct deviations all)
{
    size_t outliers = all.count / BLOCKS_PER_OUTLIER;
    qsort(all.values, all.count, sizeof *all.values, compare_double);
    for (size_t i = 0; i < outliers; i++) {
        all.values[i] = all.values[outliers];
        all.values[all.count - 1 - i] = all.values[all.count - 1 - outliers];
    }
    return all;
}

static double mean_of(struct deviations all)
{
    double sum = 0;
    for (size_t i = 0; i < all.count; i++)
        sum += all.values[i];
    return sum / (double)all.count;
}

static double variance_of(struct deviations all)
{
    double mean = mean_of(all);
    double squares = 0;
    for (size_t i = 0; i < all.count; i++)
        squares += (all.values[i] - mean) * (all.values[i] - mean);
    return squares / ((double)all.count - 1);
}

static struct spread spread_of(struct deviations all, enum measure measure)
{
    double of_the_mean = measure == MEASURE_MEAN ? variance_of(all) / (double)all.count : 0;
    return (struct spread){fmax(variance_of(without_outliers(all)), of_the_mean),
                           (double)all.count - 1};
}

/* Runs that do the same work are compared block by block, so that what both have, such as a warm-up
 * or a change of phase, does not count as noise. */
static struct spread spread_between(const struct deviations *sides, bool is_same_work,
                                    enum measure measure)
{
    struct spread apart =
        spread_sum(spread_of(sides[BEFORE], measure), spread_of(sides[AFTER], measure));
    if (!is_same_work || sides[BEFORE].count != sides[AFTER].count)
        return apart;

    struct deviations differences = sides[AFTER];
    for (size_t i = 0; i < differences.count; i++)
        differences.values[i] -= sides[BEFORE].values[i];
    struct spread paired = spread_of(differences, measure);

    /* A few blocks can agree by chance, so they must agree much better. */
    double gain = 1 + 16 / paired.freedom;
    return paired.variance * gain < apart.variance ? paired : apart;
}

struct shift shift_end_to_end(const struct samples *times, enum measure measure)
{
    const struct diff_series *pair[SIDES] = {0};
    struct shift shift = shift_of_runs(times, MEASURE_MEAN, pair);
    if (!pair[BEFORE] || !pair[AFTER] || shift_has_reruns(&shift))
        return shift;

    struct deviations sides[SIDES] = {deviations_of(pair[BEFORE]), deviations_of(pair[AFTER])};
    if (sides[BEFORE].count < 2 || sides[AFTER].count < 2)
        return shift;

    if (measure == MEASURE_TYPICAL) {
        double typical_ns[SIDES];
        for (enum side side = BEFORE; side < SIDES; side++)
            typical_ns[side] = shift.ns[side] * (1 + mean_of(without_outliers(sides[side])));
        if (!(typical_ns[BEFORE] >= 1 && typical_ns[AFTER] >= 1))
            return shift;

        memcpy(shift.ns, typical_ns, sizeof shift.ns);
        shift.size = log(typical_ns[AFTER] / typical_ns[BEFORE]);
    }

    bool is_same_work = pair[BEFORE]->whole.count == pair[AFTER]->whole.count;
    return shift_with_spread(shift, spread_between(sides, is_same_work, measure));
}
