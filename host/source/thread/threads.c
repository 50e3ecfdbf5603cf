/* Drains the rings of host threads, in an order that takes each record after its span's begin. */
#include "source/thread/threads.h"

#include <stdlib.h>

#include "base/clock.h"

enum { MAX_ORPHANED_THREADS = 256 };

static void forget_all_open(void)
{
    EACH_RING (ring)
        host_events_forget_open(ring);
}

static uint64_t add_increase(struct host_threads *threads, enum trace_counter counter,
                             const uint64_t *total, uint64_t *seen)
{
    uint64_t count = __atomic_load_n(total, __ATOMIC_RELAXED);
    uint64_t increase = count - *seen;
    sink_add_count(threads->sink, counter, increase);
    *seen = count;
    return increase;
}

static bool must_wait(const struct host_record *record, const struct host_ring *ring)
{
    return host_record_is_foreign(record, ring) ||
           (record->type == HOST_END &&
            __atomic_load_n(host_pending_updates(record->id), __ATOMIC_RELAXED));
}

/* Whether the span's end directly follows its begin, so that it need never be listed as open. */
static bool ends_at_once(const struct host_record *begin, const struct host_record *next,
                         const struct host_ring *ring)
{
    return next->type == HOST_END && next->id == begin->id && !must_wait(next, ring);
}

/* Gives another source's record to its handler. `is_due` is for one that has waited its round. */
static void dispatch(struct host_threads *threads, const struct host_record *record, bool is_due)
{
    const struct open_handler *open = &threads->handlers[record->type - HOST_RECORD_TYPES];
    if (!open->handler)
        sink_add_count(threads->sink, COUNTER_UNPAIRED, 1);
    else if (!is_due && open->handler->is_deferred && open->handler->is_deferred(record))
        buffer_append(&threads->deferred, record, host_record_stride(record));
    else
        open->handler->take(open->state, record);
}

static void report_drops(struct host_threads *threads, struct host_ring *ring)
{
    uint32_t types = __atomic_exchange_n(&ring->dropped_types, 0, __ATOMIC_RELAXED);
    EACH_HANDLER (threads, open)
        if (types >> open->handler->type & 1 && open->handler->records_lost)
            open->handler->records_lost(open->state);
}

/* Returns the bytes taken. */
static uint64_t drain_ring(struct host_threads *threads, struct host_ring *ring)
{
    uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
    uint64_t first = ring->tail;
    uint64_t delivered = 0;
    ring->draining = true;

    /* Read after the head, so that a loss is known before the records that followed it. */
    if (__atomic_load_n(&ring->dropped_types, __ATOMIC_RELAXED))
        report_drops(threads, ring);

    for (uint64_t tail = first; tail != head;) {
        const struct host_record *record = host_ring_record_at(ring, tail);
        size_t stride = host_record_stride(record);
        tail += stride;
        if (UNLIKELY(record->type <= HOST_NEXT_BUFFER)) {
            if (record->type == HOST_NEXT_BUFFER)
                host_ring_leave_buffer(ring);
            __atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
            continue;
        }

        delivered++;
        if (record->type == HOST_BEGIN && tail != head &&
            ends_at_once(record, host_ring_record_at(ring, tail), ring)) {
            host_events_take_whole_span(threads, ring, host_ring_record_at(ring, tail));
            tail += sizeof *record;
            delivered++;
        } else if (record->type >= HOST_RECORD_TYPES) {
            dispatch(threads, record, false);
        } else if (!must_wait(record, ring)) {
            host_events_take(threads, ring, record);
        } else {
            buffer_append(&threads->deferred, record, stride);
        }
        __atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
    }

    sink_add_count(threads->sink, COUNTER_DELIVERED, delivered);
    uint64_t dropped = add_increase(threads, COUNTER_DROPPED, &ring->dropped, &ring->dropped_seen);
    sink_add_count(threads->sink, COUNTER_DROPPED_FROM_RINGS, dropped);
    add_increase(threads, COUNTER_PAUSED, &ring->paused, &ring->paused_seen);
    ring->draining = false;
    return head - first;
}

/* Returns the ring in which the id was made, or NULL if that ring is gone. */
static struct host_ring *ring_of(uint64_t id)
{
    EACH_RING (ring)
        if (ring->number == id >> HOST_ID_RING_SHIFT)
            return ring;
    return NULL;
}

bool host_threads_catch_up(struct host_threads *threads, uint64_t id)
{
    struct host_ring *ring = id ? ring_of(id) : NULL;
    return ring && !ring->draining && drain_ring(threads, ring) > 0;
}

