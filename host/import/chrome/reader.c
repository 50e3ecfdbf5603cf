/* Reads a trace's top level: its array of entries, and PyTorch's rank and base time. */
#include "import/chrome/reader.h"

#include <stdio.h>
#include <stdlib.h>

#include "export/timeline/catalog.h"
#include "import/chrome/events.h"
#include "import/rocprof/rocprof.h"
#include "import/xla/xla.h"

struct chrome_reader {
    struct json_reader json;
    struct catalog *catalog;
    struct process shared; /* what the file says of all its ranks */
    struct kineto_job job;
    int64_t base_time_ns;
    bool is_later_cycle;
    bool is_trace;            /* the file has shown itself to be one */
    bool has_profiler_header; /* it starts as the files that PyTorch writes do */
    uint64_t first_host;      /* the chrome_process_key of its first host, or 0 */
    int64_t earlier_rank; /* the rank before the one just stated, until that has entries; or -1 */
    bool object_has_entries; /* a file may have several objects at its top level */

    struct entry entry;
    struct xla_names xla;
    struct chrome_ranks ranks;
    struct chrome_events events;
};

/* Copies what is known of a rank so far into the catalog, for sinks that write as they go. */
static void publish(const struct chrome_reader *reader, struct chrome_rank *rank)
{
    struct process *process = catalog_process(reader->catalog, rank->process);
    bool in_wall_time = reader->events.last_ns >= MIN_WALL_TIME_NS;
    rank->import.has_wall_clock = in_wall_time || reader->base_time_ns;
    process->import = rank->import;
    process->epoch_offset_ns = in_wall_time ? 0 : reader->base_time_ns;
    process->file = reader->shared.file;
    process->host = table_count(&reader->ranks.all) == 1 ? reader->shared.host : NULL;
    process->pid = table_count(&reader->ranks.all) == 1 ? reader->shared.pid : -1;
    process->unfinished = reader->shared.unfinished;
    process->has_gpu_activity = true;
}

static void publish_all(const struct chrome_reader *reader)
{
    table_each (&reader->ranks.all, struct chrome_rank, rank)
        publish(reader, rank);
}

static bool start_trace(struct chrome_reader *reader)
{
    struct input *input = reader->json.input;
    if (!reader->ranks.current) {
        if (!chrome_ranks_start(&reader->ranks)) {
            input->status = FAIL_NO_MEMORY();
            return false;
        }
        reader->shared.file = text_intern(&reader->catalog->names, input->path);
        catalog_process(reader->catalog, reader->ranks.current->process)->rank =
            reader->shared.rank;
        publish_all(reader);
    }

    reader->is_trace = reader->object_has_entries = true;
    return true;
}

static void take_entry(void *data, struct entry *entry)
{
    struct chrome_reader *reader = data;
    char phase = *entry->fields[FIELD_PHASE].bytes;
    uint32_t known_ranks = table_count(&reader->ranks.all);
    if (phase != 's' && phase != 'f')
        chrome_ranks_select(&reader->ranks, entry);
    struct chrome_rank *rank = reader->ranks.current;
    if (table_count(&reader->ranks.all) > known_ranks)
        publish(reader, rank);

    rank->import.repairs[REPAIRED_BARE_MARK] += (reader->json.repairs & JSON_BARE_MARK) != 0;
    rank->import.repairs[REPAIRED_ODD_VALUE] += (reader->json.repairs & JSON_ODD_VALUE) != 0;
    reader->json.repairs = 0;

    int64_t before_ns = reader->events.last_ns;
    chrome_events_take(&reader->events, rank, entry);
    if (before_ns < MIN_WALL_TIME_NS && reader->events.last_ns >= MIN_WALL_TIME_NS)
        publish_all(reader);
}

/* A survey takes a second reading, so it is spared where the file seems to be a worker's own trace
 * from PyTorch, with one process. XLA's entries have no category, and need the file's names. */
static bool needs_survey(struct chrome_reader *reader, const struct entry *entry, uint64_t process)
{
    if (process == reader->first_host || !strchr("XB", *entry->fields[FIELD_PHASE].bytes))
        return false;
    if (!entry->fields[FIELD_CATEGORY].size)
        return true;
    if (!(chrome_kind_of(entry) & OF_HOST))
        return false;

    bool is_second_host = reader->first_host;
    reader->first_host = process;
    return is_second_host || !reader->has_profiler_header ||
           json_text_is(entry->fields[FIELD_CATEGORY], "python_function");
}

static void translate(struct chrome_reader *reader, struct entry *entry, uint64_t process)
{
    struct input *input = reader->json.input;
    bool was_xla = reader->xla.is_xla;
    if (was_xla || *entry->fields[FIELD_PHASE].bytes == 'M')
        xla_translate(&reader->xla, entry, process, chrome_thread_key(entry));
    if (!was_xla && reader->xla.is_xla && reader->ranks.survey.was_tried)
        input->status = FAIL(GT_ERROR_FORMAT,
                             "%s: its devices are named after their events, so it must be read "
                             "twice: give it as a file, not through a pipe",
                             input->path);
}

