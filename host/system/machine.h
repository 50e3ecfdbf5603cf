/* Measures the CPU, memory, network and disks that this process may use. */
#ifndef SYSTEM_MACHINE_H
#define SYSTEM_MACHINE_H

#include <gputap/host/health.h>

#include "system/cgroup.h"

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

#endif
