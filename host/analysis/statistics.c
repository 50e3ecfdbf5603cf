/* Adding events and digests to the statistics. */
#include "analysis/statistics.h"

#include <stdlib.h>
#include <string.h>

static struct statistics *statistics_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct statistics, sink);
}

static struct site_statistics *add_site(struct statistics *statistics, uint32_t number)
{
    struct site_statistics **entry =
        vector_reach(&statistics->sites, struct site_statistics *, number);
    if (entry && !*entry && (*entry = calloc(1, sizeof **entry))) {
        (*entry)->whole.key = (struct cell_key){.site = number, .scope = SCOPE_SITE};
        (*entry)->slowest_floor_ns = -1;
    }
    return entry ? *entry : NULL;
}

static struct cell *find_cell(struct statistics *statistics, struct cell_key key, bool may_add)
{
    struct table *cells = &statistics->cells;
    may_add =
        may_add && (table_count(cells) < STATISTICS_MAX_CELLS || key.scope == SCOPE_OTHER_VALUES);
    return table_row(cells, may_add ? table_intern(cells, &key, sizeof key, sizeof(struct cell))
                                    : table_find(cells, &key, sizeof key));
}

static struct cell *value_cell(struct statistics *statistics, struct site_statistics *site,
                               uint64_t value)
{
    struct cell_key key = {.site = site->whole.key.site, .scope = SCOPE_VALUE, .value = value};
    uint32_t cells_before = table_count(&statistics->cells);
    struct cell *cell = find_cell(statistics, key, site->value_count < STATISTICS_MAX_VALUES);
    site->value_count += table_count(&statistics->cells) - cells_before;
    if (cell)
        return cell;
    return find_cell(statistics, (struct cell_key){.site = key.site, .scope = SCOPE_OTHER_VALUES},
                     true);
}

static void offer_slowest(struct site_statistics *site, const struct instance *instance)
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

/* A site's moments are gathered over the batch, and only then merged into its lane and SM. */
static struct site_statistics *enter_batch(struct statistics *statistics, const struct batch *batch,
                                           const struct event *event)
{
    struct site_statistics *site = add_site(statistics, event->site);
    if (!site)
        return NULL;

    site->batch = statistics->batches;
    site->moments = NO_MOMENTS;
    site->lane = site->sm = NULL;

    const struct track *track = catalog_track(statistics->catalog, batch->track);
    if (track->origin != ORIGIN_DEVICE || (event->kind != EVENT_SPAN && event->kind != EVENT_CLAIM))
        return site;

    site->lane =
        find_cell(statistics, (struct cell_key){event->site, SCOPE_LANE, batch->track, 0}, true);
    if (site->lane)
        site->lane->place = batch->place;
    if (batch->place.sm >= 0 && event->kind == EVENT_SPAN)
        site->sm = find_cell(
            statistics,
            (struct cell_key){event->site, SCOPE_SM, (uint64_t)batch->place.sm, track->device},
            true);
    return site;
}

static void leave_batch(struct statistics *statistics, const struct batch *batch,
                        struct site_statistics *site)
{
    moments_merge(&site->whole.summary.moments, &site->moments);
    if (site->lane)
        moments_merge(&site->lane->summary.moments, &site->moments);
    if (site->sm)
        moments_merge(&site->sm->summary.moments, &site->moments);

    bool lacks_cell = !site->lane || (!site->sm && batch->place.sm >= 0);
    if (UNLIKELY(lacks_cell && table_count(&statistics->cells) >= STATISTICS_MAX_CELLS)) {
        const struct site *entry = catalog_site(statistics->catalog, site->whole.key.site);
        if (entry->origin == ORIGIN_DEVICE && entry->kind == EVENT_SPAN)
            statistics->tallies[TALLY_OVER_LIMIT] += site->moments.count;
    }
}

static void add_by_value(struct statistics *statistics, struct site_statistics *site,
                         const struct event *event, uint32_t bucket)
{
    struct cell *cell = value_cell(statistics, site, event->value);
    if (!cell)
        return;

    if (cell->summary.moments.count == 0)
        cell->summary.moments = NO_MOMENTS;
    moments_add(&cell->summary.moments, event, event->duration_ns);
    histogram_add(&cell->summary.histogram, bucket, 1);
}

static void add_span(struct statistics *statistics, const struct batch *batch,
                     struct site_statistics *site, const struct event *event)
{
    moments_add(&site->moments, event, event->duration_ns);

    uint32_t bucket = histogram_bucket(event->duration_ns);
    histogram_add(&site->whole.summary.histogram, bucket, 1);
    if (site->lane)
        histogram_add(&site->lane->summary.histogram, bucket, 1);
    if (site->sm)
        histogram_add(&site->sm->summary.histogram, bucket, 1);

