/* Writing the items of a .gtap chunk. decoder.c is its mirror. */
#include "gtap/encoder.h"

#include <stdlib.h>
#include <string.h>

#include "event/note/note.h"
#include "gtap/format.h"
#include "gtap/operation.h"
#include "gtap/sums.h"

enum { CHUNK_BYTES = 1 << 20 };

static struct gtap_encoder *encoder_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct gtap_encoder, sink);
}

static void put_wide(struct buffer *out, uint128 value)
{
    buffer_put_uint(out, (uint64_t)value);
    buffer_put_uint(out, (uint64_t)(value >> 64));
}

static void put_place(struct buffer *out, struct place place)
{
    buffer_put_int(out, place.block);
    buffer_put_int(out, place.thread);
    buffer_put_int(out, place.sm);
}

static void add_item(struct gtap_encoder *encoder, enum gtap_item type, struct buffer *item)
{
    buffer_put_uint(&encoder->chunk, type);
    buffer_put_blob(&encoder->chunk, item->bytes, item->size);
    encoder->chunk.failed |= item->failed;
    encoder->encoded_bytes += item->size;
    buffer_clear(item);
}

static void define_process(struct gtap_encoder *encoder)
{
    const struct process *process = catalog_process(encoder->catalog, encoder->process);
    struct buffer *out = &encoder->definition;

    buffer_put_int(out, process->rank);
    buffer_put_int(out, process->pid);
    buffer_put_int(out, process->epoch_offset_ns);
    buffer_put_uint(out, process->has_gpu_activity);
    gtap_put_text(out, process->host);
    gtap_put_text(out, process->program);
    gtap_put_text(out, process->job);
    gtap_put_text(out, encoder->chunk_number == 1 ? process->settings : NULL);
    if (encoder->chunk_number > 1)
        buffer_put_int(out, process->alive_ns);
    add_item(encoder, GTAP_PROCESS, out);
}

static void define_alignment(struct gtap_encoder *encoder)
{
    const struct alignment *alignment =
        &catalog_process(encoder->catalog, encoder->process)->alignment;
    const struct clock_offset points[] = {alignment->first, alignment->latest};
    if (!alignment->source)
        return;

    for (size_t i = 0; i < COUNT_OF(points); i++) {
        buffer_put_int(&encoder->definition, points[i].at_ns);
        buffer_put_int(&encoder->definition, points[i].offset_ns);
        buffer_put_uint(&encoder->definition, (uint64_t)points[i].error_ns);
    }
    add_item(encoder, GTAP_ALIGNMENT, &encoder->definition);
}

static void define_device(struct gtap_encoder *encoder, uint32_t number)
{
    const struct device *device = catalog_device(encoder->catalog, number);
    struct buffer *out = &encoder->definition;

    buffer_put_uint(out, number);
    buffer_put_uint(out, device->key.backend);
    buffer_put_int(out, device->key.ordinal);
    gtap_put_text(out, device->name);
    gtap_put_text(out, device->uuid);
    gtap_put_text(out, device->pci_address);
    buffer_put_int(out, device->timer_step_ns);
    buffer_put_int(out, device->clock_error_ns);
    buffer_put_int(out, device->worst_clock_error_ns);
    buffer_put_uint(out, device->clock_resets);
    add_item(encoder, GTAP_DEVICE, out);
}

static void define_track(struct gtap_encoder *encoder, uint32_t number)
{
    const struct track *track = catalog_track(encoder->catalog, number);
    struct buffer *out = &encoder->definition;
    buffer_put_uint(out, number);
    gtap_put_text(out, track->name);
    gtap_put_text(out, track->role);
    buffer_put_uint(out, track->number);
    buffer_put_uint(out, track->device + 1);
    buffer_put_uint(out, track->tap);
    buffer_put_uint(out, track->origin);
    add_item(encoder, GTAP_TRACK, out);
}

/* A chunk stands alone, so it repeats whatever it refers to. */
static void begin_item(struct gtap_encoder *encoder)
{
    if (encoder->chunk.size + encoder->events.columns.size >= CHUNK_BYTES)
        gtap_encoder_cut(encoder);
    if (encoder->chunk.size == 0) {
        encoder->chunk_number++;
        events_memory_start_chunk(&encoder->events.memory);
        encoder->devices_defined = 0;
        define_process(encoder);
        define_alignment(encoder);
    }

    while (encoder->devices_defined < table_count(&encoder->catalog->devices))
        define_device(encoder, encoder->devices_defined++);

    /* A thread may do nothing more after it is named. */
    const struct vector *renamed = &encoder->catalog->renamed;
    while (encoder->renamings_defined < renamed->count)
        define_track(encoder, *vector_at(renamed, uint32_t, encoder->renamings_defined++));
}

