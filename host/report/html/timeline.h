/* Writes the data of the page's timeline, whose size is bounded however many events there are. */
#ifndef REPORT_HTML_TIMELINE_H
#define REPORT_HTML_TIMELINE_H

#include "base/json/writer.h"
#include "export/spool/spool.h"

/* Reads a closed spool to its end, and adds "timeline" to the JSON object that is being written. */
gt_status html_timeline_write(struct json_writer *json, struct spool *spool);

#endif
