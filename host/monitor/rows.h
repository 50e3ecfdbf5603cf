/* A gt_rows is the list of copies that a program gets when it reads from the monitor. */
#ifndef MONITOR_ROWS_H
#define MONITOR_ROWS_H

#include "base/json/writer.h"
#include "monitor/core.h"

enum rows_kind { ROWS_LOG, ROWS_ACTIVE, ROWS_SAMPLES, ROWS_STATISTICS, ROWS_ALERTS };

struct gt_rows {
    enum rows_kind kind;
    struct vector items; /* of the type that rows.c gives for the kind */
    struct arena arena;
};

/* Makes an empty list. On failure, *out is NULL. */
gt_status rows_begin(enum rows_kind kind, gt_rows **out);

/* Appends a copy of the row and of all that it points to. */
void rows_add(gt_rows *rows, const void *row);

/* Frees the list and fails if memory ran out while rows were added. */
gt_status rows_finish(gt_rows **rows);

/* These write rows of any kind but samples: as a JSON array, or as a line of text for each. */
void rows_write_json(struct json_writer *json, const char *key, const gt_rows *rows);
void rows_write_text(FILE *out, const char *indent, const gt_rows *rows);
void log_entry_text(FILE *out, const char *indent, const struct gt_log_entry *entry);

#endif
