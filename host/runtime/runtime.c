/* Starts and ends the runtime, in gt_init and gt_shutdown, at exit, and across a fork. */
#include "runtime/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/heap.h"
#include "monitor/core.h"
#include "runtime/default_tap.h"
#include "runtime/hooks.h"
#include "runtime/seal.h"
#include "runtime/sources.h"
#include "runtime/tasks.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct runtime runtime;
static pthread_once_t handlers_once = PTHREAD_ONCE_INIT;

/* These are atomic. */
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

/* A fatal signal waits, since its handler could not complete a trace that this thread is ending. */
static void stop(void)
{
    if (runtime.pipeline) {
        sigset_t before = signals_block_all();
        taps_close_all(&runtime);
        pipeline_stop(runtime.pipeline);
        runtime.pipeline = NULL;
        gt_private_forget_functions();
        signals_restore(&before);
    }
    settings_free(&runtime.settings);
    runtime.is_under_run = false;
}

/* The lock has a timeout, since a signal handler that interrupted this library may have called
 * exit. The count of users is left as it is, so that a later destructor's gt_shutdown succeeds. */
static void end(bool is_final)
{
    __atomic_store_n(&tried_attaching, true, __ATOMIC_RELAXED);
    sources_flush(FLUSH_LAST);
    monitor_stop();

    struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + NS_PER_S);
    if (pthread_mutex_timedlock(&lock, &until) != 0) {
        seal_trace(ENDING_POSSIBLE, 0);
        return;
    }

    if (is_final || !runtime.is_under_run)
        stop();
    else
        taps_close_all(&runtime);
    runtime_unlock();
}

static void at_exit(void)
{
    end(false);
}

/* Under `gputap run`, the trace ends only here, so that it covers every exit handler. */
__attribute__((destructor)) static void after_exit_handlers(void)
{
    end(true);
}

void runtime_end_at_exit(void)
{
    atexit(at_exit);
}

static bool seal(enum ending ending, int signal_number)
{
    return getpid() != __atomic_load_n(&tracing_process, __ATOMIC_RELAXED) ||
           seal_trace(ending, signal_number);
}

static void seal_at_quick_exit(void)
{
    seal(ENDING_POSSIBLE, 0);
}

static void before_fork(void)
{
    runtime_lock();
    pthread_mutex_lock(&host_sites_lock);
    pthread_mutex_lock(&host_rings_lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&host_rings_lock);
    pthread_mutex_unlock(&host_sites_lock);
    runtime_unlock();
}

/* The child has none of the threads, and must not write to the parent's trace. It may call gt_init
 * to start its own. */
static void in_child(void)
{
    host_set_state(HOST_OFF);
    host_rings_forget();
    thread_names_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    seal_reset(false);
    taps_disown_all(&runtime);
    default_tap_after_fork();
    default_tap_cuda_after_fork();
    default_tap_hip_after_fork();
    runtime.pipeline = NULL;
    runtime.users = 0;
    runtime.is_under_run = tried_attaching = false;
    sources_after_fork();
    monitor_forget();
    notes_forget();
    after_fork();
}

static void register_handlers(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
    runtime_end_at_exit();

    /* The library that `gputap run` preloads sees _exit, quick_exit, exec and fatal signals. */
    static struct ending_watcher watcher = {.seal = seal,
                                            .needs_this_thread = seal_needs_this_thread};
    ending_watch *watch;
    *(void **)&watch = dlsym(RTLD_DEFAULT, "gt_private_watch_ending");
    if (watch)
        watch(&watcher);
    else
        at_quick_exit(seal_at_quick_exit);
}

static const struct monitor_task *const monitor_tasks[] = {
    &regions_task, &health_task, &watchdog_task, &control_task, &metrics_task, &cpu_wait_task, NULL,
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

    /* A fatal signal waits until there is a polling thread to end the new file. */
    sigset_t before = signals_block_all();
    __atomic_store_n(&tracing_process, getpid(), __ATOMIC_RELAXED);
    heap_allocate_aside(runtime.settings.values.run != NULL);
    status = pipeline_start(&runtime.settings.values, described, &runtime.pipeline);
    heap_allocate_aside(false);
    signals_restore(&before);

    if (status != GT_OK)
        settings_free(&runtime.settings);
    else if (runtime.settings.values.monitor == GT_ON)
        start_monitor(runtime.pipeline);
    runtime.is_under_run = status == GT_OK && runtime.settings.values.run;
    return status;
}

/* `gputap run` has started the trace. The program's settings still apply to its taps and spans. */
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
    pthread_once(&handlers_once, register_handlers);
    runtime_lock();
    gt_status status = runtime.users ? GT_OK : (runtime.is_under_run ? join : start)(config);
    runtime.users += status == GT_OK;
    bool starts_sources =
        status == GT_OK && runtime.users == 1 && runtime.pipeline && !runtime.is_under_run;
    unsigned sources = runtime.settings.sources;
    runtime_unlock();

    if (starts_sources)
        sources_start(sources);

    /* Many callers will not look at the status, and would wonder at the missing trace. */
    if (status != GT_OK)
        log_warning("not tracing: %s", gt_last_error());
    return status;
}

gt_status gt_shutdown(void)
{
    struct runtime *entered;
    gt_status status = runtime_enter(&entered);
    if (status != GT_OK)
        return status;

    /* The driver may call back into this library, so the sources are stopped without the lock. */
    bool was_last = runtime.users == 1 && !runtime.is_under_run;
    if (was_last) {
        runtime_unlock();
        sources_stop();
        monitor_stop();
        if ((status = runtime_enter(&entered)) != GT_OK)
            return status;
    }

    if (--runtime.users == 0 && runtime.is_under_run)
        taps_close_programs(&runtime);
    else if (runtime.users == 0)
        stop();

    /* If another thread called gt_init meanwhile, what was stopped has to start again. */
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
    if (UNLIKELY(host_get_state() == HOST_OFF) &&
        !__atomic_load_n(&tried_attaching, __ATOMIC_RELAXED)) {
        pthread_once(&handlers_once, register_handlers);
        runtime_lock();
        if (!tried_attaching && !runtime.users && !runtime.is_under_run && getenv("GPUTAP_RUN") &&
            start(NULL) != GT_OK)
            log_warning("not tracing: %s", gt_last_error());
        __atomic_store_n(&tried_attaching, true, __ATOMIC_RELAXED);
        runtime_unlock();
    }
    return host_get_state() != HOST_OFF;
}
