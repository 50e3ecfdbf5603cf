/* A baseline learns the usual value of a figure for which more is worse, and detects a lasting
 * rise. A moving average would follow a gradual rise, so samples are judged against a reference
 * instead: the geometric mean of the first samples, which later moves only down. Evidence adds up
 * as in a CUSUM test, weighed by the noise, and no single sample counts for much. */
#ifndef MONITOR_REGIONS_BASELINE_H
#define MONITOR_REGIONS_BASELINE_H

#include <gputap/host/monitor.h>

enum { BASELINE_RECENT = 11 };

/* All of these except `average` are computed from the logarithms of the samples. */
struct estimate {
    double average;
    double reference;
    double variance;
    double block_sum;
    uint32_t block_count;
    uint32_t variance_samples;
    bool has_whole_block;
};

/* All zeros is a new baseline. */
struct baseline {
    uint64_t samples;
    bool degraded;
    double evidence; /* above 0, a slowdown is suspected */
    uint32_t calm_samples;
    double recent[BASELINE_RECENT]; /* logarithms */

    /* Samples taken while a slowdown is suspected go only into `with_suspects`, which replaces
     * `usual` if they prove to be noise. Dropping them would make the estimate too quick and
     * steady. */
    struct estimate usual;
    struct estimate with_suspects;
};

/* Adds a sample, which must be above 0, and updates `degraded`. */
void baseline_add(struct baseline *baseline, double value,
                  const struct gt_monitor_options *options);

double baseline_confidence(const struct baseline *baseline,
                           const struct gt_monitor_options *options);
double baseline_expected(const struct baseline *baseline);

/* Returns the median of the latest samples. */
double baseline_actual(const struct baseline *baseline);

#endif
