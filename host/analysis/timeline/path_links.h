/* Making a profile's links of critical path. */
#ifndef ANALYSIS_TIMELINE_PATH_LINKS_H
#define ANALYSIS_TIMELINE_PATH_LINKS_H

#include "analysis/timeline/profile.h"

/* All zeros, but for the profile, is ready for use. */
struct path_shares {
    struct profile *profile;
    uint32_t first_share; /* of the link being made */
    struct table places;
};

/* `name` is interned, or NULL. */
void path_shares_add(struct path_shares *shares, const char *name, gt_path_part part, int64_t ns);

/* Adds the link, with what was added since the last. */
void path_shares_end_link(struct path_shares *shares, struct path_link link);

#endif
