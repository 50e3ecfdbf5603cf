/* The process's one runtime, and the lock under which the public calls use it. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "runtime/pipeline.h"
#include "runtime/settings.h"

struct runtime {
    unsigned users; /* gt_init calls not yet matched */
    bool kept;      /* under `gputap run`, the trace lasts as long as the process */
    struct settings settings;
    struct pipeline *pipeline; /* NULL when tracing is not enabled */
    struct gt_tap *taps;       /* open or closed, until freed */
};

struct runtime *runtime_lock(void);
void runtime_unlock(void);

/* As runtime_lock, but fails, unlocked, outside gt_init and gt_shutdown. */
gt_status runtime_enter(struct runtime **entered);

/* Sets `*pipeline` and, unless that is NULL, has the polling thread make the call. Takes the lock.
 */
void runtime_call(struct pipeline **pipeline, void (*call)(void *), void *argument);

/* Has the trace ended at exit, before whatever registered itself up to now is torn down. */
void runtime_end_at_exit(void);

/* pipeline_api.c. Unlike gt_snapshot_take it ends no join early and asks no driver for work, so it
 * leaves the trace as it would have been. It also works in a program that never called gt_init. */
struct workload;
gt_status runtime_observe(bool findings, struct workload *workload);

/* tap.c: both with the lock held. The second is for a forked child, which has no polling thread. */
void taps_close_all(struct runtime *runtime);
void taps_disown_all(struct runtime *runtime);

#endif
