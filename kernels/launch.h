/* Launching a workload's kernel. launch_cpu.c and launch_gpu.cu each provide this. */
#ifndef KERNELS_LAUNCH_H
#define KERNELS_LAUNCH_H

#include "workload.h"

#ifdef __cplusplus
extern "C" {
#endif

struct launch;

/* Of gt_timer, on the target. */
double launch_ticks_per_second(void);

/* How many lanes can run at once: the cores that this process may use, or ANY_CORES on a GPU. */
uint32_t launch_cores(void);

/* Launches the shape that the memory's struct control gives. Returns NULL, with the reason in
 * run->error, if the kernel could not be started. */
struct launch *launch_start(const struct workload *workload, struct workload_run *run,
                            void *memory);
bool launch_is_running(struct launch *launch);
void launch_request(struct launch *launch, enum request request);

/* Waits for the kernel, brings its memory back, and frees the launch. */
bool launch_finish(struct launch *launch);

#ifdef __cplusplus
}
#endif

#endif
