/* Finds or makes the cell (one summary) for a site, or for a site on one lane, SM or value. */
#include "analysis/statistics/cells.h"

#include <stdlib.h>

#include "base/held.h"

struct site_statistics *statistics_add_site(struct statistics *statistics, uint32_t number)
{
    struct site_statistics **entry =
        vector_reach(&statistics->sites, struct site_statistics *, number);
    if (entry && !*entry && (*entry = calloc(1, sizeof **entry))) {
        held_add(sizeof **entry);
        (*entry)->whole.key = (struct cell_key){.site = number, .scope = SCOPE_SITE};
        (*entry)->slowest_floor_ns = -1;
        (*entry)->is_transfer = catalog_site(statistics->catalog, number)->direction;
    }
    return entry ? *entry : NULL;
}

static struct cell *find_cell(struct statistics *statistics, struct cell_key key, bool may_add)
{
    struct table *cells = &statistics->cells;
    return table_row(cells, may_add ? table_intern(cells, &key, sizeof key, sizeof(struct cell))
                                    : table_find(cells, &key, sizeof key));
}

struct breakdown statistics_lane_cells(struct statistics *statistics, uint64_t track)
{
    return (struct breakdown){vector_reach(&statistics->cells_by_track, struct sparse, track),
                              {.scope = SCOPE_LANE, .value = track}};
}

struct breakdown statistics_sm_cells(struct statistics *statistics, uint64_t sm, uint64_t device)
{
    struct table *sms = &statistics->cells_by_sm;
    struct sm_key key = {sm, device};
    struct sm_cells *row = table_row(sms, statistics_has_room(statistics)
                                              ? table_intern(sms, &key, sizeof key, sizeof *row)
                                              : table_find(sms, &key, sizeof key));
    return (struct breakdown){row ? &row->cells : NULL,
                              {.scope = SCOPE_SM, .value = sm, .device = device}};
}

struct cell *breakdown_add(struct statistics *statistics, const struct breakdown *breakdown,
                           uint32_t site)
{
    struct cell_key key = breakdown->key;
    key.site = site;
    struct cell *cell = find_cell(statistics, key, true);
    if (cell)
        sparse_set(breakdown->cells, site, cell);
    return cell;
}

struct cell *statistics_cell(struct statistics *statistics, struct cell_key key)
{
    if (key.scope != SCOPE_LANE && key.scope != SCOPE_SM)
        return find_cell(statistics, key,
                         statistics_has_room(statistics) || key.scope == SCOPE_OTHER_VALUES);

    struct breakdown breakdown = key.scope == SCOPE_LANE
                                     ? statistics_lane_cells(statistics, key.value)
                                     : statistics_sm_cells(statistics, key.value, key.device);
    return breakdown_cell(statistics, &breakdown, key.site);
}

struct cell *statistics_find_value_cell(struct statistics *statistics, struct site_statistics *site,
                                        uint64_t value)
{
    struct cell_key key = {.site = site->whole.key.site, .scope = SCOPE_VALUE, .value = value};
    uint32_t cells_before = table_count(&statistics->cells);
    struct cell *cell =
        find_cell(statistics, key,
                  statistics_has_room(statistics) && site->value_count < STATISTICS_MAX_VALUES);
    site->value_count += table_count(&statistics->cells) - cells_before;
    if (!cell)
        return statistics_cell(statistics,
                               (struct cell_key){.site = key.site, .scope = SCOPE_OTHER_VALUES});

    if (value < STATISTICS_MAX_VALUES)
        sparse_set(&site->small_values, value, cell);
    return cell;
}

void statistics_offer_slowest(struct site_statistics *site, const struct instance *instance)
{
    if (instance->duration_ns <= site->slowest_floor_ns)
        return;

    size_t place = MIN(site->slowest_count, SLOWEST_KEPT - 1);
    site->slowest_count = place + 1;
    for (; place > 0 && site->slowest[place - 1].duration_ns < instance->duration_ns; place--)
        site->slowest[place] = site->slowest[place - 1];
    site->slowest[place] = *instance;

    if (site->slowest_count == SLOWEST_KEPT)
        site->slowest_floor_ns = site->slowest[SLOWEST_KEPT - 1].duration_ns;
}
