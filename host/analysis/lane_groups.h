/* Groups lanes that have no role by the sites that they run. */
#ifndef ANALYSIS_LANE_GROUPS_H
#define ANALYSIS_LANE_GROUPS_H

#include "base/table.h"

/* One lane's work at one site. The site's key may be any number. */
struct site_work {
    uint64_t site;
    double ns;
};

/* All zeros is an empty one. */
struct lane_groups {
    struct vector groups; /* for each, a vector of struct site_work: that of its first lane */
    bool failed;
};

/* Returns the number of the lane's group, counted from 0. `work` holds struct site_work. */
uint32_t lane_groups_add(struct lane_groups *groups, const struct vector *work);

static inline void lane_groups_free(struct lane_groups *groups)
{
    vector_free_nested(&groups->groups);
}

#endif
