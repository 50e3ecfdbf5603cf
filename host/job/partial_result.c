/* Writing and merging shares. Structs go as they are, followed by the text that they point to. */
#include "job/partial_result.h"

#include <string.h>

#include "analysis/timeline/profile.h"
#include "event/note/note.h"
#include "gtap/operation.h"
#include "gtap/sums.h"

enum item { DIGEST, COUNTER, OPEN_SPANS, OPERATION, OPEN_OPERATIONS, SUMS, NOTE };
enum part_of_catalog { PROCESSES, DEVICES, SITES, TRACKS, MEMBERS, CATALOG_PARTS };

/* Each struct's strings lie side by side. */
static const struct shape {
    size_t size;
    size_t first_text;
    size_t texts;
} shapes[CATALOG_PARTS] = {
    [PROCESSES] = {sizeof(struct process), offsetof(struct process, file), 5},
    [DEVICES] = {sizeof(struct device), offsetof(struct device, name), 3},
    [SITES] = {sizeof(struct site), offsetof(struct site, name), 3},
    [TRACKS] = {sizeof(struct track), offsetof(struct track, name), 2},
    [MEMBERS] = {sizeof(struct member), offsetof(struct member, name), 1},
};

static struct buffer *start_item(struct sink *sink, enum item item)
{
    struct buffer *out = &CONTAINER_OF(sink, struct share_writer, sink)->items;
    buffer_put_uint(out, item);
    return out;
}

static void put_digest(struct sink *sink, const struct digest *digest)
{
    struct buffer *out = start_item(sink, DIGEST);
    buffer_put_blob(out, digest, sizeof *digest);
    buffer_put_blob(out, &digest->summary->moments, sizeof(struct moments));
    buffer_put_blob(out, digest->slowest, digest->slowest_count * sizeof *digest->slowest);

    uint64_t count;
    for (uint32_t bucket = 0; (count = histogram_next(&digest->summary->histogram, &bucket));
         bucket++) {
        buffer_put_uint(out, count);
        buffer_put_uint(out, bucket);
    }
    buffer_put_uint(out, 0);
}

static void put_counter(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    struct buffer *out = start_item(sink, COUNTER);
    buffer_put_uint(out, counter);
    buffer_put_uint(out, amount);
}

static void put_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    struct buffer *out = start_item(sink, OPEN_SPANS);
    buffer_put_uint(out, process);
    buffer_put_blob(out, spans->items, spans->count * sizeof(struct instance));
}

static void put_operation(struct sink *sink, const struct operation *operation)
{
    struct buffer *out = start_item(sink, OPERATION);
    buffer_put_uint(out, operation->process);
    gtap_put_operation(out, operation);
}

static void put_open_operations(struct sink *sink, uint32_t process, const struct vector *open)
{
    struct buffer *out = start_item(sink, OPEN_OPERATIONS);
    buffer_put_uint(out, process);
    buffer_put_uint(out, open->count);
    vector_each (open, const struct operation, operation)
        gtap_put_operation(out, operation);
}

static void put_sums(struct sink *sink, const struct operation_sums *sums)
{
    struct buffer *out = start_item(sink, SUMS);
    buffer_put_uint(out, sums->process);
    gtap_put_sums(out, sums);
}

static void put_note(struct sink *sink, const struct note *note)
{
    struct buffer *out = start_item(sink, NOTE);
    buffer_put_uint(out, note->process);
    note_pack(note, out);
}

void share_writer_init(struct share_writer *writer)
{
    *writer = (struct share_writer){.sink = {.digest = put_digest,
                                             .count = put_counter,
                                             .note = put_note,
                                             .open_spans = put_open_spans,
                                             .operation = put_operation,
                                             .sums = put_sums,
                                             .open_operations = put_open_operations}};
}

