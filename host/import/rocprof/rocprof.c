/* A record refers by number to names and agents that are listed elsewhere in the file. So all the
 * records are gathered first, and the order of the keys does not matter. */
#include "import/rocprof/rocprof.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum { AGENT_IS_GPU = 2, MAX_DEPTH = 2, NUMBER_BYTES = 32 };

/* Work that names no stream goes on a track for its queue, numbered from here. */
static const int64_t FIRST_QUEUE = 1000000;

/* The numbers that are read from an object, at any depth. One that is missing is -1. */
enum number {
    KIND,
    OPERATION,
    THREAD,
    CORRELATION,
    START,
    END,
    AGENT,
    SOURCE_AGENT,
    QUEUE,
    STREAM,
    KERNEL,
    BYTES,
    TYPE,
    GPU_INDEX,
    TYPE_INDEX,
    NUMBERS
};

static const struct {
    const char *key;
    enum number number;
} keys[] = {
    {"kind", KIND},
    {"operation", OPERATION},
    {"thread_id", THREAD},
    {"correlation_id", CORRELATION},
    {"key", CORRELATION},
    {"start_timestamp", START},
    {"end_timestamp", END},
    {"agent_id", AGENT},
    {"dst_agent_id", AGENT},
    {"id", AGENT},
    {"src_agent_id", SOURCE_AGENT},
    {"queue_id", QUEUE},
    {"stream_id", STREAM},
    {"kernel_id", KERNEL},
    {"bytes", BYTES},
    {"type", TYPE},
    {"gpu_index", GPU_INDEX},
    {"logical_node_type_id", TYPE_INDEX},
};

enum list { KERNELS, COPIES, HIP_CALLS, MARKERS, RCCL_CALLS, HSA_CALLS, LISTS };

static const struct {
    const char *key;
    const char *category;
} lists[LISTS] = {
    {"kernel_dispatch", "kernel"},     {"memory_copy", "gpu_memcpy"}, {"hip_api", "hip_runtime"},
    {"marker_api", "user_annotation"}, {"rccl_api", "rccl"},          {"hsa_api", "hsa"},
};

struct record {
    int64_t numbers[NUMBERS];
};

/* What a number stands for. */
struct meaning {
    struct meaning_key {
        int64_t of; /* KERNEL, CORRELATION or AGENT; or NUMBERS + a kind, for its operations */
        int64_t number;
    } key;
    const char *name;
    int64_t gpu;
};

struct rocprof {
    struct json_reader *json;
    struct rocprof_output *output;
    struct table texts;
    struct table meanings;
    struct buffer records[LISTS]; /* each record's numbers */
    const char *name;             /* the latest that was read */
    bool name_is_formatted;
};

static void add_meaning(struct rocprof *rocprof, int64_t of, int64_t number, int64_t gpu)
{
    struct meaning_key key = {of, number};
    struct meaning *meaning = table_put(&rocprof->meanings, &key, struct meaning);
    if (meaning)
        *meaning = (struct meaning){key, rocprof->name, gpu};
}

static const struct meaning *meaning_of(const struct rocprof *rocprof, int64_t of, int64_t number)
{
    static const struct meaning unknown = {.gpu = -1};
    struct meaning_key key = {of, number};
    const struct meaning *meaning = table_get(&rocprof->meanings, &key);
    return meaning ? meaning : &unknown;
}

/* An id is a number, or an object whose "handle" or "internal" is one. */
static int64_t read_number(struct json_reader *json)
{
    int64_t value = -1;
    if (!json_enter(json, '{'))
        return json_read_scaled(json, 0, &value) ? value : -1;

    while (json_next_member(json)) {
        if (!json_key_is(json, "handle") && !json_key_is(json, "internal"))
            json_skip(json, true);
        else if (!json_read_scaled(json, 0, &value))
            value = -1;
    }
    return value;
}

static void read_members(struct rocprof *rocprof, struct record *record, int depth)
{
    struct json_reader *json = rocprof->json;
    while (json_next_member(json)) {
        size_t i = 0;
        while (i < COUNT_OF(keys) && !json_key_is(json, keys[i].key))
            i++;

        bool is_formatted = json_key_is(json, "formatted_kernel_name");
        if (i < COUNT_OF(keys)) {
            record->numbers[keys[i].number] = read_number(json);
        } else if (is_formatted || json_key_is(json, "value") ||
                   (json_key_is(json, "kernel_name") && !rocprof->name_is_formatted)) {
            const char *name = json_read_value(json);
            rocprof->name = *name ? text_intern(&rocprof->texts, name) : rocprof->name;
            rocprof->name_is_formatted |= is_formatted && *name;
        } else if (depth < MAX_DEPTH && json_key_is(json, "dispatch_info") &&
                   json_enter(json, '{')) {
            read_members(rocprof, record, depth + 1);
        } else {
            json_skip(json, true);
        }
    }
}

