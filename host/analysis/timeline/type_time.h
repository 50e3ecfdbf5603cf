/* The sink that measures each process's wall time, and how much of it each type of work, such as
 * kernel launches or copies, covers. Spans that nest or run side by side count once. */
#ifndef ANALYSIS_TIMELINE_TYPE_TIME_H
#define ANALYSIS_TIMELINE_TYPE_TIME_H

#include "analysis/timeline/profile.h"
#include "event/catalog.h"
#include "event/sink.h"

enum { TYPE_TIME_LIVE_INTERVALS = 1 << 14, TYPE_TIME_FULL_INTERVALS = 1 << 22 };

struct type_time {
    struct sink sink;
    const struct catalog *catalog;
    size_t max_intervals; /* of each type; older ones are folded */
    struct table covers;
    struct vector walls; /* struct extent, by process */
};

void type_time_init(struct type_time *type_time, const struct catalog *catalog,
                    size_t max_intervals);

/* Sets the profile's wall time and, unless its timeline is sampled, its covers. */
void type_time_measure(struct type_time *type_time, uint32_t process, struct profile *profile);

/* Frees its memory. The sink can be used again afterwards. */
void type_time_free(struct type_time *type_time);

/* Whether a site counts towards its type. A wait on a stream would repeat its host call's time. */
static inline bool type_time_counts(const struct site *site)
{
    return site->type && site->kind == EVENT_SPAN &&
           (site->origin == ORIGIN_HOST || text_compare(site->group, "cuda_sync") != 0);
}

#endif
