/* Runs the polling thread's loop, which sleeps longer the less there is to drain. */
#include "source/poller.h"

#include <sys/prctl.h>

#include "base/clock.h"

/* A light load gets the shortest sleep, so that records gather into batches. With no records, the
 * sleep doubles up to the long one. A wake-up costs up to 35 us in a virtual machine, so two more
 * idle seconds raise the sleep slowly to the longest. */
static const int64_t SHORTEST_SLEEP_NS = 20 * NS_PER_US;
static const int64_t LONG_SLEEP_NS = NS_PER_MS;
static const int64_t LONGEST_SLEEP_NS = 10 * NS_PER_MS;
static const int64_t CREEP_DIVISOR = 222;

enum pressure poller_drain(struct poller *poller, bool thorough)
{
    enum pressure highest = PRESSURE_IDLE;
    for (struct source *source = poller->sources; source; source = source->next) {
        enum pressure pressure = source->drain(source, thorough);
        highest = MAX(highest, pressure);
    }
    return highest;
}

/* Sleeps, or runs another thread's call if there is one. Returns false when it is time to stop. */
static bool sleep_or_serve(struct poller *poller, int64_t sleep_ns)
{
    pthread_mutex_lock(&poller->lock);
    if (sleep_ns && !poller->call && !poller->stopping) {
        struct timespec until = clock_timespec(clock_now_ns() + sleep_ns);
        pthread_cond_timedwait(&poller->changed, &poller->lock, &until);
    }

    if (poller->call) {
        poller_drain(poller, true);
        poller->call(poller->argument);
        poller->call = NULL;
        pthread_cond_broadcast(&poller->changed);
    }

    bool is_running = !poller->stopping;
    pthread_mutex_unlock(&poller->lock);
    return is_running;
}

int64_t poller_next_sleep_ns(int64_t sleep_ns, enum pressure pressure)
{
    if (pressure == PRESSURE_IDLE && sleep_ns >= LONG_SLEEP_NS)
        return MIN(sleep_ns + sleep_ns / CREEP_DIVISOR, LONGEST_SLEEP_NS);
    if (pressure == PRESSURE_IDLE)
        return CLAMP(2 * sleep_ns, SHORTEST_SLEEP_NS, LONG_SLEEP_NS);
    return pressure == PRESSURE_LIGHT ? SHORTEST_SLEEP_NS : 0;
}

static void *run(void *argument)
{
    struct poller *poller = argument;
    int64_t next_tick_ns = 0;
    int64_t sleep_ns = 0;
    prctl(PR_SET_TIMERSLACK, NS_PER_US); /* by default, each sleep is up to 50 us longer */

    while (sleep_or_serve(poller, sleep_ns)) {
        bool ticks = clock_now_ns() >= next_tick_ns;
        enum pressure pressure = poller_drain(poller, ticks);
        if (ticks) {
            int64_t now_ns = clock_now_ns();
            poller->tick(poller, now_ns);
            next_tick_ns = now_ns + POLLER_TICK_NS;
        }
        sleep_ns = poller_next_sleep_ns(sleep_ns, pressure);
    }
    return NULL;
}

static void destroy(struct poller *poller)
{
    pthread_cond_destroy(&poller->changed);
    pthread_mutex_destroy(&poller->lock);
}

gt_status poller_start(struct poller *poller)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&poller->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&poller->lock, NULL);

    gt_status status = thread_start(&poller->thread, "gputap-poll", run, poller);
    if (status != GT_OK)
        destroy(poller);
    return status;
}

void poller_stop(struct poller *poller)
{
    pthread_mutex_lock(&poller->lock);
    poller->stopping = true;
    pthread_cond_broadcast(&poller->changed);
    pthread_mutex_unlock(&poller->lock);

    pthread_join(poller->thread, NULL);
    destroy(poller);
}

/* Signals are blocked while the lock is held: a handler that exits would wait for the poller. */
void poller_call(struct poller *poller, void (*call)(void *), void *argument)
{
    sigset_t before = signals_block_all();
    pthread_mutex_lock(&poller->lock);
    poller->call = call;
    poller->argument = argument;
    pthread_cond_broadcast(&poller->changed);

    while (poller->call)
        pthread_cond_wait(&poller->changed, &poller->lock);
    pthread_mutex_unlock(&poller->lock);
    signals_restore(&before);
}

void poller_add(struct poller *poller, struct source *source)
{
    source->next = poller->sources;
    poller->sources = source;
}

void poller_remove(struct poller *poller, struct source *source)
{
    struct source **link = &poller->sources;
    while (*link != source)
        link = &(*link)->next;
    *link = source->next;
}
