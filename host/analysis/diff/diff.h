/* Compares two sets of runs for `gputap diff`. It judges their end-to-end times first, and then
 * gives each span, kernel and collective a verdict. */
#ifndef ANALYSIS_DIFF_DIFF_H
#define ANALYSIS_DIFF_DIFF_H

#include <math.h>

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

/* Why the data can neither show a regression nor rule one out. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NOISE,
    DOUBT_FEW_SPANS, /* so the noise is unknown */
    DOUBT_WORK_MIX,  /* a kernel's sites disagree on how its amount of work changed */
    DOUBT_UNCOUNTED, /* some of a kernel's spans are in no count */
    DOUBT_CPU_WAITS, /* one side's threads waited more for a CPU */
    DOUBTS
};

/* What was decided about an end-to-end time or a row. */
struct judgement {
    enum verdict verdict;
    bool regression;
    double margin; /* the noise, as a logarithm like the shifts; infinite if unknown */
    enum doubt doubt;
    unsigned runs_needed; /* on each side, to settle the doubt; 0 if more runs would not */
};

/* The time of a step, or a kernel's wall time for its work. */
struct end_to_end {
    const struct diff_row *unit; /* the step's row, or the site whose spans count the work */
    double units[SIDES];         /* over all the side's runs and ranks */
    const struct samples *times;
    enum measure measure; /* the one that decided the verdict */
    struct shift shift;
    double unsteadiness; /* the margin of the typical time that is due to chance alone */
    double mix_error;    /* these two are how far the amount of work may be off, as logarithms */
    double count_error;
    struct judgement judged;
};

static inline bool end_to_end_is_step(const struct end_to_end *time)
{
    return time->unit->key.kind != DIFF_DEVICE;
}

struct change {
    const struct diff_row *row;
    double share; /* of the run's time; the larger of the two sides' shares */
    bool recurs;  /* on both sides, it has several spans in each process that has it */
    struct judgement judged;

    /* The kernel or step that the row is part of, if any, and what it adds to each unit of that. */
    const struct end_to_end *part_of;
    double added_ns;

    /* These are set only for a row that both sides have. */
    struct shift shifts[MEASURES];
    enum measure measure; /* the one that decided the verdict */
};

enum outcome { OUTCOME_REGRESSION, OUTCOME_INCONCLUSIVE, OUTCOME_NO_REGRESSION, OUTCOMES };

struct diff {
    struct diff_options options;
    size_t runs[SIDES];
    enum outcome outcome;
    size_t regressions; /* among the end-to-end times and the rows */

    /* For lanes on the CPU: the share of the threads' ready time in which they had no CPU, and the
     * shift that the difference could explain. All are 0 unless both sides recorded this. */
    double cpu_waiting[SIDES];
    double cpu_error;

    struct vector end_to_end; /* struct end_to_end: the step first, if there is one */
    struct vector changes;    /* struct change: by verdict, the costliest first */
    size_t verdicts[VERDICTS];

    /* If no end-to-end time covers the run, and its wall time grew by the threshold more than its
     * amount of work did, this is that growth as a logarithm. Otherwise it is 0. */
    double unexplained;
    bool noise_is_unknown; /* of every end-to-end time and row */
};

/* The diff points into `runs`. The caller frees it, even after a failure. */
gt_status diff_judge(const struct diff_runs *runs, struct diff_options options, struct diff *diff);
void diff_free(struct diff *diff);

/* Returns the time of a step, or NULL unless both sides have steps. */
const struct end_to_end *diff_step(const struct diff *diff);

/* The sums of all the row's spans in all the runs of one side. */
static inline const struct span_block *change_totals(const struct change *change, enum side side)
{
    return &change->row->durations.totals[side];
}

/* The row's count in the side's mean run. */
static inline double change_count(const struct diff *diff, const struct change *change,
                                  enum side side)
{
    return change_totals(change, side)->count / (double)diff->runs[side];
}

static inline bool change_is_in_both(const struct change *change)
{
    return change_totals(change, BEFORE)->count > 0 && change_totals(change, AFTER)->count > 0;
}

/* The time that a later run would save if this row were as before. */
double change_cost_ns(const struct change *change);

/* Fills `causes` with the rows that add most to a slower time, most first. Returns how many. */
enum { CAUSES_OF_A_KIND = 3, MAX_CAUSES = 2 * CAUSES_OF_A_KIND * DIFF_KINDS };
size_t diff_causes(const struct diff *diff, const struct end_to_end *time,
                   const struct change **causes);

/* What follows is private to this folder. */

/* The chance of a false alarm among all the end-to-end times, and again among all the rows. */
#define DIFF_FALSE_ALARMS 0.01

/* Returns the least noise between runs that is assumed: at a threshold of 5%, about 1% for each
 * run. A user who sets a lower threshold is taken to have a quieter machine. */
static inline double least_scatter(double threshold)
{
    return 0.3 * log1p(threshold);
}

static inline double threshold_of(const struct diff *diff, const struct diff_row *row)
{
    return row->key.kind == DIFF_HOST ? diff->options.host_threshold : diff->options.threshold;
}

static inline enum verdict verdict_of(double size, double margin, double threshold)
{
    if (size == 0 || fabs(size) < log1p(threshold))
        return VERDICT_SAME;
    if (fabs(size) <= margin)
        return VERDICT_UNCERTAIN;
    return size > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

/* No test can tell a slowdown just under the threshold from one just over it. So a regression is
 * ruled out if the shift is under the threshold, and its margin stops short of twice that. */
static inline bool rules_out_regression(double size, double margin, double threshold)
{
    return (size <= 0 || size < log1p(threshold)) && size + margin <= log1p(2 * threshold);
}

/* Returns the margin that would show a shift of this size to be real, or rule out a regression. */
static inline double margin_to_settle(double size, double threshold)
{
    return size >= log1p(threshold) ? size : log1p(2 * threshold) - size;
}

/* Sets `cpu_waiting` and `cpu_error`. */
void diff_measure_cpu_waits(const struct diff_runs *runs, struct diff *diff);

/* Finds and judges the end-to-end times. Returns false if memory ran out. */
bool diff_judge_end_to_end(const struct diff_runs *runs, struct diff *diff);

/* Decides which rows are regressions or in doubt, and the outcome. */
void diff_conclude(const struct diff_runs *runs, struct diff *diff);

#endif
