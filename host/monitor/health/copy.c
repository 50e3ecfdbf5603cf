/* The public gt_health calls, which copy all that the monitor keeps and read the copy. */
#include "monitor/health/health.h"

#include <stdlib.h>

#include "event/words.h"

static gt_status fill(gt_health *health)
{
    health->time_ns = clock_now_ns();
    health_copy(health);
    health->options = monitor_options();
    health->counters = monitor_counters();

    gt_status status = active_read_with(health->snapshot, &health->active);
    if (status == GT_OK)
        status = gt_op_read_statistics(NULL, 0, &health->operations);
    if (status == GT_OK)
        status = gt_alert_read(&health->alerts);
    return status == GT_OK ? gt_log_read(NULL, &health->log) : status;
}

gt_status gt_health_take(unsigned first, gt_health **health)
{
    if (!health)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_health_take: the result's pointer is NULL");
    *health = NULL;

    first &= GT_HEALTH_STATE | GT_HEALTH_DIAGNOSE;
    gt_status status = first ? health_measure(first, true, clock_now_ns()) : GT_OK;
    if (status != GT_OK)
        return status;

    gt_health *taken = calloc(1, sizeof *taken);
    status = taken ? fill(taken) : FAIL_NO_MEMORY();
    if (status == GT_OK)
        *health = taken;
    else
        gt_health_free(taken);
    return status;
}

void gt_health_free(gt_health *health)
{
    if (!health)
        return;

    gt_snapshot_free(health->snapshot);
    gt_rows_free(health->active);
    gt_rows_free(health->operations);
    gt_rows_free(health->alerts);
    gt_rows_free(health->log);
    free(health);
}

const struct gt_state *gt_health_state(const gt_health *health, size_t index)
{
    uint64_t added = health ? health->history.counters.states : 0;
    return index < MIN(added, HEALTH_STATES)
               ? &health->history.states[(added - 1 - index) % HEALTH_STATES]
               : NULL;
}

const struct gt_diagnostic *gt_health_diagnostic(const gt_health *health, size_t index)
{
    uint64_t added = health ? health->history.counters.diagnostics : 0;
    return index < MIN(added, HEALTH_DIAGNOSTICS)
               ? &health->history.diagnostics[(added - 1 - index) % HEALTH_DIAGNOSTICS]
               : NULL;
}

const struct gt_diagnostic *gt_health_find(const gt_health *health, const char *name)
{
    const struct gt_diagnostic *result;
    for (size_t i = 0; name && (result = gt_health_diagnostic(health, i)); i++)
        if (!strcmp(result->name, name))
            return result;
    return NULL;
}

size_t gt_health_failing(const gt_health *health)
{
    size_t failing = 0;
    for (size_t i = 0; health && i < health->history.latest_round; i++) {
        const struct gt_diagnostic *result = gt_health_diagnostic(health, i);
        failing += result && !result->passed;
    }
    return failing;
}

#define FIGURE(key, number) {.name = (key), .value = (double)(number)}

struct health_figures health_counters_of(const gt_health *health)
{
    const struct health_counters *own = &health->history.counters;
    const struct monitor_counters *others = &health->counters;
    uint64_t logged = 0;
    for (size_t level = 0; level < COUNT_OF(others->logged); level++)
        logged += others->logged[level];

    return (struct health_figures){{
        FIGURE("states", own->states),
        FIGURE("diagnostics", own->diagnostics),
        FIGURE("failed_diagnostics", own->failed_diagnostics),
        FIGURE("health_cpu_ns", own->busy_ns),
        FIGURE("logged", logged),
        FIGURE("logged_errors", others->logged[GT_LEVEL_ERROR] + others->logged[GT_LEVEL_CRITICAL]),
        FIGURE("log_overwritten", others->log_overwritten),
        FIGURE("log_not_traced", others->log_not_traced),
        FIGURE("operations_begun", others->begun),
        FIGURE("operations_completed", others->completed),
        FIGURE("operations_failed", others->failed),
        FIGURE("operations_active", others->active),
        FIGURE("operations_stalled", others->stalled),
        FIGURE("operations_untracked", others->untracked),
        FIGURE("alerts", others->alerts),
    }};
}

struct health_figures health_settings_of(const gt_health *health)
{
    const struct health_settings *own = &health->settings;
    const struct gt_monitor_options *others = &health->options;
    if (!own->state_interval_ms)
        return (struct health_figures){0};

    return (struct health_figures){{
        FIGURE("state_interval_ms", own->state_interval_ms),
        FIGURE("diagnostic_interval_ms", own->diagnostic_interval_ms),
        FIGURE("heartbeat_timeout_ms", own->heartbeat_timeout_ms),
        FIGURE("hang_timeout_ms", own->hang_timeout_ms),
        FIGURE("log_entries", others->log_entries),
        {.name = "log_level", .word = level_words[others->log_level]},
        {.name = "log_echo", .word = log_echo_words[others->log_echo]},
        FIGURE("history_samples", others->history_samples),
        FIGURE("trend_samples", others->trend_samples),
        FIGURE("confident_after", others->confident_after),
        FIGURE("smoothing", others->smoothing),
        FIGURE("degradation_factor", others->degradation_factor),
    }};
}
