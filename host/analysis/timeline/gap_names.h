/* Names what the host was doing while the GPU was idle. idle.c passes it the gaps. */
#ifndef ANALYSIS_TIMELINE_GAP_NAMES_H
#define ANALYSIS_TIMELINE_GAP_NAMES_H

#include "analysis/timeline/timeline.h"

enum { LONGEST_GAPS = 10 };

struct gap {
    int64_t from_ns;
    const struct work *after;
    uint32_t ordinal; /* of the GPU */
    enum idle_cause cause;
};

/* Zero it and set `timeline`. */
struct gap_names {
    struct timeline *timeline;
    struct vector in_short_gaps; /* time by site */
    struct vector in_long_gaps;
    struct gap longest[LONGEST_GAPS]; /* the longest first */
    size_t count;
    struct gap longest_queued; /* of those with the cause IDLE_QUEUED */
};

void gap_names_add(struct gap_names *names, struct gap gap);

/* Adds the part of a gap, up to `until_ns`, in which the GPU waited for the host. */
void gap_names_add_host_time(struct gap_names *names, struct gap gap, int64_t until_ns);

/* Adds the results to the profile, and frees the rest. */
void gap_names_finish(struct gap_names *names, struct profile *profile);

#endif
