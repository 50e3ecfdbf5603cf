/* The flight recorder: a thread writes a shorter copy of a trace, with sums in place of its oldest
 * part, and the copy then takes the trace's name. */
#ifndef GTAP_TRIM_H
#define GTAP_TRIM_H

#include "base/status.h"
#include "gtap/output.h"
#include "gtap/reader.h"

struct gtap_trim;

/* Starts summing up the chunks that begin in the first `old_bytes`. The trace may go on growing. */
gt_status gtap_trim_start(const struct gtap_output *trace, uint64_t old_bytes,
                          uint64_t max_totals_bytes, struct gtap_trim **out);
bool gtap_trim_is_ready(const struct gtap_trim *trim);

/* Both free the trim. Finishing makes `trace` the copy or, if it fails, leaves it as it was. It
 * waits until the trim is ready, and gives the size of the totals with which the copy starts. */
gt_status gtap_trim_finish(struct gtap_trim *trim, struct gtap_output *trace,
                           uint64_t *totals_bytes);
void gtap_trim_cancel(struct gtap_trim *trim);

/* In sum_up.c: writes the prefix's totals as the start of a trace, which later chunks can follow.
 * If they take more than `max_bytes`, it leaves out the statistics by lane, SM and value. */
gt_status gtap_sum_up(const char *path, struct gtap_prefix *prefix, uint64_t max_bytes,
                      struct gtap_output *output);

#endif