void share_writer_finish(struct share_writer *writer, const struct catalog *catalog,
                         const struct vector *profiles, struct buffer *out)
{
    const struct table *const tables[CATALOG_PARTS] = {&catalog->processes, &catalog->devices,
                                                       &catalog->sites, &catalog->tracks,
                                                       &catalog->members};
    for (int part = 0; part < CATALOG_PARTS; part++) {
        buffer_put_uint(out, table_count(tables[part]));
        for (uint32_t number = 0; number < table_count(tables[part]); number++) {
            const char *row = part == PROCESSES ? (void *)catalog_process(catalog, number)
                                                : table_row(tables[part], number);
            if (part == TRACKS)
                row = (const char *)catalog_track(catalog, number);
            const char *const *texts = (const char *const *)(row + shapes[part].first_text);
            buffer_put_blob(out, row, shapes[part].size);
            for (size_t i = 0; i < shapes[part].texts; i++)
                buffer_put_blob(out, texts[i], texts[i] ? strlen(texts[i]) + 1 : 0);
        }
    }

    vector_each (profiles, const struct profile, profile)
        profile_pack(profile, out);
    buffer_append(out, writer->items.bytes, writer->items.size);
    out->failed |= writer->items.failed;
    buffer_free(&writer->items);
}

struct merger {
    struct reader in;
    struct catalog *catalog;
    struct sink *sink;
    struct vector numbers[CATALOG_PARTS]; /* uint32_t: the catalog's, by the share's */
    struct vector instances;
    struct vector parts;
};

static uint32_t renumber(const struct merger *merger, enum part_of_catalog part, uint64_t number)
{
    const uint32_t *found = vector_get(&merger->numbers[part], uint32_t, number);
    return found ? *found : NONE;
}

static void get_struct(struct reader *in, void *out, size_t size)
{
    struct reader blob = reader_blob(in);
    in->failed |= blob.left != size;
    if (in->failed)
        memset(out, 0, size);
    else
        memcpy(out, blob.next, size);
}

static uint32_t merge_row(struct merger *merger, enum part_of_catalog part)
{
    union {
        struct process process;
        struct device device;
        struct site site;
        struct track track;
        struct member member;
    } row;
    struct catalog *catalog = merger->catalog;
    get_struct(&merger->in, &row, shapes[part].size);

    const char **texts = (const char **)((char *)&row + shapes[part].first_text);
    for (size_t i = 0; i < shapes[part].texts; i++) {
        struct reader text = reader_blob(&merger->in);
        texts[i] = text.left ? (const char *)text.next : NULL;
        if (part == PROCESSES)
            texts[i] = text_intern(&catalog->names, texts[i]);
    }

    uint32_t number;
    switch (part) {
    case PROCESSES:
        number = catalog_add_process(catalog);
        merger->in.failed |= number == NONE;
        if (number != NONE)
            *catalog_process(catalog, number) = row.process;
        return number;
    case DEVICES:
        row.device.key.process = renumber(merger, PROCESSES, row.device.key.process);
        return catalog_add_device(catalog, row.device);
    case SITES:
        return catalog_add_site(catalog, row.site);
    case TRACKS:
        row.track.process = renumber(merger, PROCESSES, row.track.process);
        row.track.device = renumber(merger, DEVICES, row.track.device);
        return catalog_add_track(catalog, row.track);
    default:
        row.member.key.process = renumber(merger, PROCESSES, row.member.key.process);
        row.member.device = renumber(merger, DEVICES, row.member.device);
        return catalog_add_member(catalog, row.member);
    }
}

static void get_instances(struct merger *merger)
{
    struct reader all = reader_blob(&merger->in);
    merger->instances.count = 0;
    for (size_t offset = 0; offset + sizeof(struct instance) <= all.left;
         offset += sizeof(struct instance)) {
        struct instance span;
        memcpy(&span, all.next + offset, sizeof span);
        span.site = renumber(merger, SITES, span.site);
        span.track = renumber(merger, TRACKS, span.track);
        instances_add(&merger->instances, &span);
    }
}

