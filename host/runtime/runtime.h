/* The process's one runtime, and the lock under which the public calls use it. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "runtime/pipeline.h"
#include "runtime/settings.h"

struct runtime {
    unsigned users;    /* the number of gt_init calls that have had no gt_shutdown yet */
    bool is_under_run; /* under `gputap run`, the trace lasts as long as the process */
    struct settings settings;
    struct pipeline *pipeline; /* NULL when tracing is not enabled */
    LIST_HEAD(, gt_tap) taps;  /* open or closed, until they are freed */
};

struct runtime *runtime_lock(void);
void runtime_unlock(void);

/* Like runtime_lock, but outside gt_init and gt_shutdown it fails and does not keep the lock. */
gt_status runtime_enter(struct runtime **entered);

/* Takes the lock, sets `*pipeline` and, unless that is NULL, runs `call` on the polling thread. */
void runtime_call(struct pipeline **pipeline, void (*call)(void *), void *argument);

/* Ends the trace at exit, before the exit handlers of the libraries that have started so far. */
void runtime_end_at_exit(void);

/* pipeline_api.c: takes a snapshot for the monitor. It ends no join early and flushes no driver, so
 * the trace is not affected. It also works in a program that never called gt_init. */
struct workload;
gt_status runtime_observe(bool findings, struct workload *workload);

/* tap.c: these three need the lock. The second leaves the default taps open. The third is for a
 * forked child, which has no polling thread. */
void taps_close_all(struct runtime *runtime);
void taps_close_programs(struct runtime *runtime);
void taps_disown_all(struct runtime *runtime);

/* A default tap is never freed. taps_find_default returns the open one on that device, or NULL. */
struct backend_device;
struct pool;
gt_status taps_open_default(const struct gt_tap_options *options, gt_tap **tap);
gt_tap *taps_find_default(const struct backend_device *device, struct pool **pool);

#endif
