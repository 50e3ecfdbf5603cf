/* Packs one file's analysis into bytes, as .gtap items, and merges such bytes into the job's. */
#include "job/partial_result.h"

#include "analysis/timeline/profile.h"

/* Unlike a trace, a partial result may have several processes, so each item names its own. */
static void add_item(struct gtap_item_sink *items, enum gtap_item type, uint32_t process)
{
    struct buffer *out = &CONTAINER_OF(items, struct partial_result_writer, items)->written;
    buffer_put_uint(out, type);
    buffer_put_uint(out, process);
    buffer_append(out, items->item.bytes, items->item.size);
    out->failed |= items->item.failed;
    buffer_clear(&items->item);
}

void partial_result_start(struct partial_result_writer *writer)
{
    *writer = (struct partial_result_writer){
        .items = {.sink = gtap_item_callbacks(),
                  .coder = {.form = FORM_PARTIAL_RESULT, .out = &writer->items.item},
                  .end = add_item}};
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
    buffer_append(out, writer->written.bytes, writer->written.size);
    out->failed |= writer->written.failed;
    buffer_free(&writer->written);
    buffer_free(&writer->items.item);
}

static void merge_table(struct gtap_coder *coder, struct renumbering *numbers,
                        enum catalog_table table)
{
    struct reader *in = coder->in;
    for (uint64_t count = reader_uint(in), stored = 0; stored < count && !in->failed; stored++) {
        union catalog_entry entry = {0};
        gtap_code_entry(coder, table, &entry);
        uint32_t number = in->failed ? NONE : catalog_add_entry(coder->catalog, table, &entry);
        in->failed |= !renumbering_set(numbers, table, stored, number) ||
                      (table == CATALOG_PROCESSES && number == NONE);
    }
}

static void merge_item(struct gtap_coder *coder, struct sink *sink)
{
    uint64_t type = reader_uint(coder->in);
    uint32_t process = renumbering_get(coder->numbers, CATALOG_PROCESSES, reader_uint(coder->in));
    struct vector open = {0};

    if (type == GTAP_OPEN_SPANS) {
        gtap_get_open_spans(coder, &open);
        sink_open_spans(sink, process, &open);
    } else if (type == GTAP_OPEN_OPERATIONS) {
        gtap_get_open_operations(coder, process, &open);
        sink_open_operations(sink, process, &open);
    } else {
        gtap_replay_item(coder, type, process, sink);
    }
    vector_free(&open);
}

gt_status partial_result_merge(struct reader in, struct catalog *catalog, struct sink *sink,
                               struct vector *profiles)
{
    struct renumbering numbers = {0};
    struct gtap_coder coder = {
        .form = FORM_PARTIAL_RESULT, .in = &in, .catalog = catalog, .numbers = &numbers};
    for (enum catalog_table table = 0; table < CATALOG_TABLES; table++)
        merge_table(&coder, &numbers, table);

    for (size_t left = numbers.tables[CATALOG_PROCESSES].count; left > 0 && !in.failed; left--) {
        struct profile *profile = vector_push(profiles, struct profile);
        in.failed |= !profile || !profile_unpack(profile, &in);
    }
    while (in.left > 0 && !in.failed)
        merge_item(&coder, sink);

    renumbering_free(&numbers);
    gtap_coder_free(&coder);
    return in.failed
               ? FAIL(GT_ERROR_NO_MEMORY, "out of memory, or the hosts' builds of gputap differ")
               : GT_OK;
}
