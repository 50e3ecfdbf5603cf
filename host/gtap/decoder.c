/* Reads the items of a .gtap chunk into a catalog and a chain of sinks. A checksum says nothing of
 * who wrote the chunk, so every number is checked before it is used. */
#include "gtap/decoder.h"

#include "base/held.h"
#include "event/communication.h"
#include "gtap/coder.h"
#include "gtap/item_sink.h"

/* Whether the item read so far is in range, and refers only to entries that have been defined. */
static bool is_sound(const struct gtap_decoder *decoder)
{
    return !decoder->coder.in->failed && !decoder->coder.saw_unknown;
}

static void read_process(struct gtap_decoder *decoder, struct reader *in)
{
    /* A process that calls gt_init again goes on after the end that it wrote. */
    if (decoder->saw_end)
        gtap_decoder_forget_open(decoder);
    decoder->saw_end = false;

    struct process *process = catalog_process(decoder->catalog, decoder->process);
    process->signal = 0;
    union catalog_entry entry = {.process = *process};
    gtap_code_entry(&decoder->coder, CATALOG_PROCESSES, &entry);
    in->failed |= (uint64_t)entry.process.epoch_offset_ns > EVENT_TIME_LIMIT_NS;

    /* Only the first chunk has the settings, and only later ones the time that it last ran. */
    entry.process.settings = entry.process.settings ? entry.process.settings : process->settings;
    entry.process.alive_ns = in->left ? get_time(in) : process->alive_ns;
    if (is_sound(decoder))
        *process = entry.process;
}

/* Reads an entry over the defaults in `entry`, and adds it. Returns its number, or NONE. */
static uint32_t read_entry(struct gtap_decoder *decoder, enum catalog_table table,
                           uint64_t max_in_file, union catalog_entry *entry)
{
    struct reader *in = decoder->coder.in;
    uint64_t in_file = reader_uint_to(in, max_in_file);
    gtap_code_entry(&decoder->coder, table, entry);
    in->failed |= table == CATALOG_TRACKS && entry->track.number > INT64_MAX;
    if (!is_sound(decoder))
        return NONE;

    if (table == CATALOG_SITES)
        kernel_classify(&entry->site, decoder->catalog->communication);
    uint32_t number = catalog_add_entry(decoder->catalog, table, entry);
    if (number == NONE)
        decoder->too_many = catalog_full_table(decoder->catalog);
    in->failed |= !renumbering_set(&decoder->numbers, table, in_file, number) || number == NONE;
    return number;
}

/* A later definition of a device replaces the earlier, since its clock's error changes. */
static void read_device(struct gtap_decoder *decoder)
{
    union catalog_entry entry = {.device.key.process = decoder->process};
    uint32_t number = read_entry(decoder, CATALOG_DEVICES, UINT16_MAX, &entry);
    if (number != NONE)
        *catalog_device(decoder->catalog, number) = entry.device;
}

static void read_events(struct gtap_decoder *decoder, struct reader *in)
{
    size_t before = in->left;
    struct batch batch = gtap_get_events(&decoder->events, in);
    decoder->argument_bytes += in->failed ? 0 : before - in->left;
    if (!in->failed)
        small_batches_pass(&decoder->small_batches, decoder->sink, &batch);
}

static void read_alignment(struct gtap_decoder *decoder)
{
    struct alignment alignment = {.source = CLOCK_FROM_MPI};
    gtap_code_alignment(&decoder->coder, &alignment);
    if (is_sound(decoder))
        catalog_process(decoder->catalog, decoder->process)->alignment = alignment;
}

static void read_end(struct gtap_decoder *decoder, struct reader *in)
{
    decoder->saw_end = true;
    catalog_process(decoder->catalog, decoder->process)->signal =
        in->left ? (uint32_t)reader_uint_to(in, PROCESS_MAX_SIGNAL) : 0;
}