/* Reads the next object of a list. Returns false at the list's end. */
static bool next_record(struct rocprof *rocprof, struct record *record)
{
    struct json_reader *json = rocprof->json;
    if (!json_next_item(json))
        return false;

    for (int i = 0; i < NUMBERS; i++)
        record->numbers[i] = -1;
    rocprof->name = NULL;
    rocprof->name_is_formatted = false;
    if (json_enter_item(json))
        read_members(rocprof, record, 1);
    rocprof->output->cut_off += json->ended;
    return !json->ended;
}

static void read_agents(struct rocprof *rocprof)
{
    int64_t gpus = 0;
    for (struct record agent; next_record(rocprof, &agent);) {
        const int64_t *numbers = agent.numbers;
        int64_t index = numbers[GPU_INDEX] >= 0 ? numbers[GPU_INDEX] : numbers[TYPE_INDEX];
        if (numbers[TYPE] == AGENT_IS_GPU)
            add_meaning(rocprof, AGENT, numbers[AGENT], index >= 0 ? index : gpus);
        gpus += numbers[TYPE] == AGENT_IS_GPU;
    }
}

static void read_names(struct rocprof *rocprof, enum number of)
{
    for (struct record record; next_record(rocprof, &record);)
        add_meaning(rocprof, of, record.numbers[of], -1);
}

/* A kind and an operation are positions in these lists. */
static void read_operations(struct rocprof *rocprof)
{
    struct json_reader *json = rocprof->json;
    for (int64_t kind = 0; json_next_item(json); kind++) {
        for (bool entered = json_enter_item(json); entered && json_next_member(json);) {
            if (!json_key_is(json, "operations") || !json_enter(json, '[')) {
                json_skip(json, true);
                continue;
            }
            for (int64_t operation = 0; json_next_item(json); operation++) {
                json_skip(json, false);
                rocprof->name = text_intern(&rocprof->texts, buffer_text(&json->value));
                add_meaning(rocprof, NUMBERS + kind, operation, -1);
            }
        }
    }
}

static void read_strings(struct rocprof *rocprof)
{
    struct json_reader *json = rocprof->json;
    while (json_next_member(json)) {
        if (json_key_is(json, "buffer_records") && json_enter(json, '['))
            read_operations(rocprof);
        else if (json_key_is(json, "marker_api") && json_enter(json, '['))
            read_names(rocprof, CORRELATION);
        else
            json_skip(json, true);
    }
}

static void read_records(struct rocprof *rocprof)
{
    struct json_reader *json = rocprof->json;
    while (json_next_member(json)) {
        enum list list = 0;
        while (list < LISTS && !json_key_is(json, lists[list].key))
            list++;
        if (list == LISTS || !json_enter(json, '[')) {
            json_skip(json, true);
            continue;
        }

        for (struct record record; next_record(rocprof, &record);)
            for (int i = 0; i < TYPE; i++)
                buffer_put_int(&rocprof->records[list], record.numbers[i]);
        if (rocprof->records[list].failed)
            json->input->status = FAIL_NO_MEMORY();
    }
}

static void read_metadata(struct rocprof *rocprof, int depth)
{
    struct json_reader *json = rocprof->json;
    struct rocprof_output *output = rocprof->output;
    while (json_next_member(json)) {
        if (json_key_is(json, "pid"))
            output->pid = read_number(json);
        else if (json_key_is(json, "hostname"))
            snprintf(output->host, sizeof output->host, "%s", json_read_value(json));
        else if (depth < MAX_DEPTH && json_key_is(json, "node") && json_enter(json, '{'))
            read_metadata(rocprof, depth + 1);
        else
            json_skip(json, true);
    }
}

/* Room for the texts of an entry's numbers. */
struct numbers_text {
    char of[FIELDS][NUMBER_BYTES];
};

static void set_text(struct entry *entry, enum field field, const char *text)
{
    entry->fields[field] = (struct json_text){text, strlen(text)};
}

/* A time is in nanoseconds, and Chrome's are in microseconds. */
static void set_number(struct entry *entry, struct numbers_text *room, enum field field,
                       int64_t value)
{
    bool is_time = field == FIELD_START || field == FIELD_DURATION;
    *room->of[field] = '\0';
    if (value >= 0 && is_time)
        snprintf(room->of[field], NUMBER_BYTES, "%" PRId64 ".%03d", value / 1000,
                 (int)(value % 1000));
    else if (value >= 0)
        snprintf(room->of[field], NUMBER_BYTES, "%" PRId64, value);
    set_text(entry, field, room->of[field]);
}

