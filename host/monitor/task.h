/* A task is periodic work on the monitor's thread. It may read files, call users' functions and use
 * the public API, none of which the polling thread may do. */
#ifndef MONITOR_TASK_H
#define MONITOR_TASK_H

#include <gputap/gputap.h>

#include "event/catalog.h"

/* What a task is started with. The pointers are valid only during that call. */
struct monitor_setup {
    const struct gt_config *settings;
    const struct process *process;
    const char *trace; /* the file's whole path, or NULL */
};

/* Any of the functions may be NULL. */
struct monitor_task {
    /* Called in gt_init with the runtime's lock held, so it must not use the public API. */
    void (*start)(const struct monitor_setup *setup);

    /* Called whenever the thread wakes. Returns the time at which it next wants to run. */
    int64_t (*run)(int64_t now_ns);

    /* Called on the thread before the trace ends. Shutdown waits only a limited time for it. */
    void (*finish)(void);

    /* Called in a forked child, where the task's locks may be held by threads that are gone. */
    void (*forget)(void);
};

/* Wakes the monitor's thread. It may be called from any thread, or from a signal handler. */
void monitor_wake(void);

/* Starts the tasks and then the thread. The list ends with NULL. */
void monitor_start(const struct monitor_task *const *tasks, const struct monitor_setup *setup);

/* Do not hold the runtime's lock for monitor_stop. A forked child calls monitor_forget instead. */
void monitor_stop(void);
void monitor_forget(void);

#endif
