/* Writes what a sink is given as the items of .gtap chunks, which decoder.c reads back. */
#include "gtap/encoder.h"

#include "event/details.h"

enum { CHUNK_BYTES = 1 << 20 };

/* Moves a finished item into the chunk. */
static void add_item(struct gtap_encoder *encoder, enum gtap_item type, struct buffer *item)
{
    buffer_put_uint(&encoder->chunk, type);
    buffer_put_blob(&encoder->chunk, item->bytes, item->size);
    encoder->chunk.failed |= item->failed;
    encoder->encoded_bytes += item->size;
    buffer_clear(item);
}

/* Only the first chunk has the settings, and only later ones have `alive_ns`. */
static void define_process(struct gtap_encoder *encoder)
{
    struct buffer *out = &encoder->definition;
    union catalog_entry entry =
        catalog_entry(encoder->catalog, CATALOG_PROCESSES, encoder->process);
    bool is_first = encoder->chunk_number == 1;
    entry.process.settings = is_first ? entry.process.settings : NULL;

    gtap_code_entry(&(struct gtap_coder){.out = out}, CATALOG_PROCESSES, &entry);
    if (!is_first)
        buffer_put_int(out, entry.process.alive_ns);
    add_item(encoder, GTAP_PROCESS, out);
}

static void define_entry(struct gtap_encoder *encoder, enum catalog_table table, uint32_t number)
{
    static const enum gtap_item items[] = {[CATALOG_DEVICES] = GTAP_DEVICE,
                                           [CATALOG_MEMBERS] = GTAP_MEMBER,
                                           [CATALOG_TRACKS] = GTAP_TRACK,
                                           [CATALOG_SITES] = GTAP_SITE};
    struct buffer *out = &encoder->definition;
    union catalog_entry entry = catalog_entry(encoder->catalog, table, number);

    buffer_put_uint(out, number);
    gtap_code_entry(&(struct gtap_coder){.out = out}, table, &entry);
    add_item(encoder, items[table], out);
}

static void define_alignment(struct gtap_encoder *encoder)
{
    struct alignment alignment = catalog_process(encoder->catalog, encoder->process)->alignment;
    if (!alignment.source)
        return;

    gtap_code_alignment(&(struct gtap_coder){.out = &encoder->definition}, &alignment);
    add_item(encoder, GTAP_ALIGNMENT, &encoder->definition);
}

static void define_start(struct gtap_encoder *encoder)
{
    struct process_start start = catalog_process(encoder->catalog, encoder->process)->start;
    if (!start.began_ns)
        return;

    gtap_code_start(&(struct gtap_coder){.out = &encoder->definition}, &start);
    add_item(encoder, GTAP_START, &encoder->definition);
}

/* Starts a new chunk if one is due. A chunk can be read alone, so it repeats what it refers to. */
static void begin_item(struct gtap_encoder *encoder)
{
    if (encoder->chunk.size + encoder->events.columns.size >= encoder->chunk_bytes)
        gtap_encoder_cut(encoder);
    if (encoder->chunk.size == 0) {
        encoder->chunk_number++;
        events_memory_start_chunk(&encoder->events.memory);
        encoder->devices_defined = 0;
        define_process(encoder);
        define_alignment(encoder);
    }

    while (encoder->devices_defined < table_count(&encoder->catalog->devices))
        define_entry(encoder, CATALOG_DEVICES, encoder->devices_defined++);

    /* A renamed thread may have no further event, so its new name is written at once. */
    const struct vector *renamed = &encoder->catalog->renamed;
    while (encoder->renamed_written < renamed->count)
        define_entry(encoder, CATALOG_TRACKS,
                     *vector_at(renamed, uint32_t, encoder->renamed_written++));
}

/* Defines the entry unless this chunk has done so. begin_item has defined every device. */
static void use_entry(struct gtap_encoder *encoder, enum catalog_table table, uint32_t number)
{
    uint64_t *latest = vector_get(&encoder->defined_in[table], uint64_t, number);
    if (LIKELY(latest && *latest == encoder->chunk_number) || table == CATALOG_DEVICES)
        return;

    latest = vector_reach(&encoder->defined_in[table], uint64_t, number);
    if (latest)
        *latest = encoder->chunk_number;
    define_entry(encoder, table, number);
}

static void use_entry_of_item(struct gtap_coder *coder, enum catalog_table table, uint32_t number)
{
    use_entry(CONTAINER_OF(coder, struct gtap_encoder, items.coder), table, number);
}

