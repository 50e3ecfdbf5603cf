/* Turns the span and message records of host threads into events, and keeps their open spans. */
#include "source/thread/threads.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "event/details.h"
#include "event/words.h"

/* Past this, a thread's oldest open spans are forgotten, though their ends still count. */
enum { MAX_OPEN = 4096, MAX_DETAILS_BYTES = 16384 };

struct open_span {
    struct event event;
    struct buffer details;
    uint64_t link; /* if not 0, the event gets this id in place of the span's */
    bool is_transfer;
};

static uint32_t site_number(struct host_threads *threads, struct host_site *site, bool as_log)
{
    uint32_t *number = &host_site_numbers(site, threads->session)[as_log];
    if (*number == NONE) {
        struct site entry = site->site;
        entry.kind = as_log ? EVENT_LOG : entry.kind;
        *number = catalog_add_site(threads->catalog, entry);
    }
    return *number;
}

static uint32_t track_number(struct host_threads *threads, struct host_ring *ring)
{
    if (UNLIKELY(!ring->track)) {
        char given[THREAD_NAME_BYTES];
        char name[THREAD_NAME_BYTES + 32];
        snprintf(name, sizeof name, "thread %" PRId64 " (%s)", ring->thread_id,
                 thread_name_find(ring->thread_id, given) ? given : ring->thread_name);
        struct track track = {.name = name,
                              .role = THREAD_ROLE,
                              .number = (uint64_t)ring->thread_id,
                              .process = threads->process,
                              .device = NONE,
                              .origin = ORIGIN_HOST};
        ring->track = catalog_add_track(threads->catalog, track) + 1;
    }
    return ring->track - 1;
}

void host_events_follow_name(struct host_threads *threads, struct host_ring *ring)
{
    uint32_t changes = thread_name_changes(ring->thread_id);
    if (changes != ring->name_changes_seen && ring->track) {
        ring->track = 0;
        track_number(threads, ring);
    }
    ring->name_changes_seen = changes;
}

static struct open_span *find_open(const struct host_ring *ring, uint64_t id)
{
    for (size_t above = ring->open.count; above > 0; above--) {
        struct open_span *span = vector_at(&ring->open, struct open_span, above - 1);
        if (span->event.id == id)
            return span;
    }
    return NULL;
}

static void forget_open(struct host_ring *ring, struct open_span *first, size_t count)
{
    if (count == 0)
        return;

    for (size_t i = 0; i < count; i++)
        buffer_free(&first[i].details);
    ring->open.count -= count;

    size_t after = (size_t)(vector_at(&ring->open, struct open_span, ring->open.count) - first);
    if (after)
        memmove(first, first + count, after * sizeof *first);
}

void host_events_forget_open(struct host_ring *ring)
{
    forget_open(ring, ring->open.items, ring->open.count);
}

static void emit(struct host_threads *threads, struct host_ring *ring, const struct event *event,
                 const struct buffer *details)
{
    if (threads->paused)
        sink_add_count(threads->sink, COUNTER_PAUSED, 1);
    else
        batcher_add(&threads->batcher, track_number(threads, ring), NOWHERE, event, details);
}

static void take_update(struct host_threads *threads, struct open_span *span,
                        const struct host_record *record)
{
    size_t rest_size = record->size - sizeof *record;
    if (!span || span->details.size + rest_size > MAX_DETAILS_BYTES)
        sink_add_count(threads->sink, COUNTER_OVER_LIMIT, 1);
    else
        buffer_append(&span->details, record + 1, rest_size);

    if (span && record->type == HOST_VALUE) {
        span->event.value = record->amount;
        span->event.flags |= EVENT_HAS_VALUE;
    }
    if (span && record->type == HOST_BYTES)
        span->event.bytes = record->amount;
    if (span && record->type == HOST_FAIL)
        span->event.flags |= EVENT_FAILED;
}

/* Links a span to the GPU's work. A copy call also counts towards the innermost open transfer. */
static void take_link(struct host_threads *threads, struct host_ring *ring,
                      const struct host_record *record)
{
    struct open_span *span = find_open(ring, record->id);
    if (!span)
        return;

    span->link = record->amount;
    if (text_compare(record->site->site.type, operation_words[GT_OPERATION_MEMORY_TRANSFER]) != 0)
        return;

    while (span != ring->open.items && !span->is_transfer)
        span--;
    if (span->is_transfer)
        sink_served(threads->sink, span->event.id, record->amount);
}

static void describe_collective(struct host_threads *threads, struct operation *operation,
                                struct buffer *details, const struct host_collective *collective)
{
    struct member member = {.key = {collective->communicator, threads->process, collective->rank},
                            .name = *collective->name ? collective->name : NULL,
                            .size = collective->ranks,
                            .device = NONE};
    operation->member = catalog_add_member(threads->catalog, member);
    operation->peer = (int32_t)(collective->peer - 1);
    operation->sequence = collective->sequence;
    operation->count = collective->count;
    operation->timing = collective->only_starts ? TIMING_NONE : TIMING_HOST;
    if (*collective->datatype)
        operation->datatype = text_intern(&threads->catalog->names, collective->datatype);

