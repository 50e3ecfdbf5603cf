/* Measures the CPU, memory, network, disks and GPUs that this process may use. */
#ifndef SYSTEM_MACHINE_H
#define SYSTEM_MACHINE_H

#include <gputap/host/health.h>

#include "base/macros.h"

/* The limits of the process's cgroups (version 1 or 2). A field is -1 if absent or unreadable. */
struct cgroup_reading {
    double quota_cores; /* the smallest CPU quota */
    int64_t cpu_used_ns;
    int64_t memory_limit_bytes; /* of the group nearest to its limit */
    int64_t memory_used_bytes;
    double memory_pressure_share; /* the group's own, or else the machine's */
};

/* `root` is the folder that holds proc and sys. */
struct cgroup_reading cgroup_read(const char *root);

/* Totals since boot; -1 where they cannot be read. */
struct machine_reading {
    int64_t time_ns; /* 0 if there has been no reading */
    uint64_t cores_hash;
    int cores;
    double busy_ticks;
    double all_ticks;
    double process_ns;
    double network_bytes[2]; /* in and out, like the next */
    double disk_bytes[2];
    struct cgroup_reading cgroup;
};

/* The last two readings. All zeros means that there have been none. */
struct machine {
    struct machine_reading earlier;
    struct machine_reading latest;
};

/* Rates are measured from an earlier call. `root` is the folder that holds proc and sys. */
struct gt_machine_state machine_measure(struct machine *machine, const char *root, int64_t now_ns);

/* Reads GPUs' use, memory, clocks and errors, from NVML or sysfs, on one thread at a time. */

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

/* For gpus_measure. gpus_add appends a GPU with nothing measured, or returns NULL if full. */
struct gt_gpu_state *gpus_add(struct gt_state *state);
void gpus_measure_nvidia(struct gt_state *state, const struct gpu_addresses *wanted);
void gpus_measure_amd(struct gt_state *state, const struct gpu_addresses *wanted, const char *root);

#endif
