/* Sums the time of a link of the critical path by name and part. */
#include "analysis/timeline/timeline.h"

struct time_position {
    struct time_key {
        const char *name;
        uint64_t part;
    } key;
    uint32_t index; /* the index + 1 of the latest path_time with this key */
};

void link_add_time(struct link_builder *builder, const char *name, gt_path_part part, int64_t ns)
{
    struct profile *profile = builder->profile;
    struct vector *all = &profile->tables[PROFILE_PATH_TIMES];
    struct time_key key = {name, part};
    if (ns <= 0)
        return;

    struct time_position *place = table_put(&builder->positions, &key, struct time_position);
    profile->failed |= !place;
    struct path_time *known = place && place->index > builder->first_time
                                  ? vector_at(all, struct path_time, place->index - 1)
                                  : NULL;
    if (known)
        known->ns = sum_ns(known->ns, ns);
    else if (place && profile_add(profile, PROFILE_PATH_TIMES,
                                  &(struct path_time){profile_add_name(profile, name), part, ns}))
        place->index = (uint32_t)all->count;
}

void link_finish(struct link_builder *builder, struct path_link link)
{
    link.first_time = builder->first_time;
    builder->first_time = (uint32_t)builder->profile->tables[PROFILE_PATH_TIMES].count;
    link.time_count = builder->first_time - link.first_time;
    profile_add(builder->profile, PROFILE_LINKS, &link);
}
