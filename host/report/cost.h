/* The reports' parts on what tracing cost, and on spans that cannot be believed. */
#ifndef REPORT_COST_H
#define REPORT_COST_H

#include "report/report.h"

/* A `top` of 0 shows all. */
void report_cost_warnings_text(const gt_snapshot *snapshot, size_t top, FILE *out);
void report_cost_text(const gt_snapshot *snapshot, FILE *out);
void report_cost_json(const gt_snapshot *snapshot, struct json_writer *json);

#endif
