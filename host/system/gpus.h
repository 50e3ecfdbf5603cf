/* Reads GPUs' use, memory, clocks and errors, from NVML or sysfs, on one thread at a time. */
#ifndef SYSTEM_GPUS_H
#define SYSTEM_GPUS_H

#include <gputap/host/health.h>

/* The PCI addresses of the GPUs to read. If there are none, every GPU is read. */
struct gpu_addresses {
    size_t count;
    char addresses[GT_STATE_GPUS][32];
};

/* Adds to the state the GPUs of each vendor whose runtime the process has loaded. Other vendors'
 * GPUs may be asleep, and reading them would wake them. */
void gpus_measure(struct gt_state *state, const struct gpu_addresses *wanted, const char *root);

/* In a forked child: stops using NVML. */
void gpus_forget(void);

/* gpus_measure uses these. gpus_add appends a GPU with nothing measured, or returns NULL if
 * full. */
struct gt_gpu_state *gpus_add(struct gt_state *state);
void gpus_measure_nvidia(struct gt_state *state, const struct gpu_addresses *wanted);
void gpus_measure_amd(struct gt_state *state, const struct gpu_addresses *wanted, const char *root);

#endif
