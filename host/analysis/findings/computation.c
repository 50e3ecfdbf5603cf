/* The `computation` finding: the stage, or the kernel, in which most of the work is done. */
#include <string.h>

#include "analysis/findings/findings.h"

/* Returns the stage's time that earlier findings, such as errors and variance, account for. */
static double explained_ns(const gt_snapshot *snapshot, struct lane_rows kernel, const char *stage)
{
    double total_ns = 0;
    vector_each (&snapshot->findings, const struct gt_finding, finding)
        if (finding->rank < 0 && finding->site == stage &&
            finding->kernel == kernel.first->row.kernel)
            total_ns += (double)finding->cost_ns;
    return total_ns;
}

/* The cost is the stage's time on an average lane that runs it, less what is already explained. */
void computation_in_kernel(gt_snapshot *snapshot, const char *id, struct lane_rows kernel)
{
    const struct stage_row *stage =
        findings_longest_stage(findings_kernel(snapshot, kernel), GT_SITE_WORK);
    if (!stage || !stage->self_ns)
        return;

    struct lane_totals totals = lane_rows_totals(kernel);
    const double *by_class = totals.self_ns;
    double traced_ns = by_class[GT_SITE_WORK] + by_class[GT_SITE_WAIT] + by_class[GT_SITE_IDLE];
    bool mostly_waiting = by_class[GT_SITE_WAIT] > by_class[GT_SITE_WORK];

    double cost_ns =
        (double)stage->self_ns / (double)stage->lanes - explained_ns(snapshot, kernel, stage->name);
    struct gt_finding finding = findings_at_site(
        id, kernel.first->row.rank, kernel.first->row.kernel, stage->name, saturate(cost_ns));
    finding.severity = "info";
    finding.advice =
        mostly_waiting
            ? "Lanes wait longer than they work. Shorten this stage, or split it so that "
              "more lanes share it, and what depends on it starts sooner."
            : "Speed up this stage first. Spans inside it will show where its time goes.";
    findings_add(
        snapshot, finding,
        "The slowest stage of %s is %.200s: %.0f%% of the work, in %s spans of %s on average. "
        "Lanes spend %.0f%% of their time in spans working, %.0f%% waiting and %.0f%% idle.",
        finding.kernel ? finding.kernel : "the kernel", stage->name,
        100 * (double)stage->self_ns / by_class[GT_SITE_WORK], text_of_count(stage->count).text,
        text_of_ns(stage->total_ns / (double)stage->count).text,
        100 * by_class[GT_SITE_WORK] / traced_ns, 100 * by_class[GT_SITE_WAIT] / traced_ns,
        100 * by_class[GT_SITE_IDLE] / traced_ns);
}

/* A kernel with lanes may be spinning. Its duration cannot show that, so its stages are judged. */
static bool has_lanes(const struct profile *profile, profile_name kernel)
{
    vector_each (&profile->tables[PROFILE_LAUNCHES], const struct launch_row, launch)
        if (launch->name == kernel)
            return true;
    return false;
}

void computation_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct gt_gpu_time *gpu = &rank->profile.figures.gpu;
    struct named_time top = rank->profile.figures.kernel;
    if (!top.name || has_lanes(&rank->profile, top.name) ||
        (double)gpu->compute_ns < snapshot->thresholds.computation * (double)gpu->span_ns)
        return;

    struct gt_finding finding = findings_on_gpu(id, rank, top.ns);
    finding.severity = "info";
    finding.site = profile_text(&rank->profile, top.name);
    finding.advice =
        "The GPU is mostly computing, so the gain is in the kernels: start with this one.";
    findings_add(
        snapshot, finding,
        "Compute fills %.0f%% of the GPU's %s. The largest part, %.0f%% of it, is %.120s%s",
        100 * (double)gpu->compute_ns / (double)gpu->span_ns, text_of_ns((double)gpu->span_ns).text,
        100 * (double)top.ns / (double)gpu->compute_ns, finding.site,
        strlen(finding.site) > 120 ? "..." : ".");
}
