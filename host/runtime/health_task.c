/* Schedules states and diagnostics. Each round gets a thread of its own, since a hung GPU or file
 * server may block it just when the monitor's other tasks are needed. */
#include "base/clock.h"
#include "base/thread.h"
#include "monitor/health/health.h"
#include "runtime/identity.h"
#include "runtime/runtime.h"
#include "runtime/tasks.h"

/* Nothing is read before this, so a very short job pays nothing. */
static const int64_t FIRST_READING_NS = 250 * NS_PER_MS;
static const int64_t STOP_TIMEOUT_NS = NS_PER_S / 2;

struct period {
    int64_t interval_ns;
    int64_t due_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct period states;
static struct period diagnostics;
static int64_t reading_due_ns;

/* The worker thread owns `work` while `working`, which is atomic, is set. */
static struct {
    unsigned what; /* 0 for the first reading */
    int64_t now_ns;
} work;
static bool working;

static struct period period_from(int64_t now_ns, uint64_t interval_ms)
{
    int64_t interval_ns = (int64_t)interval_ms * NS_PER_MS;
    return (struct period){interval_ns, now_ns + interval_ns};
}

/* A period keeps its phase, so a state and a diagnosis that coincide are always done together. */
static bool is_due(struct period *period, int64_t now_ns)
{
    bool due = now_ns >= period->due_ns;
    if (due)
        period->due_ns +=
            ((now_ns - period->due_ns) / period->interval_ns + 1) * period->interval_ns;
    return due;
}

static void start(const struct monitor_setup *setup)
{
    health_start(setup, (struct health_sources){runtime_observe, identity_launcher_ranks()});

    int64_t now_ns = clock_now_ns();
    pthread_mutex_lock(&lock);
    states = period_from(now_ns, setup->settings->state_interval_ms);
    diagnostics = period_from(now_ns, setup->settings->diagnostic_interval_ms);
    reading_due_ns = now_ns + FIRST_READING_NS;
    pthread_mutex_unlock(&lock);
}

static void *do_work(void *unused)
{
    if (work.what)
        health_measure(work.what, false, work.now_ns);
    else
        health_read_machine(work.now_ns);
    __atomic_store_n(&working, false, __ATOMIC_RELEASE);
    return unused;
}

/* A round is skipped if the previous one is still going on. */
static void begin_work(unsigned what, int64_t now_ns)
{
    if (__atomic_exchange_n(&working, true, __ATOMIC_ACQUIRE))
        return;

    work.what = what;
    work.now_ns = now_ns;
    pthread_t thread;
    if (thread_start(&thread, "gputap-health", do_work, NULL) == GT_OK)
        pthread_detach(thread);
    else
        __atomic_store_n(&working, false, __ATOMIC_RELEASE);
}

static int64_t run(int64_t now_ns)
{
    pthread_mutex_lock(&lock);
    unsigned what = is_due(&states, now_ns) ? GT_HEALTH_STATE : 0;
    what |= is_due(&diagnostics, now_ns) ? GT_HEALTH_DIAGNOSE : 0;
    if (what || now_ns >= reading_due_ns) {
        reading_due_ns = INT64_MAX;
        begin_work(what, now_ns);
    }

    int64_t due_ns = MIN(states.due_ns, diagnostics.due_ns);
    due_ns = MIN(due_ns, reading_due_ns);
    pthread_mutex_unlock(&lock);
    return due_ns;
}

bool health_task_wait(int64_t timeout_ns)
{
    int64_t until_ns = clock_now_ns() + timeout_ns;
    while (__atomic_load_n(&working, __ATOMIC_ACQUIRE)) {
        if (clock_now_ns() >= until_ns)
            return false;
        clock_sleep_ns(100 * NS_PER_US);
    }
    return true;
}

static void finish(void)
{
    health_task_wait(STOP_TIMEOUT_NS);
    health_finish();
}

static void forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    working = false;
    health_forget();
}

const struct monitor_task health_task = {start, run, finish, forget};