static void read_trimmed(struct gtap_decoder *decoder, struct reader *in)
{
    struct process *process = catalog_process(decoder->catalog, decoder->process);
    process->timeline_from_ns = get_time(in);
    process->lacks_breakdowns = decoder->coder.drops_breakdowns = in->left && reader_uint(in);
}

/* A process that calls gt_init again writes another, and the first one counts. */
static void read_start(struct gtap_decoder *decoder)
{
    struct process *process = catalog_process(decoder->catalog, decoder->process);
    struct process_start start = {0};
    gtap_code_start(&decoder->coder, &start);
    if (is_sound(decoder) && !process->start.began_ns)
        process->start = start;
}

/* Items of unknown types, and bytes past an item's known fields, are from a later gputap. */
static void read_item(struct gtap_decoder *decoder, uint64_t type, struct reader *in)
{
    uint32_t process = decoder->process;
    if (type == GTAP_EVENTS)
        read_events(decoder, in);
    else if (type == GTAP_PROCESS)
        read_process(decoder, in);
    else if (type == GTAP_DEVICE)
        read_device(decoder);
    else if (type == GTAP_SITE)
        read_entry(decoder, CATALOG_SITES, CATALOG_MAX_SITES, &(union catalog_entry){.site = {0}});
    else if (type == GTAP_TRACK)
        read_entry(decoder, CATALOG_TRACKS, CATALOG_MAX_TRACKS,
                   &(union catalog_entry){.track.process = process});
    else if (type == GTAP_MEMBER)
        read_entry(decoder, CATALOG_MEMBERS, CATALOG_MAX_MEMBERS,
                   &(union catalog_entry){.member.key.process = process});
    else if (type == GTAP_OPEN_SPANS)
        gtap_get_open_spans(&decoder->coder, &decoder->open_spans);
    else if (type == GTAP_OPEN_OPERATIONS)
        gtap_get_open_operations(&decoder->coder, process, &decoder->open_operations);
    else if (type == GTAP_ALIGNMENT)
        read_alignment(decoder);
    else if (type == GTAP_START)
        read_start(decoder);
    else if (type == GTAP_TRIMMED)
        read_trimmed(decoder, in);
    else if (type == GTAP_END)
        read_end(decoder, in);
    else
        gtap_replay_item(&decoder->coder, type, process, decoder->sink);
}

bool gtap_decode_chunk(struct gtap_decoder *decoder, struct reader chunk)
{
    decoder->coder.catalog = decoder->catalog;
    decoder->coder.numbers = &decoder->numbers;
    decoder->coder.saw_unknown = false;
    decoder->events.catalog = decoder->catalog;
    decoder->events.numbers = &decoder->numbers;
    events_memory_start_chunk(&decoder->events.memory);
    columns_find(&decoder->events.columns, chunk);

    const int64_t *held = held_bytes();
    struct reader item = {0};
    decoder->coder.in = &item;
    while (chunk.left > 0 && is_sound(decoder)) {
        uint64_t type = reader_uint(&chunk);
        item = reader_blob(&chunk);
        if (!item.failed)
            read_item(decoder, type, &item);
        item.failed |= decoder->max_held_bytes && *held > decoder->max_held_bytes;
    }

    small_batches_flush(&decoder->small_batches, decoder->sink);
    bool was_sound = is_sound(decoder);
    decoder->coder.in = NULL;
    return was_sound;
}

void gtap_decoder_forget_open(struct gtap_decoder *decoder)
{
    decoder->open_spans.count = 0;
    decoder->open_operations.count = 0;
}

void gtap_decoder_free(struct gtap_decoder *decoder)
{
    events_memory_free(&decoder->events.memory);
    small_batches_free(&decoder->small_batches);
    renumbering_free(&decoder->numbers);
    gtap_coder_free(&decoder->coder);
    vector_free(&decoder->open_spans);
    vector_free(&decoder->open_operations);
}