static void take_chrome_entry(struct chrome_reader *reader, struct entry *entry)
{
    struct chrome_survey *survey = &reader->ranks.survey;
    const char *path = reader->json.input->path;
    uint64_t process = chrome_process_key(entry);
    if (!survey->was_tried && needs_survey(reader, entry, process))
        chrome_survey_make(survey, path, &reader->xla);
    if (survey->was_tried && chrome_survey_find(survey, process)->is_front_end) {
        LOG_WARNING_ONCE("%s: a process with no GPU work, such as a front end, is left out", path);
        return;
    }

    if (reader->earlier_rank >= 0) {
        chrome_ranks_change(&reader->ranks, reader->earlier_rank, reader->shared.rank);
        publish(reader, reader->ranks.current);
        reader->earlier_rank = -1;
    }
    translate(reader, entry, process);
    take_entry(reader, entry);
}

/* XLA ends its array with an empty object. */
static bool is_filler(const struct chrome_reader *reader)
{
    return reader->xla.is_xla && !reader->entry.fields[FIELD_NAME].size &&
           !reader->entry.fields[FIELD_START].size;
}

static void read_entries(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    uint64_t *skipped = reader->shared.import.repairs;

    while (json_next_item(json)) {
        json->repairs = 0;
        bool is_event = entry_read(&reader->entry, json) && reader->entry.fields[FIELD_PHASE].size;
        if (json->ended || json->expected)
            skipped[SKIPPED_CUT_OFF]++;
        else if (!is_event)
            skipped[SKIPPED_NOT_AN_EVENT] += !is_filler(reader);
        else if (start_trace(reader))
            take_chrome_entry(reader, &reader->entry);
    }
}

static void read_rocprof(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    while (start_trace(reader) && json_next_item(json)) {
        if (!json_enter_item(json))
            continue;

        struct rocprof_output output = {take_entry, reader, &reader->entry, .pid = -1};
        if (chrome_ranks_start(&reader->ranks))
            publish(reader, reader->ranks.current);
        rocprof_read_process(json, &output);
        reader->shared.pid = output.pid;
        reader->shared.host =
            text_intern(&reader->catalog->names, *output.host ? output.host : NULL);
        reader->shared.import.repairs[SKIPPED_CUT_OFF] += output.cut_off;
    }
}

/* Returns -1 for what is no number, or may have lost digits where the file was cut off. */
static int64_t read_integer(struct json_reader *json)
{
    int64_t value;
    return json_read_scaled(json, 0, &value) && json_peek(json) ? value : -1;
}

/* Ranks' files that were joined end to end each state their rank before their entries. */
static void take_rank(struct chrome_reader *reader, int64_t rank)
{
    if (reader->ranks.current && reader->ranks.current->is_used && !reader->object_has_entries &&
        reader->shared.rank >= 0 && rank >= 0 && rank != reader->shared.rank &&
        reader->earlier_rank < 0)
        reader->earlier_rank = reader->shared.rank;
    reader->shared.rank = rank >= 0 ? rank : reader->shared.rank;
}

static void read_distributed_info(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    while (json_next_member(json)) {
        if (json_key_is(json, "rank"))
            take_rank(reader, read_integer(json));
        else if (json_key_is(json, "world_size"))
            reader->job.world_size = read_integer(json);
        else if (json_key_is(json, "pg_count"))
            reader->job.groups = read_integer(json);
        else
            json_skip(json, true);
    }
}

static void read_base_time(struct chrome_reader *reader)
{
    int64_t base_ns = read_integer(&reader->json);
    base_ns = base_ns > 0 && base_ns <= EVENT_TIME_LIMIT_NS / 2 ? base_ns : 0;
    if (!reader->is_later_cycle)
        reader->base_time_ns = base_ns;
    reader->events.base_shift_ns =
        base_ns && reader->base_time_ns ? base_ns - reader->base_time_ns : 0;
}

static void read_top_member(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    reader->has_profiler_header |=
        json_key_is(json, "deviceProperties") || json_key_is(json, "distributedInfo");
    if (json_key_is(json, "traceEvents") && json_enter(json, '[')) {
        start_trace(reader);
        read_entries(reader);
    } else if (json_key_is(json, ROCPROF_KEY) && json_enter(json, '[')) {
        read_rocprof(reader);
    } else if (json_key_is(json, "distributedInfo") && json_enter(json, '{')) {
        read_distributed_info(reader);
    } else if (json_key_is(json, "baseTimeNanoseconds")) {
        read_base_time(reader);
    } else if (json_key_is(json, "host_name")) {
        reader->shared.host = text_intern(&reader->catalog->names, json_read_value(json));
    } else {
        if (json_key_is(json, EXPORT_CATALOG_KEY))
            LOG_WARNING_ONCE(
                "%s was exported by gputap, but its keys have been reordered: it is read as "
                "another tool's trace, with no recorded collectives",
                json->input->path);
        json_skip(json, true);
    }
}

