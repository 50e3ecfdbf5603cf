/* How far a row's durations have moved between two runs, and how far chance might move them. */
#ifndef ANALYSIS_DIFF_NOISE_H
#define ANALYSIS_DIFF_NOISE_H

#include "analysis/diff/series.h"

/* The geometric mean hardly feels an outlier, and unlike a median it does not jump between the
 * shapes of a kernel. The mean feels what happens only to the longest spans. */
enum measure { MEASURE_TYPICAL, MEASURE_MEAN, MEASURES };

/* In natural logarithms of after over before. */
struct shift {
    double size;
    double error;   /* standard; infinite if there are too few spans to tell */
    double freedom; /* degrees of */
};

struct shift shift_between(const struct diff_series *before, const struct diff_series *after,
                           enum measure measure);

/* How much rows differ in their shifts beyond what their errors explain: the part of the noise
 * between runs that no single row can show. */
double shifts_scatter(const struct shift *shifts, size_t count);

/* What chance exceeds, in one direction, only with that probability. */
double shift_margin(struct shift shift, double scatter, double probability);

#endif
