/* The thread that asks the vendors for the work that has ended, which the polling thread may not
 * do. Others only ever wait for it a limited time, so a stuck driver holds up no exit. */
#ifndef SOURCE_GPU_COLLECTOR_H
#define SOURCE_GPU_COLLECTOR_H

#include "base/status.h"

enum collect {
    COLLECT_ENDED, /* every 100 ms, and for a snapshot or a flush */
    COLLECT_ALL,   /* also what has not ended: the trace is about to end, or may be */
    COLLECT_LAST   /* the same, at exit. No call follows, since the driver is about to go. */
};

struct collector {
    void (*collect)(enum collect how);
    struct collector *next;
};

/* For the life of the process. Adding one again does nothing. */
gt_status collectors_add(struct collector *collector);

/* Has each of them collect, and waits. Safe in a signal handler. */
void collectors_run(enum collect how);

/* Has them collect soon, and does not wait. Only after one was added. */
void collectors_wake(void);

/* For a forked child, which has no thread. */
void collectors_forget(void);

#endif
