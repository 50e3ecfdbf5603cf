/* Measures how far a row's durations moved between two runs, and how far chance might move them. */
#ifndef ANALYSIS_DIFF_NOISE_H
#define ANALYSIS_DIFF_NOISE_H

#include "analysis/diff/series.h"

/* The typical duration is the geometric mean. Outliers hardly affect it and, unlike a median, it
 * does not jump between a kernel's input sizes. The mean also shows changes in long spans alone. */
enum measure { MEASURE_TYPICAL, MEASURE_MEAN, MEASURES };

/* A change in duration, as the natural logarithm of after / before. */
struct shift {
    double size;
    double error;   /* the standard error; infinite if there are too few spans to tell */
    double freedom; /* the degrees of freedom */
};

struct shift shift_between(const struct diff_series *before, const struct diff_series *after,
                           enum measure measure);

/* Returns how much the rows' shifts differ beyond what their errors explain. This is the part of
 * the noise between runs that no single row can show. */
double shifts_scatter(const struct shift *shifts, size_t count);

/* Returns the shift that chance alone exceeds, in one direction, with the given probability. */
double shift_margin(struct shift shift, double scatter, double probability);

#endif
