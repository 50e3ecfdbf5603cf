/* Turning the entries of a Chrome trace into events, one at a time. */
#include "format/chrome_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/json_reader.h"
#include "format/kineto.h"

enum field { PHASE, CATEGORY, NAME, PID, TID, START, DURATION, BYTES, CORRELATION, FIELDS };
enum { FIRST_ARGUMENT = BYTES };

static const char *const field_keys[FIELDS] = {"ph", "cat", "name",  "pid",        "tid",
                                               "ts", "dur", "bytes", "correlation"};

/* Spans that "B" has begun on one thread. */
struct begun {
    uint64_t thread; /* a hash of its pid and tid */
    struct vector spans;
};

struct chrome_reader {
    struct json_reader json;
    struct catalog *catalog;
    struct process process;
    uint32_t process_number;
    bool saw_entry;
    int64_t last_ns;

    struct buffer fields[FIELDS];
    struct buffer scratch;
    struct table begun;
    uint64_t track_key; /* of the latest track */
    uint32_t track;
    struct batcher batcher;
};

static const char *field(const struct chrome_reader *reader, enum field which)
{
    return buffer_text(&reader->fields[which]);
}

static bool read_field(struct chrome_reader *reader, int first, int end)
{
    for (int which = first; which < end; which++) {
        if (json_key_is(&reader->json, field_keys[which])) {
            json_read_text(&reader->json, &reader->fields[which]);
            return true;
        }
    }
    return false;
}

static void read_fields(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    for (int which = 0; which < FIELDS; which++)
        reader->fields[which].size = 0;

    while (json_next_member(json)) {
        if (json_key_is(json, "args") && json_enter(json, '{')) {
            while (json_next_member(json))
                if (!read_field(reader, FIRST_ARGUMENT, FIELDS))
                    json_skip(json, true);
        } else if (!read_field(reader, 0, FIRST_ARGUMENT)) {
            json_skip(json, true);
        }
    }
}

static uint64_t thread_key(const struct chrome_reader *reader)
{
    return hash_bytes(field(reader, PID), strlen(field(reader, PID))) * 3 +
           hash_bytes(field(reader, TID), strlen(field(reader, TID)));
}

static uint32_t find_track(struct chrome_reader *reader, enum origin origin)
{
    uint64_t key = thread_key(reader) + origin;
    if (key == reader->track_key)
        return reader->track;

    const char *tid = field(reader, TID);
    const char *number = strncmp(tid, "stream ", 7) == 0 ? tid + 7 : tid;
    char name[256];
    snprintf(name, sizeof name, origin == ORIGIN_GPU ? "GPU %s stream %s" : "process %s thread %s",
             field(reader, PID), number);

    struct track track = {.name = name,
                          .number = strtoull(number, NULL, 10),
                          .process = reader->process_number,
                          .device = NONE,
                          .origin = origin == ORIGIN_GPU ? ORIGIN_GPU : ORIGIN_HOST};
    reader->track_key = key;
    reader->track = catalog_add_track(reader->catalog, track);
    return reader->track;
}

static bool read_time(const struct chrome_reader *reader, enum field which, int64_t *ns)
{
    return json_scaled_integer(&reader->fields[which], 3, ns) && llabs(*ns) <= EVENT_TIME_LIMIT_NS;
}

static uint64_t read_count(const struct chrome_reader *reader, enum field which)
{
    int64_t count;
    return json_scaled_integer(&reader->fields[which], 0, &count) && count > 0 ? (uint64_t)count
                                                                               : 0;
}

static struct begun *find_begun(struct chrome_reader *reader)
{
    uint64_t key = thread_key(reader);
    return table_row(&reader->begun,
                     table_intern(&reader->begun, &key, sizeof key, sizeof(struct begun)));
}

static bool take_end(struct chrome_reader *reader, int64_t end_ns)
{
    struct begun *begun = find_begun(reader);
    if (!begun || begun->spans.count == 0)
        return false;

    const struct instance *span = vector_at(&begun->spans, struct instance, --begun->spans.count);
    struct event event = {
        .time_ns = span->time_ns, .duration_ns = end_ns - span->time_ns, .site = span->site};
    if (event.duration_ns < 0)
        return false;

    batcher_add(&reader->batcher, span->track, &event, NULL);
    return true;
}

/* Returns false for an entry that has to be left out. */
static bool take_timed(struct chrome_reader *reader, char phase)
{
    struct event event = {.bytes = read_count(reader, BYTES),
                          .id = read_count(reader, CORRELATION)};
    if (!read_time(reader, START, &event.time_ns))
        return false;
    if (phase == 'X' &&
        (!read_time(reader, DURATION, &event.duration_ns) || event.duration_ns < 0 ||
         event.time_ns + event.duration_ns > EVENT_TIME_LIMIT_NS))
        return false;

    reader->last_ns = MAX(reader->last_ns, event.time_ns + event.duration_ns);
    if (phase == 'E')
        return take_end(reader, event.time_ns);

    struct site site = kineto_site(field(reader, CATEGORY), field(reader, NAME));
    bool never_timed = phase == 'X' && event.time_ns == 0 && event.duration_ns == 0;
    if (never_timed && site.origin == ORIGIN_GPU)
        return false;

    if (phase != 'X' && phase != 'B') {
        site.kind = event.kind = EVENT_MARK;
        site.activity = ACTIVITY_NONE;
    }
    event.site = catalog_add_site(reader->catalog, site);
    uint32_t track = find_track(reader, site.origin);
    if (phase != 'B') {
        batcher_add(&reader->batcher, track, &event, NULL);
        return true;
    }

    struct begun *begun = find_begun(reader);
    struct instance *span = begun ? vector_push(&begun->spans, struct instance) : NULL;
    if (span)
        *span = (struct instance){
            .time_ns = event.time_ns, .place = NOWHERE, .site = event.site, .track = track};
    return span != NULL;
}

