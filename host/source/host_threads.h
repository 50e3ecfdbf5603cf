/* The source that drains the rings of host threads. There is one at a time. */
#ifndef SOURCE_HOST_THREADS_H
#define SOURCE_HOST_THREADS_H

#include "event/catalog.h"
#include "event/sink.h"

struct host_threads {
    struct source source;
    struct catalog *catalog;
    uint32_t process;
    uint64_t session;
    bool paused;

    struct buffer deferred; /* records about spans that began on other threads */
    struct buffer due;
    struct batcher batcher;
};

/* Turns the host calls on, and off again. Call both while nothing is draining. */
void host_threads_open(struct host_threads *threads, struct catalog *catalog, struct sink *sink,
                       uint32_t process, size_t ring_bytes, int64_t wait_ns);
void host_threads_close(struct host_threads *threads);

#endif
