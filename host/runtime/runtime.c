/* Starting and ending the runtime, also at exit and across a fork. */
#include "runtime/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "monitor/core.h"
#include "runtime/sources.h"
#include "runtime/tasks.h"
#include "source/cupti/cupti.h"
#include "source/gpu/collector.h"
#include "source/thread/ring.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct runtime runtime;

/* Atomic. */
static pid_t tracing_process; /* a child of vfork shares this memory, but not the trace */
static bool tried_attaching;

struct runtime *runtime_lock(void)
{
    pthread_mutex_lock(&lock);
    return &runtime;
}

void runtime_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void runtime_call(struct pipeline **pipeline, void (*call)(void *), void *argument)
{
    *pipeline = runtime_lock()->pipeline;
    if (*pipeline)
        poller_call(&(*pipeline)->poller, call, argument);
    runtime_unlock();
}

gt_status runtime_enter(struct runtime **entered)
{
    *entered = runtime_lock();
    if (runtime.users)
        return GT_OK;

    runtime_unlock();
    return FAIL(GT_ERROR_NOT_INITIALIZED,
                "gt_init has not been called in this process, or it failed");
}

static void stop(void)
{
    if (runtime.pipeline) {
        taps_close_all(&runtime);
        pipeline_stop(runtime.pipeline);
    }
    settings_free(&runtime.settings);
    runtime.pipeline = NULL;
    runtime.kept = false;
}

/* The wait is limited because exit may have been called by a signal handler that interrupted this
 * library. The count of users stays, so a later destructor's gt_shutdown still succeeds. */
static void end(bool even_if_kept)
{
    __atomic_store_n(&tried_attaching, true, __ATOMIC_RELAXED);
    collectors_run(COLLECT_LAST);
    monitor_stop();

    struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + NS_PER_S);
    if (pthread_mutex_timedlock(&lock, &until) != 0) {
        pipeline_seal();
        return;
    }

    if (even_if_kept || !runtime.kept)
        stop();
    else
        taps_close_all(&runtime);
    runtime_unlock();
}

static void at_exit(void)
{
    end(false);
}

/* A trace that started late goes on through the exit handlers that were registered before it. */
__attribute__((destructor)) static void after_exit_handlers(void)
{
    end(true);
}

void runtime_end_at_exit(void)
{
    atexit(at_exit);
}

static void seal(void)
{
    if (getpid() == __atomic_load_n(&tracing_process, __ATOMIC_RELAXED)) {
        collectors_run(COLLECT_ALL);
        pipeline_seal();
    }
}

static void before_fork(void)
{
    runtime_lock();
    host_sites_lock();
    host_rings_lock();
}

static void after_fork(void)
{
    host_rings_unlock();
    host_sites_unlock();
    runtime_unlock();
}

/* The child has none of the threads, and must not write to the parent's trace. It may call gt_init
 * for one of its own. */
static void in_child(void)
{
    host_set_state(HOST_OFF);
    host_rings_forget();
    taps_disown_all(&runtime);
    runtime.pipeline = NULL;
    runtime.users = 0;
    runtime.kept = tried_attaching = false;
    collectors_forget();
    cupti_forget();
    monitor_forget();
    notes_forget();
    after_fork();
}

static void register_handlers(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
    runtime_end_at_exit();
    at_quick_exit(seal);

    /* The library that `gputap run` preloads calls this before _exit and exec. */
    void (**before_exit)(void) = (void (**)(void))dlsym(RTLD_DEFAULT, "gt_private_before_exit");
    if (before_exit)
        __atomic_store_n(before_exit, seal, __ATOMIC_RELEASE);
}

static void register_handlers_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
}

static const struct monitor_task *const monitor_tasks[] = {
    &regions_task, &health_task, &watchdog_task, &control_task, &metrics_task, NULL,
};

