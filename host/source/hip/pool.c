/* Lends pairs of events to the job's threads. No HIP call is made with the lock held. Events are
 * never destroyed, since that may not be safe after a reset or a failure. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/gpu/work.h"
#include "source/hip/api.h"
#include "source/hip/hip.h"

enum { MAX_PAIRS = 1 << 14, WAKE_EVERY = MAX_PAIRS / 16, MAX_STREAMS = 4096 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table streams;
static uint64_t submissions;
static struct device_pool {
    uint64_t generation;
    unsigned pairs; /* how many were made in this generation, including lost ones */
    struct hip_timings spare;
    struct hip_timings submitted;
} pools[HIP_MAX_DEVICES];

/* These are atomic. */
static pid_t pooling_process;
static uint64_t untimed;
static bool has_waited;

void hip_pool_start(void)
{
    for (int device = 0; device < HIP_MAX_DEVICES; device++) {
        TAILQ_INIT(&pools[device].spare);
        TAILQ_INIT(&pools[device].submitted);
    }
    /* This pairs with the acquire in hip_timings_reset. */
    __atomic_store_n(&pooling_process, getpid(), __ATOMIC_RELEASE);
}

/* The caller holds the lock. Streams are numbered by first use, and the default stream is 0. */
static struct hip_stream *stream_of(void *handle, int device)
{
    static _Thread_local uint32_t thread;
    if (handle == (void *)HIP_THREAD_STREAM && !thread)
        thread = (uint32_t)syscall(SYS_gettid);

    struct hip_stream_key key = {(uintptr_t)handle, (uint32_t)device,
                                 handle == (void *)HIP_THREAD_STREAM ? thread : 0};
    uint32_t row = table_find(&streams, &key, sizeof key);
    if (row != NONE)
        return table_row(&streams, row);

    bool is_full = table_count(&streams) >= MAX_STREAMS;
    if (is_full)
        key = (struct hip_stream_key){UINT64_MAX, key.device, 0};
    row = table_intern(&streams, &key, sizeof key, sizeof(struct hip_stream));

    struct hip_stream *stream = table_row(&streams, row);
    if (stream && key.handle && !stream->number)
        stream->number = is_full ? NONE : row + 1;
    return stream;
}

uint32_t hip_stream_number(void *stream, int device)
{
    pthread_mutex_lock(&lock);
    const struct hip_stream *known = stream_of(stream, device);
    pthread_mutex_unlock(&lock);
    return known ? known->number : NONE;
}

/* An event belongs to the current device, which only the job may change. */
static struct hip_timing *make_pair(int device)
{
    if (device != hip_current_device())
        return NULL;

    struct device_pool *pool = &pools[device];
    pthread_mutex_lock(&lock);
    uint64_t generation = pool->generation;
    bool fits = pool->pairs < MAX_PAIRS;
    pool->pairs += fits;
    pthread_mutex_unlock(&lock);

    struct hip_timing *pair = fits ? malloc(sizeof *pair) : NULL;
    if (!pair)
        return NULL;

    *pair = (struct hip_timing){.device = device, .generation = generation};
    if ((pair->start = hip_event_create()) && (pair->end = hip_event_create()))
        return pair;
    free(pair);
    return NULL;
}

/* The caller holds the lock for these two. */
static void enter_call(struct hip_timing *pair)
{
    pair->is_interleaved = pair->stream->calls_in_progress++ > 0;
    pair->call_number = ++pair->stream->calls_begun;
}

static void leave_call(struct hip_timing *pair)
{
    if (!pair->call_number)
        return;

    pair->stream->calls_in_progress--;
    pair->is_interleaved |= pair->call_number != pair->stream->calls_begun;
    pair->call_number = 0;
}

struct hip_timing *hip_timing_begin(void *stream, int device)
{
    if (device >= HIP_MAX_DEVICES || !hip_collect_start())
        return NULL;

    pthread_mutex_lock(&lock);
    struct hip_stream *known = stream_of(stream, device);
    struct hip_timing *pair = known ? TAILQ_FIRST(&pools[device].spare) : NULL;
    if (pair)
        TAILQ_REMOVE(&pools[device].spare, pair, link);
    pthread_mutex_unlock(&lock);

    if (!known || (!pair && !(pair = make_pair(device))))
        return NULL;

    pair->stream_handle = stream;
    pair->stream = known;
    pthread_mutex_lock(&lock);
    enter_call(pair);
    pthread_mutex_unlock(&lock);

    pair->progress = HIP_QUEUED;
    pair->is_written = false;
    pair->follows_wait = __atomic_exchange_n(&has_waited, false, __ATOMIC_RELAXED);
    pair->called_ns = clock_now_ns();
    if (hip_event_record(pair->start, stream))
        return pair;

    hip_pool_return(pair);
    return NULL;
}

void hip_timing_submit(struct hip_timing *pair)
{
    if (!hip_event_record(pair->end, pair->stream_handle))
        pair->progress = HIP_LOST;

    pthread_mutex_lock(&lock);
    leave_call(pair);
    TAILQ_INSERT_TAIL(&pools[pair->device].submitted, pair, link);
    bool wakes = ++submissions % WAKE_EVERY == 0;
    pthread_mutex_unlock(&lock);

    if (wakes)
        collectors_wake();
}

uint64_t hip_pool_take_submitted(int device, struct hip_timings *pending)
{
    pthread_mutex_lock(&lock);
    TAILQ_CONCAT(pending, &pools[device].submitted, link);
    uint64_t generation = pools[device].generation;
    pthread_mutex_unlock(&lock);
    return generation;
}

void hip_pool_return(struct hip_timing *pair)
{
    struct device_pool *pool = &pools[pair->device];
    pthread_mutex_lock(&lock);
    leave_call(pair);
    bool is_good = pair->generation == pool->generation && pair->progress != HIP_LOST;
    if (is_good)
        TAILQ_INSERT_HEAD(&pool->spare, pair, link);
    pthread_mutex_unlock(&lock);

    if (!is_good)
        free(pair);
}

/* At exit and in a forked child, no collecting thread is left to pass the count on. */
void hip_timings_count_untimed(void)
{
    if (hip_runtime_is_disabled()) {
        gpu_work_untimed(0, 1);
        return;
    }

    __atomic_fetch_add(&untimed, 1, __ATOMIC_RELAXED);
    hip_collect_start();
}

uint64_t hip_pool_take_untimed(void)
{
    return __atomic_exchange_n(&untimed, 0, __ATOMIC_RELAXED);
}

void hip_timings_note_wait(void)
{
    __atomic_store_n(&has_waited, true, __ATOMIC_RELAXED);
}

static void begin_generation(struct device_pool *pool)
{
    for (struct hip_timing *pair; (pair = TAILQ_FIRST(&pool->spare)); free(pair))
        TAILQ_REMOVE(&pool->spare, pair, link);
    pool->generation++;
    pool->pairs = 0;
}

/* The second wait is for a round that began before the generation changed. */
void hip_timings_reset(int device)
{
    if (__atomic_load_n(&pooling_process, __ATOMIC_ACQUIRE) != getpid())
        return;

    collectors_run(FLUSH_ENDED);
    pthread_mutex_lock(&lock);
    for (int each = 0; each < HIP_MAX_DEVICES; each++)
        if (each == device || device < 0)
            begin_generation(&pools[each]);
    pthread_mutex_unlock(&lock);
    collectors_run(FLUSH_ENDED);
}
