/* Builds the links of the critical path in a profile, one after another. */
#ifndef ANALYSIS_TIMELINE_PATH_LINKS_H
#define ANALYSIS_TIMELINE_PATH_LINKS_H

#include "analysis/timeline/profile.h"

/* Set `profile` and zero the rest before use. Free `positions` afterwards. */
struct link_builder {
    struct profile *profile;
    uint32_t first_time; /* of the link being made */
    struct table positions;
};

/* Adds time to the link that is being built. `name` is interned, or NULL. */
void link_add_time(struct link_builder *builder, const char *name, gt_path_part part, int64_t ns);

/* Appends the link to the profile, with the time that was added since the previous link. */
void link_finish(struct link_builder *builder, struct path_link link);

#endif
