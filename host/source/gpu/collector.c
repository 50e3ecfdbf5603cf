/* The collecting thread, and asking it without a lock. */
#include "source/gpu/collector.h"

#include <semaphore.h>

#include "base/clock.h"
#include "base/thread.h"

enum { WAYS = FLUSH_LAST + 1 };

static const int64_t PERIOD_NS = 100 * NS_PER_MS;
static const int64_t PATIENCE_NS = 3 * NS_PER_S;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for adding */
static sem_t wake;

/* All atomic. */
static struct {
    struct collector *first;
    uint64_t asked[WAYS];
    uint64_t done[WAYS];
    uint64_t rounds;
    uint64_t stuck_in; /* rounds + 1, when a wait last gave up */
    bool ended;
} shared;

static void *run(void *unused)
{
    for (enum flush_depth depth = FLUSH_ENDED; depth != FLUSH_LAST;) {
        struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + PERIOD_NS);
        sem_timedwait(&wake, &until);

        uint64_t asked[WAYS];
        for (enum flush_depth way = depth = FLUSH_ENDED; way <= FLUSH_LAST; way++) {
            asked[way] = __atomic_load_n(&shared.asked[way], __ATOMIC_ACQUIRE);
            depth = asked[way] != shared.done[way] ? way : depth;
        }

        for (struct collector *collector = __atomic_load_n(&shared.first, __ATOMIC_ACQUIRE);
             collector; collector = collector->next)
            collector->collect(depth);

        __atomic_fetch_add(&shared.rounds, 1, __ATOMIC_RELAXED);
        for (int way = 0; way < WAYS; way++)
            __atomic_store_n(&shared.done[way], asked[way], __ATOMIC_RELEASE);
    }
    __atomic_store_n(&shared.ended, true, __ATOMIC_RELEASE);
    return unused;
}

gt_status collectors_add(struct collector *collector)
{
    pthread_mutex_lock(&lock);
    struct collector *known = shared.first;
    while (known && known != collector)
        known = known->next;

    gt_status status = GT_OK;
    if (!shared.first) {
        pthread_t thread;
        sem_init(&wake, 0, 0);
        status = thread_start(&thread, "gputap-collect", run, NULL);
        if (status == GT_OK)
            pthread_detach(thread);
    }
    if (status == GT_OK && !known) {
        collector->next = shared.first;
        __atomic_store_n(&shared.first, collector, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void collectors_run(enum flush_depth depth)
{
    uint64_t round = __atomic_load_n(&shared.rounds, __ATOMIC_RELAXED) + 1;
    if (!__atomic_load_n(&shared.first, __ATOMIC_ACQUIRE))
        return;

    uint64_t ticket = __atomic_add_fetch(&shared.asked[depth], 1, __ATOMIC_RELEASE);
    sem_post(&wake);

    int64_t until_ns = clock_now_ns() + PATIENCE_NS;
    while (__atomic_load_n(&shared.done[depth], __ATOMIC_ACQUIRE) < ticket &&
           !__atomic_load_n(&shared.ended, __ATOMIC_ACQUIRE) &&
           __atomic_load_n(&shared.stuck_in, __ATOMIC_RELAXED) != round) {
        if (clock_now_ns() > until_ns)
            __atomic_store_n(&shared.stuck_in, round, __ATOMIC_RELAXED);
        clock_sleep_ns(100 * NS_PER_US);
    }
}

void collectors_wake(void)
{
    sem_post(&wake);
}

void collectors_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    shared = (__typeof__(shared)){0};
}
