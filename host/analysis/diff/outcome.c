/* Puts the verdicts of the end-to-end times and the rows together: which are regressions, which
 * could hide one, and which rows explain a time. */
#include "analysis/diff/diff.h"

/* A row that adds less than this share of a time's growth is not among its causes. */
static const double MIN_SHARE_OF_GROWTH = 0.05;

/* A kernel is unsteady if its margin, a logarithm, is over this. */
static const double UNSTEADY = 0.2;

const struct end_to_end *diff_step(const struct diff *diff)
{
    const struct end_to_end *first = vector_get(&diff->end_to_end, struct end_to_end, 0);
    return first && end_to_end_is_step(first) ? first : NULL;
}

static bool is_faster(const struct end_to_end *time)
{
    return time && time->judged.verdict == VERDICT_FASTER;
}

static bool amounts_of_work_differ(const struct diff *diff)
{
    vector_each (&diff->end_to_end, const struct end_to_end, time) {
        double ratio = time->units[AFTER] / (double)diff->runs[AFTER] /
                       (time->units[BEFORE] / (double)diff->runs[BEFORE]);
        if (fabs(log(ratio)) > log1p(diff->options.threshold) / 2)
            return true;
    }
    return false;
}

/* On a noisy machine, or on a CPU that other threads share, a site's spans can be slower for a
 * whole run, and steadily so. */
static bool is_in_unsteady_kernel(const struct diff *diff, const struct change *change)
{
    const struct end_to_end *time = change->part_of;
    if (!time || end_to_end_is_step(time) || time->judged.verdict == VERDICT_SLOWER ||
        shift_has_reruns(&time->shift) || !isfinite(time->unsteadiness))
        return false;
    return time->unsteadiness + diff->cpu_error > UNSTEADY ||
           (diff->cpu_error > 0 && time->judged.doubt != DOUBT_NONE);
}

/* A slower row is no regression if what it is part of got faster: work has only moved into it. A
 * row with few spans may last as long as the run, as a launch or `main` does. */
static void conclude_row(const struct diff *diff, struct change *change, bool work_differs)
{
    struct judgement *judged = &change->judged;
    bool is_harmless = change->row->waits || is_faster(change->part_of) ||
                       is_faster(diff_step(diff)) ||
                       (work_differs && !change->recurs && !change->row->is_step);
    judged->regression = judged->verdict == VERDICT_SLOWER && !is_harmless;
    if (is_harmless) {
        judged->doubt = DOUBT_NONE;
        judged->runs_needed = 0;
    } else if (judged->regression && is_in_unsteady_kernel(diff, change)) {
        judged->regression = false;
        judged->verdict = VERDICT_UNCERTAIN;
        judged->doubt = DOUBT_NOISE;
        judged->runs_needed = MAX(change->part_of->judged.runs_needed, MIN_RERUNS);
    }
}

/* Returns how much more the ranks' wall time grew than their work did. Each row's spans count as
 * the work that they were before. */
static double growth_of_wall_time(const struct diff_runs *runs, const struct diff *diff)
{
    double work_ns[SIDES] = {0};
    vector_each (&diff->changes, const struct change, change) {
        const struct span_block *before = change_totals(change, BEFORE);
        if (!change->row->waits && change->recurs) {
            work_ns[BEFORE] += before->total_ns;
            work_ns[AFTER] +=
                before->total_ns * change_totals(change, AFTER)->count / before->count;
        }
    }

    double work = work_ns[BEFORE] > 0 ? work_ns[AFTER] / work_ns[BEFORE]
                                      : (double)diff->runs[AFTER] / (double)diff->runs[BEFORE];
    return log(runs->whole_ns[AFTER][DIFF_HOST] / runs->whole_ns[BEFORE][DIFF_HOST] / work);
}

/* Whether the end-to-end times include all the work that is done on a GPU. */
static bool is_covered(const struct diff *diff)
{
    vector_each (&diff->changes, const struct change, change) {
        uint64_t kind = change->row->key.kind;
        if (!change->part_of && change->share >= diff->options.min_share &&
            (kind == DIFF_DEVICE || (kind != DIFF_HOST && change->recurs)))
            return false;
    }
    return diff->end_to_end.count > 0;
}

static void tally(struct diff *diff, const struct judgement *judged, bool *has_doubt)
{
    diff->regressions += judged->regression;
    diff->noise_is_unknown &= !isfinite(judged->margin);
    *has_doubt |= judged->doubt != DOUBT_NONE;
}

void diff_conclude(const struct diff_runs *runs, struct diff *diff)
{
    bool has_doubt = false;
    diff->noise_is_unknown = true;
    vector_each (&diff->end_to_end, struct end_to_end, time) {
        bool is_harmless = is_faster(diff_step(diff));
        time->judged.regression = time->judged.verdict == VERDICT_SLOWER && !is_harmless;
        if (is_harmless) {
            time->judged.doubt = DOUBT_NONE;
            time->judged.runs_needed = 0;
        }
        tally(diff, &time->judged, &has_doubt);
    }

    bool work_differs = amounts_of_work_differ(diff);
    vector_each (&diff->changes, struct change, change) {
        conclude_row(diff, change, work_differs);
        tally(diff, &change->judged, &has_doubt);
        diff->verdicts[change->judged.verdict]++;
    }

    /* The time may have gone into waits, gaps or new rows. But a server that had fewer requests
     * looks the same, so this is never more than a doubt. */
    double growth = is_covered(diff) ? 0 : growth_of_wall_time(runs, diff);
    if (!diff->regressions && isfinite(growth) && growth > log1p(diff->options.host_threshold))
        diff->unexplained = growth;

    has_doubt |= diff->unexplained > 0 || diff->noise_is_unknown;
    diff->outcome = diff->regressions ? OUTCOME_REGRESSION
                    : has_doubt       ? OUTCOME_INCONCLUSIVE
                                      : OUTCOME_NO_REGRESSION;
}

static bool is_among(const struct change *change, const struct change *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == change)
            return true;
    return false;
}

/* A span around the steps grows with them, and explains nothing. */
static bool is_inside(const struct change *change, const struct end_to_end *time)
{
    const struct shift *mean = &change->shifts[MEASURE_MEAN];
    bool is_around =
        change->row->key.kind == DIFF_HOST && mean->ns[BEFORE] > time->shift.ns[BEFORE];
    return change->part_of == time && !change->row->is_step && !is_around;
}

/* Nested host spans would fill the list, so the work and the waits of each kind have only a few
 * places in it. */
size_t diff_causes(const struct diff *diff, const struct end_to_end *time,
                   const struct change **causes)
{
    if (time->judged.verdict != VERDICT_SLOWER)
        return 0;

    double least_ns = MIN_SHARE_OF_GROWTH * (time->shift.ns[AFTER] - time->shift.ns[BEFORE]);
    size_t of_kind[DIFF_KINDS][2] = {0};
    for (size_t count = 0;; count++) {
        const struct change *most = NULL;
        vector_each (&diff->changes, const struct change, change)
            if (is_inside(change, time) && change->added_ns > (most ? most->added_ns : least_ns) &&
                of_kind[change->row->key.kind][change->row->waits] < CAUSES_OF_A_KIND &&
                !is_among(change, causes, count))
                most = change;
        if (!most)
            return count;

        causes[count] = most;
        of_kind[most->row->key.kind][most->row->waits]++;
    }
}
