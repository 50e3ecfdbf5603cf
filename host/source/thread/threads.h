/* The source that drains the rings of host threads. It turns spans and messages into events, and
 * gives every other record to the handler for its type. Only one is open at a time. */
#ifndef SOURCE_THREAD_THREADS_H
#define SOURCE_THREAD_THREADS_H

#include "base/status.h"
#include "event/batcher.h"
#include "event/catalog.h"
#include "source/source.h"
#include "source/thread/ring.h"

struct host_threads {
    /* These three say where events go. Handlers use them too. */
    struct catalog *catalog;
    struct sink *sink;
    uint32_t process;

    struct source source;
    uint64_t session; /* differs for each time that the source is opened */
    bool paused;
    struct open_handler {
        const struct record_handler *handler; /* NULL if the type has none */
        void *state;
    } handlers[HOST_HANDLERS];

    struct buffer deferred; /* the records that wait for the next round */
    struct buffer due;      /* those that are taken at the end of this one */
    struct batcher batcher;
};

#define EACH_HANDLER(threads, each)                              \
    for (struct open_handler *each = (threads)->handlers;        \
         (each) < (threads)->handlers + HOST_HANDLERS; (each)++) \
        if ((each)->handler)

/* Opening and closing turn the host calls on and off. No drain may run during these three. */
void host_threads_open(struct host_threads *threads, struct catalog *catalog, struct sink *sink,
                       uint32_t process, size_t ring_bytes, int64_t wait_ns);
void host_threads_close(struct host_threads *threads);
gt_status host_threads_add_handler(struct host_threads *threads,
                                   const struct record_handler *handler);

/* Returns what the handler's `open` returned. */
static inline void *host_threads_state(struct host_threads *threads,
                                       const struct record_handler *handler)
{
    return threads->handlers[handler->type - HOST_RECORD_TYPES].state;
}

/* For a handler that meets an unknown id: drains the ring in which the id was made, unless that
 * ring is being drained. Returns whether it took any record. */
bool host_threads_catch_up(struct host_threads *threads, uint64_t id);

/* What follows is in events.c, for threads.c. `ring` is that of the thread where the span began. */
void host_events_take(struct host_threads *threads, struct host_ring *ring,
                      const struct host_record *record);
/* Takes an end that directly follows its begin, which is then not needed. */
void host_events_take_whole_span(struct host_threads *threads, struct host_ring *ring,
                                 const struct host_record *end);
/* Renames the ring's track if its thread has been renamed. */
void host_events_follow_name(struct host_threads *threads, struct host_ring *ring);
void host_events_list_open(struct source *source, struct vector *spans);
void host_events_forget_open(struct host_ring *ring);

#endif
