/* The gt_rows that the monitor's readers get. */
#ifndef MONITOR_ROWS_H
#define MONITOR_ROWS_H

#include "base/vector.h"
#include "monitor/arena.h"

enum rows_sort { ROWS_LOG, ROWS_ACTIVE, ROWS_SAMPLES, ROWS_STATISTICS, ROWS_ALERTS };

struct statistics_of_series {
    struct gt_op_statistics row;
    uint64_t episode; /* while it is degraded */
    int64_t cost_ns;
};

struct gt_rows {
    enum rows_sort sort;
    struct vector items;
    struct arena arena;
};

/* Sets *out, to NULL if it fails. */
gt_status rows_begin(enum rows_sort sort, gt_rows **out);

/* Copies the row, and all that it points to. */
void rows_add(gt_rows *rows, const void *row);

/* Frees them, and fails, if memory ran out on the way. */
gt_status rows_finish(gt_rows **rows);

/* The members of an object, in rows_json.c. */
void log_entry_json(struct json_writer *json, const struct gt_log_entry *entry);
void alert_json(struct json_writer *json, const struct gt_alert *alert);

/* One line, in rows_text.c. */
void log_entry_text(FILE *out, const char *indent, const struct gt_log_entry *entry);

#endif
