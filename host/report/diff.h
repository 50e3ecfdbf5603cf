/* Writes what `gputap diff` found, as text or JSON. */
#ifndef REPORT_DIFF_H
#define REPORT_DIFF_H

#include <stdio.h>

#include "analysis/diff/diff.h"

/* `top` is the most rows of each table, or 0 for all of them and the unchanged too. */
gt_status diff_write_text(const struct diff *diff, size_t top, FILE *out);
gt_status diff_write_json(const struct diff *diff, FILE *out);

/* What follows is shared by the two. */

extern const char *const diff_kind_words[DIFF_KINDS];
extern const char *const diff_verdict_words[VERDICTS];

/* Appends the sentences that give the outcome, its reason and what would settle a doubt. */
void diff_describe(const struct diff *diff, struct buffer *text);

#endif
