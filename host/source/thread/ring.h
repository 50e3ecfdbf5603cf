/* The ring buffer that each host thread writes its records to, and the polling thread reads. */
#ifndef SOURCE_THREAD_RING_H
#define SOURCE_THREAD_RING_H

#include <sys/queue.h>

#include "base/quick_clock.h"
#include "source/thread/sites.h"

enum host_record_type {
    HOST_PAD,         /* fills the rest of the ring; it has only `size` and `type` */
    HOST_NEXT_BUFFER, /* the ring goes on in another buffer; it has the same two fields */
    HOST_BEGIN,
    HOST_END,          /* `amount` is the start, so a lost begin cannot spoil the duration */
    HOST_DETAIL,       /* a packed detail follows */
    HOST_VALUE,        /* the span's value is in `amount` */
    HOST_BYTES,        /* the span's size in bytes is in `amount` */
    HOST_LINK,         /* `amount` is the id of the GPU's work that the span caused */
    HOST_FAIL,         /* a packed detail may follow */
    HOST_LOG,          /* the level is in `amount`, and a packed detail follows */
    HOST_DEFERRED_END, /* an end that the polling thread has held back for a round */
    HOST_MESSAGE,      /* bytes in `amount`, priority in `small`; or a mark with details */
    HOST_DESCRIBE,     /* bytes in `amount`; for a collective, a host_collective follows */
    HOST_RECORD_TYPES
};

/* Higher types belong to other sources' handlers, which give the fields their own meanings. */
enum { HOST_HANDLERS = 16 };
#define HOST_HANDLER_TYPE(number) (HOST_RECORD_TYPES + (number))

struct host_record {
    uint16_t size; /* in bytes, with the data that follows, before rounding up to 8 */
    uint16_t type;
    uint32_t small; /* depends on the type; in HOST_END, whether the begin was written */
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
    /* Only the writer uses these. A position counts bytes since the start of the first lap. */
    uint64_t cursor;
    uint64_t limit;       /* records fit up to here, in this lap */
    uintptr_t lap_origin; /* the address that position 0 would have in this lap */
    uint64_t next_id;
    struct quick_clock clock;
    uint8_t *bytes;      /* the buffer that is being written */
    uint64_t known_tail; /* or where that buffer's records start, if that is later */
    bool gave_up;        /* a wait for room timed out, and nothing has been drained since */
    struct host_site_cache cache;

    /* The writer publishes these atomics. The padding keeps them off its own cache lines. */
    char before_head[HOST_LINE_BYTES];
    uint64_t head;
    uint64_t dropped;
    uint64_t paused; /* records left out during a pause */
    uint64_t dropped_ends;
    uint32_t dropped_types; /* a bit for each type of record; the polling thread clears it */

    /* These are set when the ring is made. */
    size_t size;
    uint64_t number;
    int64_t thread_id;
    char thread_name[16];
    SLIST_ENTRY(host_ring) link; /* under host_rings_lock */

    /* The polling thread uses these. The padding keeps them on separate cache lines. */
    char before_tail[HOST_LINE_BYTES];
    uint64_t tail;       /* atomic */
    bool exited;         /* atomic, and set by the writer */
    uint8_t *read_bytes; /* the buffer that the tail is in */
    uint64_t dropped_seen;
    uint64_t paused_seen;
    uint64_t dropped_ends_seen;
    bool draining;
    uint32_t track; /* the track's number + 1, or 0 until it has one */
    uint32_t name_changes_seen;
    struct vector open; /* the thread's open spans, oldest first */
};

/* An update sets a detail, value, size, link or failure on an open span. This returns the atomic
 * count of a span's updates that other threads have written and that are not yet applied. The
 * span's end is deferred while it is not 0. Spans whose ids collide share a count. */
uint32_t *host_pending_updates(uint64_t id);

