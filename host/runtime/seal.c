/* Completes the trace of a process that is about to end without its exit handlers. The thread that
 * asks may be in a signal handler, so it only sets atomics, and the polling thread does the work.
 */
#include "runtime/seal.h"

#include <string.h>
#include <sys/prctl.h>

#include "base/heap.h"
#include "runtime/sources.h"
#include "source/gpu/work.h"

static const int64_t TIMEOUT_NS = 3 * NS_PER_S;
static const int64_t PATIENCE_NS = 5 * POLLER_TICK_NS;
static const int64_t LOOK_EVERY_NS = 200 * NS_PER_US;

/* If a process outlives its certain end, as it can under a debugger, tracing resumes after this. */
static const int64_t LONGEST_HOLD_NS = 10 * NS_PER_S;

/* All of these are atomic. */
static struct {
    bool has_trace;
    uint64_t asked;
    uint64_t begun;
    uint64_t done;
    int signal_number;
    bool lacks_gpu_work;
    unsigned holds; /* while there are any, nothing is written after the trace's end */
} seals;

void seal_reset(bool has_trace)
{
    host_rings_hold(0);
    __atomic_store_n(&seals.holds, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&seals.done, __atomic_load_n(&seals.asked, __ATOMIC_RELAXED),
                     __ATOMIC_RELAXED);
    __atomic_store_n(&seals.has_trace, has_trace, __ATOMIC_RELEASE);
}

static bool thread_is(const char *name)
{
    char own[16] = "";
    prctl(PR_GET_NAME, own);
    return strcmp(own, name) == 0;
}

static bool thread_records(void)
{
    return thread_is("gputap-poll") || thread_is("gputap-drain") || thread_is("gputap-write");
}

bool seal_needs_this_thread(void)
{
    return thread_records() || thread_is("gputap-collect");
}

/* Waits until the polling thread's count reaches the ticket. Returns false if the time ran out. */
static bool wait_for(const uint64_t *count, uint64_t ticket, int64_t timeout_ns)
{
    int64_t until_ns = clock_now_ns() + timeout_ns;
    while (__atomic_load_n(count, __ATOMIC_ACQUIRE) < ticket &&
           __atomic_load_n(&seals.has_trace, __ATOMIC_ACQUIRE)) {
        if (clock_now_ns() >= until_ns)
            return false;
        clock_sleep_ns(LOOK_EVERY_NS);
    }
    return true;
}

static void hold(void)
{
    __atomic_fetch_add(&seals.holds, 1, __ATOMIC_RELAXED);
    host_rings_hold(clock_now_ns() + LONGEST_HOLD_NS);
}

static void release(void)
{
    if (__atomic_load_n(&seals.holds, __ATOMIC_RELAXED) &&
        __atomic_sub_fetch(&seals.holds, 1, __ATOMIC_RELAXED) == 0)
        host_rings_hold(0);
}

/* Has the driver hand over its last records, and returns whether it did. */
static bool collect(void)
{
    if (thread_is("gputap-collect"))
        return false;
    sources_flush(FLUSH_ALL);
    return !collectors_are_stuck();
}

bool seal_trace(enum ending ending, int signal_number)
{
    if (ending == ENDING_AVERTED) {
        release();
        return true;
    }

    /* A crash on one of these threads leaves nobody to do the work. */
    if (thread_records())
        return true;
    if (ending == ENDING_CERTAIN || ending == ENDING_PATIENT)
        heap_abandon();

    /* The job's threads are held only after this, since one may be inside the driver. */
    bool has_gpu_work = collect();
    if (!has_gpu_work && ending == ENDING_PATIENT)
        return false;
    __atomic_store_n(&seals.lacks_gpu_work, !has_gpu_work, __ATOMIC_RELAXED);
    __atomic_store_n(&seals.signal_number, signal_number, __ATOMIC_RELAXED);
    if (ending != ENDING_POSSIBLE)
        hold();

    /* The release pairs with the acquire in seal_serve. */
    uint64_t ticket = __atomic_add_fetch(&seals.asked, 1, __ATOMIC_RELEASE);
    if (ending == ENDING_PATIENT && !wait_for(&seals.begun, ticket, PATIENCE_NS)) {
        release();
        return false;
    }
    wait_for(&seals.done, ticket, TIMEOUT_NS);
    return true;
}

/* A trace that lacks the driver's last records gets no end, so that reports say so. */
static void write_end(struct pipeline *pipeline)
{
    pipeline_conclude(pipeline);
    if (!__atomic_load_n(&seals.lacks_gpu_work, __ATOMIC_RELAXED))
        gtap_encoder_end_by_signal(&pipeline->recorder.encoder,
                                   __atomic_load_n(&seals.signal_number, __ATOMIC_RELAXED));
    gtap_file_wait(pipeline->recorder.file);

    /* Another chunk would reopen the trace, so the process is given time to exit first. */
    pipeline->next_checkpoint_ns = clock_now_ns() + 2 * RECORDER_CHECKPOINT_NS;
}

void seal_serve(struct pipeline *pipeline)
{
    for (int64_t until_ns = 0;; clock_sleep_ns(LOOK_EVERY_NS)) {
        uint64_t asked = __atomic_load_n(&seals.asked, __ATOMIC_ACQUIRE);
        if (asked != __atomic_load_n(&seals.done, __ATOMIC_RELAXED)) {
            __atomic_store_n(&seals.begun, asked, __ATOMIC_RELAXED);
            if (pipeline->recording)
                write_end(pipeline);
            __atomic_store_n(&seals.done, asked, __ATOMIC_RELEASE);
            until_ns = clock_now_ns() + LONGEST_HOLD_NS;
        }
        if (!__atomic_load_n(&seals.holds, __ATOMIC_RELAXED) || clock_now_ns() >= until_ns)
            return;
    }
}
