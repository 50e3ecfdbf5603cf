/* What each host call launched, by the ids alone. Unlike the links, it needs no clocks to agree. */
#ifndef ANALYSIS_TIMELINE_CALL_WORK_H
#define ANALYSIS_TIMELINE_CALL_WORK_H

#include "analysis/timeline/timeline.h"
#include "base/id_map.h"

/* The work that has one id. */
struct call_work {
    struct slice all; /* from its first start to its last end, with the first's other fields */
    const struct slice *call; /* or NULL */
    bool is_ambiguous;        /* several calls have the id */
};

struct call_works {
    struct vector rows;    /* struct call_work */
    struct id_map by_id;   /* a row's number + 1 */
    struct vector by_call; /* uint32_t: a row's number, or NONE */
};

/* The calls must be in order of their starts. The result holds until they change. */
void call_works_make(struct call_works *works, struct timeline *timeline);
void call_works_free(struct call_works *works);

/* These return NULL if there is none. */
static inline struct call_work *call_work_of_call(const struct call_works *works, size_t call)
{
    const uint32_t *row = vector_get(&works->by_call, uint32_t, call);
    return row ? vector_get(&works->rows, struct call_work, *row) : NULL;
}

static inline struct call_work *call_work_of_id(const struct call_works *works, uint64_t id)
{
    return vector_get(&works->rows, struct call_work, (size_t)id_map_find(&works->by_id, id) - 1);
}

/* These use it, in this order. They are in gpu_clock.c and missing_work.c. */
void timeline_correct_clocks(struct timeline *timeline, struct call_works *works,
                             struct profile *profile);
void timeline_find_missing(struct timeline *timeline, const struct call_works *works,
                           struct profile *profile);

#endif
