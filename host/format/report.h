/* What the text and JSON reports share, and the text report's options. */
#ifndef FORMAT_REPORT_H
#define FORMAT_REPORT_H

#include "analysis/snapshot.h"
#include "base/status.h"

struct report_options {
    size_t top;      /* rows of each table; 0 for all */
    unsigned tables; /* a bit for each gt_table of the breakdowns to show */
};

enum { REPORT_DEFAULT_TOP = 15 };

gt_status report_write_text(const gt_snapshot *snapshot, struct report_options options, FILE *out);

/* Only the spans inside kernels, for a live view. Returns the lines written. */
size_t report_write_stages(const gt_snapshot *snapshot, const char *title, FILE *out);

/* Flushes, and says whether everything was written. */
gt_status report_finish(FILE *out);

#endif
