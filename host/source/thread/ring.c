/* Creates, writes and removes the rings of host threads. */
#include "source/thread/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/status.h"

_Static_assert(HOST_HANDLER_TYPE(HOST_HANDLERS) <= 32, "dropped_types has a bit for each type");

enum host_state host_state;
struct thread_slot thread_slots[1 << THREAD_SLOT_BITS];
pthread_mutex_t host_rings_lock = PTHREAD_MUTEX_INITIALIZER;

static SLIST_HEAD(, host_ring) rings, spare_rings, unused_rings;
static unsigned spare_count;
static uint64_t rings_made;
static size_t ring_size;

/* These are atomic. */
static int64_t longest_wait_ns;
static int64_t held_until_ns;
static size_t extra_bytes; /* in full buffers that writers have left, and that await reading */

/* A burst outruns the polling thread, above all when that is asleep. These bound the extra buffers
 * that all the process's rings may then have. */
enum { MAX_EXTRA_BUFFERS = 16, MAX_EXTRA_BYTES = 64 << 20 };

/* A hold sets this bit in each slot's thread, which takes the threads off their fast paths. */
enum { SLOT_HELD = 1 };

/* Holds each thread's ring. In a library opened with dlopen, a _Thread_local variable would either
 * be allocated at its first use, or need static TLS space, which may make the dlopen fail. */
static pthread_key_t ring_key;
static bool has_key;

uint32_t *host_pending_updates(uint64_t id)
{
    static uint32_t counts[4096];
    return &counts[(id + (id >> HOST_ID_RING_SHIFT) * 613) % COUNT_OF(counts)];
}

