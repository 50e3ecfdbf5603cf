/* Reading the items of a .gtap chunk. encoder.c is its mirror. A checksum says nothing of who
 * wrote the chunk, so every number is checked before it is used. */
#include "gtap/decoder.h"

#include "event/note/note.h"
#include "event/words.h"
#include "gtap/format.h"
#include "gtap/operation.h"
#include "gtap/sums.h"

static const char *get_text(struct gtap_decoder *decoder, struct reader *in)
{
    return gtap_get_text(in, &decoder->catalog->names);
}

static uint128 get_wide(struct reader *in)
{
    uint64_t low = reader_uint(in);
    return (uint128)reader_uint(in) << 64 | low;
}

static uint8_t get_choice(struct reader *in, unsigned choices)
{
    return (uint8_t)reader_uint_to(in, choices - 1);
}

static int64_t within(struct reader *in, int64_t value, int64_t least, int64_t most)
{
    in->failed |= value < least || value > most;
    return CLAMP(value, least, most);
}

static int64_t get_time(struct reader *in)
{
    return within(in, reader_int(in), -EVENT_TIME_LIMIT_NS, EVENT_TIME_LIMIT_NS);
}

static struct place get_place(struct reader *in)
{
    struct place place = {.block = reader_int(in)};
    place.thread = (int32_t)reader_int(in);
    place.sm = (int32_t)reader_int(in);
    return place;
}

static uint32_t look_up(struct reader *in, const struct vector *numbers, uint64_t in_file)
{
    const uint32_t *number = vector_get(numbers, uint32_t, in_file);
    in->failed |= !number || !*number;
    return number ? *number - 1 : NONE;
}

static void define(struct gtap_decoder *decoder, struct reader *in, struct vector *numbers,
                   uint64_t in_file, uint32_t number)
{
    if (number == NONE)
        decoder->too_many = catalog_full_table(decoder->catalog);

    uint32_t *entry = vector_reach(numbers, uint32_t, in_file);
    if (entry)
        *entry = number + 1;
    in->failed |= !entry || number == NONE;
}

static void read_process(struct gtap_decoder *decoder, struct reader *in)
{
    struct process *process = catalog_process(decoder->catalog, decoder->process);
    /* A process that calls gt_init again goes on after the end that it wrote. */
    if (decoder->saw_end)
        gtap_decoder_forget_open(decoder);
    decoder->saw_end = false;

    process->rank = reader_int(in);
    process->pid = reader_int(in);
    process->epoch_offset_ns = within(in, reader_int(in), 0, EVENT_TIME_LIMIT_NS);
    process->has_gpu_activity = reader_uint(in);
    process->host = get_text(decoder, in);
    process->program = get_text(decoder, in);
    process->job = get_text(decoder, in);

    const char *settings = get_text(decoder, in);
    process->settings = settings ? settings : process->settings;
    process->alive_ns = in->left ? get_time(in) : process->alive_ns;
}

static void read_device(struct gtap_decoder *decoder, struct reader *in)
{
    uint64_t in_file = reader_uint_to(in, UINT16_MAX);
    struct device device = {
        .key = {.process = decoder->process, .backend = get_choice(in, BACKENDS)}};
    device.key.ordinal = reader_int(in);
    device.name = get_text(decoder, in);
    device.uuid = get_text(decoder, in);
    device.pci_address = get_text(decoder, in);
    device.timer_step_ns = reader_int(in);
    device.clock_error_ns = reader_int(in);
    device.worst_clock_error_ns = reader_int(in);
    device.clock_resets = reader_uint(in);

    if (in->failed)
        return;

    uint32_t number = catalog_add_device(decoder->catalog, device);
    if (number != NONE)
        *catalog_device(decoder->catalog, number) = device;
    define(decoder, in, &decoder->devices, in_file, number);
}

static void read_site(struct gtap_decoder *decoder, struct reader *in)
{
    uint64_t in_file = reader_uint_to(in, CATALOG_MAX_SITES);
    struct site site = {.name = get_text(decoder, in)};
    site.group = get_text(decoder, in);
    site.type = get_text(decoder, in);
    site.kind = get_choice(in, EVENT_KINDS);
    site.origin = get_choice(in, ORIGINS);
    site.site_class = get_choice(in, SITE_CLASSES);
    site.activity = get_choice(in, ACTIVITIES);
    site.level = get_choice(in, LEVELS);
    site.direction = get_choice(in, DIRECTIONS);

    if (!in->failed)
        define(decoder, in, &decoder->sites, in_file, catalog_add_site(decoder->catalog, site));
}

static void read_track(struct gtap_decoder *decoder, struct reader *in)
{
    uint64_t in_file = reader_uint_to(in, CATALOG_MAX_TRACKS);
    struct track track = {.name = get_text(decoder, in), .process = decoder->process};
    track.role = get_text(decoder, in);
    track.number = reader_uint_to(in, INT64_MAX);
    uint64_t device = reader_uint(in);
    track.device = device ? look_up(in, &decoder->devices, device - 1) : NONE;
    track.tap = (uint32_t)reader_uint_to(in, UINT32_MAX);
    track.origin = get_choice(in, ORIGINS);

    if (!in->failed)
        define(decoder, in, &decoder->tracks, in_file, catalog_add_track(decoder->catalog, track));
}

