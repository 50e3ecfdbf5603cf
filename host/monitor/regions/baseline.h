/* What is usual for a figure of which more is worse, and whether it has become lastingly worse.
 *
 * The moving average follows anything gradual, so samples are judged against a reference instead:
 * the geometric mean of the first samples, which later moves only down. Evidence of a slowdown adds
 * up as in a CUSUM test, weighed by the noise, and no one sample counts for much. */
#ifndef MONITOR_REGIONS_BASELINE_H
#define MONITOR_REGIONS_BASELINE_H

#include <gputap/host/monitor.h>

enum { BASELINE_RECENT = 11 };

/* But for the average, these are of logarithms. */
struct usual {
    double average;
    double reference;
    double variance;
    double block_sum;
    uint32_t block_count;
    uint32_t variance_samples;
    bool has_whole_block;
};

/* All zeros is a new one. */
struct baseline {
    uint64_t samples;
    bool degraded;
    double evidence; /* above 0, a slowdown is suspected */
    uint32_t calm_samples;
    double recent[BASELINE_RECENT]; /* logarithms */

    /* Suspect samples count once they turn out to be noise. Leaving them out for good would make
     * what is usual seem quicker and steadier than it is. */
    struct usual usual;
    struct usual with_suspects;
};

/* `value` is above 0. */
void baseline_add(struct baseline *baseline, double value,
                  const struct gt_monitor_options *options);

double baseline_confidence(const struct baseline *baseline,
                           const struct gt_monitor_options *options);
double baseline_expected(const struct baseline *baseline);

/* The median of the latest samples. */
double baseline_actual(const struct baseline *baseline);

#endif