/* The acquire pairs with the release in thread_exits, by the slot's previous owner. */
static void claim_thread_slot(struct host_ring *ring)
{
    uintptr_t nobody = 0;
    struct thread_slot *slot = thread_slot();
    if (__atomic_compare_exchange_n(&slot->thread, &nobody, host_thread_identity(), false,
                                    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        slot->ring = ring;
}

static bool owns_slot(void)
{
    uintptr_t thread = __atomic_load_n(&thread_slot()->thread, __ATOMIC_RELAXED);
    return (thread & ~(uintptr_t)SLOT_HELD) == host_thread_identity();
}

void host_rings_hold(int64_t until_ns)
{
    __atomic_store_n(&held_until_ns, until_ns, __ATOMIC_SEQ_CST);
    for (size_t i = 0; until_ns && i < COUNT_OF(thread_slots); i++) {
        uintptr_t thread = __atomic_load_n(&thread_slots[i].thread, __ATOMIC_RELAXED);
        if (thread)
            __atomic_compare_exchange_n(&thread_slots[i].thread, &thread, thread | SLOT_HELD, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    }
}

/* The slot is restored first, so that a hold either marks it again or is seen here. */
static void wait_while_held(void)
{
    if (owns_slot())
        __atomic_store_n(&thread_slot()->thread, host_thread_identity(), __ATOMIC_SEQ_CST);
    while (UNLIKELY(__atomic_load_n(&held_until_ns, __ATOMIC_SEQ_CST)) &&
           clock_now_ns() < __atomic_load_n(&held_until_ns, __ATOMIC_RELAXED))
        clock_sleep_ns(200 * NS_PER_US);
}

/* A buffer is followed by a pointer, to the next buffer of its ring. The polling thread frees
 * buffers, so they are mapped, for the reason in base/heap.h. */
static uint8_t *allocate_buffer(size_t size)
{
    void *bytes = mmap(NULL, size + sizeof(uint8_t *), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static void free_buffer(uint8_t *bytes, size_t size)
{
    if (bytes)
        munmap(bytes, size + sizeof bytes);
}

void host_ring_free_buffer(struct host_ring *ring)
{
    free_buffer(ring->bytes, ring->size);
    ring->bytes = ring->read_bytes = NULL;
}

void host_ring_leave_buffer(struct host_ring *ring)
{
    uint8_t *read = ring->read_bytes;
    memcpy((void *)&ring->read_bytes, read + ring->size, sizeof read);
    free_buffer(read, ring->size);
    __atomic_fetch_sub(&extra_bytes, ring->size, __ATOMIC_RELAXED);
}

static void discard_records(struct host_ring *ring)
{
    uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->tail; tail != head;) {
        const struct host_record *record = host_ring_record_at(ring, tail);
        tail += host_record_stride(record);
        if (record->type == HOST_NEXT_BUFFER)
            host_ring_leave_buffer(ring);
    }
    __atomic_store_n(&ring->tail, head, __ATOMIC_RELEASE);
}

static void thread_exits(void *ring)
{
    if (owns_slot())
        __atomic_store_n(&thread_slot()->thread, 0, __ATOMIC_RELEASE);

    /* Pairs with the polling thread's acquire: nothing more will be written. */
    __atomic_store_n(&((struct host_ring *)ring)->exited, true, __ATOMIC_RELEASE);
}

void host_rings_start(size_t ring_bytes, int64_t wait_ns)
{
    if (!has_key)
        has_key = pthread_key_create(&ring_key, thread_exits) == 0;
    quick_clocks_start();
    __atomic_store_n(&longest_wait_ns, wait_ns, __ATOMIC_RELAXED);

    pthread_mutex_lock(&host_rings_lock);
    ring_size = ring_bytes;
    struct host_ring *ring;
    SLIST_FOREACH (ring, &rings, link) {
        discard_records(ring);
        __atomic_store_n(&ring->dropped_types, 0, __ATOMIC_RELAXED);
        ring->track = 0;
    }
    pthread_mutex_unlock(&host_rings_lock);
}

/* Allocates spare rings until there are `count`, or memory runs out. The caller holds the lock. */
static void allocate_spares(unsigned count)
{
    for (; spare_count < count; spare_count++) {
        uint8_t *bytes = allocate_buffer(ring_size);
        struct host_ring *ring = bytes ? SLIST_FIRST(&unused_rings) : NULL;
        if (ring)
            SLIST_REMOVE_HEAD(&unused_rings, link);
        else if (!bytes || !(ring = malloc(sizeof *ring))) {
            free_buffer(bytes, ring_size);
            return;
        }

        *ring = (struct host_ring){.bytes = bytes, .read_bytes = bytes, .size = ring_size};
        SLIST_INSERT_HEAD(&spare_rings, ring, link);
    }
}

void host_rings_prepare(unsigned count)
{
    pthread_mutex_lock(&host_rings_lock);
    allocate_spares(count);
    pthread_mutex_unlock(&host_rings_lock);
}

static struct host_ring *make_ring(void)
{
    pthread_mutex_lock(&host_rings_lock);
    allocate_spares(1);
    struct host_ring *ring = SLIST_FIRST(&spare_rings);
    if (ring) {
        SLIST_REMOVE_HEAD(&spare_rings, link);
        spare_count--;
        ring->thread_id = syscall(SYS_gettid);
        pthread_getname_np(pthread_self(), ring->thread_name, sizeof ring->thread_name);
        ring->number = ++rings_made & (UINT64_MAX >> HOST_ID_RING_SHIFT);
        ring->next_id = ring->number << HOST_ID_RING_SHIFT;

        /* Pairs with the acquire in host_rings_first. */
        SLIST_NEXT(ring, link) = SLIST_FIRST(&rings);
        __atomic_store_n(&SLIST_FIRST(&rings), ring, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&host_rings_lock);

    if (ring && pthread_setspecific(ring_key, ring) == 0)
        claim_thread_slot(ring);
    return ring;
}

static struct host_ring *find_ring(void)
{
    if (thread_slot_is_mine(thread_slot()))
        return thread_slot()->ring;
    return has_key ? pthread_getspecific(ring_key) : NULL;
}

struct host_ring *host_ring_mine(void)
{
    if (thread_slot_is_mine(thread_slot()))
        return thread_slot()->ring;

    struct host_ring *ring = find_ring();
    if (UNLIKELY(!ring) && has_key && !(ring = make_ring()))
        LOG_WARNING_ONCE("out of memory: a thread's spans are not being traced");
    wait_while_held();
    return ring;
}

int64_t host_thread_now_ns(void)
{
    struct host_ring *ring = find_ring();
    return ring ? quick_clock_now_ns(&ring->clock) : clock_now_ns();
}

/* The acquire pairs with the polling thread's release of the tail. */
static bool has_room(struct host_ring *ring, size_t bytes)
{
    if (LIKELY(ring->cursor + bytes - ring->known_tail <= ring->size))
        return true;

    uint64_t tail = __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
    tail = MAX(tail, ring->known_tail);
    ring->gave_up &= tail == ring->known_tail;
    ring->known_tail = tail;
    return ring->cursor + bytes - tail <= ring->size;
}

/* After a wait has timed out, the thread does not wait again until the ring has been drained. */
static bool wait_for_room(struct host_ring *ring, size_t bytes, enum ring_policy policy)
{
    int64_t wait_ns = __atomic_load_n(&longest_wait_ns, __ATOMIC_RELAXED);
    if (policy == RING_WAIT_LONG)
        wait_ns = MAX(wait_ns, NS_PER_S);
    if (!wait_ns || ring->gave_up || policy == RING_NEVER_WAIT)
        return false;

    for (int64_t until_ns = clock_now_ns() + wait_ns; clock_now_ns() < until_ns;) {
        clock_sleep_ns(50 * NS_PER_US);
        if (has_room(ring, bytes))
            return true;
    }
    ring->gave_up = true;
    return false;
}

/* Moves the writer to an empty buffer, unless it is to wait or the process has too many. */
static void take_extra_buffer(struct host_ring *ring, enum ring_policy policy)
{
    struct host_record link = {.size = offsetof(struct host_record, small),
                               .type = HOST_NEXT_BUFFER};
    size_t max_bytes = MIN(MAX_EXTRA_BUFFERS * ring->size, MAX_EXTRA_BYTES);
    bool waits = policy == RING_WAIT_LONG ||
                 (policy != RING_NEVER_WAIT && __atomic_load_n(&longest_wait_ns, __ATOMIC_RELAXED));
    if (waits || __atomic_load_n(&extra_bytes, __ATOMIC_RELAXED) + ring->size > max_bytes ||
        !has_room(ring, host_record_stride(&link)))
        return;

    bool is_allowed = __atomic_add_fetch(&extra_bytes, ring->size, __ATOMIC_RELAXED) <= max_bytes;
    uint8_t *next = is_allowed ? allocate_buffer(ring->size) : NULL;
    if (!next) {
        __atomic_fetch_sub(&extra_bytes, ring->size, __ATOMIC_RELAXED);
        return;
    }

    memcpy(ring->bytes + ring->size, (const void *)&next, sizeof next);
    memcpy(ring->bytes + (ring->cursor & (ring->size - 1)), &link, link.size);
    ring->bytes = next;
    host_ring_publish(ring, link.size);
    ring->known_tail = ring->limit = ring->cursor;
}

/* Returns the bytes that must be skipped for a record not to wrap around the buffer's end. */
static size_t pad_before(const struct host_ring *ring, size_t size)
{
    size_t offset = ring->cursor & (ring->size - 1);
    return offset + host_stride(size) > ring->size ? ring->size - offset : 0;
}

/* Restarts the ring's ids long before their count would overflow into the ring's number. The margin
 * is more than one lap of the largest ring can use. */
static void wrap_ids(struct host_ring *ring)
{
    const uint64_t margin = UINT64_C(1) << 32;
    if ((ring->next_id + margin) >> HOST_ID_RING_SHIFT != ring->number)
        ring->next_id = ring->number << HOST_ID_RING_SHIFT;
}

bool host_ring_make_room(struct host_ring *ring, size_t size, uint16_t type,
                         enum ring_policy policy)
{
    wrap_ids(ring);

    size_t reserve = ring->size / 8;
    size_t wanted = host_stride(size) + (policy == RING_AWAITED_END ? 0 : reserve);
    if (!has_room(ring, pad_before(ring, size) + wanted))
        take_extra_buffer(ring, policy);

    size_t offset = ring->cursor & (ring->size - 1);
    size_t pad = pad_before(ring, size);
    size_t needed = pad + wanted;
    if (!has_room(ring, needed) && !wait_for_room(ring, needed, policy)) {
        host_ring_count(&ring->dropped);
        if (policy == RING_AWAITED_END)
            host_ring_count(&ring->dropped_ends);
        if (!(__atomic_load_n(&ring->dropped_types, __ATOMIC_RELAXED) >> type & 1))
            __atomic_fetch_or(&ring->dropped_types, 1U << type, __ATOMIC_RELAXED);
        return false;
    }

    if (pad) {
        struct host_record filler = {.size = (uint16_t)pad, .type = HOST_PAD};
        memcpy(ring->bytes + offset, &filler, offsetof(struct host_record, small));
        ring->cursor += pad;
    }

    uint64_t lap_start = ring->cursor & ~(uint64_t)(ring->size - 1);
    ring->lap_origin = (uintptr_t)ring->bytes - lap_start;
    ring->limit = MIN(lap_start + ring->size, ring->known_tail + ring->size - reserve);
    return true;
}

bool host_ring_write(struct host_ring *ring, struct host_record record, const void *rest,
                     size_t rest_size)
{
    size_t size = sizeof record + rest_size;
    bool is_awaited = record.type == HOST_END && record.small;
    if (!host_ring_reserve(ring, size, record.type,
                           is_awaited ? RING_AWAITED_END : RING_AS_CONFIGURED))
        return false;

    if (host_record_is_update(&record) && host_record_is_foreign(&record, ring))
        __atomic_fetch_add(host_pending_updates(record.id), 1, __ATOMIC_RELAXED);

    struct host_record *slot = host_ring_next_record(ring, size);
    host_record_fill(slot, record, size);
    if (rest_size)
        memcpy(slot + 1, rest, rest_size);
    host_ring_publish(ring, size);
    return true;
}

/* These two never wait for the lock, since a thread may die of a signal while it holds that. */
struct host_ring *host_rings_first(void)
{
    return __atomic_load_n(&SLIST_FIRST(&rings), __ATOMIC_ACQUIRE);
}

void host_rings_remove(struct host_ring *ring)
{
    if (pthread_mutex_trylock(&host_rings_lock) != 0)
        return;
    vector_free(&ring->open);
    SLIST_REMOVE(&rings, ring, host_ring, link);
    SLIST_INSERT_HEAD(&unused_rings, ring, link);
    pthread_mutex_unlock(&host_rings_lock);
}

/* Nothing is freed, since the polling thread may have been changing a ring at the fork. */
void host_rings_forget(void)
{
    if (has_key)
        pthread_setspecific(ring_key, NULL);
    memset(thread_slots, 0, sizeof thread_slots);
    SLIST_INIT(&rings);
    extra_bytes = 0;
}
