/* Judges the end-to-end times: that of a step, and each traced kernel's wall time for its work. */
#include "analysis/diff/diff.h"

#include "base/compare.h"

/* A site with fewer spans in a run, such as one around a lane's whole loop, says little of how much
 * work was done. */
static const double MIN_BLOCKS_OF_A_UNIT = 2;

/* The sites of one kernel. */
struct kernel_rows {
    const char *name; /* the key */
    double share;
    const struct change *unit;
    double least_ratio; /* of after's count to before's, among the frequent sites, as logarithms */
    double most_ratio;
};

static bool is_frequent(const struct diff_row *row)
{
    for (enum side side = BEFORE; side < SIDES; side++)
        vector_each (&row->pace.runs[side], const struct diff_series, pace)
            if (pace->whole.count > 0 && pace->useful_blocks < MIN_BLOCKS_OF_A_UNIT)
                return false;
    return true;
}

/* Digests do not say when a kernel was idle or between launches, so it then has no wall time. */
static bool can_count_work(const struct change *change)
{
    const struct diff_row *row = change->row;
    return change_is_in_both(change) && row->pace.runs[BEFORE].count &&
           row->pace.runs[AFTER].count && !(row->has_digests && row->has_breaks);
}

static double count_ratio(const struct change *change)
{
    return log(change_totals(change, AFTER)->count / change_totals(change, BEFORE)->count);
}

/* The unit of work is the frequent site with the most time. */
static bool is_better_unit(const struct change *a, const struct change *b)
{
    return !b || FIRST_OF(COMPARE(is_frequent(a->row), is_frequent(b->row)),
                          COMPARE(change_totals(a, BEFORE)->total_ns,
                                  change_totals(b, BEFORE)->total_ns)) > 0;
}

/* A site that has a small part of the work's time may be a rare path, whose count is down to luck.
 */
static void add_ratio(struct kernel_rows *kernel, const struct change *change)
{
    if (can_count_work(change) && is_frequent(change->row) &&
        change->share >= 0.1 * kernel->unit->share) {
        double ratio = count_ratio(change) - count_ratio(kernel->unit);
        kernel->least_ratio = fmin(kernel->least_ratio, ratio);
        kernel->most_ratio = fmax(kernel->most_ratio, ratio);
    }
}

static bool find_kernels(const struct diff *diff, struct table *kernels)
{
    vector_each (&diff->changes, const struct change, change) {
        if (change->row->key.kind != DIFF_DEVICE)
            continue;

        struct kernel_rows *kernel =
            table_put(kernels, &change->row->key.group, struct kernel_rows);
        if (!kernel)
            return false;
        kernel->share += change->share;
        if (can_count_work(change) && is_better_unit(change, kernel->unit))
            kernel->unit = change;
    }

    vector_each (&diff->changes, const struct change, change) {
        struct kernel_rows *kernel = table_get(kernels, &change->row->key.group);
        if (change->row->key.kind == DIFF_DEVICE && kernel && kernel->unit)
            add_ratio(kernel, change);
    }
    return true;
}

/* Returns how far the ratio of the two sides' counts of spans may be from that of their work. */
static double count_error_of(const struct diff_runs *runs)
{
    double error = 0;
    double skipped[SIDES];
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct diff_counts *counts = &runs->counts[side];
        double missing =
            counts->lost + counts->paused + (counts->has_digests ? 0 : counts->sampled_out);
        error = fmax(error, log1p(missing / fmax(counts->lane_spans, 1)));
        skipped[side] = counts->skipped_iterations / fmax(counts->lane_spans, 1);
    }

    /* GT_ONE_IN does no harm if both sides skip the same share of their iterations. */
    return error +
           (skipped[BEFORE] == skipped[AFTER] ? 0 : fabs(log(skipped[AFTER] / skipped[BEFORE])));
}

