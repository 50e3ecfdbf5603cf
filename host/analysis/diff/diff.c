/* Decides which rows changed between the two sides.
 *
 * A row has changed if it takes a large enough share of the run, and its durations have moved by
 * more than both the threshold and the noise. */
#include "analysis/diff/diff.h"

#include "base/compare.h"

static const double MIN_SPANS_IN_A_PROCESS = 4;

double change_cost_ns(const struct change *change)
{
    const struct span_block *before = change_totals(change, BEFORE);
    const struct span_block *after = change_totals(change, AFTER);
    const double *runs = change->shifts[MEASURE_MEAN].runs;
    double scale = change_is_in_both(change) ? after->count / before->count : 1;
    return (after->total_ns - before->total_ns * scale) /
           fmax(runs[after->count > 0 ? AFTER : BEFORE], 1);
}

/* Measures a row's share and shifts. A row that has still to be judged gets VERDICT_SAME. */
static struct change measure(const struct diff_runs *runs, const struct diff_row *row,
                             double min_share)
{
    struct change change = {.row = row, .recurs = true, .judged.margin = INFINITY};
    for (enum side side = BEFORE; side < SIDES; side++) {
        double whole_ns = runs->whole_ns[side][row->key.kind];
        if (whole_ns == 0 && row->key.kind == DIFF_KERNEL)
            whole_ns = runs->whole_ns[side][DIFF_HOST];
        if (whole_ns > 0)
            change.share = fmax(change.share, change_totals(&change, side)->total_ns / whole_ns);

        double processes = (double)MIN(row->processes[side], runs->processes[side]);
        change.recurs &=
            change_totals(&change, side)->count >= MIN_SPANS_IN_A_PROCESS * fmax(processes, 1);
    }

    /* Ranks wait for each other, so one span from each of many ranks says nothing of the noise. */
    for (enum measure which = 0; which < MEASURES; which++) {
        change.shifts[which] = shift_of_row(&row->durations, which);
        if (!change.recurs && !shift_has_reruns(&change.shifts[which]))
            change.shifts[which].error = INFINITY;
    }

    change.judged.verdict = change_totals(&change, BEFORE)->count == 0  ? VERDICT_ADDED
                            : change_totals(&change, AFTER)->count == 0 ? VERDICT_REMOVED
                            : change.share < min_share                  ? VERDICT_MINOR
                                                                        : VERDICT_SAME;
    return change;
}

/* A row is part of its kernel's time if that was measured, and otherwise of the step's. */
static void find_whole(const struct diff *diff, struct change *change)
{
    const struct diff_key *key = &change->row->key;
    vector_each (&diff->end_to_end, const struct end_to_end, time)
        if (end_to_end_is_step(time) ||
            (key->kind == DIFF_DEVICE && key->group == time->unit->key.group))
            change->part_of = time;

    if (change->part_of)
        change->added_ns = change_totals(change, AFTER)->total_ns / change->part_of->units[AFTER] -
                           change_totals(change, BEFORE)->total_ns / change->part_of->units[BEFORE];
}

static bool is_testable(const struct change *change)
{
    return change->judged.verdict == VERDICT_SAME && isfinite(change->shifts[MEASURE_MEAN].error);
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

/* Whatever makes a kernel's or a step's time unsteady can slow one of its sites or host spans for a
 * whole run. So, without reruns, their margins are no less than its margin if that is wide. The
 * GPU's kernels and collectives are not disturbed by what disturbs a step's host thread. */
static double least_margin(const struct change *change, double threshold)
{
    const struct end_to_end *time = change->part_of;
    if (!time || shift_has_reruns(&time->shift) || time->unit->key.kind != change->row->key.kind)
        return 0;
    bool is_unsteady = time->unsteadiness > log1p(2 * threshold);
    return is_unsteady && isfinite(time->unsteadiness) ? time->unsteadiness : 0;
}

/* A row's doubt matters only if no end-to-end time includes the row. */
static void find_doubt(struct change *change, double scatter, double threshold, double chance)
{
    struct shift shift = change->shifts[change->measure];
    double margin = shift_margin(shift, scatter, DIFF_FALSE_ALARMS);
    if (change->judged.verdict <= VERDICT_FASTER ||
        rules_out_regression(shift.size, isfinite(margin) ? margin : 0, threshold))
        return;

    change->judged.doubt = isfinite(margin) ? DOUBT_NOISE : DOUBT_FEW_SPANS;
    change->judged.runs_needed =
        shift_runs_needed(shift, scatter, chance, margin_to_settle(shift.size, threshold));
}

/* The mean determines a run's time, so it decides unless noise leaves its verdict unclear. */
static void judge(const struct diff *diff, struct change *change, const double *of_rows,
                  double chance)
{
    double threshold = threshold_of(diff, change->row);
    enum verdict verdicts[MEASURES];
    double margins[MEASURES];
    double scatters[MEASURES];
    for (enum measure which = 0; which < MEASURES; which++) {
        struct shift shift = change->shifts[which];
        scatters[which] =
            fmax(shift_has_reruns(&shift) ? 0 : of_rows[which], least_scatter(threshold));
        margins[which] =
            fmax(shift_margin(shift, scatters[which], chance), least_margin(change, threshold));

        /* A few steps are too few for a row, but they have been judged end to end. */
        if (change->row->is_step && change->part_of && !isfinite(margins[which]))
            margins[which] = change->part_of->unsteadiness;
        margins[which] += diff->cpu_error;
        verdicts[which] = verdict_of(shift.size, margins[which], threshold);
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
    change->judged.margin = margins[change->measure];
    change->judged.verdict = verdicts[change->measure];
    if (!change->part_of)
        find_doubt(change, scatters[change->measure], threshold, chance);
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
        find_whole(diff, change);
        if (change->judged.verdict == VERDICT_SAME)
            judge(diff, change, scatters[change->row->key.kind],
                  DIFF_FALSE_ALARMS / fmax(tests, 1));
    }
}

static int by_verdict_and_cost(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    return FIRST_OF(COMPARE(a->judged.verdict, b->judged.verdict),
                    COMPARE(b->judged.regression, a->judged.regression),
                    COMPARE(fabs(change_cost_ns(b)), fabs(change_cost_ns(a))),
                    text_compare(a->row->key.name, b->row->key.name));
}

gt_status diff_judge(const struct diff_runs *runs, struct diff_options options, struct diff *diff)
{
    *diff =
        (struct diff){.options = options, .runs = {runs->finished[BEFORE], runs->finished[AFTER]}};
    if (runs->failed)
        return FAIL_NO_MEMORY();

    table_each (&runs->rows, const struct diff_row, row) {
        struct change change = measure(runs, row, options.min_share);
        if (!vector_append(&diff->changes, &change))
            return FAIL_NO_MEMORY();
    }

    diff_measure_cpu_waits(runs, diff);
    if (!diff_judge_end_to_end(runs, diff))
        return FAIL_NO_MEMORY();

    judge_all(diff);
    diff_conclude(runs, diff);
    vector_sort(&diff->changes, struct change, by_verdict_and_cost);
    return GT_OK;
}

void diff_free(struct diff *diff)
{
    vector_free(&diff->end_to_end);
    vector_free(&diff->changes);
}
