/* Writes what changed between two runs, as text or JSON. */
#ifndef REPORT_DIFF_H
#define REPORT_DIFF_H

#include <stdio.h>

#include "analysis/diff/diff.h"

/* `top` is the most rows of each table. With 0 it shows all, the unchanged ones included. */
gt_status diff_write_text(const struct diff *diff, size_t top, FILE *out);
gt_status diff_write_json(const struct diff *diff, FILE *out);

#endif
