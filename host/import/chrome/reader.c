/* Reads a Chrome trace's top level: its array of entries, and PyTorch's rank and base time. */
#include "import/chrome/reader.h"

#include <stdio.h>
#include <stdlib.h>

#include "export/timeline/catalog.h"
#include "import/chrome/events.h"
#include "import/imports.h"

/* September 2001. No clock that counts from a boot or a trace's start gets this far. */
static const int64_t MIN_WALL_TIME_NS = INT64_C(1000000000000000000);

struct chrome_reader {
    struct json_reader json;
    struct catalog *catalog;
    struct sink *sink;
    struct process process;
    uint32_t process_number; /* NONE until the file has shown itself to be a trace */
    int64_t base_time_ns;
    struct kineto_job job;

    struct entry entry;
    struct chrome_events events;
};

/* Copies what is known of the process so far into the catalog, for sinks that write as they go. */
static void publish_process(struct chrome_reader *reader)
{
    struct process *process = &reader->process;
    bool in_wall_time = reader->events.last_ns >= MIN_WALL_TIME_NS;
    process->epoch_offset_ns = in_wall_time ? 0 : reader->base_time_ns;
    process->import.has_wall_clock = in_wall_time || reader->base_time_ns;
    *catalog_process(reader->catalog, reader->process_number) = *process;
}

static bool start_trace(struct chrome_reader *reader)
{
    struct input *input = reader->json.input;
    if (reader->process_number != NONE)
        return true;

    reader->process_number = catalog_add_process(reader->catalog);
    if (reader->process_number == NONE) {
        input->status = FAIL_NO_MEMORY();
        return false;
    }

    reader->process.file = text_intern(&reader->catalog->names, input->path);
    chrome_events_init(&reader->events, reader->catalog, reader->process_number,
                       &reader->process.import, reader->sink);
    publish_process(reader);
    return true;
}

static void take_entry(struct chrome_reader *reader)
{
    uint64_t *repairs = reader->process.import.repairs;
    repairs[REPAIRED_BARE_MARK] += (reader->json.repairs & JSON_BARE_MARK) != 0;
    repairs[REPAIRED_ODD_VALUE] += (reader->json.repairs & JSON_ODD_VALUE) != 0;

    int64_t before_ns = reader->events.last_ns;
    chrome_events_take(&reader->events, &reader->entry);
    if (before_ns < MIN_WALL_TIME_NS && reader->events.last_ns >= MIN_WALL_TIME_NS)
        publish_process(reader);
}

static void read_entries(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    uint64_t *repairs = reader->process.import.repairs;

    while (json_next_item(json)) {
        json->repairs = 0;
        bool is_event = entry_read(&reader->entry, json) && reader->entry.fields[FIELD_PHASE].size;
        if (json->ended || json->expected)
            repairs[SKIPPED_CUT_OFF]++;
        else if (!is_event)
            repairs[SKIPPED_NOT_AN_EVENT]++;
        else if (start_trace(reader))
            take_entry(reader);
    }
}

/* Returns -1 for what is no number, or may have lost digits where the file was cut off. */
static int64_t read_integer(struct json_reader *json)
{
    int64_t value;
    return json_read_scaled(json, 0, &value) && json_peek(json) ? value : -1;
}

static void read_distributed_info(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    while (json_next_member(json)) {
        if (json_key_is(json, "rank"))
            reader->process.rank = read_integer(json);
        else if (json_key_is(json, "world_size"))
            reader->job.world_size = read_integer(json);
        else if (json_key_is(json, "pg_count"))
            reader->job.groups = read_integer(json);
        else
            json_skip(json, true);
    }
}

static void read_top_member(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    if (json_key_is(json, "traceEvents") && json_enter(json, '[')) {
        start_trace(reader);
        read_entries(reader);
    } else if (json_key_is(json, "distributedInfo") && json_enter(json, '{')) {
        read_distributed_info(reader);
    } else if (json_key_is(json, "baseTimeNanoseconds")) {
        int64_t base_ns = read_integer(json);
        reader->base_time_ns = base_ns > 0 && base_ns <= EVENT_TIME_LIMIT_NS / 2 ? base_ns : 0;
    } else if (json_key_is(json, "host_name")) {
        reader->process.host = text_intern(&reader->catalog->names, json_read_value(json));
    } else {
        if (json_key_is(json, EXPORT_CATALOG_KEY))
            LOG_WARNING_ONCE(
                "%s was exported by gputap, but its keys have been reordered: it is read as "
                "another tool's trace, with one rank and no collectives",
                json->input->path);
        json_skip(json, true);
    }
}

static gt_status read_document(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    const char *path = json->input->path;

    char start[12];
    json_peek(json);
    snprintf(start, sizeof start, "%.*s", (int)strcspn((const char *)json->input->next, "\r\n"),
             (const char *)json->input->next);

    if (json_enter(json, '[')) {
        read_entries(reader);
    } else if (json_enter(json, '{')) {
        while (json_next_member(json))
            read_top_member(reader);
    }

    bool is_trace = reader->process_number != NONE;
    gt_status status = json_reader_finish(json, !is_trace);
    if (status != GT_OK)
        return status;
    if (!is_trace && (json->ended || json->input->cut_off))
        return FAIL(GT_ERROR_FORMAT, "%s: the file is cut off before its first event", path);

    char visible_start[4 * sizeof start + 1];
    text_for_terminal(visible_start, sizeof visible_start, start);
    if (!is_trace)
        return FAIL(GT_ERROR_UNAVAILABLE,
                    "%s: not a trace: it starts with '%s'; expected a .gtap file, or JSON with a "
                    "\"traceEvents\" array",
                    path, visible_start);
    return GT_OK;
}

static void finish_trace(struct chrome_reader *reader)
{
    struct process *process = &reader->process;
    if (process->rank >= 0)
        process->import.rank_source = RANK_IN_FILE;
    else if ((process->rank = imports_rank_in_name(reader->json.input->path)) >= 0)
        process->import.rank_source = RANK_IN_NAME;
    process->rank = MAX(process->rank, 0);
    process->unfinished = reader->json.ended || reader->json.input->cut_off;
    publish_process(reader);

    chrome_events_finish(&reader->events);
    kineto_collectives_finish(&reader->events.collectives, reader->job);

    uint64_t skipped = 0;
    for (int repair = 0; repair < FIRST_REPAIR; repair++)
        skipped += process->import.repairs[repair];
    sink_add_count(reader->sink, COUNTER_IGNORED_EVENTS, skipped);
}

gt_status chrome_read(struct input *input, struct catalog *catalog, struct sink *sink)
{
    struct chrome_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_NO_MEMORY();

    reader->json = (struct json_reader){.input = input, .line = 1};
    reader->catalog = catalog;
    reader->sink = sink;
    reader->process = (struct process){
        .rank = -1, .pid = -1, .import.rank_source = RANK_MISSING, .has_gpu_activity = true};
    reader->process_number = NONE;

    gt_status status = read_document(reader);
    if (status == GT_OK)
        finish_trace(reader);

    chrome_events_free(&reader->events);
    entry_free(&reader->entry);
    json_reader_free(&reader->json);
    free(reader);
    return status;
}
