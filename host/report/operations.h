/* The reports' sections on collectives and stalls. */
#ifndef REPORT_OPERATIONS_H
#define REPORT_OPERATIONS_H

#include "report/report.h"

void report_operations_json(const gt_snapshot *snapshot, struct json_writer *json);
void report_operations_text(const gt_snapshot *snapshot, struct report_options options, FILE *out);

#endif
