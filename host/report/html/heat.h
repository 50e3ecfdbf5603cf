/* Writes the data of the page's heat maps, which need more rows than its tables may have. */
#ifndef REPORT_HTML_HEAT_H
#define REPORT_HTML_HEAT_H

#include "report/report.h"

/* Adds the member "heat" to the JSON object that is being written. */
gt_status html_heat_write(struct json_writer *json, const gt_snapshot *snapshot);

#endif