/* Metadata and flow arrows take no time, so nothing is lost with them. */
static bool take_entry(struct chrome_reader *reader)
{
    char phase = *field(reader, PHASE);
    if (!phase)
        return false;

    reader->saw_entry = true;
    return strchr("Mstf", phase) || (strchr("XBEiI", phase) && take_timed(reader, phase));
}

static void read_entries(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    uint64_t ignored = 0;

    while (json_next_item(json)) {
        bool is_object = json_enter(json, '{');
        if (is_object)
            read_fields(reader);
        else
            json_skip(json, false);

        if (reader->process_number == NONE && (reader->saw_entry || *field(reader, PHASE)))
            reader->process_number = catalog_add_process(reader->catalog);
        ignored += !is_object || json->ended || json->expected || reader->process_number == NONE ||
                   !take_entry(reader);
    }

    if (reader->saw_entry)
        sink_tally(reader->batcher.sink, TALLY_IGNORED_EVENTS, ignored);
}

static void read_integer(struct chrome_reader *reader, int64_t *value)
{
    json_read_text(&reader->json, &reader->scratch);
    json_scaled_integer(&reader->scratch, 0, value);
}

static void read_top_member(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    if (json_key_is(json, "traceEvents") && json_enter(json, '[')) {
        reader->saw_entry = true;
        read_entries(reader);
    } else if (json_key_is(json, "distributedInfo") && json_enter(json, '{')) {
        while (json_next_member(json)) {
            if (json_key_is(json, "rank"))
                read_integer(reader, &reader->process.rank);
            else
                json_skip(json, true);
        }
    } else if (json_key_is(json, "host_name")) {
        json_read_text(json, &reader->scratch);
        reader->process.host = text_intern(&reader->catalog->names, buffer_text(&reader->scratch));
    } else if (json_key_is(json, "gpuActivityRecorded")) { /* in gputap's own exports */
        json_read_text(json, &reader->scratch);
        reader->process.has_gpu_activity = strcmp(buffer_text(&reader->scratch), "false") != 0;
    } else {
        json_skip(json, true);
    }
}

static void pass_open_spans(struct chrome_reader *reader)
{
    struct vector open = {0};
    for (uint32_t number = 0; number < table_count(&reader->begun); number++) {
        struct begun *begun = table_row(&reader->begun, number);
        vector_each (&begun->spans, struct instance, span) {
            span->duration_ns = reader->last_ns - span->time_ns;
            instances_add(&open, span);
        }
    }

    sink_open_spans(reader->batcher.sink, reader->process_number, &open);
    vector_free(&open);
}

static gt_status read_trace(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    const char *path = json->input->path;

    if (json_enter(json, '[')) {
        read_entries(reader);
    } else if (json_enter(json, '{')) {
        while (json_next_member(json))
            read_top_member(reader);
    }

    if (json_peek(json) && reader->saw_entry)
        json->expected = "the end of the file";
    input_check_rest(json->input);
    if (json->input->status != GT_OK)
        return json->input->status;
    if (json->expected)
        return FAIL(GT_ERROR_FORMAT, "%s: line %" PRIu64 ": not JSON: expected %s", path,
                    json->line, json->expected);
    if (!reader->saw_entry && (json->ended || json->input->cut_off))
        return FAIL(GT_ERROR_FORMAT, "%s: the file is cut off before its first event", path);
    if (!reader->saw_entry)
        return FAIL(GT_ERROR_UNAVAILABLE,
                    "%s: not a trace: expected a .gtap file, or JSON with a \"traceEvents\" array",
                    path);

    if (reader->process_number == NONE)
        reader->process_number = catalog_add_process(reader->catalog);
    if (reader->process_number == NONE)
        return FAIL_NO_MEMORY();

    reader->process.file = text_intern(&reader->catalog->names, path);
    reader->process.unfinished = json->ended || json->input->cut_off;
    *catalog_process(reader->catalog, reader->process_number) = reader->process;
    batcher_flush(&reader->batcher);
    pass_open_spans(reader);
    return GT_OK;
}

gt_status chrome_read(struct input *input, struct catalog *catalog, struct sink *sink)
{
    struct chrome_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_NO_MEMORY();

    input_start_text(input);
    reader->json = (struct json_reader){.input = input, .line = 1};
    reader->catalog = catalog;
    reader->process = (struct process){.pid = -1, .has_gpu_activity = true};
    reader->process_number = NONE;
    reader->last_ns = INT64_MIN;
    reader->batcher.sink = sink;

    gt_status status = read_trace(reader);

    for (uint32_t number = 0; number < table_count(&reader->begun); number++)
        vector_free(&((struct begun *)table_row(&reader->begun, number))->spans);
    table_free(&reader->begun);
    for (int which = 0; which < FIELDS; which++)
        buffer_free(&reader->fields[which]);
    buffer_free(&reader->scratch);
    batcher_free(&reader->batcher);
    json_reader_free(&reader->json);
    free(reader);
    return status;
}
