/* Chrome's JSON trace format, which Perfetto and chrome://tracing open. */
#ifndef EXPORT_TIMELINE_CHROME_WRITER_H
#define EXPORT_TIMELINE_CHROME_WRITER_H

#include "base/json/writer.h"
#include "export/timeline/rows.h"

/* For exporter_finish. */
gt_status chrome_write(struct exporter *exporter, FILE *out);

/* An event's arguments, as members of the object being written. */
void chrome_write_details(struct json_writer *json, struct reader details);

#endif
