/* Starting and ending the runtime, also at exit and across a fork. */
#include "runtime/runtime.h"

#include <stdlib.h>

#include "source/host_ring.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct runtime runtime;

struct runtime *runtime_lock(void)
{
    pthread_mutex_lock(&lock);
    return &runtime;
}

void runtime_unlock(void)
{
    pthread_mutex_unlock(&lock);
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
}

/* The wait is limited because exit may have been called by a signal handler that interrupted this
 * library. The count of users stays, so a later destructor's gt_shutdown still succeeds. */
static void at_exit(void)
{
    struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + NS_PER_S);
    if (pthread_mutex_timedlock(&lock, &until) == 0) {
        stop();
        runtime_unlock();
    }
}

void runtime_end_at_exit(void)
{
    atexit(at_exit);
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
    __atomic_store_n(&host_state, HOST_OFF, __ATOMIC_RELAXED);
    host_rings_forget();
    taps_disown_all(&runtime);
    runtime.pipeline = NULL;
    runtime.users = 0;
    after_fork();
}

static void register_handlers(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
    runtime_end_at_exit();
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
    return status;
}

gt_status gt_init(const struct gt_config *config)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);

    runtime_lock();
    gt_status status = runtime.users ? GT_OK : start(config);
    runtime.users += status == GT_OK;
    runtime_unlock();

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

    if (--runtime.users == 0)
        stop();
    runtime_unlock();
    return GT_OK;
}