static void read_events(struct gtap_decoder *decoder, struct reader *in)
{
    struct batch batch = gtap_get_events(&decoder->events, in);
    if (!in->failed)
        small_batches_pass(&decoder->small_batches, decoder->sink, &batch);
}

static void get_instances(struct gtap_decoder *decoder, struct reader *in, struct vector *spans)
{
    spans->count = 0;
    for (uint64_t left = reader_uint_to(in, GTAP_MAX_LISTED); left > 0 && !in->failed; left--) {
        struct instance span = {.site = look_up(in, &decoder->sites, reader_uint(in))};
        span.track = look_up(in, &decoder->tracks, reader_uint(in));
        span.place = get_place(in);
        span.time_ns = get_time(in);
        span.duration_ns =
            (int64_t)reader_uint_to(in, (uint64_t)(EVENT_TIME_LIMIT_NS - span.time_ns));
        span.has_value = reader_uint(in);
        span.value = reader_uint(in);
        if (!in->failed)
            instances_add(spans, &span);
    }
}

static void get_summary(struct reader *in, struct summary *summary)
{
    struct moments *moments = &summary->moments;
    moments->count = reader_uint(in);
    moments->total = get_wide(in);
    moments->squares = get_wide(in);
    moments->nested = get_wide(in);
    moments->min = reader_int(in);
    moments->max = reader_int(in);
    moments->first_ns = get_time(in);
    moments->last_ns = get_time(in);
    moments->last_value = reader_int(in);
    moments->failures = reader_uint(in);
    moments->bytes = reader_uint(in);
    moments->cycles = reader_uint(in);

    for (uint64_t bucket = 0, count; (count = reader_uint(in)); bucket++) {
        bucket += reader_uint_to(in, HISTOGRAM_BUCKETS);
        in->failed |= bucket >= HISTOGRAM_BUCKETS;
        if (in->failed)
            return;
        histogram_add(&summary->histogram, (uint32_t)bucket, count);
    }
}

static void read_digest(struct gtap_decoder *decoder, struct reader *in)
{
    struct summary summary = {0};
    struct digest digest = {.key.site = look_up(in, &decoder->sites, reader_uint(in)),
                            .summary = &summary};
    struct cell_key *key = &digest.key;

    key->scope = get_choice(in, SCOPES);
    key->value = reader_uint(in);
    uint64_t device = reader_uint(in);
    if (key->scope == SCOPE_LANE)
        key->value = look_up(in, &decoder->tracks, key->value);
    if (key->scope == SCOPE_SM)
        key->device = look_up(in, &decoder->devices, device);

    digest.place = get_place(in);
    get_summary(in, &summary);
    get_instances(decoder, in, &decoder->instances);
    summary.moments.failed_ns = in->left ? reader_uint(in) : 0;
    uint64_t turns = in->left ? reader_uint(in) : 0;
    uint64_t accumulations = in->left ? reader_uint(in) : 0;
    summary.moments.turns = MIN(turns, summary.moments.count);
    summary.moments.accumulations = MIN(accumulations, summary.moments.turns);
    digest.slowest = decoder->instances.items;
    digest.slowest_count = decoder->instances.count;

    if (!in->failed)
        sink_digest(decoder->sink, &digest);
    summary_clear(&summary);
}

static void read_counter(struct gtap_decoder *decoder, struct reader *in)
{
    uint64_t counter = reader_uint(in);
    uint64_t amount = reader_uint(in);
    if (counter < TRACE_COUNTERS)
        sink_add_count(decoder->sink, (enum trace_counter)counter, amount);
}

static void read_open_spans(struct gtap_decoder *decoder, struct reader *in)
{
    get_instances(decoder, in, &decoder->open_spans);
    vector_each (&decoder->open_spans, struct instance, span)
        span->stuck_ns = in->left ? (int64_t)reader_uint_to(in, EVENT_TIME_LIMIT_NS) : 0;
}

static void read_member(struct gtap_decoder *decoder, struct reader *in)
{
    uint64_t in_file = reader_uint_to(in, CATALOG_MAX_MEMBERS);
    struct member member = {.key = {.communicator = reader_uint(in), .process = decoder->process}};
    member.key.rank = (uint32_t)reader_uint_to(in, UINT32_MAX);
    member.name = get_text(decoder, in);
    member.size = (uint32_t)reader_uint_to(in, UINT32_MAX);
    member.nodes = (uint32_t)reader_uint_to(in, UINT32_MAX);
    uint64_t device = reader_uint(in);
    member.device = device ? look_up(in, &decoder->devices, device - 1) : NONE;

    if (!in->failed)
        define(decoder, in, &decoder->members, in_file,
               catalog_add_member(decoder->catalog, member));
}

