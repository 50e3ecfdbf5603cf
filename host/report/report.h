/* Declares the text report with its options, and the helpers that all reports share. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "analysis/snapshot/snapshot.h"
#include "base/io/text_table.h"
#include "base/json/writer.h"
#include "base/status.h"

/* The breakdowns that can be asked for besides those of gt_table, whose numbers they continue. */
enum {
    REPORT_BY_SIZE = SNAPSHOT_TABLES,
    REPORT_BY_RANK,
    REPORT_BY_CHANNEL,
    REPORT_BY_STREAM,
    REPORT_BY_STEP,
    REPORT_BY_ROLE,
    REPORT_TABLES
};

struct report_options {
    size_t top;      /* rows of each table; 0 for all */
    unsigned tables; /* a bit for each of the breakdowns to show */
};

enum { REPORT_DEFAULT_TOP = 15 };

gt_status report_write_text(const gt_snapshot *snapshot, struct report_options options, FILE *out);

/* Writes a short summary: the primary bottleneck, the time by type and inside kernels, open spans
 * and any loss. */
void report_write_summary(const gt_snapshot *snapshot, FILE *out);

/* Writes only the spans inside kernels, for a live view. Returns the number of lines written. */
size_t report_write_stages(const gt_snapshot *snapshot, const char *title, FILE *out);

/* Prints a wrapped paragraph, made from a printf format and safe to show on a terminal. */
void report_paragraph(FILE *out, int indent, const char *format, ...) PRINTF_LIKE(3);

/* Adds a cell made from a printf format if the figure is known, and else an empty one. */
#define report_cell_if(table, is_known, ...) \
    ((is_known) ? text_table_cellf(table, __VA_ARGS__) : text_table_cell(table, NULL))

/* Loops over the rows that fit in the table, and counts the others as hidden. */
#define report_each_row(table, top, rows, type, row) \
    vector_each (rows, type, row)                    \
        if (text_table_wants_row(table, top))

/* Adds a cell with a share from 0 to 1, as a percentage. */
void report_share_cell(struct text_table *table, double share);

/* Adds a cell with the rank, or an empty one if the job has only one rank. */
void report_rank_cell(struct text_table *table, const gt_snapshot *snapshot, int64_t rank);

/* Writes an id as a hexadecimal string, since readers that use doubles would round a number. */
void report_json_id(struct json_writer *json, const char *key, uint64_t id);

/* Writes the rows as an array of objects. The body of the loop writes one object's members. */
#define report_json_each(json, key, rows, type, row)                                         \
    for (bool row##_in_array = (json_open(json, key, '['), true); row##_in_array;            \
         json_close(json, ']'), row##_in_array = false)                                      \
        vector_each (rows, type, row)                                                        \
            for (bool row##_in_object = (json_open(json, NULL, '{'), true); row##_in_object; \
                 json_close(json, '}'), row##_in_object = false)

/* Writes the value only if it is above 0, since a figure that was not measured is left out. */
void report_json_positive(struct json_writer *json, const char *key, double value);
void report_json_nonzero(struct json_writer *json, const char *key, uint64_t value);

/* Writes a vector of struct gt_finding as the member "findings". */
void report_json_findings(struct json_writer *json, const struct vector *rows);

/* Flushes, and says whether everything was written. */
gt_status report_finish(FILE *out);

#endif
