/* The text report's section on the monitor's diagnostics. */
#ifndef REPORT_DIAGNOSTICS_H
#define REPORT_DIAGNOSTICS_H

#include "report/report.h"

/* Those that failed in some rank's latest round, the worst first. A `top` of 0 takes all. */
void report_diagnostics_text(const gt_snapshot *snapshot, size_t top, FILE *out);

#endif
