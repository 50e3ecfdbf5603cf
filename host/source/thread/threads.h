/* The source that drains the rings of host threads. There is one at a time. */
#ifndef SOURCE_THREAD_THREADS_H
#define SOURCE_THREAD_THREADS_H

#include "event/batcher.h"
#include "event/catalog.h"
#include "event/sink.h"
#include "source/gpu/streams.h"

struct host_record;

/* A source whose records come through the same rings. */
struct host_guest {
    void (*take)(struct host_guest *guest, const struct host_record *record);
    /* Some of its records up to now may be missing. */
    void (*note_loss)(struct host_guest *guest);
    /* It has been given everything that was written before `began_ns`. */
    void (*end_round)(struct host_guest *guest, bool thorough, int64_t began_ns);
};

struct host_threads {
    struct source source;
    struct catalog *catalog;
    uint32_t process;
    uint64_t session;
    bool paused;
    struct host_guest *guest; /* or NULL */
    struct gpu_streams streams;

    struct buffer deferred; /* records about spans that began on other threads */
    struct buffer due;
    struct batcher batcher;
};

/* Turns the host calls on, and off again. Call both while nothing is draining. */
void host_threads_open(struct host_threads *threads, struct catalog *catalog, struct sink *sink,
                       uint32_t process, size_t ring_bytes, int64_t wait_ns);
void host_threads_close(struct host_threads *threads);

/* For a guest: drains the ring in which this id was made, unless it is being drained. Returns
 * whether it took anything. */
bool host_threads_catch_up(struct host_threads *threads, uint64_t id);

#endif
