/* The table of built-in diagnostics, and the diagnostics for communication, errors and ranks. */
#include "monitor/health/diagnostics.h"

#include <inttypes.h>
#include <string.h>

enum { RANKS_NAMED = 16 };

static void set_window(const struct evidence *evidence, struct gt_diagnostic *result)
{
    if (result->measured)
        gt_diagnostic_set(result, "window_ns",
                          (double)(evidence->now.time_ns - evidence->then.time_ns));
}

static void diagnose_communication(const struct evidence *evidence, struct gt_diagnostic *result)
{
    struct traffic_totals recent = traffic_since(evidence->now.traffic, evidence->then.traffic);
    int64_t ended = recent.completed + recent.failed;
    if (ended == 0)
        return;

    double share = (double)recent.failed / (double)ended;
    gt_diagnostic_set(result, "collectives", (double)ended);
    gt_diagnostic_set(result, "failed", (double)recent.failed);
    gt_diagnostic_set(result, "failed_share", share);
    gt_diagnostic_set(result, "pending", (double)evidence->state->communication.pending);
    set_window(evidence, result);
    if (recent.failed && share >= evidence->limits->failed_collectives)
        diagnostic_failf(result, GT_LEVEL_ERROR,
                         "Check the network and the peers; the failed spans give the reasons.",
                         "%" PRId64 " of %" PRId64 " collectives failed.", recent.failed, ended);
    if (recent.timed == 0)
        return;

    double latency_ns = recent.total_ns / (double)recent.timed;
    gt_diagnostic_set(result, "latency_ns", latency_ns);
    if (latency_ns >= evidence->limits->slow_collective_ns)
        diagnostic_failf(result, GT_LEVEL_WARNING,
                         "Run gputap report on all ranks' traces, to find a straggler or a slow "
                         "channel.",
                         "Collectives took %s on average.", text_of_ns(latency_ns).text);
}

static void judge_errors(struct gt_diagnostic *result, const char *what, const char *share_key,
                         uint64_t failed, uint64_t ended, double limit)
{
    if (ended == 0)
        return;

    double share = (double)failed / (double)ended;
    gt_diagnostic_set(result, what, (double)ended);
    gt_diagnostic_set(result, share_key, share);
    if (failed && share >= limit)
        diagnostic_failf(result, GT_LEVEL_ERROR,
                         "The log's errors, and the report's failures by span, say which and why.",
                         "%" PRIu64 " of %" PRIu64 " %s failed.", failed, ended, what);
}

/* gt_op runs are spans too, but are judged apart, since many quick spans would hide their
 * failures. */
static void diagnose_error_rate(const struct evidence *evidence, struct gt_diagnostic *result)
{
    double limit = evidence->limits->recent_error_rate;
    struct run_outcomes outcomes = regions_outcomes_since(evidence->then.time_ns);
    judge_errors(result, "operations", "failed_operations_share", outcomes.failed,
                 outcomes.completed + outcomes.failed, limit);
    judge_errors(result, "spans", "failed_spans_share",
                 evidence->now.failed_spans - evidence->then.failed_spans,
                 evidence->now.spans - evidence->then.spans, limit);
    set_window(evidence, result);
}

static void diagnose_process_group(const struct evidence *evidence, struct gt_diagnostic *result)
{
    const struct gt_group_state *group = &evidence->state->group;
    if (group->active < 0)
        return;

    gt_diagnostic_set(result, "size", (double)group->size);
    gt_diagnostic_set(result, "active", (double)group->active);
    gt_diagnostic_set(result, "finished", (double)group->finished.count);
    gt_diagnostic_set(result, "failed", (double)group->failed.count);
    gt_diagnostic_set(result, "missing", (double)group->missing.count);
    if (group->failed.count == 0) {
        if (group->missing.count)
            snprintf(result->message, sizeof result->message,
                     "No rank is known to have failed, but %" PRId64 " of %" PRId64
                     " have no trace in this folder.",
                     group->missing.count, group->size);
        return;
    }

    char ranks[RANKS_NAMED * sizeof ", 2147483647"] = "";
    size_t used = 0;
    for (int64_t i = 0; i < MIN(group->failed.count, RANKS_NAMED); i++)
        used += (size_t)snprintf(ranks + used, sizeof ranks - used, "%s%" PRId32, i ? ", " : "",
                                 group->failed.ranks[i]);
    diagnostic_failf(result, GT_LEVEL_CRITICAL,
                     "Read their output and their hosts' kernel logs, and run gputap doctor on the "
                     "trace folder. Collectives with them will not finish.",
                     "%" PRId64 " of %" PRId64 " ranks died or stopped: rank %s%s.",
                     group->failed.count, group->size, ranks,
                     group->failed.count > RANKS_NAMED ? " and more" : "");
}

static const struct {
    const char *name;
    void (*run)(const struct evidence *evidence, struct gt_diagnostic *result);
    const char *passed;
} table[DIAGNOSTICS_BUILT_IN] = {
    {"communication", diagnose_communication, "Collectives succeed, in good time."},
    {"resources", diagnose_resources, "No resource that was measured is short."},
    {"bottlenecks", diagnose_bottlenecks, "Nothing has held the job back lately."},
    {"error_rate", diagnose_error_rate, "Few spans and operations fail, or none."},
    {"process_group", diagnose_process_group, "No rank has failed."},
};

void diagnostics_run(const struct evidence *evidence,
                     struct gt_diagnostic results[DIAGNOSTICS_BUILT_IN])
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        diagnostic_begin(&results[i], table[i].name, evidence->state->time_ns);
        table[i].run(evidence, &results[i]);
        diagnostic_end(&results[i], table[i].passed);
    }
}

bool diagnostics_is_built_in(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (!strcmp(table[i].name, name))
            return true;
    return false;
}