static const char *name_of_copy(int64_t from_gpu, int64_t to_gpu)
{
    if (from_gpu < 0)
        return to_gpu < 0 ? "Memcpy HtoH" : "Memcpy HtoD";
    return to_gpu < 0 ? "Memcpy DtoH" : from_gpu == to_gpu ? "Memcpy DtoD" : "Memcpy PtoP";
}

static const char *name_of(const struct rocprof *rocprof, enum list list, const int64_t *numbers)
{
    if (list == COPIES)
        return name_of_copy(meaning_of(rocprof, AGENT, numbers[SOURCE_AGENT])->gpu,
                            meaning_of(rocprof, AGENT, numbers[AGENT])->gpu);

    const char *name = list == KERNELS ? meaning_of(rocprof, KERNEL, numbers[KERNEL])->name
                       : list == MARKERS
                           ? meaning_of(rocprof, CORRELATION, numbers[CORRELATION])->name
                           : NULL;
    if (!name && list != KERNELS && numbers[KIND] >= 0 && numbers[KIND] < INT32_MAX)
        name = meaning_of(rocprof, NUMBERS + numbers[KIND], numbers[OPERATION])->name;
    return name ? name : "(unnamed)";
}

static void pass_record(const struct rocprof *rocprof, enum list list, const int64_t *numbers)
{
    int64_t pid = MAX(rocprof->output->pid, 0);
    int64_t tid = numbers[THREAD];
    if (list == KERNELS || list == COPIES) {
        int64_t source = meaning_of(rocprof, AGENT, numbers[SOURCE_AGENT])->gpu;
        pid = MAX(source >= 0 ? source : meaning_of(rocprof, AGENT, numbers[AGENT])->gpu, 0);
        bool by_queue = numbers[STREAM] <= 0 && numbers[QUEUE] >= 0;
        tid = by_queue ? FIRST_QUEUE + numbers[QUEUE] % FIRST_QUEUE : MAX(numbers[STREAM], 0);
    }

    struct numbers_text room;
    struct entry *entry = rocprof->output->entry;
    bool is_timed = numbers[START] >= 0 && numbers[END] >= numbers[START];
    entry_clear(entry);
    set_text(entry, FIELD_PHASE, list == MARKERS && numbers[START] == numbers[END] ? "i" : "X");
    set_text(entry, FIELD_CATEGORY, lists[list].category);
    set_text(entry, FIELD_NAME, name_of(rocprof, list, numbers));
    set_number(entry, &room, FIELD_PID, pid);
    set_number(entry, &room, FIELD_TID, tid);
    set_number(entry, &room, FIELD_START, numbers[START]);
    set_number(entry, &room, FIELD_DURATION, is_timed ? numbers[END] - numbers[START] : -1);
    set_number(entry, &room, FIELD_BYTES, numbers[BYTES]);
    set_number(entry, &room, FIELD_CORRELATION, list <= HIP_CALLS ? numbers[CORRELATION] : -1);
    rocprof->output->take(rocprof->output->data, entry);
}

void rocprof_read_process(struct json_reader *json, struct rocprof_output *output)
{
    struct rocprof rocprof = {.json = json, .output = output};
    while (json_next_member(json)) {
        if (json_key_is(json, "metadata") && json_enter(json, '{'))
            read_metadata(&rocprof, 1);
        else if (json_key_is(json, "agents") && json_enter(json, '['))
            read_agents(&rocprof);
        else if (json_key_is(json, "strings") && json_enter(json, '{'))
            read_strings(&rocprof);
        else if (json_key_is(json, "kernel_symbols") && json_enter(json, '['))
            read_names(&rocprof, KERNEL);
        else if (json_key_is(json, "buffer_records") && json_enter(json, '{'))
            read_records(&rocprof);
        else
            json_skip(json, true);
    }

    for (enum list list = 0; list < LISTS; list++) {
        struct reader in = {rocprof.records[list].bytes, rocprof.records[list].size, false};
        for (struct record record; in.left > 0 && !in.failed;) {
            for (int i = 0; i < TYPE; i++)
                record.numbers[i] = reader_int(&in);
            pass_record(&rocprof, list, record.numbers);
        }
        buffer_free(&rocprof.records[list]);
    }
    table_free(&rocprof.meanings);
    table_free(&rocprof.texts);
}
