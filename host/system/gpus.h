/* GPUs' use, memory, clocks and errors, from NVML or amdgpu's files. One thread at a time. */
#ifndef SYSTEM_GPUS_H
#define SYSTEM_GPUS_H

#include <gputap/host/health.h>

/* PCI addresses. With none, every GPU is read. */
struct gpu_addresses {
    size_t count;
    char addresses[GT_STATE_GPUS][32];
};

/* Adds those of each vendor whose runtime the process has loaded. Other jobs' GPUs may be asleep,
 * and asking would wake them. */
void gpus_measure(struct gt_state *state, const struct gpu_addresses *wanted, const char *root);

/* For a forked child. */
void gpus_forget(void);

/* The parts of gpus_measure. gpus_add returns one with nothing measured, or NULL at the limit. */
struct gt_gpu_state *gpus_add(struct gt_state *state);
void gpus_measure_nvidia(struct gt_state *state, const struct gpu_addresses *wanted);
void gpus_measure_amd(struct gt_state *state, const struct gpu_addresses *wanted, const char *root);

#endif
