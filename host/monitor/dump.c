/* Writing a dump's JSON, which docs/hangs.md describes. */
#include "monitor/dump.h"

#include <stdlib.h>

#include "event/words.h"
#include "monitor/json_line.h"

enum { MAX_TRACKS = 2048, MAX_COLLECTIVES = 1024 };

/* A track's open spans, which are listed together. */
struct listed {
    const struct instance *spans;
    size_t count;
    bool stuck;
};

static void write_open_span(struct json_writer *json, const struct catalog *catalog,
                            const struct instance *span)
{
    const struct site *site = catalog_site(catalog, span->site);
    json_open(json, NULL, '{');
    json_string(json, "name", site->name);
    if (site->origin == ORIGIN_DEVICE)
        json_string(json, "class", site_class_words[site->site_class]);
    json_int(json, "age_ns", span->duration_ns);
    if (span->has_value)
        json_uint(json, "value", span->value);
    json_close(json, '}');
}

static void write_recent(struct json_writer *json, const struct catalog *catalog,
                         const struct lane_watch *lane, int64_t now_ns)
{
    json_open(json, "last", '[');
    for (uint64_t i = lane->events - MIN(lane->events, WATCHDOG_RECENT); i < lane->events; i++) {
        const struct event *event = &lane->recent[i % WATCHDOG_RECENT];
        json_open(json, NULL, '{');
        json_string(json, "name", catalog_site(catalog, event->site)->name);
        json_string(json, "kind", kind_words[event->kind]);
        if (event_is_accumulated(event))
            json_uint(json, "turns", event_turns(event));
        else
            json_int(json, "ago_ns", MAX(now_ns - event->time_ns - event->duration_ns, 0));
        if (event_has_duration(event->kind))
            json_int(json, "duration_ns", event->duration_ns);
        if (event->flags & EVENT_HAS_VALUE || event->kind == EVENT_COUNTER)
            json_int(json, "value", (int64_t)event->value);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_track(struct json_writer *json, const struct watchdog *watchdog, uint32_t number,
                        const struct listed *open, int64_t now_ns)
{
    const struct track *track = catalog_track(watchdog->catalog, number);
    const struct lane_watch *lane = vector_get(&watchdog->lanes, struct lane_watch, number);
    char name[256];
    catalog_describe_track(track, name, sizeof name);

    json_open(json, NULL, '{');
    json_string(json, "track", name);
    if (track->origin == ORIGIN_DEVICE) {
        json_string(json, "kernel", track->name);
        json_uint(json, "lane", track->number);
    }
    json_bool(json, "stuck", open->stuck);

    json_open(json, "open", '[');
    for (size_t i = 0; i < open->count; i++)
        write_open_span(json, watchdog->catalog, &open->spans[i]);
    json_close(json, ']');
    if (lane)
        write_recent(json, watchdog->catalog, lane, now_ns);
    json_close(json, '}');
}

enum standing { STUCK, HAS_OPEN, HAS_EVENTS, SILENT };

static enum standing standing_of(const struct watchdog *watchdog, uint32_t track,
                                 const struct listed *open)
{
    const struct lane_watch *lane = vector_get(&watchdog->lanes, struct lane_watch, track);
    if (open->count)
        return open->stuck ? STUCK : HAS_OPEN;
    return lane && lane->events ? HAS_EVENTS : SILENT;
}

static void write_tracks(struct json_writer *json, const struct watchdog *watchdog,
                         const struct open_now *open)
{
    uint32_t tracks = table_count(&watchdog->catalog->tracks);
    struct listed *by_track = calloc(tracks + 1, sizeof *by_track);
    if (!by_track)
        return;

    vector_each (open->spans, const struct instance, span) {
        struct listed *listed = &by_track[span->track];
        if (!listed->count || listed->spans + listed->count != span)
            *listed = (struct listed){.spans = span};
        listed->count++;
        listed->stuck |= span->stuck_ns > 0;
    }

    uint64_t count = 0;
    json_open(json, "tracks", '[');
    for (enum standing standing = STUCK; standing < SILENT; standing++)
        for (uint32_t track = 0; track < tracks; track++)
            if (standing_of(watchdog, track, &by_track[track]) == standing && count++ < MAX_TRACKS)
                write_track(json, watchdog, track, &by_track[track], open->now_ns);
    json_close(json, ']');
    json_uint(json, "tracks_left_out", count - MIN(count, MAX_TRACKS));
    free(by_track);
}

static void write_collectives(struct json_writer *json, const struct catalog *catalog,
                              const struct vector *operations)
{
    size_t count = 0;
    json_open(json, "collectives", '[');
    vector_each (operations, const struct operation, operation) {
        if (count++ >= MAX_COLLECTIVES)
            continue;

        char communicator[24];
        snprintf(communicator, sizeof communicator, "0x%llx",
                 (unsigned long long)catalog_member(catalog, operation->member)->key.communicator);
        json_open(json, NULL, '{');
        json_string(json, "name", catalog_site(catalog, operation->site)->name);
        json_string(json, "communicator", communicator);
        json_index(json, "sequence", (int64_t)operation->sequence - 1);
        json_index(json, "peer", operation->peer);
        json_bool(json, "started", operation->timing != TIMING_NONE);
        json_int(json, "age_ns", operation->duration_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void dump_post(const struct watchdog *watchdog, const struct open_now *open, const char *reason)
{
    struct json_line line;
    if (!json_line_open(&line))
        return;

    json_string(&line.json, "reason", reason);
    write_tracks(&line.json, watchdog, open);
    write_collectives(&line.json, watchdog->catalog, open->operations);
    json_line_post(&line, NOTE_DUMP);
}