static struct operation get_operation(struct gtap_decoder *decoder, struct reader *in)
{
    struct operation operation = gtap_get_operation(in, decoder->catalog, &decoder->parts);
    operation.process = decoder->process;
    operation.site = look_up(in, &decoder->sites, operation.site);
    if (operation.member != NONE)
        operation.member = look_up(in, &decoder->members, operation.member);

    vector_each (&decoder->parts, struct part, part)
        if (part->site != NONE)
            part->site = look_up(in, &decoder->sites, part->site);
    return operation;
}

static void read_operation(struct gtap_decoder *decoder, struct reader *in)
{
    struct operation operation = get_operation(decoder, in);
    if (!in->failed)
        sink_operation(decoder->sink, &operation);
}

static void read_open_operations(struct gtap_decoder *decoder, struct reader *in)
{
    decoder->open_operations.count = 0;
    for (uint64_t left = reader_uint_to(in, GTAP_MAX_LISTED); left > 0 && !in->failed; left--) {
        struct operation operation = get_operation(decoder, in);
        if (!in->failed)
            operations_add(&decoder->open_operations, &operation);
    }
}

static struct clock_offset get_clock_offset(struct reader *in)
{
    struct clock_offset point = {.at_ns = get_time(in)};
    point.offset_ns = within(in, reader_int(in), -ALIGNMENT_LIMIT_NS, ALIGNMENT_LIMIT_NS);
    point.error_ns = (int64_t)reader_uint_to(in, ALIGNMENT_LIMIT_NS);
    return point;
}

static void read_alignment(struct gtap_decoder *decoder, struct reader *in)
{
    struct alignment alignment = {.source = CLOCK_FROM_MPI, .first = get_clock_offset(in)};
    alignment.latest = get_clock_offset(in);
    if (!in->failed)
        catalog_process(decoder->catalog, decoder->process)->alignment = alignment;
}

static void read_note(struct gtap_decoder *decoder, struct reader *in)
{
    uint64_t kind = reader_uint(in);
    struct note head = {.process = decoder->process, .kind = kind % NOTE_KINDS};
    head.time_ns = get_time(in);
    struct reader json = reader_blob(in);
    in->failed |= json.left > NOTE_MAX_BYTES;
    if (!in->failed && kind < NOTE_KINDS)
        decoder->note_bytes += note_decode(head, json, decoder->sink);
}

static void read_trimmed(struct gtap_decoder *decoder, struct reader *in)
{
    catalog_process(decoder->catalog, decoder->process)->timeline_from_ns = get_time(in);
}

static void read_sums(struct gtap_decoder *decoder, struct reader *in)
{
    struct operation_sums sums = gtap_get_sums(in, decoder->catalog);
    sums.process = decoder->process;
    if (sums.member != NONE)
        sums.member = look_up(in, &decoder->members, sums.member);
    if (sums.site != NONE)
        sums.site = look_up(in, &decoder->sites, sums.site);
    if (!in->failed)
        sink_sums(decoder->sink, &sums);
}

static void read_end(struct gtap_decoder *decoder, struct reader *in)
{
    (void)in;
    decoder->saw_end = true;
}

/* Unknown items, and bytes past the known fields of an item, are from a later gputap. */
bool gtap_decode_chunk(struct gtap_decoder *decoder, struct reader chunk)
{
    static void (*const readers[GTAP_ITEMS])(struct gtap_decoder *, struct reader *) = {
        [GTAP_PROCESS] = read_process,
        [GTAP_DEVICE] = read_device,
        [GTAP_SITE] = read_site,
        [GTAP_TRACK] = read_track,
        [GTAP_EVENTS] = read_events,
        [GTAP_DIGEST] = read_digest,
        [GTAP_COUNTER] = read_counter,
        [GTAP_OPEN_SPANS] = read_open_spans,
        [GTAP_END] = read_end,
        [GTAP_MEMBER] = read_member,
        [GTAP_OPERATION] = read_operation,
        [GTAP_OPEN_OPERATIONS] = read_open_operations,
        [GTAP_ALIGNMENT] = read_alignment,
        [GTAP_NOTE] = read_note,
        [GTAP_TRIMMED] = read_trimmed,
        [GTAP_SUMS] = read_sums,
    };

    decoder->events.catalog = decoder->catalog;
    decoder->events.sites = &decoder->sites;
    decoder->events.tracks = &decoder->tracks;
    events_memory_start_chunk(&decoder->events.memory);
    columns_find(&decoder->events.columns, chunk);

    bool is_sound = true;
    while (chunk.left > 0 && is_sound) {
        uint64_t type = reader_uint(&chunk);
        struct reader item = reader_blob(&chunk);
        if (!item.failed && type < GTAP_ITEMS && readers[type])
            readers[type](decoder, &item);
        is_sound = !item.failed;
    }

    small_batches_flush(&decoder->small_batches, decoder->sink);
    return is_sound;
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
    vector_free(&decoder->sites);
    vector_free(&decoder->tracks);
    vector_free(&decoder->devices);
    vector_free(&decoder->open_spans);
    vector_free(&decoder->instances);
    vector_free(&decoder->members);
    vector_free(&decoder->open_operations);
    vector_free(&decoder->parts);
}
