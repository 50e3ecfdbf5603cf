/* The reports' parts on where the time goes: by type, rank, step and kernel, and the critical path.
 */
#ifndef REPORT_TIME_H
#define REPORT_TIME_H

#include "report/report.h"

extern const char *const path_part_words[PATH_PARTS];

/* Members of a rank's object, and of the report's. */
void report_time_json_of_rank(const struct rank_row *rank, struct json_writer *json);
void report_time_json(const gt_snapshot *snapshot, struct json_writer *json);

/* The opening lines. */
void report_time_headline(const gt_snapshot *snapshot, FILE *out);
void report_time_types(const gt_snapshot *snapshot, size_t top, FILE *out);
void report_time_text(const gt_snapshot *snapshot, struct report_options options, FILE *out);

#endif
