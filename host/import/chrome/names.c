/* Maps a Chrome entry's category and name to a site, and its pid and tid to a track. */
#include "import/chrome/names.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_NAMES = 100000, /* of each budget */
    MAX_NAME_POOL_BYTES = 32 << 20,
    MAX_THREADS = 1 << 18,
    LABEL_BYTES = 256
};

struct thread {
    struct thread_key {
        uint64_t thread;
        uint32_t rank; /* its process in the catalog */
        uint16_t on_gpu;
        uint16_t asynchronous;
    } key;
    uint64_t process;
    uint32_t track; /* + 1 */
};

struct label {
    uint64_t key;
    const char *text;
};

static void append_cut(struct buffer *key, struct json_text text)
{
    buffer_append(key, text.bytes, MIN(text.size, NAME_MAX_BYTES));
}

/* Builds the key of the cache: the kind, the category, a NUL and the name, with a last NUL. */
static void build_key(struct buffer *key, const struct entry *entry, enum event_kind kind,
                      struct json_text counter_key)
{
    key->size = 0;
    buffer_append(key, &(uint8_t){(uint8_t)kind}, 1);
    append_cut(key, entry->fields[FIELD_CATEGORY]);
    buffer_append(key, "", 1);
    append_cut(key, entry->fields[FIELD_NAME]);
    if (counter_key.size) {
        buffer_append(key, " ", 1);
        append_cut(key, counter_key);
    }
    buffer_terminate(key);
}

/* Limits distinct names, since those with an address or serial number in them are endless. GPU
 * names and user annotations have a budget of their own, so that Python's frames cannot use it. */
static bool take_from_budget(struct chrome_names *names, const struct site *site)
{
    bool matters = site->origin == ORIGIN_GPU || !text_compare(site->group, "user_annotation");
    struct name_budget *spent = &names->spent[matters];
    if (spent->names == MAX_NAMES || spent->bytes >= MAX_NAME_POOL_BYTES)
        return false;

    spent->names++;
    spent->bytes += names->key.size;
    return true;
}

/* Adds the site for the spelling in names->key. Past the budget, all share "(other names)". */
static struct entry_site add_site(struct chrome_names *names, const struct entry *entry,
                                  enum event_kind kind)
{
    const char *category = (const char *)names->key.bytes + 1;
    const char *name = category + MIN(entry->fields[FIELD_CATEGORY].size, NAME_MAX_BYTES) + 1;
    struct site site = kineto_site(category, name, names->catalog->communication);
    site.kind = (uint8_t)kind;
    site.activity = kind == EVENT_SPAN ? site.activity : ACTIVITY_NONE;

    struct entry_site found = {.origin = site.origin, .role = (uint8_t)kineto_role(&site)};
    found.function = kineto_function(&site, names->catalog->communication);
    if (!take_from_budget(names, &site)) {
        names->import->repairs[REPAIRED_FOLDED_NAME]++;
        site.name = "(other names)";
        site.group = site.origin == ORIGIN_GPU ? site.group : NULL;
        found.site = catalog_add_site(names->catalog, site);
        return found;
    }

    found.site = catalog_add_site(names->catalog, site);
    const struct site *added = catalog_site(names->catalog, found.site);
    if (entry->fields[FIELD_NAME].size > NAME_MAX_BYTES)
        names->import->repairs[REPAIRED_LONG_NAME]++;
    else if (added && strcmp(added->name, name) != 0)
        names->import->repairs[REPAIRED_ENCODING]++;

    uint32_t number =
        table_intern(&names->spellings, names->key.bytes, names->key.size, names->key.size);
    struct entry_site *kept =
        number == NONE ? NULL : vector_reach(&names->sites, struct entry_site, number);
    if (kept)
        *kept = found;
    return found;
}

struct entry_site chrome_names_site(struct chrome_names *names, const struct entry *entry,
                                    enum event_kind kind, struct json_text counter_key)
{
    build_key(&names->key, entry, kind, counter_key);
    if (names->key.failed)
        return (struct entry_site){.site = NONE};

    uint32_t number = table_find(&names->spellings, names->key.bytes, names->key.size);
    const struct entry_site *known = vector_get(&names->sites, struct entry_site, number);
    return known ? *known : add_site(names, entry, kind);
}

/* Old traces have "stream 7" where new ones have 7. */
static struct json_text tid_of(const struct entry *entry)
{
    struct json_text tid = entry->fields[FIELD_TID];
    size_t prefix = strlen("stream ");
    if (tid.size > prefix && !memcmp(tid.bytes, "stream ", prefix))
        return (struct json_text){tid.bytes + prefix, tid.size - prefix};
    return tid;
}

uint64_t chrome_process_key(const struct entry *entry)
{
    return hash_bytes(entry->fields[FIELD_PID].bytes, entry->fields[FIELD_PID].size);
}

uint64_t chrome_thread_key(const struct entry *entry)
{
    struct json_text tid = tid_of(entry);
    uint64_t parts[] = {chrome_process_key(entry), hash_bytes(tid.bytes, tid.size)};
    return hash_bytes(parts, sizeof parts);
}

