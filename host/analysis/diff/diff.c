/* Decides which rows changed between two runs.
 *
 * A row has changed if it takes a large enough share of the run, and its durations have moved by
 * more than both the threshold and the noise. */
#include "analysis/diff/diff.h"

#include <math.h>

#include "base/compare.h"

/* The chance of any false alarm in a whole comparison. It is divided among rows and measures. */
static const double FALSE_ALARMS = 0.01;

/* The least noise between runs that is assumed, as a share of the threshold: at a threshold of 5%,
 * about 1% for each run. A user who sets a lower threshold is taken to have a quieter machine. */
static const double MIN_SCATTER_OF_THRESHOLD = 0.3;

double change_cost_ns(const struct change *change)
{
    const struct span_block *before = change_totals(change, BEFORE);
    const struct span_block *after = change_totals(change, AFTER);
    bool in_both = before->count > 0 && after->count > 0;
    return after->total_ns - before->total_ns * (in_both ? after->count / before->count : 1);
}

/* Measures a row's share and shifts. A row that has still to be judged gets VERDICT_SAME. */
static struct change measure(const struct diff_runs *runs, const struct diff_row *row,
                             double min_share)
{
    struct change change = {.row = row, .margin = INFINITY};
    for (enum side side = BEFORE; side < SIDES; side++) {
        double whole_ns = runs->whole_ns[side][row->key.kind];
        if (whole_ns > 0)
            change.share = fmax(change.share, change_totals(&change, side)->total_ns / whole_ns);
    }
    for (enum measure which = 0; which < MEASURES; which++)
        change.shifts[which] = shift_between(&row->series[BEFORE], &row->series[AFTER], which);

    change.verdict = change_totals(&change, BEFORE)->count == 0  ? VERDICT_ADDED
                     : change_totals(&change, AFTER)->count == 0 ? VERDICT_REMOVED
                     : change.share < min_share                  ? VERDICT_MINOR
                                                                 : VERDICT_SAME;
    return change;
}

static bool is_testable(const struct change *change)
{
    return change->verdict == VERDICT_SAME && isfinite(change->shifts[MEASURE_MEAN].error);
}

static double scatter_of(const struct diff *diff, enum diff_kind kind, enum measure which)
{
    struct vector shifts = {0};
    vector_each (&diff->changes, const struct change, change) {
        if (is_testable(change) && change->row->key.kind == kind && !change->row->waits)
            vector_append_sized(&shifts, &change->shifts[which], sizeof(struct shift));
    }

    double scatter = shifts_scatter(shifts.items, shifts.count);
    vector_free(&shifts);
    return scatter;
}

static enum verdict verdict_of(double size, double margin, double threshold)
{
    if (size == 0 || fabs(size) < log1p(threshold))
        return VERDICT_SAME;
    if (fabs(size) <= margin)
        return VERDICT_UNCERTAIN;
    return size > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

/* The mean determines a run's time, so it decides unless noise leaves its verdict unclear. */
static void judge(struct change *change, const double *scatters, double threshold, double chance)
{
    enum verdict verdicts[MEASURES];
    double margins[MEASURES];
    for (enum measure which = 0; which < MEASURES; which++) {
        double scatter = fmax(scatters[which], MIN_SCATTER_OF_THRESHOLD * log1p(threshold));
        margins[which] = shift_margin(change->shifts[which], scatter, chance);
        verdicts[which] = verdict_of(change->shifts[which].size, margins[which], threshold);
    }

    /* If the mean has clearly not moved, only short spans did, and they account for little time. */
    const struct shift *mean = &change->shifts[MEASURE_MEAN];
    double along = change->shifts[MEASURE_TYPICAL].size > 0 ? mean->size : -mean->size;
    bool mean_is_clear =
        verdicts[MEASURE_MEAN] <= VERDICT_FASTER || along + 2 * mean->error < log1p(threshold);

    bool has_typical = !block_is_accumulated(change_totals(change, BEFORE)) &&
                       !block_is_accumulated(change_totals(change, AFTER));
    bool typical_decides =
        has_typical && !mean_is_clear && verdicts[MEASURE_TYPICAL] != VERDICT_SAME;
    change->measure = typical_decides ? MEASURE_TYPICAL : MEASURE_MEAN;
    change->margin = margins[change->measure];
    change->verdict = verdicts[change->measure];
    change->regression = change->verdict == VERDICT_SLOWER && !change->row->waits;
}

static void judge_all(struct diff *diff)
{
    double tests = 0;
    vector_each (&diff->changes, const struct change, change)
        tests += is_testable(change) ? MEASURES : 0;

    double scatters[DIFF_KINDS][MEASURES];
    for (enum diff_kind kind = 0; kind < DIFF_KINDS; kind++)
        for (enum measure which = 0; which < MEASURES; which++)
            scatters[kind][which] = scatter_of(diff, kind, which);

    vector_each (&diff->changes, struct change, change) {
        uint64_t kind = change->row->key.kind;
        if (change->verdict == VERDICT_SAME)
            judge(change, scatters[kind],
                  kind == DIFF_HOST ? diff->options.host_threshold : diff->options.threshold,
                  FALSE_ALARMS / fmax(tests, 1));
        diff->verdicts[change->verdict]++;
        diff->regressions += change->regression;
    }
}

static int by_verdict_and_cost(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    return FIRST_OF(COMPARE(a->verdict, b->verdict), COMPARE(b->regression, a->regression),
                    COMPARE(fabs(change_cost_ns(b)), fabs(change_cost_ns(a))),
                    text_compare(a->row->key.name, b->row->key.name));
}

gt_status diff_judge(const struct diff_runs *runs, struct diff_options options, struct diff *diff)
{
    *diff = (struct diff){.options = options};
    if (runs->failed)
        return FAIL_NO_MEMORY();

    table_each (&runs->rows, const struct diff_row, row) {
        struct change change = measure(runs, row, options.min_share);
        if (!vector_append(&diff->changes, &change))
            return FAIL_NO_MEMORY();
    }

    judge_all(diff);
    vector_sort(&diff->changes, struct change, by_verdict_and_cost);
    return GT_OK;
}
