/* The flight recorder: a thread writes a shorter copy of a trace, with sums in place of its oldest
 * part, and the copy then takes the trace's name. */
#ifndef GTAP_TRIM_H
#define GTAP_TRIM_H

#include "base/status.h"
#include "gtap/output.h"

struct gtap_trim;

/* The trace may grow meanwhile. Its first `old_bytes`, and the rest of that chunk, are summed up.
 */
gt_status gtap_trim_start(const struct gtap_output *trace, uint64_t old_bytes,
                          struct gtap_trim **out);
bool gtap_trim_is_ready(const struct gtap_trim *trim);

/* Both free it. After a failure, the trace is as it was. */
gt_status gtap_trim_finish(struct gtap_trim *trim, struct gtap_output *trace);
void gtap_trim_cancel(struct gtap_trim *trim);

#endif
