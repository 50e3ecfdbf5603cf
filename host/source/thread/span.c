/* Implements the public calls for spans and messages, which write to the calling thread's ring. A
 * gt_span's `writer` is the slot of the thread that began it, or NULL if its begin was dropped. */
#include <gputap/host/collective.h>
#include <string.h>

#include "base/options.h"
#include "base/status.h"
#include "event/details.h"
#include "event/words.h"
#include "source/thread/ring.h"

static gt_level level_or_default(gt_level level)
{
    return level > GT_LEVEL_DEFAULT && (unsigned)level < LEVELS ? level : GT_LEVEL_INFO;
}

static bool level_passes(gt_level level)
{
    return level >= __atomic_load_n(&host_min_level, __ATOMIC_RELAXED);
}

static const char *type_word(gt_operation_type type)
{
    return operation_words[(unsigned)type < OPERATION_TYPES ? type : GT_OPERATION_USER];
}

/* Finds the site and the thread's ring. Returns NULL if tracing is off, paused or filtered out. */
static struct host_site *find_traced_site(struct site site, struct host_ring **ring)
{
    enum host_state state = host_get_state();
    site.level = (uint8_t)level_or_default(site.level);
    *ring = state != HOST_OFF && level_passes(site.level) ? host_ring_mine() : NULL;
    if (!*ring)
        return NULL;

    site.name = site.name ? site.name : "(unnamed)";
    site.origin = ORIGIN_HOST;
    struct host_site *found = host_sites_find(&(*ring)->cache, &site);
    if (found && state == HOST_PAUSED) {
        host_ring_count(&(*ring)->paused);
        return NULL;
    }
    return found;
}

static struct host_record begin_record(gt_span span)
{
    return (struct host_record){
        .type = HOST_BEGIN, .site = span.site, .id = span.id, .time_ns = span.start_ns};
}

static struct host_record end_record(gt_span span, int64_t now_ns)
{
    return (struct host_record){.type = HOST_END,
                                .small = span.writer != NULL,
                                .site = span.site,
                                .id = span.id,
                                .time_ns = now_ns,
                                .amount = (uint64_t)span.start_ns};
}

static gt_span begin_at_site(struct host_ring *ring, struct host_site *site)
{
    gt_span span = {.site = site,
                    .id = host_ring_next_id(ring, 1),
                    .start_ns = quick_clock_now_ns(&ring->clock)};
    span.writer = host_ring_write(ring, begin_record(span), NULL, 0) ? thread_slot() : NULL;
    return span;
}

static gt_span begin(struct site site)
{
    struct host_ring *ring;
    struct host_site *found = find_traced_site(site, &ring);
    return found ? begin_at_site(ring, found) : (gt_span){0};
}

static bool is_traced(gt_span span)
{
    return span.site && host_get_state() != HOST_OFF;
}

/* If the begin was dropped, updates are dropped too: the polling thread has no span for them. */
static void write_for(gt_span span, struct host_record record, const void *rest, size_t rest_size)
{
    struct host_ring *ring = is_traced(span) ? host_ring_mine() : NULL;
    if (!ring)
        return;

    record.site = span.site;
    record.id = span.id;
    if (span.writer || record.type == HOST_END || record.type == HOST_LOG)
        host_ring_write(ring, record, rest, rest_size);
    else
        host_ring_count(&ring->dropped);
}

static void write_with_detail(gt_span span, struct host_record record, enum detail_type type,
                              const char *key, uint64_t bits, const char *string)
{
    uint8_t packed[DETAIL_MAX_BYTES];
    if (is_traced(span))
        write_for(span, record, packed, detail_pack(packed, type, key, bits, string));
}

static void set_detail(gt_span span, enum detail_type type, const char *key, uint64_t bits)
{
    write_with_detail(span, (struct host_record){.type = HOST_DETAIL}, type, key, bits, NULL);
}

gt_span gt_span_begin_at(const char *name, const char *category, gt_level level,
                         gt_operation_type type)
{
    return begin((struct site){
        .name = name, .group = category, .type = type_word(type), .level = (uint8_t)level});
}

/* A name that was cut or had bad UTF-8 differs from its site's name, and so is not cached. */
NEVER_INLINE void begin_and_remember(gt_span *span, const char *name, gt_operation_type type)
{
    uint64_t epoch = __atomic_load_n(&host_epoch, __ATOMIC_ACQUIRE);
    struct host_ring *ring;
    struct host_site *site =
        find_traced_site((struct site){.name = name, .type = type_word(type)}, &ring);
    if (site && text_compare(name, site->site.name) == 0)
        *recent_site_for(&ring->cache, name) =
            (struct recent_site){epoch, site, site->site.name, (uint32_t)strlen(name) + 1, type};
    *span = site ? begin_at_site(ring, site) : (gt_span){0};
}