static void start_monitor(const struct pipeline *pipeline)
{
    char trace[PATH_MAX];
    if (pipeline->recording)
        gtap_file_path(pipeline->recorder.file, trace);
    core_set_thresholds(&runtime.settings.thresholds);
    monitor_start(monitor_tasks,
                  &(struct monitor_setup){&runtime.settings.values, &pipeline->identity,
                                          pipeline->recording ? trace : NULL});
}

static gt_status start(const struct gt_config *config)
{
    gt_status status = settings_load(&runtime.settings, config);
    if (status != GT_OK || runtime.settings.values.enable == GT_OFF)
        return status;

    char described[4096];
    settings_describe(&runtime.settings, described, sizeof described);
    status = pipeline_start(&runtime.settings.values, described, &runtime.pipeline);
    if (status != GT_OK)
        settings_free(&runtime.settings);
    else if (runtime.settings.values.monitor == GT_ON)
        start_monitor(runtime.pipeline);
    runtime.kept = status == GT_OK && runtime.settings.values.run;
    __atomic_store_n(&tracing_process, getpid(), __ATOMIC_RELAXED);
    return status;
}

/* The trace has begun without the program, whose settings still hold for its taps and spans. */
static gt_status join(const struct gt_config *config)
{
    struct settings settings;
    gt_status status = settings_load(&settings, config);
    if (status != GT_OK)
        return status;

    settings_free(&runtime.settings);
    runtime.settings = settings;
    core_set_thresholds(&settings.thresholds);
    gt_set_level(settings.values.level);
    return gt_set_categories(settings.values.categories);
}

gt_status gt_init(const struct gt_config *config)
{
    register_handlers_once();
    runtime_lock();
    gt_status status = runtime.users ? GT_OK : (runtime.kept ? join : start)(config);
    runtime.users += status == GT_OK;
    bool starts_sources =
        status == GT_OK && runtime.users == 1 && runtime.pipeline && !runtime.kept;
    unsigned sources = runtime.settings.sources;
    runtime_unlock();

    if (starts_sources)
        sources_start(sources);

    /* Many callers will not look at the status, and would wonder at the missing trace. */
    if (status != GT_OK)
        say("not tracing: %s", gt_last_error());
    return status;
}

gt_status gt_shutdown(void)
{
    struct runtime *entered;
    gt_status status = runtime_enter(&entered);
    if (status != GT_OK)
        return status;

    /* The driver may call back into this library, so it is not called with the lock. */
    bool was_last = runtime.users == 1 && !runtime.kept;
    if (was_last) {
        runtime_unlock();
        sources_stop();
        monitor_stop();
        if ((status = runtime_enter(&entered)) != GT_OK)
            return status;
    }

    if (--runtime.users == 0 && runtime.kept)
        taps_close_all(&runtime);
    else if (runtime.users == 0)
        stop();

    /* Another thread's gt_init came meanwhile. */
    bool goes_on = was_last && runtime.pipeline;
    unsigned sources = runtime.settings.sources;
    if (goes_on && runtime.settings.values.monitor == GT_ON)
        start_monitor(runtime.pipeline);
    runtime_unlock();

    if (goes_on)
        sources_start(sources);
    return GT_OK;
}

bool gt_private_attach(void)
{
    if (UNLIKELY(__atomic_load_n(&host_state, __ATOMIC_ACQUIRE) == HOST_OFF) &&
        !__atomic_load_n(&tried_attaching, __ATOMIC_RELAXED)) {
        register_handlers_once();
        runtime_lock();
        if (!tried_attaching && !runtime.users && !runtime.kept && getenv("GPUTAP_RUN") &&
            start(NULL) != GT_OK)
            say("not tracing: %s", gt_last_error());
        __atomic_store_n(&tried_attaching, true, __ATOMIC_RELAXED);
        runtime_unlock();
    }
    return __atomic_load_n(&host_state, __ATOMIC_ACQUIRE) != HOST_OFF;
}
