/* The monitor's tasks that need the runtime. Each is in the file of its name. */
#ifndef RUNTIME_TASKS_H
#define RUNTIME_TASKS_H

#include "base/status.h"
#include "monitor/task.h"

extern const struct monitor_task regions_task;  /* the log, regions and alerts */
extern const struct monitor_task health_task;   /* states and diagnostics */
extern const struct monitor_task control_task;  /* carries out `gputap control` */
extern const struct monitor_task metrics_task;  /* replaces the file of Prometheus metrics */
extern const struct monitor_task cpu_wait_task; /* records the threads' waits for a CPU */

/* Tells that task that a tap has been opened on the CPU. */
void cpu_wait_task_begin(void);

/* Waits a limited time for the periodic work that has begun. Returns whether it is done. */
bool health_task_wait(int64_t patience_ns);

/* These let a task change what a running pipeline records. Unlike the public calls, they also work
 * in a program that `gputap run` traces and that never calls gt_init. */

/* Each does nothing when there is no pipeline. */
void steering_set_paused(bool paused);
gt_status steering_set_sample_rate(double rate);
gt_status steering_set_nccl_mask(int mask);
void steering_dump(const char *reason);

#endif
