/* Writing what changed between two runs, as text or JSON. */
#ifndef REPORT_DIFF_H
#define REPORT_DIFF_H

#include <stdio.h>

#include "analysis/diff/diff.h"

/* `top` is the rows of each table; 0 for all, and for the unchanged as well. */
gt_status diff_write_text(const struct diff *diff, size_t top, FILE *out);
gt_status diff_write_json(const struct diff *diff, FILE *out);

#endif
