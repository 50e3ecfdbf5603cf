/* The limits that this process's control groups set, of either version. */
#ifndef SYSTEM_CGROUP_H
#define SYSTEM_CGROUP_H

#include "base/macros.h"

/* -1 where there is no limit, or it cannot be read. */
struct cgroup_reading {
    double quota_cores; /* the tightest */
    int64_t cpu_used_ns;
    int64_t memory_limit_bytes; /* of the fullest */
    int64_t memory_used_bytes;
    double memory_pressure_share; /* the group's own, or else the machine's */
};

/* `root` is the folder that holds proc and sys. */
struct cgroup_reading cgroup_read(const char *root);

#endif
