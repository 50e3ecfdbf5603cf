/* Compares two runs for `gputap diff`, and gives each span, kernel and collective a verdict. */
#ifndef ANALYSIS_DIFF_DIFF_H
#define ANALYSIS_DIFF_DIFF_H

#include "analysis/diff/runs.h"
#include "analysis/diff/series.h"
#include "base/status.h"

/* These are fractions, not percentages. */
struct diff_options {
    double threshold;
    double host_threshold;
    double min_share;
};

/* The verdicts are in the order in which they are shown. */
enum verdict {
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_UNCERTAIN, /* past the threshold, but within the noise */
    VERDICT_ADDED,
    VERDICT_REMOVED,
    VERDICT_SAME,
    VERDICT_MINOR, /* too small a share to be judged */
    VERDICTS
};

struct change {
    const struct diff_row *row;
    enum verdict verdict;
    bool regression;
    double share; /* of the run's time; the larger of the two runs' shares */

    /* These are set only for a row that both runs have. */
    struct shift shifts[MEASURES];
    enum measure measure; /* the one that decided the verdict */
    double margin;        /* the noise, as a logarithm like the shifts; infinite if unknown */
};

struct diff {
    struct diff_options options;
    struct vector changes; /* struct change: by verdict, the costliest first */
    size_t verdicts[VERDICTS];
    size_t regressions;
};

/* The changes point into `runs`. The caller frees `diff->changes`, even after a failure. */
gt_status diff_judge(const struct diff_runs *runs, struct diff_options options, struct diff *diff);

/* The sums of all the row's spans in one run. */
static inline const struct span_block *change_totals(const struct change *change, enum side side)
{
    return &change->row->series[side].whole;
}

/* The time that the later run would save if this row were as before. */
double change_cost_ns(const struct change *change);

#endif
