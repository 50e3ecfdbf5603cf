/* Each host thread's ring: written by that thread, and read by the polling thread. */
#ifndef SOURCE_THREAD_RING_H
#define SOURCE_THREAD_RING_H

#include <sys/queue.h>

#include "base/quick_clock.h"
#include "source/thread/sites.h"

enum host_record_type {
    HOST_PAD, /* to the ring's end; only `size` and `type` are there */
    HOST_BEGIN,
    HOST_END,          /* `amount` is the start, so that no loss can make a duration wrong */
    HOST_DETAIL,       /* a packed detail follows */
    HOST_VALUE,        /* in `amount` */
    HOST_BYTES,        /* in `amount` */
    HOST_LINK,         /* `amount` is the id that its event is to have */
    HOST_FAIL,         /* a packed detail may follow */
    HOST_LOG,          /* the level in `amount`, and a packed detail */
    HOST_DEFERRED_END, /* an end that the polling thread has held back for a round */
    HOST_MESSAGE,      /* bytes in `amount`, priority in `small`; or a mark, and packed details */
    HOST_DESCRIBE,     /* bytes in `amount`; of a collective, a struct host_collective follows */
    HOST_RECORD_TYPES
};

/* The types after those belong to other sources, which give the fields their own meanings. */
enum { HOST_HANDLERS = 16 };
#define HOST_HANDLER_TYPE(number) (HOST_RECORD_TYPES + (number))

struct host_record {
    uint16_t size; /* with what follows, before rounding up to 8 */
    uint16_t type;
    uint32_t small; /* of HOST_END: whether the begin was written */
    union {
        struct host_site *site;
        uint64_t parent;
    };
    uint64_t id; /* a span's id starts with the number of the ring that it began in */
    int64_t time_ns;
    uint64_t amount;
};

struct host_collective {
    uint64_t communicator;
    uint64_t sequence;
    uint64_t count;
    uint32_t rank;
    uint32_t ranks;
    uint32_t peer;
    bool only_starts;
    char datatype[32];
    char name[67];
};

enum { HOST_ID_RING_SHIFT = 40, THREAD_SLOT_BITS = 10 };
enum { HOST_LINE_BYTES = 64, HOST_PREFETCH_BYTES = 1024 };

struct host_ring {
    /* The writer's. Its positions count bytes from the first lap's start. */
    uint64_t cursor;
    uint64_t limit;       /* records fit up to here, in this lap */
    uintptr_t lap_origin; /* the address that position 0 would have in this lap */
    uint64_t next_id;
    struct quick_clock clock;
    uint64_t known_tail;
    bool gave_up;
    struct host_site_cache cache;

    /* What it tells the polling thread, whose reading takes the cache line away. All atomic. */
    char before_head[HOST_LINE_BYTES];
    uint64_t head;
    uint64_t dropped;
    uint64_t paused;
    uint64_t dropped_ends;
    uint32_t dropped_types; /* a bit for each type of record; the polling thread clears it */

    /* Fixed. */
    uint8_t *bytes;
    size_t size;
    uint64_t number;
    int64_t thread_id;
    char thread_name[16];
    SLIST_ENTRY(host_ring) link; /* under host_rings_lock */

    /* The polling thread's, on other cache lines. */
    char apart[HOST_LINE_BYTES];
    uint64_t tail; /* atomic */
    bool exited;   /* atomic, and set by the writer */
    uint64_t dropped_seen;
    uint64_t paused_seen;
    uint64_t dropped_ends_seen;
    bool draining;
    uint32_t track; /* + 1 */
    uint32_t name_changes_seen;
    struct vector open;
};

/* How many additions to spans, made on threads other than theirs, have yet to be applied. Atomic,
 * and shared by spans whose ids collide. A span's end is held back while its count is not 0. */
uint32_t *host_additions_under_way(uint64_t id);