NEVER_INLINE void begin_at_known_site(gt_span *span, struct host_ring *ring, struct host_site *site)
{
    *span = begin_at_site(ring, site);
}

/* Here and in gt_span_end_fields, the fast path calls no function. */
void gt_span_begin_sized(gt_span *span, const char *name, size_t name_size, gt_operation_type type)
{
    struct thread_slot *slot = thread_slot();
    if (!thread_slot_is_mine(slot)) {
        begin_and_remember(span, name, type);
        return;
    }

    struct host_ring *ring = slot->ring;
    const struct recent_site *recent = recent_site_for(&ring->cache, name);
    int64_t now_ns;
    if (!recent_site_matches(recent, name, name_size, type)) {
        begin_and_remember(span, name, type);
    } else if (!host_ring_fits(ring, sizeof(struct host_record)) ||
               !quick_clock_try(&ring->clock, &now_ns)) {
        begin_at_known_site(span, ring, recent->site);
    } else {
        gt_span begun = {recent->site, host_ring_next_id(ring, 1), now_ns, slot};
        host_ring_put(ring, begin_record(begun));
        *span = begun;
    }
}

static bool take_options(void *copy, size_t size, const void *options, const char *type_name)
{
    if (options_copy(copy, size, options, type_name) == GT_OK)
        return true;
    LOG_WARNING_ONCE("a span is not traced: %s", gt_last_error());
    return false;
}

gt_span gt_span_begin(const struct gt_span_options *options)
{
    struct gt_span_options copy;
    if (!take_options(&copy, sizeof copy, options, "gt_span_options"))
        return (gt_span){0};

    return begin((struct site){
        .name = copy.name,
        .group = copy.category,
        .type = copy.type_name ? copy.type_name : type_word(copy.type),
        .level = (uint8_t)copy.level,
    });
}

NEVER_INLINE void end_slowly(void *site, uint64_t id, int64_t start_ns, void *writer)
{
    gt_span span = {site, id, start_ns, writer};
    if (is_traced(span))
        write_for(span, end_record(span, host_thread_now_ns()), NULL, 0);
}

/* The fast path does not check that tracing is on, since the next session skips stale records. */
void gt_span_end_fields(void *site, uint64_t id, int64_t start_ns, void *writer)
{
    const struct thread_slot *slot = writer;
    int64_t now_ns;
    if (LIKELY(slot) && thread_slot_is_mine(slot) &&
        host_ring_fits(slot->ring, sizeof(struct host_record)) &&
        quick_clock_try(&slot->ring->clock, &now_ns))
        host_ring_put(slot->ring, end_record((gt_span){site, id, start_ns, writer}, now_ns));
    else
        end_slowly(site, id, start_ns, writer);
}

void(gt_span_end)(gt_span span)
{
    gt_span_end_inline(span);
}

uint64_t gt_span_id(gt_span span)
{
    return span.id;
}

void gt_span_set_int(gt_span span, const char *key, int64_t value)
{
    set_detail(span, DETAIL_INT, key, (uint64_t)value);
}

void gt_span_set_uint(gt_span span, const char *key, uint64_t value)
{
    set_detail(span, DETAIL_UINT, key, value);
}

void gt_span_set_double(gt_span span, const char *key, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    set_detail(span, DETAIL_DOUBLE, key, bits);
}

void gt_span_set_bool(gt_span span, const char *key, bool value)
{
    set_detail(span, DETAIL_BOOL, key, value);
}

void gt_span_set_string(gt_span span, const char *key, const char *value)
{
    write_with_detail(span, (struct host_record){.type = HOST_DETAIL}, DETAIL_STRING, key, 0,
                      value);
}

void gt_span_set_value(gt_span span, uint64_t value)
{
    write_for(span, (struct host_record){.type = HOST_VALUE, .amount = value}, NULL, 0);
}

void gt_span_set_bytes(gt_span span, uint64_t bytes)
{
    write_for(span, (struct host_record){.type = HOST_BYTES, .amount = bytes}, NULL, 0);
}

void host_span_link(gt_span span, uint64_t id)
{
    write_for(span, (struct host_record){.type = HOST_LINK, .amount = id}, NULL, 0);
}

void host_span_add_details(gt_span span, const uint8_t *packed, size_t size)
{
    if (size)
        write_for(span, (struct host_record){.type = HOST_DETAIL}, packed, size);
}

void gt_span_fail(gt_span span, const char *reason)
{
    struct host_record record = {.type = HOST_FAIL};
    if (reason)
        write_with_detail(span, record, DETAIL_STRING, "error", 0, reason);
    else
        write_for(span, record, NULL, 0);
}

void gt_span_event(gt_span span, gt_level level, const char *message)
{
    level = level_or_default(level);
    if (!is_traced(span) || !level_passes(level))
        return;

    struct host_record record = {
        .type = HOST_LOG, .time_ns = host_thread_now_ns(), .amount = level};
    write_with_detail(span, record, DETAIL_STRING, "message", 0, message);
}