int64_t chrome_gpu_of(const struct entry *entry)
{
    int64_t ordinal = json_integer_or(entry_argument(entry, "device"),
                                      json_integer_or(entry->fields[FIELD_PID], 0));
    return CLAMP(ordinal, 0, INT32_MAX);
}

static uint32_t add_track(struct chrome_names *names, const struct entry *entry,
                          struct thread_key key)
{
    char pid[LABEL_BYTES / 4];
    char tid[LABEL_BYTES / 2];
    char name[LABEL_BYTES];
    struct json_text stream = key.on_gpu ? entry_argument(entry, "stream") : (struct json_text){0};
    json_text_copy(pid, sizeof pid, entry->fields[FIELD_PID]);
    if (key.on_gpu)
        snprintf(pid, sizeof pid, "%" PRId64, chrome_gpu_of(entry));
    snprintf(
        name, sizeof name, key.on_gpu ? "GPU %s stream %s%s" : "process %s thread %s%s", pid,
        json_text_copy(tid, sizeof tid, json_integer_or(stream, -1) >= 0 ? stream : tid_of(entry)),
        key.asynchronous ? " (async)" : "");

    struct track track = {.name = name,
                          .role = key.asynchronous ? "async" : NULL,
                          .number = (uint64_t)json_integer_or(tid_of(entry), 0),
                          .process = names->process,
                          .device = NONE,
                          .origin = key.on_gpu ? ORIGIN_GPU : ORIGIN_HOST};
    if (key.on_gpu) {
        track.gpu_plus_one = (uint32_t)chrome_gpu_of(entry) + 1;
        track.number = (uint64_t)json_integer_or(stream, (int64_t)track.number);
    }
    return catalog_add_track(names->catalog, track);
}

static void *row_within_limit(struct table *table, const void *key, size_t key_size, size_t size)
{
    return table_row(table, table_intern_within(table, key, key_size, size, MAX_THREADS));
}

uint32_t chrome_names_track(struct chrome_names *names, const struct entry *entry,
                            enum origin origin, bool asynchronous)
{
    struct thread_key key = {chrome_thread_key(entry), names->process, origin == ORIGIN_GPU,
                             asynchronous};
    struct thread *thread = row_within_limit(&names->threads, &key, sizeof key, sizeof *thread);
    if (thread && !thread->track) {
        thread->process = chrome_process_key(entry);
        thread->track = add_track(names, entry, key) + 1;
    }
    return thread ? thread->track - 1 : NONE;
}

void chrome_names_take_metadata(struct chrome_names *names, const struct entry *entry)
{
    bool of_thread = json_text_is(entry->fields[FIELD_NAME], "thread_name");
    struct json_text text = entry_argument(entry, "name");
    while (text.size && text.bytes[text.size - 1] == ' ')
        text.size--;
    if (!text.size || (!of_thread && !json_text_is(entry->fields[FIELD_NAME], "process_name")))
        return;

    uint64_t key = of_thread ? chrome_thread_key(entry) : chrome_process_key(entry);
    struct label *label = row_within_limit(&names->labels, &key, sizeof key, sizeof *label);
    if (label && table_count(&names->catalog->names) < CATALOG_MAX_TRACKS)
        label->text =
            text_intern_sized(&names->catalog->names, text.bytes, MIN(text.size, LABEL_BYTES));
}

static const char *label_of(const struct chrome_names *names, uint64_t key)
{
    const struct label *label = table_get(&names->labels, &key);
    return label ? label->text : NULL;
}

static bool has_several_named_processes(const struct chrome_names *names)
{
    const struct thread *first = NULL;
    table_each (&names->threads, const struct thread, thread) {
        if (thread->key.on_gpu || !label_of(names, thread->process))
            continue;
        if (first && first->key.rank == thread->key.rank && first->process != thread->process)
            return true;
        first = thread;
    }
    return false;
}

void chrome_names_finish(struct chrome_names *names)
{
    bool several = has_several_named_processes(names);
    table_each (&names->threads, const struct thread, thread) {
        const struct track *track = catalog_track(names->catalog, thread->track - 1);
        const char *own = label_of(names, thread->key.thread);
        const char *process = label_of(names, thread->process);

        /* PyTorch's and XLA's names for a stream do not say which GPU it is on. */
        if (!track || (thread->key.on_gpu && (!own || !strncasecmp(own, "stream ", 7))))
            continue;
        if (own && !several && !(thread->key.on_gpu && process && strstr(process, "/device:")))
            process = NULL;

        char name[3 * LABEL_BYTES];
        snprintf(name, sizeof name, "%s%s%s%s", process ? process : "", process ? ": " : "",
                 own ? own : track->name, own && thread->key.asynchronous ? " (async)" : "");
        catalog_rename_track(names->catalog, thread->track - 1, name);
    }
}

void chrome_names_free(struct chrome_names *names)
{
    buffer_free(&names->key);
    table_free(&names->spellings);
    vector_free(&names->sites);
    table_free(&names->threads);
    table_free(&names->labels);
}
