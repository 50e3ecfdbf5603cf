/* Reads the CPU and memory limits of this process's control groups, and of all their ancestors. A
 * container sees its own group as the root, and the folders below it may not exist. */
#include "system/machine.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "system/file.h"

/* Version 1 spells "no limit" as a number near 2^63. */
static const int64_t UNLIMITED_BYTES = INT64_C(1) << 62;

struct walk {
    char top[PATH_MAX];
    char folder[PATH_MAX];
    const char *group; /* the part of `folder` below the controller's mount */
    struct cgroup_reading reading;
};

static void take_memory(struct walk *walk, const char *limit_file, const char *used_file,
                        const char *cache_key)
{
    int64_t limit = system_file_number(walk->folder, limit_file, NULL);
    if (limit <= 0 || limit >= UNLIMITED_BYTES)
        return;

    int64_t used = system_file_number(walk->folder, used_file, NULL);
    int64_t cache = system_file_number(walk->folder, "memory.stat", cache_key);
    if (used < 0)
        return;
    used -= CLAMP(cache, 0, used);

    struct cgroup_reading *fullest = &walk->reading;
    if (fullest->memory_limit_bytes < 0 ||
        (double)used / (double)limit >
            (double)fullest->memory_used_bytes / (double)fullest->memory_limit_bytes) {
        fullest->memory_limit_bytes = limit;
        fullest->memory_used_bytes = used;
    }
}

static bool take_quota(struct walk *walk, int64_t quota_us, int64_t period_us)
{
    if (quota_us <= 0 || period_us <= 0)
        return false;

    double cores = (double)quota_us / (double)period_us;
    bool tightest = walk->reading.quota_cores < 0 || cores <= walk->reading.quota_cores;
    if (tightest)
        walk->reading.quota_cores = cores;
    return tightest;
}

/* The pressure is a percentage with two decimals. It is read in parts to avoid the locale. */
static void take_pressure(struct walk *walk, const char *folder, const char *name)
{
    if (walk->reading.memory_pressure_share >= 0)
        return;

    struct buffer space = {0};
    const char *text = system_text_after(system_file_text(&space, folder, name), "some avg10=");
    int64_t whole = system_text_number(&text);
    if (whole >= 0 && *text++ == '.') {
        int64_t hundredths = system_text_number(&text);
        walk->reading.memory_pressure_share = ((double)whole + (double)hundredths / 100) / 100;
    }
    buffer_free(&space);
}

static void visit_unified(struct walk *walk)
{
    take_memory(walk, "memory.max", "memory.current", "inactive_file ");
    take_pressure(walk, walk->folder, "memory.pressure");

    struct buffer space = {0};
    const char *text = system_file_text(&space, walk->folder, "cpu.max");
    int64_t quota_us = system_text_number(&text);
    if (take_quota(walk, quota_us, system_text_number(&text))) {
        int64_t used_us = system_file_number(walk->folder, "cpu.stat", "usage_usec ");
        walk->reading.cpu_used_ns =
            used_us < 0 || used_us > INT64_MAX / NS_PER_US ? -1 : used_us * NS_PER_US;
    }
    buffer_free(&space);
}

static void visit_memory(struct walk *walk)
{
    take_memory(walk, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ");
}

static void visit_cpu(struct walk *walk)
{
    if (take_quota(walk, system_file_number(walk->folder, "cpu.cfs_quota_us", NULL),
                   system_file_number(walk->folder, "cpu.cfs_period_us", NULL))) {
        char accounts[PATH_MAX];
        snprintf(accounts, sizeof accounts, "%s/cpuacct%s", walk->top, walk->group);
        walk->reading.cpu_used_ns = system_file_number(accounts, "cpuacct.usage", NULL);
    }
}

/* A line is "NUMBER:CONTROLLER,CONTROLLER:PATH", with no controller in version 2. */
static const char *find_path(const char *groups, const char *controller)
{
    for (const char *line = groups; line; line = system_text_next_line(line)) {
        const char *name = line + strcspn(line, ":\n");
        bool found = false;
        for (bool more = *name == ':'; more; more = *name == ',') {
            size_t length = strcspn(++name, ",:\n");
            found |= length == strlen(controller) && !strncmp(name, controller, length);
            name += length;
        }
        if (found && *name == ':')
            return name + 1;
    }
    return NULL;
}

static void walk_up(struct walk *walk, const char *groups, const char *controller,
                    void (*visit)(struct walk *))
{
    const char *path = find_path(groups, controller);
    int length = snprintf(walk->folder, PATH_MAX, "%s/%s", walk->top, controller);
    if (!path || length >= (int)PATH_MAX)
        return;

    char *group = walk->folder + length;
    snprintf(group, (size_t)(PATH_MAX - length), "%.*s", (int)strcspn(path, "\n"), path);
    walk->group = group;
    for (char *end = group + (strcmp(group, "/") ? strlen(group) : 0); end;
         end = strrchr(group, '/')) {
        *end = '\0';
        visit(walk);
    }
}

struct cgroup_reading cgroup_read(const char *root)
{
    struct walk walk = {.reading = {-1, -1, -1, -1, -1}};
    snprintf(walk.top, sizeof walk.top, "%s/sys/fs/cgroup", root);

    struct buffer space = {0};
    const char *groups = system_file_text(&space, root, "proc/self/cgroup");
    walk_up(&walk, groups, "", visit_unified);
    walk_up(&walk, groups, "memory", visit_memory);
    walk_up(&walk, groups, "cpu", visit_cpu);
    take_pressure(&walk, root, "proc/pressure/memory");
    buffer_free(&space);
    return walk.reading;
}
