/* The variance of an estimate, as Student's t-test needs it. */
#ifndef ANALYSIS_DIFF_STUDENT_H
#define ANALYSIS_DIFF_STUDENT_H

struct spread {
    double variance;
    double freedom; /* the degrees of freedom */
};

/* Adds two variances. The degrees of freedom follow the Welch-Satterthwaite equation. */
struct spread spread_sum(struct spread a, struct spread b);

#endif
