/* The monitor's task that records how long the program's threads waited for a CPU.
 *
 * Lanes on CPU threads run several times slower while other programs use their cores, and nothing
 * in their spans tells that from slower code. `gputap diff` needs these counts to do so. The task
 * runs only in a process that records a trace and has opened a tap on the CPU. */
#include "base/clock.h"
#include "runtime/runtime.h"
#include "runtime/tasks.h"
#include "system/scheduler.h"

static const int64_t SHORTEST_INTERVAL_NS = 20 * NS_PER_MS;
static const int64_t LONGEST_INTERVAL_NS = NS_PER_S;

/* An exited thread's last interval is missed, so an interval is a small part of the time so far. */
enum { INTERVALS_SO_FAR = 16 };

/* With many threads it is longer still, so that the readings take at most 1% of a core. */
enum { INTERVAL_PER_READING = 100 };

static bool has_cpu_tap; /* atomic */

static struct {
    bool is_recording;
    int64_t began_ns; /* 0 before the first reading */
    int64_t due_ns;
    struct table threads;
} task;

void cpu_wait_task_begin(void)
{
    if (!__atomic_exchange_n(&has_cpu_tap, true, __ATOMIC_RELAXED))
        monitor_wake();
}

static void forget(void)
{
    memset(&task, 0, sizeof task);
    __atomic_store_n(&has_cpu_tap, false, __ATOMIC_RELAXED);
}

static void start(const struct monitor_setup *setup)
{
    forget();
    task.is_recording = setup->trace != NULL;
}

struct counting {
    struct pipeline *pipeline;
    struct cpu_times times;
};

static void add_counts(void *argument)
{
    const struct counting *counting = argument;
    struct sink *chain = &counting->pipeline->messages.sink;
    sink_add_count(chain, COUNTER_CPU_RUNNING_NS, counting->times.running_ns);
    sink_add_count(chain, COUNTER_CPU_WAITING_NS, counting->times.waiting_ns);
}

static void record(struct cpu_times times)
{
    struct counting counting = {.times = times};
    runtime_call(&counting.pipeline, add_counts, &counting);
}

static int64_t run(int64_t now_ns)
{
    if (!task.is_recording || !__atomic_load_n(&has_cpu_tap, __ATOMIC_RELAXED))
        return INT64_MAX;
    if (now_ns < task.due_ns)
        return task.due_ns;

    int64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct cpu_times times = scheduler_read(&task.threads);
    used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    if (task.began_ns)
        record(times);
    else
        task.began_ns = now_ns;

    int64_t interval_ns = CLAMP((now_ns - task.began_ns) / INTERVALS_SO_FAR, SHORTEST_INTERVAL_NS,
                                LONGEST_INTERVAL_NS);
    task.due_ns = now_ns + MAX(interval_ns, used_ns * INTERVAL_PER_READING);
    return task.due_ns;
}

static void finish(void)
{
    if (task.began_ns)
        record(scheduler_read(&task.threads));
    table_free(&task.threads);
}

const struct monitor_task cpu_wait_task = {start, run, finish, forget};
