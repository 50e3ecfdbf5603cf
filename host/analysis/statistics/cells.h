/* Finds the statistics' cells, and adds events to them. A cell is one summary, such as a site's on
 * one lane. It is made on first use, and is NULL past the limit or if memory ran out. */
#ifndef ANALYSIS_STATISTICS_CELLS_H
#define ANALYSIS_STATISTICS_CELLS_H

#include "analysis/statistics/statistics.h"

struct sm_cells {
    struct sm_key {
        uint64_t sm;
        uint64_t device;
    } key;
    struct sparse cells;
};

/* One lane's or SM's cells, by site. It is valid until another lane's is asked for. */
struct breakdown {
    struct sparse *cells; /* or NULL */
    struct cell_key key;
};

struct site_statistics *statistics_add_site(struct statistics *statistics, uint32_t number);
struct cell *statistics_cell(struct statistics *statistics, struct cell_key key);
struct cell *statistics_find_value_cell(struct statistics *statistics, struct site_statistics *site,
                                        uint64_t value);

struct breakdown statistics_lane_cells(struct statistics *statistics, uint64_t track);
struct breakdown statistics_sm_cells(struct statistics *statistics, uint64_t sm, uint64_t device);
struct cell *breakdown_add(struct statistics *statistics, const struct breakdown *breakdown,
                           uint32_t site);

/* Returns whether sums may be kept out of their cells until the statistics are flushed. */
static inline bool statistics_may_defer(const struct statistics *statistics)
{
    return statistics->defers || statistics->is_shard;
}

static inline bool statistics_has_room(const struct statistics *statistics)
{
    return table_count(&statistics->cells) < STATISTICS_MAX_CELLS;
}

static inline struct site_statistics *statistics_site(struct statistics *statistics,
                                                      uint32_t number)
{
    struct site_statistics **site =
        vector_get(&statistics->sites, struct site_statistics *, number);
    return LIKELY(site && *site) ? *site : statistics_add_site(statistics, number);
}

static inline struct cell *statistics_value_cell(struct statistics *statistics,
                                                 struct site_statistics *site, uint64_t value)
{
    struct cell *cell = sparse_get(&site->small_values, value);
    return LIKELY(cell) ? cell : statistics_find_value_cell(statistics, site, value);
}

static inline struct cell *breakdown_cell(struct statistics *statistics,
                                          const struct breakdown *breakdown, uint32_t site)
{
    if (!breakdown->cells)
        return NULL;
    struct cell *cell = sparse_get(breakdown->cells, site);
    return LIKELY(cell) || !statistics_has_room(statistics)
               ? cell
               : breakdown_add(statistics, breakdown, site);
}

static inline void breakdown_prefetch(const struct breakdown *breakdown, uint32_t site)
{
    if (breakdown->cells)
        PREFETCH((const void *)sparse_place(breakdown->cells, site));
}

static inline void cell_add_moments(struct cell *cell, const struct event *event)
{
    struct moments *moments = &cell->summary.moments;
    if (UNLIKELY(moments->count == 0))
        *moments = NO_MOMENTS;

    if (event_has_duration(event->kind)) {
        moments_add_duration(moments, event->duration_ns);
        moments_add_rest(moments, event);
    } else {
        moments_add_instant(moments, event);
    }
}

/* The cell may be NULL. */
static inline void cell_add_event(struct cell *cell, const struct event *event)
{
    if (!cell)
        return;
    if (UNLIKELY(event_is_accumulated(event))) {
        summary_add_accumulated(&cell->summary, event);
        return;
    }

    cell_add_moments(cell, event);
    if (event_has_duration(event->kind))
        histogram_add(&cell->summary.histogram, histogram_bucket(event->duration_ns), 1);
}

void statistics_offer_slowest(struct site_statistics *site, const struct instance *instance);

static inline void statistics_offer_event(struct site_statistics *site, uint32_t track,
                                          struct place place, const struct event *event)
{
    if (event->duration_ns > site->slowest_floor_ns)
        statistics_offer_slowest(site,
                                 &(struct instance){event->time_ns, event->duration_ns,
                                                    event->value, place, event->site, track,
                                                    .has_value = event->flags & EVENT_HAS_VALUE});
}

/* batch.c */
void statistics_add_batch(struct statistics *statistics, const struct batch *batch);

#endif
