/* Reads back a Chrome trace that `gputap export` wrote. Each entry names its site and track by
 * their numbers in the file's own catalog, so nothing is guessed. */
#include "import/gputap/reader.h"

#include <stdlib.h>
#include <string.h>

#include "event/batcher.h"
#include "event/words.h"
#include "export/timeline/arguments.h"
#include "export/timeline/catalog.h"

struct entry {
    struct event event;
    struct place place;
    int64_t age_ns; /* of an open span */
    uint64_t site;  /* the file's numbers */
    uint64_t track;
    uint64_t own_arguments; /* how many of "args" are the event's fields, before its details */
    char phase;
    bool has_time;
    bool has_track;
};

struct export_reader {
    struct json_reader json;
    struct catalog *catalog;
    struct sink *sink;
    struct export_catalog known;
    struct buffer details;
    struct vector open; /* for each process, a vector of struct instance */
    struct batcher batcher;
};

bool export_recognize(struct input *input)
{
    const char *wanted = "{\"" EXPORT_CATALOG_KEY "\":{\"base_ns\":";
    size_t size = MIN(input_have(input, 64), 64);
    for (size_t i = 0; i < size && *wanted; i++)
        if (!strchr(" \n\r\t", input->next[i]) && input->next[i] != (uint8_t)*wanted++)
            return false;
    return !*wanted;
}

static uint64_t read_number(struct json_reader *json)
{
    return strtoull(json_read_value(json), NULL, 10);
}

static void read_detail(struct export_reader *reader)
{
    char key[DETAIL_KEY_BYTES + 1];
    snprintf(key, sizeof key, "%s", buffer_text(&reader->json.key));
    int first = json_peek(&reader->json);
    const char *text = json_read_value(&reader->json);

    enum detail_type type = first == '-' ? DETAIL_INT : DETAIL_UINT;
    uint64_t bits = strtoull(text, NULL, 10);
    double number;
    if (first == '"') {
        type = DETAIL_STRING;
    } else if (first == 't' || first == 'f') {
        type = DETAIL_BOOL;
        bits = first == 't';
    } else if (strpbrk(text, ".eE") && text_to_double(text, &number)) {
        type = DETAIL_DOUBLE;
        memcpy(&bits, &number, sizeof bits);
    }

    details_put(&reader->details, type, key, bits, text);
}

static void read_argument(struct json_reader *json, struct entry *entry)
{
    const char *text = json_read_value(json);
    uint64_t number = strtoull(text, NULL, 10); /* a counter's negative value wraps */
    if (*text == '{' || *text == '[')
        return;

    if (json_key_is(json, "block"))
        entry->place.block = (int64_t)(number & INT64_MAX);
    else if (json_key_is(json, "thread"))
        entry->place.thread = (int32_t)(number & INT32_MAX);
    else if (json_key_is(json, "sm"))
        entry->place.sm = (int32_t)(number & INT32_MAX);
    else if (json_key_is(json, "age_ns"))
        entry->age_ns = (int64_t)(number & EVENT_TIME_LIMIT_NS);
    else if (json_key_is(json, "failed"))
        entry->event.flags |= EVENT_FAILED;
    else if (json_key_is(json, "level") &&
             (number = words_find(level_words, LEVELS, text)) < LEVELS)
        entry->event.value = number;
    else
        export_argument_read(&entry->event, buffer_text(&json->key), number);
}

static void read_member(struct export_reader *reader, struct entry *entry)
{
    struct json_reader *json = &reader->json;
    if (json_key_is(json, "ph")) {
        entry->phase = *json_read_value(json);
    } else if (json_key_is(json, "ts")) {
        entry->has_time = json_read_scaled(json, 3, &entry->event.time_ns);
    } else if (json_key_is(json, "dur") || json_key_is(json, "flight")) {
        if (!json_read_scaled(json, 3, &entry->event.duration_ns))
            entry->event.duration_ns = -1;
    } else if (json_key_is(json, "tid") && !entry->has_track) {
        entry->track = read_number(json) - 1;
    } else if (json_key_is(json, "track")) {
        entry->track = read_number(json);
        entry->has_track = true;
    } else if (json_key_is(json, "site")) {
        entry->site = read_number(json);
    } else if (json_key_is(json, "own_args")) {
        entry->own_arguments = read_number(json);
    } else if (json_key_is(json, "args") && json_enter(json, '{')) {
        for (uint64_t index = 0; json_next_member(json); index++) {
            if (index < entry->own_arguments)
                read_argument(json, entry);
            else
                read_detail(reader);
        }
    } else {
        json_skip(json, true);
    }
}

