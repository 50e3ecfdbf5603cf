/* Runs the collecting thread, which other threads ask for a flush without taking a lock. */
#include "source/gpu/work.h"

#include <semaphore.h>

#include "base/clock.h"
#include "base/thread.h"

enum { DEPTHS = FLUSH_LAST + 1, MAX_COLLECTORS = 8 };

static const int64_t PERIOD_NS = 100 * NS_PER_MS;
static const int64_t TIMEOUT_NS = 3 * NS_PER_S;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held while a collector is added */
static sem_t wake;

static collector *collectors[MAX_COLLECTORS];

/* All of these are atomic. `asked` and `done` count the flushes of each depth. */
static struct {
    size_t count; /* of the collectors */
    uint64_t asked[DEPTHS];
    uint64_t done[DEPTHS];
    uint64_t rounds;
    uint64_t stuck_in; /* the round, from 1, in which a wait last timed out */
    bool ended;
} shared;

static void *run(void *unused)
{
    for (enum flush_depth depth = FLUSH_ENDED; depth != FLUSH_LAST;) {
        struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + PERIOD_NS);
        sem_timedwait(&wake, &until);

        uint64_t asked[DEPTHS];
        for (enum flush_depth each = depth = FLUSH_ENDED; each <= FLUSH_LAST; each++) {
            asked[each] = __atomic_load_n(&shared.asked[each], __ATOMIC_ACQUIRE);
            depth = asked[each] != shared.done[each] ? each : depth;
        }

        for (size_t i = 0; i < __atomic_load_n(&shared.count, __ATOMIC_ACQUIRE); i++)
            collectors[i](depth);

        __atomic_fetch_add(&shared.rounds, 1, __ATOMIC_RELAXED);
        for (int each = 0; each < DEPTHS; each++)
            __atomic_store_n(&shared.done[each], asked[each], __ATOMIC_RELEASE);
    }
    __atomic_store_n(&shared.ended, true, __ATOMIC_RELEASE);
    return unused;
}

gt_status collectors_add(collector *collect)
{
    pthread_mutex_lock(&lock);
    size_t i = 0;
    while (i < shared.count && collectors[i] != collect)
        i++;

    gt_status status = i < MAX_COLLECTORS ? GT_OK : FAIL_NO_MEMORY();
    if (!shared.count) {
        pthread_t thread;
        sem_init(&wake, 0, 0);
        status = thread_start(&thread, "gputap-collect", run, NULL);
        if (status == GT_OK)
            pthread_detach(thread);
    }
    if (status == GT_OK && i == shared.count) {
        collectors[i] = collect;
        __atomic_store_n(&shared.count, i + 1, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void collectors_run(enum flush_depth depth)
{
    uint64_t round = __atomic_load_n(&shared.rounds, __ATOMIC_RELAXED) + 1;
    if (!__atomic_load_n(&shared.count, __ATOMIC_ACQUIRE))
        return;

    uint64_t ticket = __atomic_add_fetch(&shared.asked[depth], 1, __ATOMIC_RELEASE);
    sem_post(&wake);

    int64_t until_ns = clock_now_ns() + TIMEOUT_NS;
    while (__atomic_load_n(&shared.done[depth], __ATOMIC_ACQUIRE) < ticket &&
           !__atomic_load_n(&shared.ended, __ATOMIC_ACQUIRE) &&
           __atomic_load_n(&shared.stuck_in, __ATOMIC_RELAXED) != round) {
        if (clock_now_ns() > until_ns)
            __atomic_store_n(&shared.stuck_in, round, __ATOMIC_RELAXED);
        clock_sleep_ns(100 * NS_PER_US);
    }
}

bool collectors_are_stuck(void)
{
    return __atomic_load_n(&shared.stuck_in, __ATOMIC_RELAXED) ==
           __atomic_load_n(&shared.rounds, __ATOMIC_RELAXED) + 1;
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
