/* Decides at each moment how much of CUPTI gputap uses, and records the time without it as a gap.
 */
#include "source/cupti/cupti.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/demangle.h"
#include "source/gpu/work.h"

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* The lock guards these. */
static unsigned lock_depth;
static bool has_failed; /* since the last cupti_start */
static bool has_ended;  /* the process is exiting */
static enum gpu_gap gap_cause = GAP_PROFILER;

/* These are atomic. */
static bool is_started;
static bool has_left;
static bool is_forked;
static void *shared_library;
static int64_t gap_from_ns; /* how far the current gap has been written; 0 outside a gap */

static void begin_gap(void)
{
    __atomic_compare_exchange_n(&gap_from_ns, &(int64_t){0}, clock_now_ns(), false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/* A gap is written piece by piece, so that a trace that is cut off has it too. It outlasts the
 * other profiler for as long as work that was not recorded may still be running. */
static void write_gap(void)
{
    bool goes_on = !cupti_is_recording() || cupti_has_unrecorded_work();
    if (goes_on)
        begin_gap();

    int64_t from_ns = __atomic_load_n(&gap_from_ns, __ATOMIC_RELAXED);
    if (!from_ns)
        return;

    int64_t now_ns = clock_now_ns();
    gpu_work_gap(gap_cause, from_ns, now_ns);
    gpu_work_ignored(0, cupti_take_unrecorded_count());
    __atomic_store_n(&gap_from_ns, goes_on ? now_ns : 0, __ATOMIC_RELAXED);
}

static void fail(enum gpu_gap cause)
{
    LOG_WARNING_ONCE("CUDA's calls, kernels and copies are not traced: %s", gt_last_error());
    cupti_stop_listening();
    has_failed = true;
    gap_cause = cause;
}

/* Subscribing comes first: it fails under a profiler that gputap cannot see, whose settings must
 * not change. */
static void start_listening(void)
{
    if (cupti_load() != GT_OK) {
        fail(GAP_NO_CUPTI);
        return;
    }

    demangle_prepare();
    int result = cupti_listen();
    if (!cupti_succeeded(result, "cuptiSubscribe"))
        fail(result == CUPTI_TAKEN ? GAP_PROFILER : GAP_NO_CUPTI);
}

static void take_what_is_free(void)
{
    if (!__atomic_load_n(&is_started, __ATOMIC_RELAXED) || has_failed || has_ended)
        return;

    if (__atomic_load_n(&has_left, __ATOMIC_RELAXED)) {
        LOG_WARNING_ONCE("CUDA's calls, kernels and copies are not traced from here on: the "
                         "program's own profiler needs CUPTI to itself");
        return;
    }

    if (!cupti_is_listening())
        start_listening();
    if (cupti_is_listening() && !cupti_is_recording() && !cupti_buffers_were_taken() &&
        !cupti_program_is_recording() && !cupti_activity_start())
        fail(GAP_NO_CUPTI);
    if (!cupti_is_recording())
        begin_gap();
}

void cupti_lock(void)
{
    pthread_mutex_lock(&lock);
    lock_depth++;
}

static bool try_lock(void)
{
    bool is_locked = pthread_mutex_trylock(&lock) == 0;
    lock_depth += is_locked;
    return is_locked;
}

void cupti_unlock(void)
{
    if (lock_depth == 1)
        take_what_is_free();
    lock_depth--;
    pthread_mutex_unlock(&lock);
}

void cupti_stand_aside(void)
{
    if (!cupti_is_recording())
        return;

    begin_gap();
    cupti_activity_stop();
}

void cupti_leave(void)
{
    __atomic_store_n(&has_left, true, __ATOMIC_RELAXED);
    cupti_stand_aside();
    cupti_stop_listening();
}

/* CUPTI never again reports a kernel that a forced flush found running, so a snapshot forces none.
 */
static void collect(enum flush_depth depth)
{
    cupti_lock();
    if (__atomic_load_n(&is_started, __ATOMIC_RELAXED) && !has_ended) {
        if (cupti_is_recording())
            cupti_activity_flush(depth != FLUSH_ENDED);
        write_gap();
    }
    has_ended |= depth == FLUSH_LAST;
    cupti_unlock();
}

/* The program may be inside a call to CUPTI that has started the driver, on this thread or on
 * another. So this does not wait for the lock, but leaves the start to whoever holds it. */
bool cupti_start(void)
{
    if (__atomic_load_n(&is_forked, __ATOMIC_RELAXED) ||
        __atomic_exchange_n(&is_started, true, __ATOMIC_RELAXED))
        return false;

    if (try_lock())
        cupti_unlock();
    if (!cupti_is_recording())
        begin_gap();

    /* Without a driver, there is no work to miss. */
    if (!cupti_is_listening() && !cupti_has_driver()) {
        cupti_stop();
        return false;
    }
    if (collectors_add(collect) == GT_OK)
        return true;

    log_warning("CUDA's calls, kernels and copies are not traced: %s", gt_last_error());
    cupti_stop();
    return false;
}

/* The caller has flushed. */
void cupti_stop(void)
{
    if (__atomic_load_n(&is_forked, __ATOMIC_RELAXED) ||
        !__atomic_exchange_n(&is_started, false, __ATOMIC_RELAXED))
        return;

    cupti_lock();
    if (!has_ended) {
        cupti_stand_aside();
        cupti_stop_listening();
    }
    has_failed = false;
    gap_cause = GAP_PROFILER;
    __atomic_store_n(&gap_from_ns, 0, __ATOMIC_RELAXED);
    cupti_unlock();
}

static bool is_ours(void *library)
{
    __typeof__(cupti.cuptiSubscribe) subscribe;
    return cupti_load() == GT_OK && library_find(library, "cuptiSubscribe", (void *)&subscribe) &&
           subscribe == cupti.cuptiSubscribe;
}

/* A second copy of CUPTI, or its second interface, starts only once the first is detached. Before
 * CUDA 12.6, detaching can crash a program that uses graphs. */
static void make_way(void)
{
    cupti_stand_aside();
    if (cupti_is_listening() && !cupti_program_is_subscribed() && !cupti_program_is_recording() &&
        cupti_version >= CUPTI_12_6 && !has_ended)
        cupti_detach();
    cupti_leave();
}

const struct cupti_sharing *cupti_share(void *library, bool is_wanted, bool is_alone)
{
    if (__atomic_load_n(&is_forked, __ATOMIC_RELAXED))
        return NULL;
    if (!is_alone && __atomic_load_n(&shared_library, __ATOMIC_ACQUIRE) == library)
        return &cupti_for_program;
    if (__atomic_load_n(&has_left, __ATOMIC_RELAXED))
        return NULL;

    cupti_lock();
    bool shares = is_wanted && !is_alone && is_ours(library);
    if (shares)
        __atomic_store_n(&shared_library, library, __ATOMIC_RELEASE);
    else
        make_way();
    cupti_unlock();
    return shares ? &cupti_for_program : NULL;
}

gt_status cupti_try(void)
{
    if (!cupti_succeeded(cupti_listen(), "cuptiSubscribe"))
        return GT_ERROR_UNAVAILABLE;

    bool records = cupti_activity_start();
    if (records)
        cupti_activity_stop();
    cupti_stop_listening();
    return records ? GT_OK : GT_ERROR_DRIVER;
}

void cupti_forget(void)
{
    is_forked |= is_started || shared_library;
}
