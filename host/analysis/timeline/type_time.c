/* Measures the time that each type of work covers, as a union of intervals (a cover) by process. */
#include "analysis/timeline/type_time.h"

#include "analysis/timeline/intervals.h"
#include "event/words.h"

enum { MAX_COVERS = 4096 };

struct cover {
    struct cover_key {
        const char *type;
        uint32_t process;
        uint32_t origin;
    } key;
    struct intervals intervals;
};

static struct type_time *type_time_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct type_time, sink);
}

static void widen(struct extent *wall, int64_t start_ns, int64_t duration_ns)
{
    if (wall)
        extent_add(wall, start_ns, start_ns + duration_ns);
}

static struct cover *cover_of(struct type_time *type_time, struct cover_key key)
{
    struct table *covers = &type_time->covers;
    return table_row(
        covers, table_intern_within(covers, &key, sizeof key, sizeof(struct cover), MAX_COVERS));
}

static void add_to_covers(struct type_time *type_time, const struct batch *batch, uint32_t process)
{
    const struct process *about = catalog_process(type_time->catalog, process);
    struct cover *cover = NULL;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        const struct site *site = catalog_site(type_time->catalog, event->site);
        if (!type_time_counts(site))
            continue;

        if (!cover || cover->key.type != site->type || cover->key.origin != site->origin)
            cover = cover_of(type_time, (struct cover_key){site->type, process, site->origin});
        if (cover)
            intervals_add(&cover->intervals, on_timeline_ns(about, event->time_ns),
                          on_timeline_ns(about, event->time_ns + event->duration_ns));
        if (cover && cover->intervals.items.count > type_time->max_intervals)
            intervals_compact(&cover->intervals);
    }
}

/* Several polling threads may do this at once. Most batches change neither end. */
static void widen_atomically(struct extent *wall, struct extent by)
{
    int64_t seen = __atomic_load_n(&wall->first_ns, __ATOMIC_RELAXED);
    while (by.first_ns < seen &&
           !__atomic_compare_exchange_n(&wall->first_ns, &seen, by.first_ns, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
        continue;
    seen = __atomic_load_n(&wall->last_ns, __ATOMIC_RELAXED);
    while (by.last_ns > seen &&
           !__atomic_compare_exchange_n(&wall->last_ns, &seen, by.last_ns, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
        continue;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct type_time *type_time = type_time_of(sink);
    const struct track *track = catalog_track(type_time->catalog, batch->track);
    struct extent extent = {0};
    size_t stride = batch->columns || batch->plain ? MAX(batch->count - 1, 1) : 1;
    for (size_t i = 0; i < batch->count; i += stride)
        widen(&extent, batch_event(batch, i).time_ns, batch_event(batch, i).duration_ns);
    if (batch->columns)
        extent.first_ns = columns_earliest_ns(batch->columns, 0, 1, batch->count, extent.first_ns);

    struct extent *wall = vector_reach(&type_time->walls, struct extent, track->process);
    if (wall && wall->any)
        widen_atomically(wall, extent);
    else if (wall)
        *wall = extent;

    if (track->origin != ORIGIN_DEVICE)
        add_to_covers(type_time, batch, track->process);
}

static enum sharing sharing(struct sink *sink, const struct batch *batch)
{
    struct type_time *type_time = type_time_of(sink);
    uint32_t process = catalog_track(type_time->catalog, batch->track)->process;
    const struct extent *wall = vector_get(&type_time->walls, struct extent, process);
    return wall && wall->any ? SHARING_FREE : SHARING_NONE;
}

static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    vector_each (spans, const struct instance, span)
        widen(vector_reach(&type_time_of(sink)->walls, struct extent, process), span->time_ns,
              span->duration_ns);
}

/* Only a recording has digests, and it has one process. */
static void take_digest(struct sink *sink, const struct digest *digest)
{
    struct type_time *type_time = type_time_of(sink);
    const struct moments *moments = &digest->summary->moments;
    uint32_t process = table_count(&type_time->catalog->processes) - 1;
    if (moments->count && moments->first_ns <= moments->last_ns)
        widen(vector_reach(&type_time->walls, struct extent, process), moments->first_ns,
              moments->last_ns - moments->first_ns);
}

void type_time_init(struct type_time *type_time, const struct catalog *catalog,
                    size_t max_intervals)
{
    *type_time = (struct type_time){.sink = {.events = take_events,
                                             .sharing = sharing,
                                             .open_spans = take_open_spans,
                                             .digest = take_digest,
                                             .takes_columns = true},
                                    .catalog = catalog,
                                    .max_intervals = max_intervals};
}

static bool is_of(const struct cover *cover, gt_operation_type type)
{
    return cover->key.origin == ORIGIN_HOST && strcmp(cover->key.type, operation_words[type]) == 0;
}

void type_time_measure(struct type_time *type_time, uint32_t process, struct profile *profile)
{
    const struct extent *wall = vector_get(&type_time->walls, struct extent, process);
    if (wall) {
        profile->figures.first_ns = wall->first_ns;
        profile->figures.wall_ns = wall->last_ns - wall->first_ns;
        int64_t from_ns = catalog_process(type_time->catalog, process)->timeline_from_ns;
        profile->figures.timeline_ns =
            from_ns ? MAX(wall->last_ns - from_ns, 0) : profile->figures.wall_ns;
    }

    const struct intervals *loads = NULL;
    const struct intervals *compiles = NULL;
    table_each (&type_time->covers, struct cover, cover) {
        if (cover->key.process != process || profile->figures.timeline == TIMELINE_SAMPLED)
            continue;

        intervals_merge(&cover->intervals);
        profile->failed |= cover->intervals.failed;
        profile_add(profile, PROFILE_COVERS,
                    &(struct type_cover){profile_add_name(profile, cover->key.type),
                                         cover->key.origin, intervals_total_ns(&cover->intervals)});
        loads = is_of(cover, GT_OPERATION_MODULE_LOAD) ? &cover->intervals : loads;
        compiles = is_of(cover, GT_OPERATION_MODULE_COMPILE) ? &cover->intervals : compiles;
    }

    profile->figures.loading_ns = loads ? intervals_total_ns(loads) : 0;
    if (loads && compiles)
        vector_each (&compiles->items, const struct interval, compile)
            profile->figures.loading_ns -=
                intervals_within_ns(loads, compile->start_ns, compile->end_ns);
}

void type_time_free(struct type_time *type_time)
{
    table_each (&type_time->covers, struct cover, cover)
        intervals_free(&cover->intervals);
    table_free(&type_time->covers);
    vector_free(&type_time->walls);
}