/* Returns false for an entry that has to be left out. */
static bool take_entry(struct export_reader *reader, struct entry *entry)
{
    if (entry->phase && strchr("Msfe", entry->phase))
        return true;

    struct event *event = &entry->event;
    uint32_t track = renumbering_get(&reader->known.numbers, CATALOG_TRACKS, entry->track);
    event->site = renumbering_get(&reader->known.numbers, CATALOG_SITES, entry->site);
    int128 start_ns = (int128)event->time_ns + reader->known.base_ns;
    if (track == NONE || event->site == NONE || !entry->has_time || event->duration_ns < 0 ||
        event->duration_ns > EVENT_TIME_LIMIT_NS || start_ns < -EVENT_TIME_LIMIT_NS ||
        start_ns + event->duration_ns > EVENT_TIME_LIMIT_NS)
        return false;

    event->time_ns = (int64_t)start_ns;
    event->kind = catalog_site(reader->catalog, event->site)->kind;
    if (entry->phase == 'B') {
        int64_t age_ns = MIN(entry->age_ns, EVENT_TIME_LIMIT_NS - event->time_ns);
        struct vector *open = vector_reach(&reader->open, struct vector,
                                           catalog_track(reader->catalog, track)->process);
        if (open)
            instances_add(open, &(struct instance){event->time_ns, age_ns, event->value,
                                                   entry->place, event->site, track,
                                                   .has_value = event->flags & EVENT_HAS_VALUE});
        return open != NULL;
    }

    if (event->kind == EVENT_DELIVERY)
        event->flags |= EVENT_HAS_VALUE;
    if (event->kind != EVENT_SPAN)
        event->flags &= (uint8_t)~EVENT_ACCUMULATED;
    if (event_is_accumulated(event))
        event->turns = event_turns(event);
    event->duration_ns *= event_has_duration(event->kind);
    event->nested_ns = CLAMP(event->nested_ns, 0, event->duration_ns);
    batcher_add(&reader->batcher, track, entry->place, event, &reader->details);
    return true;
}

static void read_entries(struct export_reader *reader)
{
    struct json_reader *json = &reader->json;
    while (json_next_item(json)) {
        struct entry entry = {
            .place = NOWHERE, .site = NONE, .track = NONE, .own_arguments = UINT64_MAX};
        buffer_clear(&reader->details);
        if (json_enter_item(json))
            while (json_next_member(json))
                read_member(reader, &entry);

        reader->known.counters[COUNTER_IGNORED_EVENTS] +=
            json->ended || json->expected || !take_entry(reader, &entry);
    }
    batcher_flush(&reader->batcher);
}

static void end_process(struct export_reader *reader, uint32_t process)
{
    const struct vector *open = vector_get(&reader->open, struct vector, process);
    sink_open_spans(reader->sink, process, open ? open : &(struct vector){0});
    catalog_process(reader->catalog, process)->unfinished |=
        reader->json.ended || reader->json.input->cut_off;
}

static gt_status read_export(struct export_reader *reader)
{
    struct json_reader *json = &reader->json;
    uint32_t first_process = table_count(&reader->catalog->processes);
    json_enter(json, '{');
    while (json_next_member(json)) {
        if (json_key_is(json, EXPORT_CATALOG_KEY))
            export_catalog_read(&reader->known, json, reader->catalog);
        else if (json_key_is(json, "traceEvents") && json_enter(json, '['))
            read_entries(reader);
        else if (json_key_is(json, EXPORT_OPERATIONS_KEY) && json_enter(json, '['))
            reader->known.counters[COUNTER_IGNORED_EVENTS] +=
                export_operations_read(json, &reader->known.numbers, reader->catalog, reader->sink);
        else
            json_skip(json, true);
    }

    gt_status status = json_reader_finish(json, false);
    if (status != GT_OK)
        return status;
    if (first_process == table_count(&reader->catalog->processes))
        return FAIL(GT_ERROR_FORMAT, "%s: the export names no rank", json->input->path);

    for (uint32_t number = first_process; number < table_count(&reader->catalog->processes);
         number++)
        end_process(reader, number);
    for (enum trace_counter counter = 0; counter < TRACE_COUNTERS; counter++)
        sink_add_count(reader->sink, counter, reader->known.counters[counter]);
    return GT_OK;
}

gt_status export_read(struct input *input, struct catalog *catalog, struct sink *sink)
{
    struct export_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_NO_MEMORY();

    reader->json = (struct json_reader){.input = input, .line = 1};
    reader->catalog = catalog;
    reader->sink = sink;
    reader->batcher.sink = sink;
    gt_status status = read_export(reader);

    renumbering_free(&reader->known.numbers);
    json_reader_free(&reader->json);
    buffer_free(&reader->details);
    batcher_free(&reader->batcher);
    vector_free_nested(&reader->open);
    free(reader);
    return status;
}