static void merge_digest(struct merger *merger)
{
    struct digest digest;
    struct summary summary = {0};
    get_struct(&merger->in, &digest, sizeof digest);
    get_struct(&merger->in, &summary.moments, sizeof summary.moments);
    get_instances(merger);
    for (uint64_t count; (count = reader_uint(&merger->in));)
        histogram_add(&summary.histogram,
                      (uint32_t)reader_uint_to(&merger->in, HISTOGRAM_BUCKETS - 1), count);

    struct cell_key *key = &digest.key;
    key->site = renumber(merger, SITES, key->site);
    if (key->scope == SCOPE_LANE)
        key->value = renumber(merger, TRACKS, key->value);
    if (key->scope == SCOPE_SM)
        key->device = renumber(merger, DEVICES, key->device);
    digest.summary = &summary;
    digest.slowest = merger->instances.items;
    digest.slowest_count = merger->instances.count;

    if (key->site == NONE || (key->scope == SCOPE_LANE && key->value == NONE))
        sink_add_count(merger->sink, COUNTER_OVER_LIMIT, summary.moments.count);
    else
        sink_digest(merger->sink, &digest);
    summary_clear(&summary);
}

static struct operation get_operation(struct merger *merger, uint32_t process)
{
    struct operation operation = gtap_get_operation(&merger->in, merger->catalog, &merger->parts);
    bool has_member = operation.member != NONE;
    operation.process = process;
    operation.member = renumber(merger, MEMBERS, operation.member);
    operation.site =
        has_member && operation.member == NONE ? NONE : renumber(merger, SITES, operation.site);
    vector_each (&merger->parts, struct part, part)
        part->site = renumber(merger, SITES, part->site);
    return operation;
}

static void merge_sums(struct merger *merger, uint32_t process)
{
    struct operation_sums sums = gtap_get_sums(&merger->in, merger->catalog);
    struct operation_sums given = sums;
    sums.process = process;
    sums.member = renumber(merger, MEMBERS, given.member);
    sums.site = renumber(merger, SITES, given.site);

    if ((sums.member == NONE && given.member != NONE) || (sums.site == NONE && given.site != NONE))
        sink_add_count(merger->sink, COUNTER_OVER_LIMIT, sums.totals.count);
    else if (!merger->in.failed)
        sink_sums(merger->sink, &sums);
}

static void merge_item(struct merger *merger)
{
    enum item item = (enum item)reader_uint(&merger->in);
    if (item == DIGEST) {
        merge_digest(merger);
        return;
    }

    uint64_t first = reader_uint(&merger->in);
    uint32_t process = renumber(merger, PROCESSES, first);
    if (item == COUNTER) {
        sink_add_count(merger->sink, (enum trace_counter)(first % TRACE_COUNTERS),
                       reader_uint(&merger->in));
    } else if (item == OPEN_SPANS) {
        get_instances(merger);
        sink_open_spans(merger->sink, process, &merger->instances);
    } else if (item == NOTE) {
        note_unpack(&merger->in, process, merger->sink);
    } else if (item == SUMS) {
        merge_sums(merger, process);
    } else if (item == OPERATION) {
        struct operation operation = get_operation(merger, process);
        sink_operation(merger->sink, &operation);
    } else {
        struct vector open = {0};
        for (uint64_t left = reader_uint(&merger->in); left > 0 && !merger->in.failed; left--) {
            struct operation operation = get_operation(merger, process);
            operations_add(&open, &operation);
        }
        sink_open_operations(merger->sink, process, &open);
        vector_free(&open);
    }
}

gt_status share_merge(struct reader share, struct catalog *catalog, struct sink *sink,
                      struct vector *profiles)
{
    struct merger merger = {.in = share, .catalog = catalog, .sink = sink};
    struct reader *in = &merger.in;

    for (enum part_of_catalog part = 0; part < CATALOG_PARTS; part++) {
        for (uint64_t left = reader_uint(in); left > 0 && !in->failed; left--) {
            uint32_t *number = vector_push(&merger.numbers[part], uint32_t);
            in->failed |= !number;
            if (number)
                *number = merge_row(&merger, part);
        }
    }

    for (size_t left = merger.numbers[PROCESSES].count; left > 0 && !in->failed; left--) {
        struct profile *profile = vector_push(profiles, struct profile);
        in->failed |= !profile || !profile_unpack(profile, in);
    }
    while (in->left > 0 && !in->failed)
        merge_item(&merger);

    for (int part = 0; part < CATALOG_PARTS; part++)
        vector_free(&merger.numbers[part]);
    vector_free(&merger.instances);
    vector_free(&merger.parts);
    return in->failed
               ? FAIL(GT_ERROR_NO_MEMORY, "out of memory, or the hosts' builds of gputap differ")
               : GT_OK;
}
