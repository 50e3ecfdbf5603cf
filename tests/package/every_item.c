/* Writes a small trace that has every type of item and every column, always the same one, to the
 * path that it is given. version-1.gtap came from here. */
#include <stdlib.h>
#include <string.h>

#include "analysis/collectives/operations.h"
#include "base/clock.h"
#include "event/details.h"
#include "event/note/note.h"
#include "gtap/encoder.h"
#include "gtap/file.h"

#define START_NS (10 * NS_PER_S)

static const struct place PLACE = {.block = 7, .thread = 32, .sm = 5};

static struct catalog catalog;
static struct gtap_encoder encoder;
static struct sink *const sink = &encoder.sink;

static uint32_t device_site(const char *name, enum event_kind kind)
{
    struct site site = {.name = name, .group = "worker", .kind = kind, .origin = ORIGIN_DEVICE};
    site.site_class = strcmp(name, "wait") == 0 ? GT_SITE_WAIT : GT_SITE_WORK;
    return catalog_add_site(&catalog, site);
}

static uint32_t host_site(const char *name, enum event_kind kind)
{
    return catalog_add_site(&catalog, (struct site){.name = name,
                                                    .group = "train",
                                                    .type = "user",
                                                    .kind = kind,
                                                    .origin = ORIGIN_HOST,
                                                    .level = GT_LEVEL_INFO});
}

static uint32_t lane(uint64_t number)
{
    return catalog_add_track(&catalog,
                             (struct track){.name = "worker", .role = "loader", .number = number});
}

static uint32_t member(void)
{
    return catalog_add_member(
        &catalog, (struct member){.key = {0xabcdef, 0, 1}, .name = "world", .size = 4, .nodes = 2});
}

static void describe_process(void)
{
    *catalog_process(&catalog, catalog_add_process(&catalog)) = (struct process){
        .host = "node",
        .program = "train",
        .job = "job-17",
        .settings = "sample_rate=0.5",
        .rank = 1,
        .pid = 4242,
        .epoch_offset_ns = 1700000000 * NS_PER_S,
        .alive_ns = START_NS + NS_PER_S,
        .alignment = {CLOCK_FROM_MPI, {START_NS, -3000, 40}, {START_NS + NS_PER_S, -3100, 50}},
        .has_gpu_activity = true,
    };
    catalog_add_device(&catalog, (struct device){.key = {0, GT_BACKEND_CUDA, 3},
                                                 .name = "Made-up GPU",
                                                 .uuid = "GPU-0123",
                                                 .pci_address = "0000:3b:00.0",
                                                 .timer_step_ns = 32,
                                                 .clock_error_ns = 700,
                                                 .worst_clock_error_ns = 900,
                                                 .clock_resets = 1});
}

/* Durations of 1,000 to 1,990 ns, in an order that exercises the guesses. */
static void put_plain_spans(void)
{
    struct event events[100];
    for (int64_t i = 0; i < (int64_t)COUNT_OF(events); i++)
        events[i] = (struct event){.time_ns = START_NS + 3000 * i,
                                   .duration_ns = 1000 + 10 * (i * 37 % 100),
                                   .site = device_site("load", EVENT_SPAN)};

    sink_events(sink, &(struct batch){.events = events,
                                      .count = COUNT_OF(events),
                                      .track = lane(0),
                                      .place = PLACE,
                                      .clock_error_ns = 600,
                                      .plain = true});
}

static void put_each_kind(void)
{
    static const struct {
        const char *name;
        struct event event;
    } rows[] = {
        {"worker", {.kind = EVENT_CLAIM, .value = 9}},
        {"wait", {.duration_ns = 400, .flags = EVENT_FAILED}},
        {"mma", {.duration_ns = 5000, .nested_ns = 400, .value = 12, .flags = EVENT_HAS_VALUE}},
        {"tile", {.duration_ns = 64, .bytes = 110, .flags = EVENT_IN_CYCLES}},
        {"reduce", {.duration_ns = 800, .id = 77, .channel = 2, .flags = EVENT_HAS_CHANNEL}},
        {"depth", {.kind = EVENT_COUNTER, .value = (uint64_t)-5}},
        {"depth", {.kind = EVENT_COUNTER, .value = UINT64_C(1) << 40}},
        {"turn", {.kind = EVENT_MARK}},
        {"post", {.kind = EVENT_SEND, .id = 500, .bytes = 4096, .value = 3}},
        {"take", {.kind = EVENT_RECEIVE, .id = 500, .bytes = 4096, .value = 3}},
        {"post", {.kind = EVENT_DELIVERY, .duration_ns = 10000, .bytes = 4096, .value = 3}},
    };

    struct event events[COUNT_OF(rows)];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        events[i] = rows[i].event;
        events[i].site = device_site(rows[i].name, events[i].kind);
        events[i].time_ns = START_NS + 10000 * (int64_t)i;
    }
    sink_events(sink, &(struct batch){.events = events,
                                      .count = COUNT_OF(events),
                                      .track = lane(1),
                                      .place = {8, 0, 6},
                                      .clock_error_ns = 700});
}

