/* The page's heat maps. They need more rows than its tables may have, but few of the figures. */
#ifndef REPORT_HTML_HEAT_H
#define REPORT_HTML_HEAT_H

#include "report/report.h"

/* As a member of the object being written. */
gt_status html_heat_write(struct json_writer *json, const gt_snapshot *snapshot);

#endif
