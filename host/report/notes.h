/* The monitor's notes in the JSON report. */
#ifndef REPORT_NOTES_H
#define REPORT_NOTES_H

#include "report/report.h"

void report_notes_json(const gt_snapshot *snapshot, struct json_writer *json);

/* One kind's list. With no snapshot, it is empty. */
void report_notes_json_of(const gt_snapshot *snapshot, enum note_kind kind,
                          struct json_writer *json);

#endif