static void put_detail(struct buffer *details, enum detail_type type, const char *key,
                       uint64_t bits)
{
    uint8_t packed[DETAIL_MAX_BYTES];
    buffer_append(details, packed, detail_pack(packed, type, key, bits, NULL));
}

static void put_host_and_gpu_spans(void)
{
    struct buffer details = {0};
    put_detail(&details, DETAIL_INT, "signed", (uint64_t)-7);
    put_detail(&details, DETAIL_DOUBLE, "real", UINT64_C(0x3ff8000000000000) /* 1.5 */);
    put_detail(&details, DETAIL_BOOL, "truth", 1);
    details_put_uint(&details, "unsigned", 8);
    details_put_string(&details, "text", "größe");

    uint32_t thread = catalog_add_track(&catalog, (struct track){.name = "main",
                                                                 .role = THREAD_ROLE,
                                                                 .number = 4243,
                                                                 .device = NONE,
                                                                 .origin = ORIGIN_HOST});
    uint32_t stream = catalog_add_track(
        &catalog,
        (struct track){.role = STREAM_ROLE, .number = 13, .tap = 4, .origin = ORIGIN_GPU});
    uint32_t copy = catalog_add_site(&catalog, (struct site){.name = "copy",
                                                             .type = "memory_transfer",
                                                             .origin = ORIGIN_GPU,
                                                             .activity = ACTIVITY_MEMORY,
                                                             .direction = GT_HOST_TO_DEVICE});

    struct event on_host[] = {
        {.time_ns = START_NS, .duration_ns = 400000, .id = 77},
        {.time_ns = START_NS + 50, .id = 77, .value = GT_LEVEL_WARNING, .kind = EVENT_LOG},
    };
    on_host[0].site = host_site("step", EVENT_SPAN);
    on_host[1].site = host_site("retrying", EVENT_LOG);

    struct buffer of_batch = {0};
    event_put_details(&on_host[0], &of_batch, &details);
    sink_events(sink, &(struct batch){.events = on_host,
                                      .count = COUNT_OF(on_host),
                                      .track = thread,
                                      .place = NOWHERE,
                                      .details = {of_batch.bytes, of_batch.size, false}});

    struct event on_gpu = {
        .time_ns = START_NS + 100, .duration_ns = 20000, .bytes = 1 << 20, .site = copy};
    sink_events(sink,
                &(struct batch){.events = &on_gpu, .count = 1, .track = stream, .place = NOWHERE});

    buffer_free(&of_batch);
    buffer_free(&details);
}