/* Takes the deferred records. A span goes on the thread that began it, or on "exited" if gone. */
static void take_due(struct host_threads *threads)
{
    for (size_t offset = 0; offset < threads->due.size;) {
        struct host_record *record = (void *)(threads->due.bytes + offset);
        offset += host_record_stride(record);
        if (record->type >= HOST_RECORD_TYPES) {
            dispatch(threads, record, true);
            continue;
        }

        /* Updates made before the end have been read by now, but may be deferred themselves. */
        uint32_t *pending = host_pending_updates(record->id);
        if (record->type == HOST_END && __atomic_load_n(pending, __ATOMIC_RELAXED)) {
            record->type = HOST_DEFERRED_END;
            buffer_append(&threads->deferred, record, host_record_stride(record));
            continue;
        }
        if (host_record_is_update(record))
            __atomic_fetch_sub(pending, 1, __ATOMIC_RELAXED);

        struct host_ring *ring = ring_of(record->id);
        if (ring)
            host_events_take(threads, ring, record);
        else if (!host_record_is_update(record))
            host_events_take(threads, &(struct host_ring){.thread_name = "exited"}, record);
    }
    buffer_clear(&threads->due);
}

/* Frees an exited thread's ring. Other threads may still end its spans, so the newest are kept. */
static void retire(struct host_threads *threads, struct host_ring *ring, size_t *orphans)
{
    host_ring_free_buffer(ring);
    if (ring->open.count > 0 && ++*orphans <= MAX_ORPHANED_THREADS)
        return;

    sink_add_count(threads->sink, COUNTER_OVER_LIMIT, ring->open.count);
    host_events_forget_open(ring);
    host_rings_remove(ring);
}

/* A record about another thread's span is deferred a round, by when the begin has been read. */
static enum pressure drain_round(struct host_threads *threads)
{
    struct buffer empty = threads->due;
    threads->due = threads->deferred;
    threads->deferred = empty;

    enum pressure pressure = PRESSURE_IDLE;
    size_t orphans = 0;
    for (struct host_ring *ring = host_rings_first(), *next; ring; ring = next) {
        next = SLIST_NEXT(ring, link);
        bool exited = __atomic_load_n(&ring->exited, __ATOMIC_ACQUIRE);
        uint64_t dropped_ends = __atomic_load_n(&ring->dropped_ends, __ATOMIC_RELAXED);

        host_events_follow_name(threads, ring);
        uint64_t taken = drain_ring(threads, ring);
        if (taken)
            pressure = taken > ring->size / 64 ? PRESSURE_HEAVY : MAX(pressure, PRESSURE_LIGHT);

        /* An end was dropped and we cannot tell whose, so no span may be listed as open. */
        if (dropped_ends != ring->dropped_ends_seen)
            forget_all_open();
        ring->dropped_ends_seen = dropped_ends;

        if (exited)
            retire(threads, ring, &orphans);
    }

    take_due(threads);
    batcher_flush(&threads->batcher);
    return pressure;
}

static enum pressure drain(struct source *source, bool thorough)
{
    struct host_threads *threads = CONTAINER_OF(source, struct host_threads, source);
    int64_t began_ns = thorough ? clock_now_ns() : 0;
    enum pressure pressure = drain_round(threads);
    for (int more = 2; thorough && threads->deferred.size && more > 0; more--)
        drain_round(threads);

    EACH_HANDLER (threads, open)
        if (open->handler->end_drain)
            open->handler->end_drain(open->state, thorough, began_ns);
    return pressure;
}

static void set_paused(struct source *source, bool paused)
{
    struct host_threads *threads = CONTAINER_OF(source, struct host_threads, source);
    EACH_HANDLER (threads, open)
        if (open->handler->pause && (paused || threads->paused))
            open->handler->pause(open->state, paused);

    threads->paused = paused;
    host_set_state(paused ? HOST_PAUSED : HOST_ON);
}

void host_threads_open(struct host_threads *threads, struct catalog *catalog, struct sink *sink,
                       uint32_t process, size_t ring_bytes, int64_t wait_ns)
{
    static uint64_t sessions;

    *threads = (struct host_threads){
        .source = {.drain = drain, .list_open = host_events_list_open, .pause = set_paused},
        .catalog = catalog,
        .sink = sink,
        .process = process,
        .session = ++sessions,
        .batcher.sink = sink,
    };
    host_rings_start(ring_bytes, wait_ns);
    set_paused(&threads->source, false);
}

gt_status host_threads_add_handler(struct host_threads *threads,
                                   const struct record_handler *handler)
{
    unsigned number = (unsigned)handler->type - HOST_RECORD_TYPES;
    if (number >= HOST_HANDLERS || threads->handlers[number].handler)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "record type %u is not free for a source",
                    handler->type);

    void *state = handler->open(threads);
    threads->handlers[number] = (struct open_handler){state ? handler : NULL, state};
    return state ? GT_OK : FAIL_NO_MEMORY();
}

void host_threads_close(struct host_threads *threads)
{
    host_set_state(HOST_OFF);
    forget_all_open();
    buffer_free(&threads->deferred);
    buffer_free(&threads->due);
    batcher_free(&threads->batcher);
    EACH_HANDLER (threads, open)
        open->handler->close(open->state);
}
