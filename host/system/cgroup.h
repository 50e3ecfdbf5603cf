/* Reads the limits that this process's control groups set, in cgroups version 1 or 2. */
#ifndef SYSTEM_CGROUP_H
#define SYSTEM_CGROUP_H

#include "base/macros.h"

/* A field is -1 if there is no limit, or it cannot be read. */
struct cgroup_reading {
    double quota_cores; /* the smallest CPU quota */
    int64_t cpu_used_ns;
    int64_t memory_limit_bytes; /* of the group nearest to its limit */
    int64_t memory_used_bytes;
    double memory_pressure_share; /* the group's own, or else the machine's */
};

/* `root` is the folder that holds proc and sys. */
struct cgroup_reading cgroup_read(const char *root);

#endif
