/* Packs one file's analysis into bytes, as .gtap items, and merges such bytes into the job's. */
#include "job/partial_result.h"

#include "analysis/timeline/profile.h"

enum item { DIGEST, COUNTER, OPEN_SPANS, OPERATION, OPEN_OPERATIONS, SUMS, NOTE };

static struct buffer *start_item(struct sink *sink, enum item item)
{
    struct buffer *out = &CONTAINER_OF(sink, struct partial_result_writer, sink)->items;
    buffer_put_uint(out, item);
    return out;
}

/* Starts an item that belongs to one process, and returns the coder for the rest of it. */
static struct gtap_coder *start_item_of(struct sink *sink, enum item item, uint32_t process)
{
    buffer_put_uint(start_item(sink, item), process);
    return &CONTAINER_OF(sink, struct partial_result_writer, sink)->coder;
}

static void put_digest(struct sink *sink, const struct digest *digest)
{
    gtap_put_digest(start_item_of(sink, DIGEST, 0), digest);
}

static void put_counter(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    struct buffer *out = start_item(sink, COUNTER);
    buffer_put_uint(out, counter);
    buffer_put_uint(out, amount);
}

static void put_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    gtap_put_open_spans(start_item_of(sink, OPEN_SPANS, process), spans);
}

static void put_operation(struct sink *sink, const struct operation *operation)
{
    gtap_put_operation(start_item_of(sink, OPERATION, operation->process), operation);
}

static void put_open_operations(struct sink *sink, uint32_t process, const struct vector *open)
{
    gtap_put_open_operations(start_item_of(sink, OPEN_OPERATIONS, process), open);
}

static void put_sums(struct sink *sink, const struct operation_sums *sums)
{
    gtap_put_sums(start_item_of(sink, SUMS, sums->process), sums);
}

static void put_note(struct sink *sink, const struct note *note)
{
    struct buffer *out = start_item(sink, NOTE);
    buffer_put_uint(out, note->process);
    buffer_put_uint(out, note->kind);
    buffer_put_int(out, note->time_ns);
    buffer_put_blob(out, note->json.next, note->json.left);
}

void partial_result_start(struct partial_result_writer *writer)
{
    *writer = (struct partial_result_writer){
        .sink = {.digest = put_digest,
                 .count = put_counter,
                 .note = put_note,
                 .open_spans = put_open_spans,
                 .operation = put_operation,
                 .sums = put_sums,
                 .open_operations = put_open_operations},
        .coder = {.form = FORM_PARTIAL_RESULT, .out = &writer->items}};
}

void partial_result_finish(struct partial_result_writer *writer, const struct catalog *catalog,
                           const struct vector *profiles, struct buffer *out)
{
    struct gtap_coder coder = {.form = FORM_PARTIAL_RESULT, .out = out};
    for (enum catalog_table table = 0; table < CATALOG_TABLES; table++) {
        buffer_put_uint(out, catalog_count(catalog, table));
        for (uint32_t number = 0; number < catalog_count(catalog, table); number++) {
            union catalog_entry entry = catalog_entry(catalog, table, number);
            gtap_code_entry(&coder, table, &entry);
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
    struct renumbering numbers;
    struct gtap_coder coder; /* reads from `in` */
    struct sink *sink;
};

static void merge_table(struct merger *merger, enum catalog_table table)
{
    struct reader *in = &merger->in;
    for (uint64_t count = reader_uint(in), stored = 0; stored < count && !in->failed; stored++) {
        union catalog_entry entry = {0};
        gtap_code_entry(&merger->coder, table, &entry);
        uint32_t number = catalog_add_entry(merger->coder.catalog, table, &entry);
        in->failed |= !renumbering_set(&merger->numbers, table, stored, number) ||
                      (table == CATALOG_PROCESSES && number == NONE);
    }
}

/* What refers to an entry that did not fit the job's catalog is counted as over the limit. */
static void merge_digest(struct merger *merger)
{
    struct summary summary = {0};
    struct digest digest = gtap_get_digest(&merger->coder, &summary);
    if (digest.key.site == NONE || (digest.key.scope == SCOPE_LANE && digest.key.value == NONE))
        sink_add_count(merger->sink, COUNTER_OVER_LIMIT, summary.moments.count);
    else if (!merger->in.failed)
        sink_digest(merger->sink, &digest);
    summary_clear(&summary);
}

static void merge_sums(struct merger *merger, uint32_t process)
{
    merger->coder.saw_unknown = false;
    struct operation_sums sums = gtap_get_sums(&merger->coder, process);
    if (merger->coder.saw_unknown)
        sink_add_count(merger->sink, COUNTER_OVER_LIMIT, sums.totals.count);
    else if (!merger->in.failed)
        sink_sums(merger->sink, &sums);
}

/* An item starts with its type, and then its process or, if it is a counter, which one. */
static void merge_item(struct merger *merger)
{
    enum item item = (enum item)reader_uint(&merger->in);
    uint64_t first = reader_uint(&merger->in);
    uint32_t process = renumbering_get(&merger->numbers, CATALOG_PROCESSES, first);
    struct vector open = {0};

    if (item == DIGEST) {
        merge_digest(merger);
    } else if (item == COUNTER) {
        sink_add_count(merger->sink, (enum trace_counter)(first % TRACE_COUNTERS),
                       reader_uint(&merger->in));
    } else if (item == OPEN_SPANS) {
        gtap_get_open_spans(&merger->coder, &open);
        sink_open_spans(merger->sink, process, &open);
    } else if (item == NOTE) {
        struct note note = {
            process, (enum note_kind)reader_uint_to(&merger->in, NOTE_KINDS - 1), 0, {0}};
        note.time_ns = reader_int(&merger->in);
        note.json = reader_blob(&merger->in);
        sink_note(merger->sink, &note);
    } else if (item == SUMS) {
        merge_sums(merger, process);
    } else if (item == OPERATION) {
        struct operation operation = gtap_get_operation(&merger->coder, process);
        sink_operation(merger->sink, &operation);
    } else {
        gtap_get_open_operations(&merger->coder, process, &open);
        sink_open_operations(merger->sink, process, &open);
    }
    vector_free(&open);
}

gt_status partial_result_merge(struct reader result, struct catalog *catalog, struct sink *sink,
                               struct vector *profiles)
{
    struct merger merger = {.in = result,
                            .coder = {.form = FORM_PARTIAL_RESULT,
                                      .in = &merger.in,
                                      .catalog = catalog,
                                      .numbers = &merger.numbers},
                            .sink = sink};
    struct reader *in = &merger.in;
    for (enum catalog_table table = 0; table < CATALOG_TABLES; table++)
        merge_table(&merger, table);

    for (size_t left = merger.numbers.tables[CATALOG_PROCESSES].count; left > 0 && !in->failed;
         left--) {
        struct profile *profile = vector_push(profiles, struct profile);
        in->failed |= !profile || !profile_unpack(profile, in);
    }
    while (in->left > 0 && !in->failed)
        merge_item(&merger);

    renumbering_free(&merger.numbers);
    gtap_coder_free(&merger.coder);
    return in->failed
               ? FAIL(GT_ERROR_NO_MEMORY, "out of memory, or the hosts' builds of gputap differ")
               : GT_OK;
}
