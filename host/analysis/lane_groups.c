/* Puts a lane in the first group with which it shares most of its work. */
#include "analysis/lane_groups.h"

/* Further lanes join the last group. Only a lane's first sites are compared. */
enum { MAX_GROUPS = 32, MAX_SITES = 64 };

static size_t sites_of(const struct vector *work)
{
    return MIN(work->count, MAX_SITES);
}

/* Whether at least half of the work of `lane` is at sites that `other` runs too. */
static bool is_mostly_in(const struct vector *lane, const struct vector *other)
{
    const struct site_work *own = lane->items;
    const struct site_work *others = other->items;
    double total_ns = 0;
    double shared_ns = 0;
    for (size_t i = 0; i < sites_of(lane); i++) {
        total_ns += own[i].ns;
        for (size_t j = 0; j < sites_of(other); j++)
            shared_ns += others[j].site == own[i].site ? own[i].ns : 0;
    }
    return shared_ns >= total_ns / 2;
}

uint32_t lane_groups_add(struct lane_groups *groups, const struct vector *work)
{
    uint32_t number = 0;
    vector_each (&groups->groups, const struct vector, group) {
        if ((is_mostly_in(work, group) && is_mostly_in(group, work)) || number == MAX_GROUPS - 1)
            return number;
        number++;
    }

    struct vector *group = vector_push(&groups->groups, struct vector);
    groups->failed |= !group;
    for (size_t i = 0; group && i < sites_of(work); i++)
        groups->failed |= !vector_append(group, vector_at(work, struct site_work, i));
    return number;
}
