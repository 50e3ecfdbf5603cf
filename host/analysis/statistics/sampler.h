/* Chooses which events stay on the timeline. */
#ifndef ANALYSIS_STATISTICS_SAMPLER_H
#define ANALYSIS_STATISTICS_SAMPLER_H

#include "base/vector.h"
#include "event/batch.h"

struct sampler_options {
    double rate;
    uint64_t budget; /* events a second, or 0 for a fixed rate; `rate` is then the most */
    bool keep_outliers;
    uint64_t seed;
};

struct sampler {
    struct sampler_options options;
    uint64_t random;
    uint64_t rate_ppb; /* the rate now, in billionths */
    struct vector sites;

    /* For a budget. */
    int64_t window_start_ns;
    int64_t last_tick_ns;
    uint64_t window_seen;
    double credit; /* events that may still be kept */
};

void sampler_init(struct sampler *sampler, struct sampler_options options, int64_t now_ns);
void sampler_free(struct sampler *sampler);

void sampler_set_rate(struct sampler *sampler, double rate);

/* Call this every few milliseconds. It adds the budget's credit and adapts the rate. */
void sampler_tick(struct sampler *sampler, int64_t now_ns);

bool sampler_keeps_all(const struct sampler *sampler);
bool sampler_keeps(struct sampler *sampler, const struct event *event);

#endif
