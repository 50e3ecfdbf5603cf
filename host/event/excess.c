/* Summing an excess, and testing it against chance. */
#include "event/excess.h"

#include <math.h>

enum { LEAST_SAMPLES = 8 };

/* Standard errors. */
static const double STEADY = 4;

void excess_add(struct excess *excess, double ns, double others_ns)
{
    excess_merge(excess, &(struct excess){1, ns > 0, ns, ns * ns, others_ns});
}

void excess_merge(struct excess *into, const struct excess *from)
{
    into->count += from->count;
    into->above += from->above;
    into->total_ns += from->total_ns;
    into->squares += from->squares;
    into->others_ns += from->others_ns;
}

/* By the mean, which finds bursts, or by the signs, which one huge outlier cannot upset. */
bool excess_is_steady(const struct excess *excess)
{
    double count = (double)excess->count;
    if (excess->count < LEAST_SAMPLES || excess->total_ns <= 0)
        return false;

    double mean = excess->total_ns / count;
    double variance = fmax(excess->squares - count * mean * mean, 0) / (count - 1);
    return mean >= STEADY * sqrt(variance / count) ||
           2 * (double)excess->above - count >= STEADY * sqrt(count);
}
