/* A stream is a queue, and a thread that lives while the queue has work. */
#include "stand_in/stream.h"

#include <pthread.h>
#include <string.h>

#include "stand_in/stand_in.h"
#include "stand_in/tool.h"

enum { MAX_STREAMS = 8 };

struct stream {
    bool exists;
    bool working;
    struct vector queue; /* struct work */
    size_t done;
    struct vector *graph;
};

static struct stream streams[MAX_STREAMS] = {{.exists = true}};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stopped = PTHREAD_COND_INITIALIZER;

static struct stream *lock_stream(struct stream *stream)
{
    stream = stream ? stream : streams;
    REQUIRE(stream >= streams && stream < streams + MAX_STREAMS && stream->exists);
    pthread_mutex_lock(&lock);
    return stream;
}

static void perform(const struct work *work)
{
    if (work->record)
        stand_in_tool->running(work->record);

    if (work->launch.kernel) {
        ptx_run(&work->launch);
        __atomic_fetch_sub(&stand_in.running_kernels, 1, __ATOMIC_RELEASE);
    } else if (work->ticks) {
        *work->ticks = stand_in_timer();
    } else {
        memcpy(work->to, work->from, work->size);
    }

    if (work->record)
        stand_in_tool->ended(work->record);
}

static void *work_through(void *argument)
{
    struct stream *stream = lock_stream(argument);
    while (stream->done < stream->queue.count) {
        struct work work = *vector_at(&stream->queue, struct work, stream->done++);
        pthread_mutex_unlock(&lock);
        perform(&work);
        pthread_mutex_lock(&lock);
    }

    vector_free(&stream->queue);
    stream->done = 0;
    stream->working = false;
    pthread_cond_broadcast(&stopped);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void start(struct stream *stream)
{
    if (stream->working || stream->queue.count == 0)
        return;

    pthread_t thread;
    stream->working = true;
    REQUIRE(pthread_create(&thread, NULL, work_through, stream) == 0);
    pthread_detach(thread);
}

struct stream *stream_create(void)
{
    struct stream *stream = streams;
    for (; stream->exists; stream++)
        REQUIRE(stream + 1 < streams + MAX_STREAMS);

    *stream = (struct stream){.exists = true};
    stand_in.references++;
    return stream;
}

void stream_destroy(struct stream *stream)
{
    REQUIRE(stream);
    lock_stream(stream);
    REQUIRE(!stream->working);
    vector_free(&stream->queue);
    stream->exists = false;
    stand_in.references--;
    pthread_mutex_unlock(&lock);
}

void stream_add(struct stream *stream, const struct work *work)
{
    stream = lock_stream(stream);
    struct work *added = vector_push(stream->graph ? stream->graph : &stream->queue, struct work);
    *added = *work;

    static uint64_t launches;
    if (!stream->graph && work->launch.kernel)
        added->launch.number = ++launches;
    if (!stream->graph && stand_in_tool && !work->ticks)
        added->record = stand_in_tool->queued(added, stream_number(stream));

    if (!stream->graph && work->launch.kernel)
        __atomic_fetch_add(&stand_in.running_kernels, 1, __ATOMIC_RELAXED);
    if (!stream->graph && !work->to)
        start(stream);
    pthread_mutex_unlock(&lock);
}

uint32_t stream_number(const struct stream *stream)
{
    return 7 + (uint32_t)(stream ? stream - streams : 0);
}

bool stream_is_busy(struct stream *stream)
{
    stream = lock_stream(stream);
    start(stream);
    bool busy = stream->working;
    pthread_mutex_unlock(&lock);
    return busy;
}

void stream_wait(struct stream *stream)
{
    stream = lock_stream(stream);
    REQUIRE(!stream->graph);
    start(stream);
    while (stream->working)
        pthread_cond_wait(&stopped, &lock);
    pthread_mutex_unlock(&lock);
}

void streams_wait(void)
{
    for (struct stream *stream = streams; stream < streams + MAX_STREAMS; stream++)
        if (stream->exists && !stream->graph)
            stream_wait(stream);
}

bool streams_are_capturing(void)
{
    for (struct stream *stream = streams; stream < streams + MAX_STREAMS; stream++)
        if (stream->graph)
            return true;
    return false;
}

struct vector *stream_capture(struct stream *stream, struct vector *graph)
{
    REQUIRE(stream && !stream->graph != !graph);
    struct vector *before = stream->graph;
    stream->graph = graph;
    return before;
}