static bool add_kernels(const struct diff_runs *runs, struct diff *diff)
{
    struct table kernels = {0};
    bool ok = find_kernels(diff, &kernels);
    table_each (&kernels, const struct kernel_rows, kernel) {
        if (!ok || !kernel->unit || kernel->share < diff->options.min_share)
            continue;

        struct end_to_end time = {.unit = kernel->unit->row,
                                  .units = {change_totals(kernel->unit, BEFORE)->count,
                                            change_totals(kernel->unit, AFTER)->count},
                                  .times = &kernel->unit->row->pace,
                                  .mix_error = fmax(kernel->most_ratio, -kernel->least_ratio),
                                  .count_error = count_error_of(runs)};
        ok = vector_append(&diff->end_to_end, &time) != NULL;
    }
    table_free(&kernels);
    return ok;
}

static bool add_step(const struct diff_runs *runs, struct diff *diff)
{
    const struct change *longest = NULL;
    vector_each (&diff->changes, const struct change, change)
        if (change->row->is_step && change_is_in_both(change) &&
            (!longest || change->share > longest->share))
            longest = change;
    if (!longest)
        return true;

    struct end_to_end time = {
        .unit = longest->row,
        .units = {change_totals(longest, BEFORE)->count, change_totals(longest, AFTER)->count},
        .times = runs->steps_are_sampled ? &runs->step_spans : &runs->steps};
    return vector_append(&diff->end_to_end, &time) != NULL;
}

static enum doubt largest_bias(const struct diff *diff, const struct end_to_end *time)
{
    if (diff->cpu_error > fmax(time->mix_error, time->count_error))
        return DOUBT_CPU_WAITS;
    return time->mix_error > time->count_error ? DOUBT_WORK_MIX : DOUBT_UNCOUNTED;
}

static double bias_of(const struct diff *diff, const struct end_to_end *time)
{
    return time->mix_error + time->count_error + diff->cpu_error;
}

/* Returns the part of the margin that is due to chance. */
static double judge_by(const struct diff *diff, struct end_to_end *time, enum measure measure,
                       double chance)
{
    double threshold = threshold_of(diff, time->unit);
    time->measure = measure;
    time->shift = shift_end_to_end(time->times, measure);

    double noise = shift_margin(time->shift, least_scatter(threshold), chance);
    time->judged.margin = noise + bias_of(diff, time);
    time->judged.verdict = verdict_of(time->shift.size, time->judged.margin, threshold);
    return noise;
}

/* The mean decides. If rare stalls leave it unclear, the typical time can still show a slowdown. */
static void judge(const struct diff *diff, struct end_to_end *time, double chance)
{
    struct end_to_end typical = *time;
    time->unsteadiness = typical.unsteadiness = judge_by(diff, &typical, MEASURE_TYPICAL, chance);

    double threshold = threshold_of(diff, time->unit);
    double noise = judge_by(diff, time, MEASURE_MEAN, chance);
    double size = time->shift.size;
    struct judgement *judged = &time->judged;
    if (judged->verdict == VERDICT_SLOWER || rules_out_regression(size, judged->margin, threshold))
        return;
    if (typical.judged.verdict == VERDICT_SLOWER && size > 0) {
        *time = typical;
        return;
    }

    judged->verdict = VERDICT_UNCERTAIN;
    double bias = bias_of(diff, time);
    double target = margin_to_settle(size, threshold) - bias;
    if (target <= bias) {
        judged->doubt = largest_bias(diff, time);
    } else {
        judged->doubt = isfinite(noise) ? DOUBT_NOISE : DOUBT_FEW_SPANS;
        judged->runs_needed =
            shift_runs_needed(time->shift, least_scatter(threshold), chance, target);
    }
}

bool diff_judge_end_to_end(const struct diff_runs *runs, struct diff *diff)
{
    if (!add_step(runs, diff) || !add_kernels(runs, diff))
        return false;

    vector_each (&diff->end_to_end, struct end_to_end, time)
        judge(diff, time, DIFF_FALSE_ALARMS / (double)diff->end_to_end.count);
    return true;
}
