/* The events that one simulated lane writes, as the host's decoder would give them. */
#ifndef SUPPORT_PIPELINES_LANE_LOG_H
#define SUPPORT_PIPELINES_LANE_LOG_H

#include "event/event.h"
#include "support/pipelines/workload.h"

enum { LANE_LOG_SUMS = 10 };

struct lane_log {
    struct vector *events; /* or NULL, if nothing is to be written */
    int64_t outer_start_ns;
    int64_t nested_ns;
    int64_t summed_until_ns;
    size_t sum_count;
    struct event sums[LANE_LOG_SUMS];
};

void log_instant(struct lane_log *log, struct event event);
void log_span(struct lane_log *log, uint32_t site, bool summed, int64_t start_ns, int64_t end_ns);
void log_begin_outer(struct lane_log *log, int64_t now_ns);
void log_end_outer(struct lane_log *log, uint32_t site, int64_t now_ns);

#endif
