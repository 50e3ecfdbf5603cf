/* Writes events to a temporary file, each as the words in which it differs from the one before, and
 * reads them back. That takes about a sixth of their size, and does not depend on their fields. */
#include "export/table/store.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/io/sorter.h"
#include "event/details.h"

enum {
    WORDS = sizeof(struct event) / sizeof(uint64_t),
    MAX_EVENT_BYTES = 1 + WORDS * VARINT_MAX_BYTES,
    PENDING_BYTES = 1 << 18
};

_Static_assert(WORDS <= 8, "one byte says which words changed");

union words {
    struct event event;
    uint64_t words[WORDS];
};

static struct store *store_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct store, sink);
}

static void count_rows(struct store *store, struct vector *rows, uint32_t number, uint64_t more)
{
    uint64_t *count = number < rows->count ? vector_at(rows, uint64_t, number)
                                           : vector_reach(rows, uint64_t, number);
    if (count)
        *count += more;
    else
        store->error = ENOMEM;
}

static void put_event(struct buffer *out, const union words *event, union words *previous)
{
    uint8_t *mask = buffer_reserve(out, MAX_EVENT_BYTES);
    if (!mask)
        return;

    uint8_t *next = mask + 1;
    unsigned changed = 0;
    for (size_t i = 0; i < WORDS; i++) {
        if (event->words[i] != previous->words[i]) {
            changed |= 1U << i;
            next = varint_write(next, zigzag((int64_t)(event->words[i] - previous->words[i])));
        }
    }
    *mask = (uint8_t)changed;
    *previous = *event;
    out->size += (size_t)(next - mask);
}

static void write_pending(struct store *store)
{
    if (store->pending.failed)
        store->error = ENOMEM;
    if (!store->error && store->pending.size &&
        ((!store->file && !(store->file = scratch_file_open())) ||
         fwrite(store->pending.bytes, store->pending.size, 1, store->file) != 1))
        store->error = errno;
    store->bytes.left += store->pending.size;
    store->pending.size = 0;
}

/* The opening of a lane is gputap's own record, and makes no row. */
static void put_batch(struct store *store, const struct batch *batch, bool is_open)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++)
        count += batch->events[i].kind != EVENT_CLAIM;
    if (!count || store->error)
        return;

    struct buffer *out = &store->pending;
    buffer_put_uint(out, count);
    buffer_put_uint(out, batch->track);
    buffer_put_uint(out, is_open);
    buffer_put_int(out, batch->place.block);
    buffer_put_int(out, batch->place.thread);
    buffer_put_int(out, batch->place.sm);

    union words previous = {.words = {0}};
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->kind == EVENT_CLAIM)
            continue;

        put_event(out, &(union words){.event = *event}, &previous);
        if (event->details) {
            struct reader details = details_of(batch, event);
            buffer_put_blob(out, details.next, details.left);
        }
        count_rows(store, &store->site_rows, event->site, 1);
    }

    store->rows += count;
    count_rows(store, &store->track_rows, batch->track, count);
    if (out->size >= PENDING_BYTES)
        write_pending(store);
}

void store_read_batch(struct reader *bytes, struct stored_batch *batch)
{
    batch->count = reader_uint_to(bytes, BATCH_EVENTS);
    batch->track = (uint32_t)reader_uint(bytes);
    batch->is_open = reader_uint(bytes);
    batch->place.block = reader_int(bytes);
    batch->place.thread = (int32_t)reader_int(bytes);
    batch->place.sm = (int32_t)reader_int(bytes);

    union words event = {.words = {0}};
    for (size_t i = 0; i < batch->count; i++) {
        bytes->left--;
        for (unsigned changed = *bytes->next++; changed; changed &= changed - 1)
            event.words[__builtin_ctz(changed)] += (uint64_t)reader_int(bytes);
        batch->events[i] = event.event;
        batch->details[i] = event.event.details ? reader_blob(bytes) : (struct reader){0};
    }
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    put_batch(store_of(sink), batch, false);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    store_of(sink)->counters[counter] += amount;
}

static void take_digest(struct sink *sink, const struct digest *digest)
{
    if (digest->key.scope == SCOPE_SITE)
        store_of(sink)->summarized += moments_events(&digest->summary->moments);
}

static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    if (!instances_replace(&store_of(sink)->open, process, spans))
        store_of(sink)->error = ENOMEM;
}

void store_init(struct store *store)
{
    *store = (struct store){.sink = {.events = take_events,
                                     .count = take_count,
                                     .digest = take_digest,
                                     .open_spans = take_open_spans,
                                     .wants_arguments = true}};
}

static void put_open(struct store *store, const struct instance *span)
{
    struct event event = {.time_ns = span->time_ns,
                          .duration_ns = MAX(span->duration_ns, 0),
                          .value = span->value,
                          .site = span->site,
                          .flags = span->has_value ? EVENT_HAS_VALUE : 0};
    struct batch batch = {.events = &event, .count = 1, .track = span->track, .place = span->place};
    put_batch(store, &batch, true);
}

gt_status store_close(struct store *store)
{
    vector_each (&store->open, const struct vector, spans)
        vector_each (spans, const struct instance, span)
            put_open(store, span);
    write_pending(store);
    buffer_free(&store->pending);
    if (store->error || !store->file)
        return scratch_file_status(store->error);

    void *mapped = fflush(store->file) == 0 ? mmap(NULL, store->bytes.left, PROT_READ, MAP_SHARED,
                                                   fileno(store->file), 0)
                                            : MAP_FAILED;
    if (mapped == MAP_FAILED)
        return scratch_file_status(errno);

    store->bytes.next = mapped;
    fclose(store->file);
    store->file = NULL;
    return GT_OK;
}

void store_free(struct store *store)
{
    if (store->bytes.next)
        munmap((void *)store->bytes.next, store->bytes.left);
    if (store->file)
        fclose(store->file);
    buffer_free(&store->pending);
    vector_free_nested(&store->open);
    vector_free(&store->site_rows);
    vector_free(&store->track_rows);
}