/* Proton writes an object for each stream, one after another. */
static void read_top_level(struct chrome_reader *reader)
{
    struct json_reader *json = &reader->json;
    if (json_enter(json, '[')) {
        read_entries(reader);
        return;
    }

    for (bool more = true; more && json_enter(json, '{'); more = reader->is_trace) {
        reader->object_has_entries = false;
        while (json_next_member(json))
            read_top_member(reader);
    }
}

static gt_status read_file(struct chrome_reader *reader, struct input *input)
{
    struct json_reader *json = &reader->json;
    json_reader_free(json);
    *json = (struct json_reader){.input = input, .line = 1};
    reader->is_trace = reader->has_profiler_header = false;
    reader->first_host = 0;
    reader->earlier_rank = -1;
    chrome_survey_free(&reader->ranks.survey);

    char start[12];
    json_peek(json);
    snprintf(start, sizeof start, "%.*s", (int)strcspn((const char *)input->next, "\r\n"),
             (const char *)input->next);
    read_top_level(reader);

    gt_status status = json_reader_finish(json, !reader->is_trace);
    if (status != GT_OK)
        return status;
    if (!reader->is_trace && (json->ended || input->cut_off))
        return FAIL(GT_ERROR_FORMAT, "%s: the file is cut off before its first event", input->path);

    char visible_start[4 * sizeof start + 1];
    text_for_terminal(visible_start, sizeof visible_start, start);
    if (!reader->is_trace)
        return FAIL(GT_ERROR_UNAVAILABLE,
                    "%s: not a trace: it starts with '%s'; expected a .gtap file, JSON with a "
                    "\"traceEvents\" array, or rocprofv3's JSON",
                    input->path, visible_start);

    reader->shared.unfinished |= json->ended || input->cut_off;
    table_each (&reader->ranks.all, struct chrome_rank, rank)
        chrome_events_end_cycle(&reader->events, rank);
    return GT_OK;
}

static gt_status read_later_cycle(struct chrome_reader *reader, const char *path)
{
    struct input input;
    gt_status status = input_open(&input, path);
    if (status != GT_OK)
        return status;

    reader->is_later_cycle = true;
    reader->events.base_shift_ns = 0;
    status = input_start_text(&input);
    if (status == GT_OK)
        status = read_file(reader, &input);
    input_close(&input);
    return status == GT_ERROR_UNAVAILABLE ? GT_ERROR_FORMAT : status;
}

static void finish_trace(struct chrome_reader *reader)
{
    struct chrome_rank *first = table_row(&reader->ranks.all, 0);
    for (int repair = 0; repair < FIRST_REPAIR; repair++)
        first->import.repairs[repair] += reader->shared.import.repairs[repair];
    if (reader->xla.is_xla && !reader->shared.host)
        reader->shared.host = xla_host_in_name(reader->shared.file, &reader->catalog->names);
    chrome_ranks_number(&reader->ranks, reader->shared.rank, reader->shared.file);
    publish_all(reader);
    chrome_events_finish(&reader->events, &reader->ranks);

    uint64_t skipped = 0;
    table_each (&reader->ranks.all, struct chrome_rank, rank) {
        kineto_collectives_finish(&rank->collectives, reader->job);
        for (int repair = 0; repair < FIRST_REPAIR; repair++)
            skipped += rank->import.repairs[repair];
    }
    sink_add_count(reader->ranks.sink, COUNTER_IGNORED_EVENTS, skipped);
}

gt_status chrome_read(struct input *input, const struct vector *later_cycles,
                      struct catalog *catalog, struct sink *sink)
{
    struct chrome_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_NO_MEMORY();

    reader->catalog = catalog;
    reader->shared = (struct process){.rank = -1, .pid = -1};
    reader->ranks = (struct chrome_ranks){.catalog = catalog, .sink = sink};
    chrome_events_init(&reader->events, catalog, sink);

    gt_status status = read_file(reader, input);
    vector_each (later_cycles, const char *const, path)
        status = status == GT_OK ? read_later_cycle(reader, *path) : status;
    if (status == GT_OK)
        finish_trace(reader);

    chrome_events_free(&reader->events);
    chrome_ranks_free(&reader->ranks);
    xla_names_free(&reader->xla);
    entry_free(&reader->entry);
    json_reader_free(&reader->json);
    free(reader);
    return status;
}
