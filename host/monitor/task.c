/* Runs the monitor's thread. It is never joined, since a task may be stuck in a driver. */
#include "monitor/task.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"

static const int64_t LONGEST_SLEEP_NS = 10 * NS_PER_S;
static const int64_t STOP_TIMEOUT_NS = 2 * NS_PER_S;

static enum { STOPPED, RUNNING, STOPPING } state; /* atomic */
static const struct monitor_task *const *all_tasks;
static uint32_t is_woken; /* atomic; a futex, since sem_clockwait needs glibc 2.30 */
static _Thread_local bool is_the_thread;

#define EACH_TASK(task) \
    for (const struct monitor_task *const *task = all_tasks; task && *task; task++)

static void *run(void *unused)
{
    is_the_thread = true;
    while (__atomic_load_n(&state, __ATOMIC_ACQUIRE) == RUNNING) {
        int64_t due_ns = clock_now_ns() + LONGEST_SLEEP_NS;
        EACH_TASK (task) {
            int64_t own_ns = (*task)->run ? (*task)->run(clock_now_ns()) : INT64_MAX;
            due_ns = MIN(due_ns, own_ns);
        }

        struct timespec until = clock_timespec(MAX(due_ns, 0));
        syscall(SYS_futex, &is_woken, FUTEX_WAIT_BITSET_PRIVATE, 0, &until, NULL,
                FUTEX_BITSET_MATCH_ANY);
        __atomic_exchange_n(&is_woken, 0, __ATOMIC_ACQUIRE);
    }

    EACH_TASK (task)
        if ((*task)->finish)
            (*task)->finish();
    __atomic_store_n(&state, STOPPED, __ATOMIC_RELEASE);
    return unused;
}

/* Pairs with the exchange in `run`, so that the tasks see what they were woken for. */
static void wake(void)
{
    if (!__atomic_exchange_n(&is_woken, 1, __ATOMIC_RELEASE))
        syscall(SYS_futex, &is_woken, FUTEX_WAKE_PRIVATE, 1);
}

void monitor_wake(void)
{
    if (__atomic_load_n(&state, __ATOMIC_ACQUIRE) != STOPPED)
        wake();
}

void monitor_start(const struct monitor_task *const *tasks, const struct monitor_setup *setup)
{
    if (__atomic_load_n(&state, __ATOMIC_ACQUIRE) != STOPPED) {
        log_warning("there is no monitor: the last one has not ended");
        return;
    }

    all_tasks = tasks;
    EACH_TASK (task)
        if ((*task)->start)
            (*task)->start(setup);

    pthread_t thread;
    __atomic_store_n(&state, RUNNING, __ATOMIC_RELEASE);
    if (thread_start(&thread, "gputap-monitor", run, NULL) == GT_OK) {
        pthread_detach(thread);
    } else {
        __atomic_store_n(&state, STOPPED, __ATOMIC_RELEASE);
        log_warning("there is no monitor: %s", gt_last_error());
    }
}

/* The thread does not wait for itself, since a user's callback may end the process from it. */
void monitor_stop(void)
{
    __typeof__(state) running = RUNNING;
    if (!__atomic_compare_exchange_n(&state, &running, STOPPING, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        return;

    wake();
    int64_t until_ns = clock_now_ns() + STOP_TIMEOUT_NS;
    while (!is_the_thread && __atomic_load_n(&state, __ATOMIC_ACQUIRE) != STOPPED &&
           clock_now_ns() < until_ns)
        clock_sleep_ns(50 * NS_PER_US);
}

void monitor_forget(void)
{
    state = STOPPED;
    EACH_TASK (task)
        if ((*task)->forget)
            (*task)->forget();
}