    details_put_uint(details, "communicator", collective->communicator);
    if (collective->sequence)
        details_put_uint(details, "sequence", collective->sequence - 1);
    if (collective->peer)
        details_put_uint(details, "peer", collective->peer - 1);
}

/* Marks an open span as a transfer or a collective, and tells the sinks that it has begun. */
static void take_description(struct host_threads *threads, struct open_span *span,
                             const struct host_record *record)
{
    if (!span)
        return;

    span->event.bytes = record->amount;
    span->is_transfer = record->size == sizeof *record;
    struct operation operation = {OPERATION_UNMEASURED,
                                  .site = span->event.site,
                                  .process = threads->process,
                                  .member = NONE,
                                  .peer = -1,
                                  .id = record->id,
                                  .bytes = record->amount,
                                  .timing = TIMING_HOST,
                                  .start_ns = record->time_ns};
    if (!span->is_transfer)
        describe_collective(threads, &operation, &span->details, (const void *)(record + 1));
    if (!threads->paused)
        sink_begun(threads->sink, &operation);
}

static struct event event_of(struct host_threads *threads, const struct host_record *record)
{
    uint32_t site = site_number(threads, record->site, record->type == HOST_LOG);
    return (struct event){.time_ns = record->time_ns,
                          .id = record->id,
                          .site = site,
                          .kind = record->site->site.kind};
}

static void take_begin(struct host_threads *threads, struct host_ring *ring,
                       const struct host_record *record)
{
    if (ring->open.count == MAX_OPEN) {
        forget_open(ring, ring->open.items, MAX_OPEN / 4);
        sink_add_count(threads->sink, COUNTER_OVER_LIMIT, MAX_OPEN / 4);
    }

    struct open_span *span = vector_push(&ring->open, struct open_span);
    if (span)
        span->event = event_of(threads, record);
}

/* `span` is NULL if its begin was dropped, forgotten or skipped. The end record is enough then. */
static void take_end(struct host_threads *threads, struct host_ring *ring, struct open_span *span,
                     const struct host_record *record)
{
    struct event event = span ? span->event : event_of(threads, record);
    if (span && span->link)
        event.id = span->link;

    event.time_ns = (int64_t)record->amount;
    event.duration_ns = MAX(record->time_ns - event.time_ns, 0);
    emit(threads, ring, &event, span ? &span->details : NULL);
    forget_open(ring, span, span != NULL);
}

static void take_instant(struct host_threads *threads, struct host_ring *ring,
                         const struct host_record *record)
{
    struct event event = event_of(threads, record);
    if (record->type == HOST_LOG) {
        event.kind = EVENT_LOG;
        event.value = record->amount;
    } else {
        event.value = record->small;
        event.bytes = record->amount;
    }

    struct buffer rest = {.bytes = (uint8_t *)(record + 1), .size = record->size - sizeof *record};
    emit(threads, ring, &event, &rest);
}

void host_events_take(struct host_threads *threads, struct host_ring *ring,
                      const struct host_record *record)
{
    switch (record->type) {
    case HOST_BEGIN:
        take_begin(threads, ring, record);
        break;
    case HOST_END:
    case HOST_DEFERRED_END:
        take_end(threads, ring, record->small ? find_open(ring, record->id) : NULL, record);
        break;
    case HOST_LOG:
    case HOST_MESSAGE:
        take_instant(threads, ring, record);
        break;
    case HOST_LINK:
        take_link(threads, ring, record);
        break;
    case HOST_DESCRIBE:
        take_description(threads, find_open(ring, record->id), record);
        break;
    default:
        take_update(threads, find_open(ring, record->id), record);
    }
}

void host_events_take_whole_span(struct host_threads *threads, struct host_ring *ring,
                                 const struct host_record *end)
{
    take_end(threads, ring, NULL, end);
}

void host_events_list_open(struct source *source, struct vector *spans)
{
    struct host_threads *threads = CONTAINER_OF(source, struct host_threads, source);
    int64_t now_ns = clock_now_ns();
    EACH_RING (ring) {
        vector_each (&ring->open, const struct open_span, open) {
            struct instance span = {
                .time_ns = open->event.time_ns,
                .duration_ns = MAX(now_ns - open->event.time_ns, 0),
                .value = open->event.value,
                .has_value = open->event.flags & EVENT_HAS_VALUE,
                .place = NOWHERE,
                .site = open->event.site,
                .track = track_number(threads, ring),
            };
            instances_add(spans, &span);
        }
    }
}
