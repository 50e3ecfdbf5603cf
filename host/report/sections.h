/* The sections of the text and JSON reports that have files of their own. Wherever there is a
 * `top`, it is the most rows to show, or 0 for all. */
#ifndef REPORT_SECTIONS_H
#define REPORT_SECTIONS_H

#include <stdio.h>

#include "event/catalog.h"
#include "report/report.h"

/* Where the time goes: by type, rank, step and kernel, and on the critical path. */
extern const char *const path_part_words[PATH_PARTS];
void report_time_headline(const gt_snapshot *snapshot, FILE *out);
void report_time_types(const gt_snapshot *snapshot, size_t top, FILE *out);
void report_time_text(const gt_snapshot *snapshot, struct report_options options, FILE *out);
void report_time_json(const gt_snapshot *snapshot, struct json_writer *json);
void report_time_json_of_rank(const struct rank_row *rank, struct json_writer *json);

/* What limits each kernel: the prediction under the headline, the estimates, roles and waits. */
void report_limit_headline(const gt_snapshot *snapshot, FILE *out);
void report_limit_text(const gt_snapshot *snapshot, struct report_options options, FILE *out);
void report_limit_json(const gt_snapshot *snapshot, struct json_writer *json);
void report_limit_json_of_kernel(const struct kernel_row *kernel, struct json_writer *json);

/* Returns the kernel whose prediction goes under the headline, or NULL. */
const struct kernel_row *report_headline_kernel(const gt_snapshot *snapshot);

/* The bytes and FLOPs of kernels' stages. */
void report_rates_text(const gt_snapshot *snapshot, size_t top, FILE *out);

/* Collectives, and kernels' stalls for copies. */
void report_operations_text(const gt_snapshot *snapshot, struct report_options options, FILE *out);
void report_operations_json(const gt_snapshot *snapshot, struct json_writer *json);

/* A gap in the GPU's work is listed with what was left out, and not among the spans. */
static inline bool report_is_gap(const struct statistics_row *entry)
{
    return entry->origin == ORIGIN_GPU && !text_compare(entry->row.category, GAP_CATEGORY);
}

/* What the traces lack, or that they lack nothing. */
void report_losses_text(const gt_snapshot *snapshot, FILE *out);

/* What tracing cost, and the warnings that spans are too short or frequent to be believed. */
void report_cost_warnings_text(const gt_snapshot *snapshot, size_t top, FILE *out);
void report_cost_text(const gt_snapshot *snapshot, FILE *out);
void report_cost_json(const gt_snapshot *snapshot, struct json_writer *json);

/* The monitor's notes. report_notes_json_of writes one kind; a NULL snapshot gives an empty list.
 */
void report_alerts_text(const gt_snapshot *snapshot, size_t top, FILE *out);
void report_diagnostics_text(const gt_snapshot *snapshot, size_t top, FILE *out);
void report_notes_json_of(const gt_snapshot *snapshot, enum note_kind kind,
                          struct json_writer *json);

/* Logs each kind of repair made to an imported trace as a warning. */
void import_repairs_warn(const struct catalog *catalog);

/* These write the same into the reports. `ranks` holds a snapshot's rank rows. */
void import_repairs_write_json(const struct import *import, struct json_writer *json);
void import_repairs_write_text(const struct vector *ranks, FILE *out);

#endif
