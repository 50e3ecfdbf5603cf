/* What the rest of the monitor reads of the log and the operations, beyond the public gt_log_read,
 * gt_op_read_active, gt_op_read_statistics and gt_alert_read. All is safe from any thread but the
 * polling one. */
#ifndef MONITOR_QUERY_H
#define MONITOR_QUERY_H

#include <gputap/host/monitor.h>

#include "base/json/writer.h"

/* Since the start, or the last clear. */
struct monitor_counters {
    uint64_t logged[GT_LEVEL_CRITICAL + 1]; /* by level */
    uint64_t log_overwritten;
    uint64_t log_not_traced; /* entries that came too fast for the trace */
    uint64_t begun;
    uint64_t completed;
    uint64_t failed;
    uint64_t active;
    uint64_t stalled;
    uint64_t untracked; /* runs left out, since there were too many names or too many at once */
    uint64_t alerts;
};

struct monitor_counters monitor_counters(void);

/* The options in force, with no field at zero. */
struct gt_monitor_options monitor_options(void);

/* The runs of gt_op operations that ended at `since_ns` or later, as far as histories reach. */
struct monitor_outcomes {
    uint64_t completed;
    uint64_t failed;
};

struct monitor_outcomes monitor_outcomes_since(int64_t since_ns);

/* Statistics rows over the samples from `since_ns` on, of those that have a bottleneck in them or
 * are degraded. */
gt_status monitor_bottlenecks_since(int64_t since_ns, gt_rows **rows);

/* The newest entries of level error and above. */
gt_status monitor_recent_errors(uint32_t newest, gt_rows **rows);

/* As gt_op_read_active, with a snapshot that the caller has, or NULL for operations alone. */
struct gt_snapshot;
gt_status monitor_active_with(const struct gt_snapshot *snapshot, gt_rows **rows);

/* An array of objects, for rows of any sort but samples. NULL is an empty one. */
void monitor_rows_json(struct json_writer *json, const char *key, const gt_rows *rows);

/* A line for each such row, after `indent`, with control characters made harmless. */
void monitor_rows_text(FILE *out, const char *indent, const gt_rows *rows);

/* Writes an object. */
void monitor_counters_json(struct json_writer *json, const char *key);

/* Forgets the log, histories, baselines, alerts and counters. Active operations go on. */
void monitor_clear_operations(void);

#endif
