/* Sums paired differences of durations, and tests them against chance. */
#include "event/paired_difference.h"

#include <math.h>

enum { MIN_SAMPLES = 8 };

/* How many standard errors above zero a steady difference lies. */
static const double STEADY = 4;

void paired_difference_add(struct paired_difference *difference, double ns, double others_ns)
{
    paired_difference_merge(difference,
                            &(struct paired_difference){1, ns > 0, ns, ns * ns, others_ns});
}

void paired_difference_merge(struct paired_difference *into, const struct paired_difference *from)
{
    into->count += from->count;
    into->above += from->above;
    into->total_ns += from->total_ns;
    into->squares += from->squares;
    into->others_ns += from->others_ns;
}

/* Either test will do: the mean finds bursts, and the signs are not upset by one huge outlier. */
bool paired_difference_is_steady(const struct paired_difference *difference)
{
    double count = (double)difference->count;
    if (difference->count < MIN_SAMPLES || difference->total_ns <= 0)
        return false;

    double mean = difference->total_ns / count;
    double variance = fmax(difference->squares - count * mean * mean, 0) / (count - 1);
    return mean >= STEADY * sqrt(variance / count) ||
           2 * (double)difference->above - count >= STEADY * sqrt(count);
}
