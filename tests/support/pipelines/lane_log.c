/* Turns what a simulated lane does into its events. */
#include "support/pipelines/lane_log.h"

#include <assert.h>

void log_instant(struct lane_log *log, struct event event)
{
    if (log->events)
        sim_must(vector_append(log->events, &event));
}

/* As in the decoder, the first sum ends with the loop, and each other lies before the last. */
static void write_sums(struct lane_log *log)
{
    int64_t end_ns = log->summed_until_ns;
    for (size_t i = 0; i < log->sum_count; i++) {
        end_ns -= log->sums[i].duration_ns;
        log->sums[i].time_ns = end_ns;
        log_instant(log, log->sums[i]);
    }
    log->sum_count = 0;
}

static struct event *sum_of(struct lane_log *log, uint32_t site)
{
    for (size_t i = 0; i < log->sum_count; i++)
        if (log->sums[i].site == site)
            return &log->sums[i];

    assert(log->sum_count < LANE_LOG_SUMS);
    log->sums[log->sum_count] = (struct event){.site = site, .flags = EVENT_ACCUMULATED};
    return &log->sums[log->sum_count++];
}

void log_span(struct lane_log *log, uint32_t site, bool summed, int64_t start_ns, int64_t end_ns)
{
    if (!log->events)
        return;

    int64_t duration_ns = end_ns - start_ns;
    log->nested_ns += duration_ns;
    if (summed) {
        struct event *sum = sum_of(log, site);
        sum->duration_ns += duration_ns;
        sum->turns++;
        log->summed_until_ns = end_ns;
        return;
    }

    write_sums(log);
    log_instant(log, (struct event){.time_ns = start_ns, .duration_ns = duration_ns, .site = site});
}

void log_begin_outer(struct lane_log *log, int64_t now_ns)
{
    log->outer_start_ns = now_ns;
    log->nested_ns = 0;
}

void log_end_outer(struct lane_log *log, uint32_t site, int64_t now_ns)
{
    write_sums(log);
    log_instant(log, (struct event){.time_ns = log->outer_start_ns,
                                    .duration_ns = now_ns - log->outer_start_ns,
                                    .nested_ns = log->nested_ns,
                                    .site = site});
}