static inline size_t host_stride(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static inline size_t host_record_stride(const struct host_record *record)
{
    return host_stride(record->size);
}

static inline bool host_record_is_update(const struct host_record *record)
{
    return record->type >= HOST_DETAIL && record->type <= HOST_FAIL;
}

/* Whether the record is about a span that another thread began. */
static inline bool host_record_is_foreign(const struct host_record *record,
                                          const struct host_ring *ring)
{
    return record->type != HOST_MESSAGE && record->id >> HOST_ID_RING_SHIFT != ring->number;
}

enum host_state { HOST_OFF, HOST_ON, HOST_PAUSED };

extern enum host_state host_state INTERNAL; /* atomic */

static inline enum host_state host_get_state(void)
{
    return __atomic_load_n(&host_state, __ATOMIC_ACQUIRE);
}

static inline void host_set_state(enum host_state state)
{
    __atomic_store_n(&host_state, state, __ATOMIC_RELEASE);
    host_next_epoch();
}

/* Sets the size of new rings and the wait for room, and drops what an earlier session left. */
void host_rings_start(size_t ring_bytes, int64_t wait_ns);

/* Until that time, a thread that comes to write a record waits. 0 lets the threads go on. This is
 * safe in a signal handler. */
void host_rings_hold(int64_t until_ns);

/* Makes rings ahead of need, so that the next threads to write allocate nothing. */
void host_rings_prepare(unsigned count);

/* A thread finds its ring without a call, in the slot that its identity hashes to. If another
 * thread has that slot, it falls back on pthread_getspecific. */
extern struct thread_slot {
    uintptr_t thread;       /* atomic; 0 if it is free, and odd after a hold */
    struct host_ring *ring; /* only that thread touches it */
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
    return &thread_slots[hash_address(host_thread_identity(), THREAD_SLOT_BITS)];
}

static inline bool thread_slot_is_mine(const struct thread_slot *slot)
{
    return LIKELY(__atomic_load_n(&slot->thread, __ATOMIC_RELAXED) == host_thread_identity());
}

/* Returns the calling thread's ring, which it creates if need be, or NULL if that fails. */
struct host_ring *host_ring_mine(void);

/* Reads the calling thread's clock. It falls back on the system's rather than create a ring. */
int64_t host_thread_now_ns(void);

/* Reserves `step` ids, where `step` is a power of two, and returns the first, a multiple of it. */
static inline uint64_t host_ring_next_id(struct host_ring *ring, uint64_t step)
{
    uint64_t id = (ring->next_id + step) & -step;
    ring->next_id = id + step - 1;
    return id;
}

/* Writes a record followed by `rest`. Returns false if the ring was full, and it was dropped. */
bool host_ring_write(struct host_ring *ring, struct host_record record, const void *rest,
                     size_t rest_size);

/* What a writer does when its ring is full. The last eighth of a ring is a reserve. A writer that
 * would not wait moves on to a new buffer, and drops records only when the process has its most. */
enum ring_policy {
    RING_AS_CONFIGURED, /* drops the record or waits, as the when_full setting says */
    RING_AWAITED_END, /* the same, but may use the reserve: it ends a span that is listed as open */
    RING_NEVER_WAIT,
    RING_WAIT_LONG /* waits a second or more, on a thread that the job is not waiting for */
};

/* To write in place, a source calls host_ring_reserve, which returns false for a drop, fills in
 * host_ring_next_record, and calls host_ring_publish. */
static inline bool host_ring_fits(const struct host_ring *ring, size_t size)
{
    return LIKELY(ring->cursor + host_stride(size) <= ring->limit);
}

bool host_ring_make_room(struct host_ring *ring, size_t size, uint16_t type,
                         enum ring_policy policy);

ALWAYS_INLINE bool host_ring_reserve(struct host_ring *ring, size_t size, uint16_t type,
                                     enum ring_policy policy)
{
    return host_ring_fits(ring, size) || host_ring_make_room(ring, size, type, policy);
}

static inline void host_prefetch_to_write(uintptr_t address)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    PREFETCH((void *)address, 1);
#endif
}

/* The polling thread last read the cache lines ahead, so they are prefetched to avoid a stall. */
static inline struct host_record *host_ring_next_record(const struct host_ring *ring, size_t size)
{
    uintptr_t slot = ring->lap_origin + ring->cursor;
    for (size_t offset = 0; offset < size; offset += HOST_LINE_BYTES)
        host_prefetch_to_write(slot + offset + HOST_PREFETCH_BYTES);
    return (struct host_record *)slot;
}

/* The release pairs with the polling thread's acquire of the head. */
static inline void host_ring_publish(struct host_ring *ring, size_t size)
{
    ring->cursor += host_stride(size);
    __atomic_store_n(&ring->head, ring->cursor, __ATOMIC_RELEASE);
}

/* Copies field by field, since copying the whole struct would go through the stack and stall. */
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

/* Writes and publishes a record that is known to fit, and has no data after it. */
ALWAYS_INLINE void host_ring_put(struct host_ring *ring, struct host_record record)
{
    host_record_fill(host_ring_next_record(ring, sizeof record), record, sizeof record);
    host_ring_publish(ring, sizeof record);
}

/* span.c: what other sources can do beyond the public calls. */
void host_span_link(gt_span span, uint64_t id);
void host_span_add_details(gt_span span, const uint8_t *packed, size_t size);
void host_mark(const struct gt_span_options *options, const uint8_t *packed_details, size_t size);

/* names.c: any thread may name any other, at any time. Longer names are cut. */
enum { THREAD_NAME_BYTES = 112 };
extern pthread_mutex_t thread_names_lock INTERNAL; /* a forked child resets it */
void thread_name_set(int64_t thread_id, const char *name);
bool thread_name_find(int64_t thread_id, char name[THREAD_NAME_BYTES]);
/* Returns a number that changes whenever this thread's name may have. It takes no lock. */
uint32_t thread_name_changes(int64_t thread_id);

static inline void host_ring_count(uint64_t *counter)
{
    __atomic_store_n(counter, *counter + 1, __ATOMIC_RELAXED);
}

/* For the polling thread, which alone removes rings and so may walk the list without the lock. */
struct host_ring *host_rings_first(void);
/* These are for the ring of a thread that has exited. The second keeps the ring's struct for a
 * later thread, and does nothing if the list is locked. */
void host_ring_free_buffer(struct host_ring *ring);
void host_rings_remove(struct host_ring *ring);

static inline const struct host_record *host_ring_record_at(const struct host_ring *ring,
                                                            uint64_t position)
{
    return (const void *)(ring->read_bytes + (position & (ring->size - 1)));
}

/* At a HOST_NEXT_BUFFER: frees the buffer that has been read, and goes on to the next. */
void host_ring_leave_buffer(struct host_ring *ring);

#define EACH_RING(ring) \
    for (struct host_ring *ring = host_rings_first(); ring; (ring) = SLIST_NEXT(ring, link))

/* Guards the list of rings, and is held across a fork. The child then forgets every ring. */
extern pthread_mutex_t host_rings_lock INTERNAL;
void host_rings_forget(void);

#endif
