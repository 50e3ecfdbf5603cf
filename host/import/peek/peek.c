/* Finds a trace's tool, rank, process and start from its first entries. */
#include "import/peek/peek.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/io/file_kind.h"
#include "import/chrome/cycles.h"
#include "import/chrome/labels.h"
#include "import/chrome/names.h"
#include "import/imports.h"
#include "import/rocprof/rocprof.h"
#include "import/xla/xla.h"

/* A small file is read to its end, where it may state its rank. */
enum { MAX_ENTRIES = 256, MAX_METADATA = 1 << 14, MAX_MEMBERS = 256 };

struct peeker {
    struct import_peek found;
    bool wants_gpu_work;
    bool has_stopped;
    bool has_start;
    enum entry_kind process_kind;
    uint64_t host;
    int64_t base_ns;
    struct json_reader json;
    struct entry entry;
};

static void take_entry(struct peeker *peeker, const struct entry *entry)
{
    struct import_peek *found = &peeker->found;
    enum entry_kind kind = chrome_kind_of(entry);
    found->has_gpu_work |= kind == OF_GPU || (kind == OF_CALL && chrome_is_launch(entry));
    if (kind == OF_OTHER || !entry->fields[FIELD_PID].size)
        return;

    if (!peeker->process_kind || (peeker->process_kind == OF_GPU && kind != OF_GPU)) {
        peeker->process_kind = kind;
        found->tool = TOOL_PYTORCH;
        found->process = chrome_process_key(entry);
        found->has_pid = kind != OF_GPU && !json_text_is(entry->fields[FIELD_PID], "0");
        found->is_merged = chrome_label_of(entry).key;
    }
    if (!peeker->has_start)
        peeker->has_start = json_text_scaled(entry->fields[FIELD_START], 3, &found->start_ns) &&
                            llabs(found->start_ns) <= EVENT_TIME_LIMIT_NS;
}

static void read_entries(struct peeker *peeker)
{
    struct import_peek *found = &peeker->found;
    size_t entries = 0;
    size_t metadata = 0;
    while (!peeker->has_stopped && json_next_item(&peeker->json)) {
        bool is_event =
            entry_read(&peeker->entry, &peeker->json) && peeker->entry.fields[FIELD_PHASE].size;
        bool is_metadata = is_event && json_text_is(peeker->entry.fields[FIELD_PHASE], "M");
        found->tool = is_event && !found->tool ? TOOL_OTHER : found->tool;

        int64_t gpu;
        if (is_metadata && xla_names_process(&peeker->entry, &gpu)) {
            found->tool = TOOL_XLA;
            found->has_gpu_work |= gpu >= 0;
        } else if (is_event && !is_metadata && found->tool != TOOL_XLA) {
            take_entry(peeker, &peeker->entry);
        }

        /* Entries with no category may be XLA's, with their names yet to come. */
        bool is_unexplained =
            is_event && found->tool == TOOL_OTHER && !peeker->entry.fields[FIELD_CATEGORY].size;
        metadata += is_metadata;
        entries += !is_metadata && !is_unexplained;
        peeker->has_stopped = peeker->wants_gpu_work
                                  ? found->has_gpu_work
                                  : entries == MAX_ENTRIES || metadata == MAX_METADATA;
    }
}

static void read_rank(struct peeker *peeker)
{
    struct json_reader *json = &peeker->json;
    while (json_next_member(json)) {
        if (!json_key_is(json, "rank"))
            json_skip(json, true);
        else if (!json_read_scaled(json, 0, &peeker->found.rank))
            peeker->found.rank = -1;
    }
}

static void read_members(struct peeker *peeker)
{
    struct json_reader *json = &peeker->json;
    struct import_peek *found = &peeker->found;
    for (int left = MAX_MEMBERS; left > 0 && !peeker->has_stopped && json_next_member(json);
         left--) {
        if (json_key_is(json, "traceEvents") && json_enter(json, '[')) {
            found->tool = TOOL_OTHER;
            read_entries(peeker);
        } else if (json_key_is(json, ROCPROF_KEY)) {
            found->tool = TOOL_ROCPROF;
            found->has_gpu_work = peeker->has_stopped = true;
        } else if (json_key_is(json, "distributedInfo") && json_enter(json, '{')) {
            read_rank(peeker);
        } else if (json_key_is(json, "baseTimeNanoseconds")) {
            json_read_scaled(json, 0, &peeker->base_ns);
        } else if (json_key_is(json, "host_name")) {
            const char *host = json_read_value(json);
            peeker->host = hash_bytes(host, strlen(host));
        } else {
            json_skip(json, true);
        }
    }
}

static void conclude(struct peeker *peeker, const char *path)
{
    struct import_peek *found = &peeker->found;
    found->rank = found->rank >= 0 ? found->rank : imports_rank_in_name(path);
    found->process ^= peeker->host;
    found->start_ns = peeker->has_start ? found->start_ns : 0;
    if (found->start_ns < MIN_WALL_TIME_NS)
        found->start_ns += CLAMP(peeker->base_ns, 0, EVENT_TIME_LIMIT_NS / 2);
    found->has_wall_clock = found->start_ns >= MIN_WALL_TIME_NS;
    found->has_gpu_work |= peeker->wants_gpu_work && (peeker->json.ended || peeker->json.expected);
}

static bool may_be_import(const char *path)
{
    enum file_kind kind = text_ends_with(path, ".gtap") ? FILE_GTAP : file_kind_of(path);
    return kind == FILE_OTHER || kind == FILE_NCCL_DUMP;
}

static struct import_peek peek(const char *path, bool wants_gpu_work)
{
    struct import_peek found = {.rank = -1, .has_gpu_work = wants_gpu_work};
    struct stat about;
    struct input input;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || !may_be_import(path) ||
        input_open(&input, path) != GT_OK)
        return found;

    struct peeker *peeker = calloc(1, sizeof *peeker);
    if (peeker && input_start_text(&input) == GT_OK) {
        peeker->found = (struct import_peek){.rank = -1, .bytes = about.st_size};
        peeker->wants_gpu_work = wants_gpu_work;
        peeker->json = (struct json_reader){.input = &input, .line = 1};
        if (json_enter(&peeker->json, '['))
            read_entries(peeker);
        else if (json_enter(&peeker->json, '{'))
            read_members(peeker);

        conclude(peeker, path);
        found = peeker->found;
        entry_free(&peeker->entry);
        json_reader_free(&peeker->json);
    }

    free(peeker);
    input_close(&input);
    return found;
}

struct import_peek import_peek(const char *path)
{
    return peek(path, false);
}

bool import_may_have_gpu_work(const char *path)
{
    return peek(path, true).has_gpu_work;
}
