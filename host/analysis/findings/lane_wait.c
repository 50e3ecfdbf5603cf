/* The `synchronization` finding of a kernel: its lanes spend their time waiting. */
#include "analysis/findings/findings.h"

/* Waits that an earlier finding explains are not counted again. */
void synchronization_in_kernel(gt_snapshot *snapshot, const char *id, struct lane_rows kernel)
{
    const struct kernel_row *row = findings_kernel(snapshot, kernel);
    if (!row || row->time.wall_ns <= 0)
        return;

    const struct gt_kernel_time *time = &row->time;
    double cost_ns = (double)time->wait_ns / (double)time->lanes -
                     findings_waits_ns(snapshot, time->rank, time->kernel);
    if (cost_ns <= snapshot->thresholds.lane_wait * (double)time->wall_ns)
        return;

    const struct stage_row *stage = findings_longest_stage(row, GT_SITE_WAIT);
    if (!stage)
        return;

    struct gt_finding finding =
        findings_at_site(id, time->rank, time->kernel, stage->name, saturate(cost_ns));
    finding.advice =
        "Spinning is not work. Give lanes something to do meanwhile: prefetch or "
        "double-buffer, wait for single dependencies rather than at a barrier, or split "
        "the stage that they wait for over more lanes.";
    findings_add(snapshot, finding,
                 "The %s lanes of %.200s wait for %.0f%% of its %s and work for %.0f%%. %.200s is "
                 "%.0f%% of the waiting.",
                 text_of_count(time->lanes).text, time->kernel ? time->kernel : "the kernel",
                 100 * (double)time->wait_ns / (double)time->lanes / (double)time->wall_ns,
                 text_of_ns((double)time->wall_ns).text, 100 * time->efficiency, stage->name,
                 100 * (double)stage->self_ns / (double)time->wait_ns);
}