static bool needs_defining(struct gtap_encoder *encoder, struct vector *chunks, uint32_t number)
{
    uint64_t *latest = vector_get(chunks, uint64_t, number);
    if (LIKELY(latest && *latest == encoder->chunk_number))
        return false;

    latest = vector_reach(chunks, uint64_t, number);
    if (latest)
        *latest = encoder->chunk_number;
    return true;
}

static uint32_t use_site(struct gtap_encoder *encoder, uint32_t number)
{
    if (!needs_defining(encoder, &encoder->site_chunks, number))
        return number;

    const struct site *site = catalog_site(encoder->catalog, number);
    struct buffer *out = &encoder->definition;
    buffer_put_uint(out, number);
    gtap_put_text(out, site->name);
    gtap_put_text(out, site->group);
    gtap_put_text(out, site->type);
    buffer_put_uint(out, site->kind);
    buffer_put_uint(out, site->origin);
    buffer_put_uint(out, site->site_class);
    buffer_put_uint(out, site->activity);
    buffer_put_uint(out, site->level);
    buffer_put_uint(out, site->direction);
    add_item(encoder, GTAP_SITE, out);
    return number;
}

static uint32_t use_track(struct gtap_encoder *encoder, uint32_t number)
{
    if (needs_defining(encoder, &encoder->track_chunks, number))
        define_track(encoder, number);
    return number;
}

static void use_member(struct gtap_encoder *encoder, uint32_t number)
{
    if (number == NONE || !needs_defining(encoder, &encoder->member_chunks, number))
        return;

    const struct member *member = catalog_member(encoder->catalog, number);
    struct buffer *out = &encoder->definition;
    buffer_put_uint(out, number);
    buffer_put_uint(out, member->key.communicator);
    buffer_put_uint(out, member->key.rank);
    gtap_put_text(out, member->name);
    buffer_put_uint(out, member->size);
    buffer_put_uint(out, member->nodes);
    buffer_put_uint(out, member->device + 1);
    add_item(encoder, GTAP_MEMBER, out);
}

static void use_site_of_event(struct events_writer *writer, uint32_t site)
{
    use_site(CONTAINER_OF(writer, struct gtap_encoder, events), site);
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct gtap_encoder *encoder = encoder_of(sink);
    begin_item(encoder);
    use_track(encoder, batch->track);
    gtap_put_events(&encoder->events, encoder->catalog, batch, &encoder->item);
    add_item(encoder, GTAP_EVENTS, &encoder->item);
}

static void put_instances(struct gtap_encoder *encoder, const struct instance *spans, size_t count)
{
    struct buffer *out = &encoder->item;
    buffer_put_uint(out, count);
    for (size_t i = 0; i < count; i++) {
        buffer_put_uint(out, use_site(encoder, spans[i].site));
        buffer_put_uint(out, use_track(encoder, spans[i].track));
        put_place(out, spans[i].place);
        buffer_put_int(out, spans[i].time_ns);
        buffer_put_uint(out, (uint64_t)spans[i].duration_ns);
        buffer_put_uint(out, spans[i].has_value);
        buffer_put_uint(out, spans[i].value);
    }
}

static void put_summary(struct buffer *out, const struct summary *summary)
{
    const struct moments *moments = &summary->moments;
    buffer_put_uint(out, moments->count);
    put_wide(out, moments->total);
    put_wide(out, moments->squares);
    put_wide(out, moments->nested);
    buffer_put_int(out, moments->min);
    buffer_put_int(out, moments->max);
    buffer_put_int(out, moments->first_ns);
    buffer_put_int(out, moments->last_ns);
    buffer_put_int(out, moments->last_value);
    buffer_put_uint(out, moments->failures);
    buffer_put_uint(out, moments->bytes);
    buffer_put_uint(out, moments->cycles);

    uint64_t count;
    for (uint32_t bucket = 0, from = 0; (count = histogram_next(&summary->histogram, &bucket));
         from = ++bucket) {
        buffer_put_uint(out, count);
        buffer_put_uint(out, bucket - from);
    }
    buffer_put_uint(out, 0);
}

static void take_digest(struct sink *sink, const struct digest *digest)
{
    struct gtap_encoder *encoder = encoder_of(sink);
    struct buffer *out = &encoder->item;
    const struct cell_key *key = &digest->key;

    begin_item(encoder);
    buffer_put_uint(out, use_site(encoder, key->site));
    buffer_put_uint(out, key->scope);
    buffer_put_uint(out, key->scope == SCOPE_LANE ? use_track(encoder, (uint32_t)key->value)
                                                  : key->value);
    buffer_put_uint(out, key->device);
    put_place(out, digest->place);
    put_summary(out, digest->summary);
    put_instances(encoder, digest->slowest, digest->slowest_count);
    buffer_put_uint(out, digest->summary->moments.failed_ns);
    if (digest->summary->moments.turns) {
        buffer_put_uint(out, digest->summary->moments.turns);
        buffer_put_uint(out, digest->summary->moments.accumulations);
    }
    add_item(encoder, GTAP_DIGEST, out);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    struct gtap_encoder *encoder = encoder_of(sink);
    begin_item(encoder);
    buffer_put_uint(&encoder->item, counter);
    buffer_put_uint(&encoder->item, amount);
    add_item(encoder, GTAP_COUNTER, &encoder->item);
}

