/* The `bottlenecks` diagnostic: whether alerts, regions or findings show a recent slowdown. */
#include <string.h>

#include "event/words.h"
#include "monitor/health/diagnostics.h"

/* The message names this many findings, alerts and regions. The rest are only counted. */
enum { MAX_NAMED = 2 };

static size_t judge_alerts(int64_t since_ns, struct gt_diagnostic *result)
{
    gt_rows *rows;
    if (gt_alert_read(&rows) != GT_OK)
        return 0;

    size_t count = 0;
    for (size_t left = gt_rows_count(rows); left > 0; left--) {
        const struct gt_alert *alert = gt_rows_alert(rows, left - 1);
        if (alert->time_ns >= since_ns && count++ < MAX_NAMED)
            diagnostic_failf(result, GT_LEVEL_WARNING, alert->advice, "%.200s.",
                             alert_describe(alert).text);
    }
    gt_rows_free(rows);
    return count;
}

/* A bottleneck of compute is no fault, since that is where the time should go. */
static size_t judge_regions(int64_t since_ns, struct gt_diagnostic *result)
{
    gt_rows *rows;
    if (regions_bottlenecks_since(since_ns, &rows) != GT_OK)
        return 0;

    size_t count = 0;
    const struct gt_op_statistics *row;
    for (size_t i = 0; (row = gt_rows_statistics(rows, i)); i++) {
        bool held_back = row->bottleneck && strcmp(row->bottleneck, "compute") != 0;
        if (!(held_back || row->degraded) || count++ >= MAX_NAMED)
            continue;

        if (held_back)
            diagnostic_failf(result, GT_LEVEL_WARNING, row->advice, "%.80s is held back by %s.",
                             row->name, row->bottleneck);
        else
            diagnostic_failf(result, GT_LEVEL_WARNING,
                             "If a slowdown was meant, call gt_op_reset_baseline.",
                             "%.80s is still slower than its baseline.", row->name);
    }
    gt_rows_free(rows);
    return count;
}

/* Findings cover the whole run, so one counts only while its cost still grows. */
static size_t judge_findings(const struct evidence *evidence, double window_ns,
                             struct gt_diagnostic *result)
{
    size_t count = 0;
    const struct gt_finding *finding;
    for (size_t i = 0;
         i < LOOKBACK_FINDINGS && (finding = gt_snapshot_finding(evidence->snapshot, i)); i++) {
        gt_level level = words_find(level_words, LEVELS, finding->severity) % LEVELS;
        double cost_ns =
            (double)finding->cost_ns - (double)lookback_cost_ns(&evidence->then, finding);
        if (level <= GT_LEVEL_INFO || cost_ns < evidence->limits->recent_cost * window_ns)
            continue;

        if (count++ < MAX_NAMED)
            diagnostic_failf(result, level, finding->advice, "%s%s%.80s cost %s.", finding->id,
                             finding->site ? " at " : "", text_or_empty(finding->site),
                             text_of_ns(cost_ns).text);
        else
            gt_diagnostic_fail(result, level, NULL, NULL);
    }
    return count;
}

void diagnose_bottlenecks(const struct evidence *evidence, struct gt_diagnostic *result)
{
    int64_t since_ns = evidence->then.time_ns;
    double window_ns = (double)(evidence->now.time_ns - since_ns);

    gt_diagnostic_set(result, "findings", (double)judge_findings(evidence, window_ns, result));
    gt_diagnostic_set(result, "alerts", (double)judge_alerts(since_ns, result));
    gt_diagnostic_set(result, "operations", (double)judge_regions(since_ns, result));
    gt_diagnostic_set(result, "window_ns", window_ns);
}
