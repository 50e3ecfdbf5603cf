/* What the estimates of noise share: variances as Student's t-test needs them. */
#ifndef ANALYSIS_DIFF_STUDENT_H
#define ANALYSIS_DIFF_STUDENT_H

#include <math.h>

#include "analysis/diff/series.h"

struct spread {
    double variance;
    double freedom; /* the degrees of freedom */
};

/* Adds two variances. The degrees of freedom follow the Welch-Satterthwaite equation. */
struct spread spread_sum(struct spread a, struct spread b);

static inline struct shift shift_with_spread(struct shift shift, struct spread spread)
{
    shift.error = isnan(spread.variance) ? INFINITY : sqrt(spread.variance);
    shift.freedom = spread.freedom;
    return shift;
}

/* Measures a shift by the runs' levels. If there are reruns, its error is that of Student's test
 * with a pooled variance. Otherwise the error is left unknown, and `pair` has the two runs. */
struct shift shift_of_runs(const struct samples *samples, enum measure measure,
                           const struct diff_series **pair);

#endif