/* Two spans that were sampled out, the longer of which failed. */
static void put_digests(void)
{
    uint32_t site = device_site("store", EVENT_SPAN);
    struct summary summary = {.moments = NO_MOMENTS};
    for (uint8_t i = 0; i < 2; i++) {
        struct event event = {.time_ns = START_NS + 1000 * (int64_t)i,
                              .duration_ns = i ? 300 : 50,
                              .flags = i ? EVENT_FAILED : 0};
        moments_add_duration(&summary.moments, event.duration_ns);
        moments_add_rest(&summary.moments, &event);
        histogram_add(&summary.histogram, histogram_bucket(event.duration_ns), 1);
    }

    struct instance slowest = {START_NS + 1000, 300, 6, PLACE, site, lane(0), true, 0};
    const struct cell_key keys[] = {{site, SCOPE_SITE, 0, 0},
                                    {site, SCOPE_VALUE, 6, 0},
                                    {site, SCOPE_LANE, lane(0), 0},
                                    {site, SCOPE_SM, 5, 0}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        sink_digest(sink, &(struct digest){keys[i], &summary, PLACE, &slowest, i == 0, 0});
    summary_clear(&summary);
}

static struct operation all_reduce(uint64_t sequence, int64_t duration_ns)
{
    return (struct operation){.site = host_site("AllReduce", EVENT_SPAN),
                              .member = member(),
                              .peer = -1,
                              .id = 70 + sequence,
                              .sequence = sequence,
                              .datatype = text_intern(&catalog.names, "float"),
                              .count = 1024,
                              .bytes = 4096,
                              .timing = TIMING_DEVICE,
                              .start_ns = START_NS + 20000 * (int64_t)sequence,
                              .duration_ns = duration_ns,
                              .queued_ns = 11,
                              .launch_ns = 12,
                              .waits_ns = {13, 14, 15},
                              .network_steps = 16};
}

/* One that was overwritten, of which only sums are left, and one on the timeline. */
static void put_operations(void)
{
    const struct part parts[] = {{2, NONE, 1, 900, 0},
                                 {3, NONE, 1, 500, 0},
                                 {2, device_site("reduce", EVENT_SPAN), 1, 800, 0}};
    struct operation earlier = all_reduce(6, 6000);
    struct operation later = all_reduce(7, 8000);
    earlier.parts = later.parts = parts;
    earlier.part_count = later.part_count = COUNT_OF(parts);

    struct operations overwritten;
    operations_init(&overwritten, &catalog, OPERATIONS_LIVE_HISTORY);
    sink_operation(&overwritten.sink, &earlier);
    operations_pass_sums(&overwritten, sink);
    operations_free(&overwritten);

    gtap_encoder_record_trimmed(&encoder, START_NS - 1, false);
    sink_operation(sink, &later);
}

static void put_what_is_open(void)
{
    struct instance span = {
        START_NS + 500000, 900000000, 4,        PLACE, device_site("wait", EVENT_SPAN),
        lane(0),           true,      800000000};
    struct operation operation = all_reduce(8, 700000000);

    struct vector spans = {0};
    struct vector operations = {0};
    instances_add(&spans, &span);
    operations_add(&operations, &operation);
    sink_open_spans(sink, 0, &spans);
    sink_open_operations(sink, 0, &operations);
    vector_free(&spans);
    vector_free(&operations);
}

static void put_notes_and_counters(void)
{
    static const char *const notes[NOTE_KINDS] = {
        [NOTE_LOG] = "{\"id\":1,\"level\":\"info\",\"source\":\"loader\",\"message\":\"ready\"}",
        [NOTE_ALERT] = "{\"state\":\"recovered\",\"episode\":1,\"name\":\"step\"}",
        [NOTE_REGIONS] = "{\"active\":[],\"statistics\":[]}",
        [NOTE_STATE] = "{\"persistent_kernel\":true}",
        [NOTE_DIAGNOSTIC] = "{\"name\":\"memory\",\"passed\":true}",
        [NOTE_DUMP] = "{\"reason\":\"asked\"}",
    };
    for (enum note_kind kind = 0; kind <= NOTE_DUMP; kind++) {
        struct reader json = {(const uint8_t *)notes[kind], strlen(notes[kind]), false};
        note_decode((struct note){.kind = kind, .time_ns = START_NS + kind}, json, sink);
    }

    /* Each has its own amount. Damage is for a reader to find. */
    for (enum trace_counter counter = 0; counter <= COUNTER_OVERWRITTEN; counter++)
        if (counter != COUNTER_DAMAGED_CHUNKS)
            sink_add_count(sink, counter, 100 + counter);
}

int main(int argc, char **argv)
{
    struct gtap_file *file;
    if (argc != 2 || gtap_file_open(&(struct gtap_target){.path = argv[1]}, UINT64_MAX,
                                    &(uint64_t){0}, &file) != GT_OK)
        return EXIT_FAILURE;

    describe_process();
    gtap_encoder_init(&encoder, &catalog, 0, gtap_file_append, file);
    put_operations();
    put_digests();
    gtap_encoder_cut(&encoder);

    put_plain_spans();
    put_each_kind();
    put_host_and_gpu_spans();
    put_what_is_open();
    put_notes_and_counters();
    gtap_encoder_end(&encoder);

    gtap_encoder_free(&encoder);
    gtap_file_close(file);
    catalog_free(&catalog);
    return EXIT_SUCCESS;
}
