/* The parts of the text and JSON reports that show the monitor's notes. */
#ifndef REPORT_NOTES_H
#define REPORT_NOTES_H

#include "report/report.h"

/* These write at most `top` entries in each section, or all of them if `top` is 0. */
void report_alerts_text(const gt_snapshot *snapshot, size_t top, FILE *out);
void report_diagnostics_text(const gt_snapshot *snapshot, size_t top, FILE *out);

/* These write the list for every kind of note, or for one. A NULL snapshot gives empty lists. */
void report_notes_json(const gt_snapshot *snapshot, struct json_writer *json);
void report_notes_json_of(const gt_snapshot *snapshot, enum note_kind kind,
                          struct json_writer *json);

#endif
