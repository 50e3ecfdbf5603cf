/* Makes a dump: a note that shows what each track and collective is doing. See docs/monitor.md. */
#include "event/note/note.h"
#include "event/words.h"
#include "monitor/watchdog.h"

/* Tracks are listed in this order. One that has had no span or event is left out. */
enum priority { HAS_NOTHING, HAS_EVENTS, HAS_OPEN_SPANS, IS_STUCK };

static void add_last_events(struct dumped_track *track, const struct catalog *catalog,
                            const struct lane_watch *lane, int64_t now_ns, struct arena *arena)
{
    size_t count = MIN(lane->events, WATCHDOG_RECENT);
    struct dumped_event *last = arena_allocate(arena, count * sizeof *last);
    track->has_last = true;
    track->last = last;
    for (uint64_t i = lane->events - count; last && i < lane->events; i++) {
        const struct event *event = &lane->recent[i % WATCHDOG_RECENT];
        bool is_sum = event_is_accumulated(event);
        last[track->last_count++] = (struct dumped_event){
            .name = catalog_site(catalog, event->site)->name,
            .kind = kind_words[event->kind],
            .turns = is_sum ? (int64_t)event_turns(event) : -1,
            .ago_ns = is_sum ? -1 : MAX(now_ns - event->time_ns - event->duration_ns, 0),
            .duration_ns = event_has_duration(event->kind) ? event->duration_ns : -1,
            .has_value = event->flags & EVENT_HAS_VALUE || event->kind == EVENT_COUNTER,
            .value = (int64_t)event->value};
    }
}

/* Gives each track its open spans, which are next to each other in `open`. */
static void add_open_spans(struct dumped_track *by_number, const struct catalog *catalog,
                           const struct vector *open, struct arena *arena)
{
    struct dumped_span *next = arena_allocate(arena, open->count * sizeof *next);
    for (size_t i = 0; next && i < open->count; i++, next++) {
        const struct instance *span = vector_at(open, struct instance, i);
        const struct site *site = catalog_site(catalog, span->site);
        *next = (struct dumped_span){
            site->name, site->origin == ORIGIN_DEVICE ? site_class_words[site->site_class] : NULL,
            MAX(span->duration_ns, 0), span->has_value, span->value};

        struct dumped_track *track = &by_number[span->track];
        if (!track->open_count || track->open + track->open_count != next)
            *track = (struct dumped_track){.open = next};
        track->open_count++;
        track->is_stuck |= span->stuck_ns > 0;
    }
}

static enum priority priority_of(const struct dumped_track *track, const struct lane_watch *lane)
{
    if (track->open_count)
        return track->is_stuck ? IS_STUCK : HAS_OPEN_SPANS;
    return lane && lane->events ? HAS_EVENTS : HAS_NOTHING;
}

static void name_track(struct dumped_track *dumped, const struct track *track, struct arena *arena)
{
    char name[256];
    catalog_describe_track(track, name, sizeof name);
    dumped->name = arena_copy_string(arena, name, sizeof name);
    dumped->kernel = track->origin == ORIGIN_DEVICE ? track->name : NULL;
    dumped->lane = track->origin == ORIGIN_DEVICE ? (int64_t)track->number : -1;
}

static void add_tracks(struct dump_note *dump, const struct watchdog *watchdog,
                       const struct open_now *open, struct arena *arena)
{
    const struct catalog *catalog = watchdog->catalog;
    uint32_t count = table_count(&catalog->tracks);
    struct dumped_track *by_number = arena_allocate(arena, count * sizeof *by_number);
    struct dumped_track *listed =
        arena_allocate(arena, MIN(count, DUMP_MAX_TRACKS) * sizeof *listed);
    if (!by_number || !listed)
        return;

    add_open_spans(by_number, catalog, open->spans, arena);
    dump->tracks = listed;
    for (enum priority priority = IS_STUCK; priority > HAS_NOTHING; priority--) {
        for (uint32_t number = 0; number < count; number++) {
            const struct lane_watch *lane = vector_get(&watchdog->lanes, struct lane_watch, number);
            if (priority_of(&by_number[number], lane) != priority)
                continue;
            if (dump->track_count == DUMP_MAX_TRACKS) {
                dump->tracks_left_out++;
                continue;
            }

            struct dumped_track *track = &listed[dump->track_count++];
            *track = by_number[number];
            name_track(track, catalog_track(catalog, number), arena);
            if (lane)
                add_last_events(track, catalog, lane, open->now_ns, arena);
        }
    }
}

static void add_collectives(struct dump_note *dump, const struct catalog *catalog,
                            const struct vector *open, struct arena *arena)
{
    size_t count = MIN(open->count, DUMP_MAX_COLLECTIVES);
    struct dumped_collective *listed = arena_allocate(arena, count * sizeof *listed);
    dump->collectives = listed;
    dump->collective_count = count;
    for (size_t i = 0; listed && i < count; i++) {
        const struct operation *operation = vector_at(open, struct operation, i);
        listed[i] = (struct dumped_collective){.name = catalog_site(catalog, operation->site)->name,
                                               .sequence = (int64_t)operation->sequence - 1,
                                               .peer = operation->peer,
                                               .started = operation->timing != TIMING_NONE,
                                               .age_ns = MAX(operation->duration_ns, 0)};
        snprintf(listed[i].communicator, sizeof listed->communicator, "0x%llx",
                 (unsigned long long)catalog_member(catalog, operation->member)->key.communicator);
    }
}

void dump_post(const struct watchdog *watchdog, const struct open_now *open, const char *reason)
{
    struct arena arena = {0};
    struct dump_note dump = {.reason = reason};
    add_tracks(&dump, watchdog, open, &arena);
    add_collectives(&dump, watchdog->catalog, open->operations, &arena);
    if (!arena.failed)
        notes_post(&(struct note){.kind = NOTE_DUMP, .dump = &dump});
    arena_free(&arena);
}