static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    (void)process;
    struct gtap_encoder *encoder = encoder_of(sink);
    begin_item(encoder);
    size_t count = MIN(spans->count, GTAP_MAX_LISTED);
    put_instances(encoder, spans->items, count);
    for (size_t i = 0; i < count; i++)
        buffer_put_uint(&encoder->item, (uint64_t)vector_at(spans, struct instance, i)->stuck_ns);
    add_item(encoder, GTAP_OPEN_SPANS, &encoder->item);
}

static void put_operation(struct gtap_encoder *encoder, const struct operation *operation)
{
    use_site(encoder, operation->site);
    use_member(encoder, operation->member);
    for (size_t i = 0; i < operation->part_count; i++)
        if (operation->parts[i].site != NONE)
            use_site(encoder, operation->parts[i].site);
    gtap_put_operation(&encoder->item, operation);
}

static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct gtap_encoder *encoder = encoder_of(sink);
    begin_item(encoder);
    put_operation(encoder, operation);
    add_item(encoder, GTAP_OPERATION, &encoder->item);
}

static void take_open_operations(struct sink *sink, uint32_t process,
                                 const struct vector *operations)
{
    (void)process;
    struct gtap_encoder *encoder = encoder_of(sink);
    size_t count = MIN(operations->count, GTAP_MAX_LISTED);

    begin_item(encoder);
    buffer_put_uint(&encoder->item, count);
    for (size_t i = 0; i < count; i++)
        put_operation(encoder, vector_at(operations, struct operation, i));
    add_item(encoder, GTAP_OPEN_OPERATIONS, &encoder->item);
}

static void take_sums(struct sink *sink, const struct operation_sums *sums)
{
    struct gtap_encoder *encoder = encoder_of(sink);
    begin_item(encoder);
    use_member(encoder, sums->member);
    if (sums->site != NONE)
        use_site(encoder, sums->site);
    gtap_put_sums(&encoder->item, sums);
    add_item(encoder, GTAP_SUMS, &encoder->item);
}

static void take_note(struct sink *sink, const struct note *note)
{
    struct gtap_encoder *encoder = encoder_of(sink);
    char *json = note_to_json(note);
    if (json && strlen(json) <= NOTE_MAX_BYTES) {
        begin_item(encoder);
        buffer_put_uint(&encoder->item, note->kind);
        buffer_put_int(&encoder->item, note->time_ns);
        buffer_put_blob(&encoder->item, json, strlen(json));
        add_item(encoder, GTAP_NOTE, &encoder->item);
    }
    free(json);
}

void gtap_encoder_show_alive(struct gtap_encoder *encoder)
{
    begin_item(encoder);
    define_process(encoder);
}

void gtap_encoder_show_trimmed(struct gtap_encoder *encoder, int64_t until_ns)
{
    begin_item(encoder);
    buffer_put_int(&encoder->item, until_ns);
    add_item(encoder, GTAP_TRIMMED, &encoder->item);
}

void gtap_encoder_use_member(struct gtap_encoder *encoder, uint32_t member)
{
    begin_item(encoder);
    use_member(encoder, member);
}

void gtap_encoder_align(struct gtap_encoder *encoder)
{
    begin_item(encoder);
    define_alignment(encoder);
}

void gtap_encoder_init(struct gtap_encoder *encoder, const struct catalog *catalog,
                       uint32_t process, gtap_chunk_taker *take, void *destination)
{
    *encoder = (struct gtap_encoder){
        .sink = {.events = take_events,
                 .count = take_count,
                 .open_spans = take_open_spans,
                 .digest = take_digest,
                 .operation = take_operation,
                 .sums = take_sums,
                 .note = take_note,
                 .open_operations = take_open_operations,
                 .takes_columns = true},
        .events.use_site = use_site_of_event,
        .catalog = catalog,
        .process = process,
        .take = take,
        .destination = destination,
        .chunk_number = 1,
    };
    define_process(encoder);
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
    begin_item(encoder);
    add_item(encoder, GTAP_END, &encoder->item);
    gtap_encoder_cut(encoder);
}

void gtap_encoder_free(struct gtap_encoder *encoder)
{
    events_memory_free(&encoder->events.memory);
    columns_free(&encoder->events.columns);
    buffer_free(&encoder->item);
    buffer_free(&encoder->definition);
    vector_free(&encoder->site_chunks);
    vector_free(&encoder->track_chunks);
    vector_free(&encoder->member_chunks);
}
