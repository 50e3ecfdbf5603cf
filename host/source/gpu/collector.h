/* The thread that asks the vendors for the work that has ended, which the polling thread may not
 * do. Others only ever wait for it a limited time, so a stuck driver holds up no exit. */
#ifndef SOURCE_GPU_COLLECTOR_H
#define SOURCE_GPU_COLLECTOR_H

#include "base/status.h"
#include "source/source.h"

struct collector {
    void (*collect)(enum flush_depth depth);
    struct collector *next;
};

/* For the life of the process. Adding one again does nothing. */
gt_status collectors_add(struct collector *collector);

/* Has each of them collect, and waits. Safe in a signal handler. */
void collectors_run(enum flush_depth depth);

/* Has them collect soon, and does not wait. Only after one was added. */
void collectors_wake(void);

/* For a forked child, which has no thread. */
void collectors_forget(void);

#endif
