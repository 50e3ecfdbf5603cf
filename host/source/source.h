/* The interface of a source of events. Each source is a folder here, and one row of the table in
 * runtime/sources.c. Lanes and host spans are built in, and have no row. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "base/vector.h"

struct host_record;
struct host_threads;

enum flush_depth {
    FLUSH_ENDED, /* the work that has ended: for a snapshot or gt_flush */
    FLUSH_ALL,   /* also what is still running, since the trace may be about to end */
    FLUSH_LAST   /* the same, at exit: the driver is about to go, so no flush follows */
};

/* A source writes records to the calling thread's ring (source/thread/ring.h), and its handler
 * turns them into events on the polling thread. Only `open`, `take` and `close` are required. */
struct record_handler {
    /* The `type` of its records: HOST_HANDLER_TYPE(n), with an n that no other handler has. It is a
     * constant, so that writing a record needs no load. */
    uint16_t type;

    /* Returns the state that the other functions are given, or NULL if memory ran out. */
    void *(*open)(struct host_threads *threads);
    void (*take)(void *state, const struct host_record *record);
    void (*close)(void *state);

    /* Whether to take the record a round late, after all that other threads wrote before it. */
    bool (*is_deferred)(const struct host_record *record);
    /* Called when a full ring has dropped some of its records, before the later ones are taken. */
    void (*records_lost)(void *state);
    /* Emits what it has gathered. A thorough drain took all that was written before `began_ns`. */
    void (*end_drain)(void *state, bool thorough, int64_t began_ns);
    void (*pause)(void *state, bool paused);
    /* Appends a struct instance for each open span, and a struct operation for each operation. */
    void (*list_open)(void *state, struct vector *spans, struct vector *operations);
    /* Called when the trace ends, to emit whatever is still waiting for more records. The
     * process may yet go on, as after a failed exec, and records then go on arriving. */
    void (*finish)(void *state);
};

/* One row of the table of sources. Any member may be NULL. */
struct source_type {
    const char *name;     /* in the `sources` setting; NULL for a part that sources share */
    const char *variable; /* the environment variable by which a vendor's library loads gputap */
    const char *library;  /* the variable's value, relative to libgputap's folder */

    /* gt_init calls `start` if the source is wanted, instead of setting the variable. gt_shutdown
     * calls `stop` in any case. Neither holds a lock, so both may call a driver. */
    void (*start)(void);
    void (*stop)(void);
    /* Writes what the vendor has buffered to a ring. It must be safe in a signal handler. */
    void (*flush)(enum flush_depth depth);
    /* Runs in a forked child, which has none of the parent's threads. */
    void (*after_fork)(void);
    const struct record_handler *handler;
};

#endif
