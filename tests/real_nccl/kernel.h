/* What stands in for NCCL's kernels. */
#ifndef REAL_NCCL_KERNEL_H
#define REAL_NCCL_KERNEL_H

#include <cuda.h>
#include <stdbool.h>

/* Takes the place of cuLaunchKernelEx, and only queues the kernel. */
CUresult kernel_launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                       void **extra);

/* Runs the kernels that this thread has queued. */
void kernels_run(void);

/* Has the kernels wait for the plugin that this, one of NCCL's variables, will point to. */
struct nccl_profiler;
void kernels_watch(const struct nccl_profiler **plugin_of_nccl);

/* A graph that is being captured takes the kernel, and queues a copy at each launch. */
struct kernel;
bool graph_takes_kernel(struct kernel *kernel);
void kernel_queue(const struct kernel *kernel);

#endif
