/* Creates, writes and removes the rings of host threads. */
#include "source/thread/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/status.h"

_Static_assert(HOST_HANDLER_TYPE(HOST_HANDLERS) <= 32, "dropped_types has a bit for each type");

enum host_state host_state;
struct thread_slot thread_slots[1 << THREAD_SLOT_BITS];
pthread_mutex_t host_rings_lock = PTHREAD_MUTEX_INITIALIZER;

static SLIST_HEAD(, host_ring) rings, spare_rings;
static unsigned spare_count;
static uint64_t rings_made;
static size_t ring_size;
static int64_t longest_wait_ns; /* atomic */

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

static void thread_exits(void *ring)
{
    if (thread_slot_is_mine(thread_slot()))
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
        __atomic_store_n(&ring->tail, __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
        __atomic_store_n(&ring->dropped_types, 0, __ATOMIC_RELAXED);
        ring->track = 0;
    }
    pthread_mutex_unlock(&host_rings_lock);
}

/* Allocates spare rings until there are `count`, or memory runs out. The caller holds the lock. */
static void allocate_spares(unsigned count)
{
    for (; spare_count < count; spare_count++) {
        struct host_ring *ring = calloc(1, sizeof *ring);
        if (!ring || !(ring->bytes = malloc(ring_size))) {
            free(ring);
            return;
        }
        ring->size = ring_size;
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
        SLIST_INSERT_HEAD(&rings, ring, link);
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
    struct host_ring *ring = find_ring();
    if (UNLIKELY(!ring) && has_key && !(ring = make_ring()))
        LOG_WARNING_ONCE("out of memory: a thread's spans are not being traced");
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

    size_t offset = ring->cursor & (ring->size - 1);
    size_t pad = offset + host_stride(size) > ring->size ? ring->size - offset : 0;

    size_t reserve = ring->size / 8;
    size_t needed = pad + host_stride(size) + (policy == RING_AWAITED_END ? 0 : reserve);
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

struct host_ring *host_rings_first(void)
{
    pthread_mutex_lock(&host_rings_lock);
    struct host_ring *first = SLIST_FIRST(&rings);
    pthread_mutex_unlock(&host_rings_lock);
    return first;
}

void host_rings_remove(struct host_ring *ring)
{
    pthread_mutex_lock(&host_rings_lock);
    SLIST_REMOVE(&rings, ring, host_ring, link);
    pthread_mutex_unlock(&host_rings_lock);

    vector_free(&ring->open);
    free(ring->bytes);
    free(ring);
}

/* Nothing is freed, since the polling thread may have been changing a ring at the fork. */
void host_rings_forget(void)
{
    if (has_key)
        pthread_setspecific(ring_key, NULL);
    memset(thread_slots, 0, sizeof thread_slots);
    SLIST_INIT(&rings);
}
