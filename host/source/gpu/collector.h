/* The collecting thread asks CUPTI and HIP for the work that has ended, since the polling thread
 * must not call a driver. Waits for it time out, so a stuck driver cannot block an exit. */
#ifndef SOURCE_GPU_COLLECTOR_H
#define SOURCE_GPU_COLLECTOR_H

#include "base/status.h"
#include "source/source.h"

typedef void collector(enum flush_depth depth);

/* Has the thread call `collect` until the process ends. Adding a function twice does nothing. */
gt_status collectors_add(collector *collect);

/* Runs every collector on the thread, and waits. It is safe in a signal handler. */
void collectors_run(enum flush_depth depth);

/* Has the collectors run soon, without waiting. At least one must have been added. */
void collectors_wake(void);

/* Resets the state in a forked child, which has no collecting thread. */
void collectors_forget(void);

#endif