    if (event->flags & EVENT_HAS_VALUE)
        add_by_value(statistics, site, event, bucket);
    if (UNLIKELY(event->duration_ns > site->slowest_floor_ns))
        offer_slowest(site, &(struct instance){event->time_ns, event->duration_ns, event->value,
                                               batch->place, event->site, batch->track,
                                               event->flags & EVENT_HAS_VALUE});
}

static void add_instant(struct site_statistics *site, const struct event *event)
{
    int64_t amount = event->kind == EVENT_COUNTER ? (int64_t)event->value : 0;
    if (event->time_ns >= site->moments.last_ns)
        site->moments.last_value = amount;
    moments_add(&site->moments, event, amount);
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct statistics *statistics = statistics_of(sink);
    struct site_statistics *entered[BATCH_EVENTS];
    size_t entered_count = 0;
    uint64_t this_batch = ++statistics->batches;

    for (const struct event *event = batch->events, *end = event + batch->count; event < end;
         event++) {
        struct site_statistics **known =
            vector_get(&statistics->sites, struct site_statistics *, event->site);
        struct site_statistics *site = known ? *known : NULL;
        if (UNLIKELY(!site || site->batch != this_batch)) {
            site = enter_batch(statistics, batch, event);
            if (!site) {
                statistics->tallies[TALLY_OVER_LIMIT]++;
                continue;
            }
            entered[entered_count++] = site;
        }

        if (LIKELY(event_has_duration(event->kind)))
            add_span(statistics, batch, site, event);
        else
            add_instant(site, event);
    }

    for (size_t i = 0; i < entered_count; i++)
        leave_batch(statistics, batch, entered[i]);
}

static void take_digest(struct sink *sink, const struct digest *digest)
{
    struct statistics *statistics = statistics_of(sink);
    struct site_statistics *site = add_site(statistics, digest->key.site);

    struct cell *cell = NULL;
    if (site && digest->key.scope == SCOPE_SITE)
        cell = &site->whole;
    else if (site && digest->key.scope == SCOPE_VALUE)
        cell = value_cell(statistics, site, digest->key.value);
    else if (site)
        cell = find_cell(statistics, digest->key, true);

    if (!cell) {
        statistics->tallies[TALLY_OVER_LIMIT] += digest->summary->moments.count;
        return;
    }

    cell->place = digest->place;
    cell->digested += digest->summary->moments.count;
    moments_merge(&cell->summary.moments, &digest->summary->moments);
    histogram_merge(&cell->summary.histogram, &digest->summary->histogram);
    for (size_t i = 0; i < digest->slowest_count; i++)
        offer_slowest(site, &digest->slowest[i]);
}

static void take_tally(struct sink *sink, enum tally tally, uint64_t amount)
{
    statistics_of(sink)->tallies[tally] += amount;
}

static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    struct vector *open = vector_reach(&statistics_of(sink)->open, struct vector, process);
    if (!open)
        return;

    open->count = 0;
    vector_each (spans, const struct instance, span)
        instances_add(open, span);
}

void statistics_init(struct statistics *statistics, const struct catalog *catalog)
{
    *statistics = (struct statistics){
        .sink = {.events = take_events,
                 .tally = take_tally,
                 .open_spans = take_open_spans,
                 .digest = take_digest},
        .catalog = catalog,
    };
}

static void move_cell(struct cell *cell, struct sink *sink, const struct site_statistics *site)
{
    struct digest digest = {cell->key, &cell->summary, cell->place, site ? site->slowest : NULL,
                            site ? site->slowest_count : 0};
    sink_digest(sink, &digest);
    summary_clear(&cell->summary);
}

/* The floor stays: enough slower spans have been passed on already. */
void statistics_move_sites(struct statistics *statistics, struct sink *sink)
{
    vector_each (&statistics->sites, struct site_statistics *, site) {
        if (*site && (*site)->whole.summary.moments.count) {
            move_cell(&(*site)->whole, sink, *site);
            (*site)->slowest_count = 0;
        }
    }
}

void statistics_move_cells(struct statistics *statistics, struct sink *sink)
{
    for (uint32_t number = 0; number < table_count(&statistics->cells); number++) {
        struct cell *cell = table_row(&statistics->cells, number);
        if (cell->summary.moments.count)
            move_cell(cell, sink, NULL);
    }
}

void statistics_clear(struct statistics *statistics)
{
    statistics_move_sites(statistics, NULL);
    statistics_move_cells(statistics, NULL);

    vector_each (&statistics->sites, struct site_statistics *, site)
        free(*site);
    vector_free(&statistics->sites);
    table_free(&statistics->cells);
    memset(statistics->tallies, 0, sizeof statistics->tallies);
}

void statistics_free(struct statistics *statistics)
{
    statistics_clear(statistics);
    vector_each (&statistics->open, struct vector, open)
        vector_free(open);
    vector_free(&statistics->open);
}
