/* States and diagnostics as JSON, with the members that docs/health.md lists. */
#ifndef MONITOR_HEALTH_JSON_H
#define MONITOR_HEALTH_JSON_H

#include <gputap/host/health.h>

/* As notes, for the trace. */
void health_post_state(const struct gt_state *state);
void health_post_diagnostic(const struct gt_diagnostic *result);

#endif
