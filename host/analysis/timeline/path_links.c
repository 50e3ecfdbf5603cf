/* Summing a link's time by name and part. */
#include "analysis/timeline/path_links.h"

struct place_of_share {
    struct share_key {
        const char *name;
        uint64_t part;
    } key;
    uint32_t share; /* + 1: the latest with that key */
};

void path_shares_add(struct path_shares *shares, const char *name, gt_path_part part, int64_t ns)
{
    struct profile *profile = shares->profile;
    struct vector *all = &profile->tables[PROFILE_SHARES];
    struct share_key key = {name, part};
    if (ns <= 0)
        return;

    struct place_of_share *place =
        table_row(&shares->places, table_intern(&shares->places, &key, sizeof key, sizeof *place));
    profile->failed |= !place;
    struct path_share *known = place && place->share > shares->first_share
                                   ? vector_at(all, struct path_share, place->share - 1)
                                   : NULL;
    if (known)
        known->ns = sum_ns(known->ns, ns);
    else if (place && profile_add(profile, PROFILE_SHARES,
                                  &(struct path_share){profile_add_name(profile, name), part, ns}))
        place->share = (uint32_t)all->count;
}

void path_shares_end_link(struct path_shares *shares, struct path_link link)
{
    link.first_share = shares->first_share;
    shares->first_share = (uint32_t)shares->profile->tables[PROFILE_SHARES].count;
    link.shares = shares->first_share - link.first_share;
    profile_add(shares->profile, PROFILE_LINKS, &link);
}