static inline size_t host_stride(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static inline size_t host_record_stride(const struct host_record *record)
{
    return host_stride(record->size);
}

static inline bool host_record_is_addition(const struct host_record *record)
{
    return record->type >= HOST_DETAIL && record->type <= HOST_FAIL;
}

static inline bool host_record_is_foreign(const struct host_record *record,
                                          const struct host_ring *ring)
{
    return record->type != HOST_MESSAGE && record->id >> HOST_ID_RING_SHIFT != ring->number;
}

enum host_state { HOST_OFF, HOST_ON, HOST_PAUSED };

/* Atomic. */
extern enum host_state host_state INTERNAL;

static inline enum host_state host_get_state(void)
{
    return __atomic_load_n(&host_state, __ATOMIC_ACQUIRE);
}

static inline void host_set_state(enum host_state state)
{
    __atomic_store_n(&host_state, state, __ATOMIC_RELEASE);
    host_next_epoch();
}

/* The settings are for rings made from now on. What an earlier session left unread is dropped. */
void host_rings_start(size_t ring_bytes, int64_t wait_ns);

/* Makes rings ahead of need, so that the next threads to write allocate nothing. */
void host_rings_prepare(unsigned count);

/* A thread finds its ring without a call, at a seat that follows from its identity. One whose seat
 * is taken goes the longer way. */
extern struct thread_slot {
    uintptr_t thread;       /* atomic; 0 if it is free */
    struct host_ring *ring; /* that thread's alone to touch */
} thread_slots[1 << THREAD_SLOT_BITS] INTERNAL;

static inline uintptr_t host_thread_identity(void)
{
#ifdef __x86_64__
    uintptr_t control_block;
    __asm__("mov %%fs:0, %0" : "=r"(control_block));
    return control_block;
#else
    return (uintptr_t)pthread_self();
#endif
}

static inline struct thread_slot *thread_slot(void)
{
    return &thread_slots[host_spread(host_thread_identity(), THREAD_SLOT_BITS)];
}

static inline bool thread_slot_is_mine(const struct thread_slot *seat)
{
    return LIKELY(__atomic_load_n(&seat->thread, __ATOMIC_RELAXED) == host_thread_identity());
}

/* The calling thread's ring, or NULL if it cannot have one. */
struct host_ring *host_ring_mine(void);

/* The time, by the calling thread's clock if it has a ring. It makes none, which takes long. */
int64_t host_thread_now_ns(void);

/* The next multiple of `step`, a power of two, that leaves that many ids free. */
static inline uint64_t host_ring_next_id(struct host_ring *ring, uint64_t step)
{
    uint64_t id = (ring->next_id + step) & -step;
    ring->next_id = id + step - 1;
    return id;
}

/* Writes a record followed by `rest`. Returns false if the ring was full, and it was dropped. */
bool host_ring_write(struct host_ring *ring, struct host_record record, const void *rest,
                     size_t rest_size);

/* What a writer does when its ring is full. The last eighth of a ring is a reserve. */
enum ring_policy {
    RING_AS_SET,      /* drops the record or waits, as the when_full setting says */
    RING_AWAITED_END, /* the same, but may use the reserve: it ends a span that is listed as open */
    RING_NEVER_WAIT,
    RING_WAIT_LONG /* waits a second or more, on a thread that the job is not waiting for */
};

/* To write in place, a source checks that the record fits or else makes room, fills in
 * host_ring_next_record, and publishes it. host_ring_make_room returns false for a drop. */
static inline bool host_ring_fits(const struct host_ring *ring, size_t size)
{
    return LIKELY(ring->cursor + host_stride(size) <= ring->limit);
}

bool host_ring_make_room(struct host_ring *ring, size_t size, uint16_t type,
                         enum ring_policy policy);

static inline void host_prefetch_to_write(uintptr_t address)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    PREFETCH((void *)address, 1);
#endif
}

/* The polling thread read the lines ahead last, and getting one back takes longer than a record. */
static inline struct host_record *host_ring_next_record(const struct host_ring *ring, size_t size)
{
    uintptr_t slot = ring->lap_origin + ring->cursor;
    for (size_t offset = 0; offset < size; offset += HOST_LINE_BYTES)
        host_prefetch_to_write(slot + offset + HOST_PREFETCH_BYTES);
    return (struct host_record *)slot;
}

/* Pairs with the polling thread's acquire of the head. */
static inline void host_ring_publish(struct host_ring *ring, size_t size)
{
    ring->cursor += host_stride(size);
    __atomic_store_n(&ring->head, ring->cursor, __ATOMIC_RELEASE);
}

/* Field by field, since a copy of the whole would go through the stack and stall. */
ALWAYS_INLINE void host_record_fill(struct host_record *slot, struct host_record record,
                                    size_t size)
{
    slot->size = (uint16_t)size;
    slot->type = record.type;
    slot->small = record.small;
    slot->parent = record.parent;
    slot->id = record.id;
    slot->time_ns = record.time_ns;
    slot->amount = record.amount;
}

/* For a record that fits, and has nothing after it. */
ALWAYS_INLINE void host_ring_put(struct host_ring *ring, struct host_record record)
{
    host_record_fill(host_ring_next_record(ring, sizeof record), record, sizeof record);
    host_ring_publish(ring, sizeof record);
}

/* In span.c. */
void host_span_link(gt_span span, uint64_t id);
void host_span_add_details(gt_span span, const uint8_t *packed, size_t size);
void host_mark(const struct gt_span_options *options, const uint8_t *packed_details, size_t size);

static inline void host_ring_count(uint64_t *counter)
{
    __atomic_store_n(counter, *counter + 1, __ATOMIC_RELAXED);
}

/* For the polling thread, which alone removes rings and so may walk the list without the lock. */
struct host_ring *host_rings_first(void);
void host_rings_remove(struct host_ring *ring);

#define EACH_RING(ring) \
    for (struct host_ring *ring = host_rings_first(); ring; (ring) = SLIST_NEXT(ring, link))

/* Guards the list of rings, and is held across a fork. The child then forgets every ring. */
extern pthread_mutex_t host_rings_lock INTERNAL;
void host_rings_forget(void);

#endif