gt_span gt_launch_begin(const struct gt_launch *launch)
{
    static const char *const grid_keys[] = {"grid_x", "grid_y", "grid_z"};
    static const char *const block_keys[] = {"block_x", "block_y", "block_z"};

    struct gt_launch copy;
    if (!take_options(&copy, sizeof copy, launch, "gt_launch"))
        return (gt_span){0};

    gt_span span = GT_HOST_BEGIN_AS(copy.kernel, GT_OPERATION_KERNEL_LAUNCH);
    for (size_t axis = 0; axis < COUNT_OF(grid_keys); axis++) {
        if (copy.grid[axis])
            gt_span_set_uint(span, grid_keys[axis], copy.grid[axis]);
        if (copy.block[axis])
            gt_span_set_uint(span, block_keys[axis], copy.block[axis]);
    }
    gt_span_set_uint(span, "shared_bytes", copy.shared_bytes);
    gt_span_set_uint(span, "stream", copy.stream);
    return span;
}

void gt_launch_advance(gt_span launch, gt_launch_stage stage)
{
    if (!is_traced(launch) || (stage != GT_LAUNCH_SUBMITTED && stage != GT_LAUNCH_RUNNING))
        return;

    int64_t after_ns = host_thread_now_ns() - launch.start_ns;
    bool running = stage == GT_LAUNCH_RUNNING;
    gt_span_set_int(launch, running ? "running_after_ns" : "submitted_after_ns", MAX(after_ns, 0));
    gt_span_event(launch, GT_LEVEL_INFO, running ? "running" : "submitted");
}

gt_span gt_transfer_begin(const char *name, gt_direction direction, uint64_t bytes)
{
    gt_span span = begin((struct site){
        .name = name,
        .type = type_word(GT_OPERATION_MEMORY_TRANSFER),
        .direction = (uint8_t)((unsigned)direction < DIRECTIONS ? direction : GT_DIRECTION_UNKNOWN),
    });
    write_for(
        span,
        (struct host_record){.type = HOST_DESCRIBE, .time_ns = span.start_ns, .amount = bytes},
        NULL, 0);
    return span;
}

gt_span gt_collective_begin(const struct gt_collective *collective)
{
    struct gt_collective copy;
    if (!take_options(&copy, sizeof copy, collective, "gt_collective"))
        return (gt_span){0};

    gt_span span =
        gt_span_begin_at(copy.function, copy.category, GT_LEVEL_INFO, GT_OPERATION_COLLECTIVE);
    struct host_collective described = {
        copy.communicator, copy.sequence,    copy.count, copy.rank, copy.ranks,
        copy.peer,         copy.only_starts, "",         ""};
    if (copy.datatype)
        memcpy(described.datatype, copy.datatype,
               strnlen(copy.datatype, sizeof described.datatype - 1));
    if (copy.communicator_name)
        memcpy(described.name, copy.communicator_name,
               strnlen(copy.communicator_name, sizeof described.name - 1));

    struct host_record record = {
        .type = HOST_DESCRIBE, .time_ns = span.start_ns, .amount = copy.bytes};
    write_for(span, record, &described, sizeof described);
    return span;
}

static void write_message(enum event_kind kind, const char *name, uint64_t id, uint64_t bytes,
                          uint32_t priority)
{
    struct host_ring *ring;
    struct host_site *site =
        find_traced_site((struct site){.name = name, .kind = (uint8_t)kind}, &ring);
    if (!site)
        return;

    /* This reads CLOCK_MONOTONIC itself, so that a message is never received before it was sent. */
    struct host_record record = {.type = HOST_MESSAGE,
                                 .small = priority,
                                 .site = site,
                                 .id = id,
                                 .time_ns = quick_clock_true_ns(&ring->clock),
                                 .amount = bytes};
    host_ring_write(ring, record, NULL, 0);
}

void gt_message_send(const char *name, uint64_t id, uint64_t bytes, uint32_t priority)
{
    write_message(EVENT_SEND, name, id, bytes, priority);
}

void gt_message_receive(const char *name, uint64_t id, uint64_t bytes, uint32_t priority)
{
    write_message(EVENT_RECEIVE, name, id, bytes, priority);
}

void host_mark(const struct gt_span_options *options, const uint8_t *packed_details, size_t size)
{
    struct site mark = {.name = options->name,
                        .group = options->category,
                        .type = options->type_name,
                        .kind = EVENT_MARK};
    struct host_ring *ring;
    struct host_site *site = find_traced_site(mark, &ring);
    if (!site)
        return;

    struct host_record record = {
        .type = HOST_MESSAGE, .site = site, .time_ns = quick_clock_now_ns(&ring->clock)};
    host_ring_write(ring, record, packed_details, size);
}
