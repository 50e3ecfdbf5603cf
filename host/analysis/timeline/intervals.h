/* Unions of stretches of time. */
#ifndef ANALYSIS_TIMELINE_INTERVALS_H
#define ANALYSIS_TIMELINE_INTERVALS_H

#include "base/vector.h"

struct interval {
    int64_t start_ns;
    int64_t end_ns;
    int64_t holes_ns; /* only of one that stands for many: see intervals_fold */
};

/* From the first start to the last end. All zeros is an empty one. */
struct extent {
    bool any;
    int64_t first_ns;
    int64_t last_ns;
};

static inline void extent_add(struct extent *extent, int64_t start_ns, int64_t end_ns)
{
    extent->first_ns = extent->any ? MIN(extent->first_ns, start_ns) : start_ns;
    extent->last_ns = extent->any ? MAX(extent->last_ns, end_ns) : end_ns;
    extent->any = true;
}

/* All zeros is an empty one. */
struct intervals {
    struct vector items;
    size_t merged; /* the first so many are in order and apart */
    bool failed;
};

/* In any order, though in order of their starts or of their ends takes no sorting. */
void intervals_add(struct intervals *intervals, int64_t start_ns, int64_t end_ns);

/* Leaves all the items in order and apart, as the next two need. */
void intervals_merge(struct intervals *intervals);
int64_t intervals_total_ns(const struct intervals *intervals);
int64_t intervals_within_ns(const struct intervals *intervals, int64_t start_ns, int64_t end_ns);

/* Makes one of the older half. The total stays exact unless a later one has an end inside it. */
void intervals_fold(struct intervals *intervals);

void intervals_free(struct intervals *intervals);

#endif
