/* Writes Chrome's JSON trace format, which Perfetto and chrome://tracing open. */
#ifndef EXPORT_TIMELINE_CHROME_WRITER_H
#define EXPORT_TIMELINE_CHROME_WRITER_H

#include "base/json/writer.h"
#include "export/timeline/rows.h"

/* Writes the whole trace. exporter_finish calls this, once the events are sorted. */
gt_status chrome_write(struct exporter *exporter, FILE *out);

/* Writes an event's details as members of the JSON object that is open. */
void chrome_write_details(struct json_writer *json, struct reader details);

#endif
