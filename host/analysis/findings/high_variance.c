/* The `high_variance` finding: the same work takes very different times. */
#include <string.h>

#include "analysis/findings/findings.h"
#include "event/words.h"

enum {
    MIN_SPANS = 20,     /* fewer are too few to measure a spread */
    SPANS_FOR_P99 = 200 /* with fewer, p99 is one or two outliers, so p90 is used */
};

/* The time above the median, on an average lane or rank, must be over this share of the run. */
static const double MIN_SHARE = 0.05;

/* A high percentile is used in place of the maximum, so that a few outliers raise no finding. */
static uint64_t high_ns(const struct gt_statistics *row)
{
    return row->count >= SPANS_FOR_P99 ? row->p99_ns : row->p90_ns;
}

/* An accumulated row's spread is that of its records' means, which says nothing of single turns. */
static bool varies(const gt_snapshot *snapshot, const struct gt_statistics *row)
{
    return row->count >= MIN_SPANS && !row->below_timer_step && !row->accumulated &&
           (double)(high_ns(row) - row->min_ns) > snapshot->thresholds.high_variance * row->mean_ns;
}

static bool is_same_site(const struct gt_statistics *a, const struct gt_statistics *b)
{
    return a->name == b->name && a->kernel == b->kernel && a->category == b->category;
}

/* Spans with different values or sizes do different work, which explains their variance. */
static bool is_explained(const gt_snapshot *snapshot, const struct gt_statistics *row)
{
    uint64_t steady = 0;
    vector_each (&snapshot->tables[GT_BY_VALUE], const struct statistics_row, value)
        if (is_same_site(&value->row, row) && !varies(snapshot, &value->row))
            steady += value->row.count;
    return row->bytes || steady > row->count / 2;
}

/* Returns how many lanes, ranks or threads run the site side by side, or 0 if its variance is not
 * worth a finding. */
static double parallel_count(const gt_snapshot *snapshot, const struct statistics_row *site)
{
    const struct gt_statistics *row = &site->row;
    double count = 0;
    if (site->origin == ORIGIN_DEVICE) {
        vector_each (&snapshot->tables[GT_BY_LANE], const struct statistics_row, lane)
            count += is_same_site(&lane->row, row);
        return row->site_class == GT_SITE_WORK && row->self_ns >= row->total_ns / 2 ? count : 0;
    }

    /* Host spans are skipped in a job with kernels, since the GPU's work may hide their time. */
    bool is_users = site->origin == ORIGIN_HOST &&
                    !text_compare(row->type, operation_words[GT_OPERATION_USER]) &&
                    text_compare(row->category, "cpu_op") != 0 &&
                    text_compare(row->category, "python_function") != 0;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct profile *profile = &rank->profile;
        if (is_users && profile->figures.gpu.kernels)
            return 0;
        vector_each (&profile->tables[PROFILE_IRREGULAR_KERNELS], const struct named_time, kernel)
            count += site->origin == ORIGIN_GPU &&
                     !strcmp(profile_text(profile, kernel->name), row->name);
    }

    double ranks = (double)snapshot->ranks.count;
    double side_by_side = (double)row->total_ns / (double)MAX(snapshot->summary.wall_ns, 1);
    return is_users || count == ranks ? MAX(ranks, side_by_side) : 0;
}

void high_variance_at_site(gt_snapshot *snapshot, const char *id, const struct statistics_row *site)
{
    const struct gt_statistics *row = &site->row;
    double excess_ns = (double)row->total_ns - (double)row->count * (double)row->p50_ns;
    double min_excess_ns = MIN_SHARE * (double)snapshot->summary.wall_ns;
    if (!varies(snapshot, row) || excess_ns <= min_excess_ns || is_explained(snapshot, row))
        return;

    double sharing = parallel_count(snapshot, site);
    if (sharing == 0 || excess_ns / sharing <= min_excess_ns)
        return;

    struct gt_finding finding =
        findings_at_site(id, -1, row->kernel, row->name, saturate(excess_ns / sharing));
    finding.advice = "Find what the slow ones share: their input's size, a cold cache, a lock, a "
                     "throttled clock or a busy neighbour. Start from the slowest in the report. "
                     "If sizes differ by design, give the spans a value.";
    findings_add(
        snapshot, finding,
        "%.200s takes from %s to %s (its %s percentile), a range of %.1f times its mean, over %s "
        "spans. At its median of %s it would take %s less.",
        row->name, text_of_ns((double)row->min_ns).text, text_of_ns((double)high_ns(row)).text,
        row->count >= SPANS_FOR_P99 ? "99th" : "90th",
        (double)(high_ns(row) - row->min_ns) / row->mean_ns, text_of_count(row->count).text,
        text_of_ns((double)row->p50_ns).text, text_of_ns((double)finding.cost_ns).text);
}
