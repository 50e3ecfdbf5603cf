/* Unions of time intervals, in which overlapping time counts once. */
#ifndef ANALYSIS_TIMELINE_INTERVALS_H
#define ANALYSIS_TIMELINE_INTERVALS_H

#include "base/vector.h"

struct interval {
    int64_t start_ns;
    int64_t end_ns;
    int64_t holes_ns; /* time inside it that is not covered; 0 except after intervals_compact */
};

/* The range from the first start to the last end. A zeroed extent is empty. */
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

/* A zeroed union is empty. */
struct intervals {
    struct vector items;
    size_t merged; /* this many items at the start are sorted and do not overlap */
    bool failed;   /* memory ran out */
};

/* Intervals may come in any order. Adding is fastest if their starts or their ends ascend. */
void intervals_add(struct intervals *intervals, int64_t start_ns, int64_t end_ns);

/* Sorts the items and merges those that overlap. Call it before either of the next two. */
void intervals_merge(struct intervals *intervals);
int64_t intervals_total_ns(const struct intervals *intervals);
int64_t intervals_within_ns(const struct intervals *intervals, int64_t start_ns, int64_t end_ns);

/* Returns the end of the part of a time, from its start, that is all inside the union or all
 * outside it, and says which. The union must be merged. */
int64_t intervals_end_of_part(const struct intervals *intervals, int64_t start_ns, int64_t end_ns,
                              bool *is_inside);

/* Saves memory by replacing the older half of the items with one that has holes. The total stays
 * exact unless an interval that is added later starts or ends inside that one.
 * intervals_within_ns counts the holes as covered, so it is no longer exact there. */
void intervals_compact(struct intervals *intervals);

void intervals_free(struct intervals *intervals);

#endif
