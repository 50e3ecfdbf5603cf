/* Reads the machine's totals from /proc, and turns two readings into rates. */
#include "system/machine.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/table.h"
#include "system/file.h"

/* Rates need at least this long, since the kernel counts CPU time in hundredths of a second. */
static const int64_t SHORTEST_INTERVAL_NS = 200 * NS_PER_MS;

enum { SECTOR_BYTES = 512, MAX_FIELDS = 10 };

/* Returns whether the line had that many numbers. */
static bool read_fields(const char *text, double *fields, int count)
{
    for (int i = 0; i < count; i++)
        if ((fields[i] = (double)system_text_number(&text)) < 0)
            return false;
    return true;
}

/* The list is like "0-3,8". With none, every core is allowed. */
static bool is_allowed(const char *list, int64_t core)
{
    if (!list)
        return true;

    do {
        int64_t first = system_text_number(&list);
        int64_t last = first;
        if (*list == '-') {
            list++;
            last = system_text_number(&list);
        }
        if (core >= first && core <= last)
            return true;
    } while (*list++ == ',');
    return false;
}

static void read_cores(struct machine_reading *reading, const char *text, const char *allowed)
{
    enum { IDLE = 3, WAITING_FOR_IO = 4, STATES = 8 };

    for (const char *line = text; line; line = system_text_next_line(line)) {
        if (strncmp(line, "cpu", 3) != 0 || line[3] == ' ')
            continue;

        const char *rest = line + 3;
        int64_t core = system_text_number(&rest);
        double ticks[STATES];
        if (!is_allowed(allowed, core) || !read_fields(rest, ticks, STATES))
            continue;

        reading->cores++;
        reading->cores_hash += hash_bytes(&core, sizeof core);
        for (int state = 0; state < STATES; state++) {
            reading->all_ticks += ticks[state];
            reading->busy_ticks += state == IDLE || state == WAITING_FOR_IO ? 0 : ticks[state];
        }
    }
}

static void add_bytes(double totals[2], double in, double out)
{
    totals[0] = MAX(totals[0], 0) + in;
    totals[1] = MAX(totals[1], 0) + out;
}

static void read_network(struct machine_reading *reading, const char *text)
{
    enum { RECEIVED = 0, SENT = 8 };

    for (const char *line = text; line; line = system_text_next_line(line)) {
        const char *name = line + strspn(line, " ");
        const char *end = name + strcspn(name, ":\n");
        double fields[MAX_FIELDS];
        if (*end == ':' && strncmp(name, "lo:", 3) != 0 && read_fields(end + 1, fields, SENT + 1))
            add_bytes(reading->network_bytes, fields[RECEIVED], fields[SENT]);
    }
}

/* Partitions and stacked devices, which have no `device` entry, would count bytes twice. */
static void read_disks(struct machine_reading *reading, const char *text, const char *root)
{
    enum { READ = 2, WRITTEN = 6 };

    for (const char *line = text; line; line = system_text_next_line(line)) {
        const char *name = line + strspn(line, " 0123456789");
        int length = (int)strcspn(name, " \n");
        char device[PATH_MAX];
        snprintf(device, sizeof device, "%s/sys/block/%.*s/device", root, length, name);

        double fields[MAX_FIELDS];
        if (read_fields(name + length, fields, WRITTEN + 1) && access(device, F_OK) == 0)
            add_bytes(reading->disk_bytes, fields[READ] * SECTOR_BYTES,
                      fields[WRITTEN] * SECTOR_BYTES);
    }
}

static int64_t bytes_after(const char *text, const char *key)
{
    text = system_text_after(text, key);
    int64_t kilobytes = system_text_number(&text);
    return kilobytes < 0 || kilobytes > INT64_MAX / 1024 ? -1 : kilobytes * 1024;
}

static void take_fuller_memory(struct gt_machine_state *state, int64_t used, int64_t limit)
{
    if (used >= 0 && limit > 0 && (double)used / (double)limit > state->memory_share) {
        state->memory_share = (double)used / (double)limit;
        state->memory_used_bytes = used;
        state->memory_limit_bytes = limit;
    }
}

static void measure_memory(struct gt_machine_state *state, const char *text,
                           const struct cgroup_reading *cgroup)
{
    int64_t total = bytes_after(text, "MemTotal:");
    int64_t available = bytes_after(text, "MemAvailable:");
    take_fuller_memory(state, available < 0 ? -1 : total - available, total);
    take_fuller_memory(state, cgroup->memory_used_bytes, cgroup->memory_limit_bytes);
    state->memory_pressure_share = cgroup->memory_pressure_share;
}

/* Returns -1 if the total fell, as it does when an interface or a disk goes away. */
static double rate(double before, double after, double interval)
{
    return before < 0 || after < before || interval <= 0 ? -1 : (after - before) / interval;
}

static void measure_rates(struct gt_machine_state *state, const struct machine_reading *before,
                          const struct machine_reading *after)
{
    state->interval_ns = after->time_ns - before->time_ns;
    double ns = (double)state->interval_ns;
    state->received_bytes_per_second =
        rate(before->network_bytes[0], after->network_bytes[0], ns / 1e9);
    state->sent_bytes_per_second =
        rate(before->network_bytes[1], after->network_bytes[1], ns / 1e9);
    state->read_bytes_per_second = rate(before->disk_bytes[0], after->disk_bytes[0], ns / 1e9);
    state->written_bytes_per_second = rate(before->disk_bytes[1], after->disk_bytes[1], ns / 1e9);
    state->process_cores = rate(before->process_ns, after->process_ns, ns);

    if (before->cores_hash == after->cores_hash)
        state->cpu_share =
            rate(before->busy_ticks, after->busy_ticks, after->all_ticks - before->all_ticks);

    double quota = after->cgroup.quota_cores;
    double of_quota =
        rate((double)before->cgroup.cpu_used_ns, (double)after->cgroup.cpu_used_ns, ns * quota);
    if (quota == before->cgroup.quota_cores && of_quota > state->cpu_share) {
        state->cpu_share = of_quota;
        state->cpu_cores = quota;
    }
    state->cpu_share = MIN(state->cpu_share, 1);
}

struct gt_machine_state machine_measure(struct machine *machine, const char *root, int64_t now_ns)
{
    struct gt_machine_state state = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    struct machine_reading reading = {
        .time_ns = now_ns,
        .process_ns = (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID),
        .network_bytes = {-1, -1},
        .disk_bytes = {-1, -1},
        .cgroup = cgroup_read(root),
    };

    struct buffer own = {0};
    struct buffer space = {0};
    const char *status = system_file_text(&own, root, "proc/self/status");
    read_cores(&reading, system_file_text(&space, root, "proc/stat"),
               system_text_after(status, "Cpus_allowed_list:"));
    read_network(&reading, system_file_text(&space, root, "proc/net/dev"));
    read_disks(&reading, system_file_text(&space, root, "proc/diskstats"), root);
    measure_memory(&state, system_file_text(&space, root, "proc/meminfo"), &reading.cgroup);
    state.resident_bytes = bytes_after(status, "VmRSS:");
    state.cpu_cores = reading.cores ? reading.cores : -1;
    buffer_free(&space);
    buffer_free(&own);

    if (!machine->latest.time_ns || now_ns - machine->latest.time_ns >= SHORTEST_INTERVAL_NS) {
        machine->earlier = machine->latest;
        machine->latest = reading;
    }
    if (machine->earlier.time_ns && now_ns > machine->earlier.time_ns)
        measure_rates(&state, &machine->earlier, &reading);
    return state;
}