static void use_site_of_event(struct events_writer *writer, uint32_t site)
{
    use_entry(CONTAINER_OF(writer, struct gtap_encoder, events), CATALOG_SITES, site);
}

static void put_batch(struct gtap_encoder *encoder, const struct batch *batch)
{
    begin_item(encoder);
    use_entry(encoder, CATALOG_TRACKS, batch->track);
    gtap_put_events(&encoder->events, encoder->catalog, batch, &encoder->items.item);
    add_item(encoder, GTAP_EVENTS, &encoder->items.item);
}

/* A batch with long arguments is divided, so that no chunk is much over its size. */
static void take_events(struct sink *sink, const struct batch *batch)
{
    struct gtap_encoder *encoder = CONTAINER_OF(sink, struct gtap_encoder, sink);
    if (LIKELY(batch->details.left <= encoder->chunk_bytes)) {
        put_batch(encoder, batch);
        return;
    }

    struct batch part = batch_as_events(*batch);
    for (const struct event *end = part.events + part.count; part.events < end;
         part.events += part.count) {
        size_t bytes = 0;
        for (part.count = 0; part.events + part.count < end && bytes < encoder->chunk_bytes;)
            bytes += details_of(&part, &part.events[part.count++]).left;
        put_batch(encoder, &part);
    }
}

static void begin_other_item(struct gtap_item_sink *items)
{
    begin_item(CONTAINER_OF(items, struct gtap_encoder, items));
}

/* A trace is of one process, so its items name no process. */
static void end_other_item(struct gtap_item_sink *items, enum gtap_item type, uint32_t process)
{
    (void)process;
    add_item(CONTAINER_OF(items, struct gtap_encoder, items), type, &items->item);
}

void gtap_encoder_record_alive(struct gtap_encoder *encoder)
{
    begin_item(encoder);
    define_process(encoder);
}

void gtap_encoder_record_trimmed(struct gtap_encoder *encoder, int64_t until_ns,
                                 bool lacks_breakdowns)
{
    begin_item(encoder);
    buffer_put_int(&encoder->items.item, until_ns);
    if (lacks_breakdowns)
        buffer_put_uint(&encoder->items.item, 1);
    add_item(encoder, GTAP_TRIMMED, &encoder->items.item);
}

void gtap_encoder_record_member(struct gtap_encoder *encoder, uint32_t member)
{
    begin_item(encoder);
    use_entry(encoder, CATALOG_MEMBERS, member);
}

void gtap_encoder_record_clock_offset(struct gtap_encoder *encoder)
{
    begin_item(encoder);
    define_alignment(encoder);
}

void gtap_encoder_init(struct gtap_encoder *encoder, const struct catalog *catalog,
                       uint32_t process, gtap_chunk_receiver *take, void *destination)
{
    *encoder = (struct gtap_encoder){
        .sink = {.events = take_events, .takes_columns = true, .next = &encoder->items.sink},
        .items = {.sink = gtap_item_callbacks(),
                  .coder = {.out = &encoder->items.item, .on_reference = use_entry_of_item},
                  .begin = begin_other_item,
                  .end = end_other_item},
        .events.use_site = use_site_of_event,
        .catalog = catalog,
        .process = process,
        .take = take,
        .destination = destination,
        .chunk_bytes = CHUNK_BYTES,
        .chunk_number = 1,
    };
    define_process(encoder);
    define_start(encoder);
    gtap_encoder_cut(encoder);
}

void gtap_encoder_cut(struct gtap_encoder *encoder)
{
    columns_move(&encoder->events.columns, &encoder->chunk);
    if (encoder->chunk.size || encoder->chunk.failed)
        encoder->take(encoder->destination, &encoder->chunk);
}

void gtap_encoder_end(struct gtap_encoder *encoder)
{
    gtap_encoder_end_by_signal(encoder, 0);
}

void gtap_encoder_end_by_signal(struct gtap_encoder *encoder, int signal_number)
{
    begin_item(encoder);
    if (signal_number)
        buffer_put_uint(&encoder->items.item, (uint64_t)signal_number);
    add_item(encoder, GTAP_END, &encoder->items.item);
    gtap_encoder_cut(encoder);
}

void gtap_encoder_free(struct gtap_encoder *encoder)
{
    events_memory_free(&encoder->events.memory);
    columns_free(&encoder->events.columns);
    buffer_free(&encoder->items.item);
    buffer_free(&encoder->definition);
    for (int table = 0; table < CATALOG_TABLES; table++)
        vector_free(&encoder->defined_in[table]);
}
