/* The `error_rate` finding: an operation that often fails. */
#include "analysis/findings/findings.h"

void error_rate_at_site(gt_snapshot *snapshot, const char *id, const struct statistics_row *site)
{
    const struct gt_statistics *row = &site->row;
    double rate = (double)row->failures / (double)row->count;
    if (row->count < MIN_RUNS_FOR_ERROR_RATE || rate <= snapshot->thresholds.error_rate)
        return;

    struct gt_finding finding = findings_at_site(id, -1, row->kernel, row->name,
                                                 row->failed_ns / MAX(snapshot->ranks.count, 1));
    finding.severity = "error";
    finding.advice = "Fix the cause before tuning: failed work is wasted, and skews the figures. "
                     "Each failure's reason is among its arguments in `gputap export`.";
    findings_add(snapshot, finding, "%s of %s spans of %.200s failed, %.0f%%. They took %s in all.",
                 text_of_count(row->failures).text, text_of_count(row->count).text, row->name,
                 100 * rate, text_of_ns((double)row->failed_ns).text);
}
