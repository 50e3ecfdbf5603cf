/* The text report's sections on the monitor's alerts and the log's errors. */
#ifndef REPORT_ALERTS_H
#define REPORT_ALERTS_H

#include "report/report.h"

/* The newest `top` of each, or all for 0. */
void report_alerts_text(const gt_snapshot *snapshot, size_t top, FILE *out);

#endif
