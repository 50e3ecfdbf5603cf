/* The catalog says what the numbers in events stand for: sites, tracks, devices, processes and
 * members. catalog_fields.c lists which of their fields are stored or passed between processes.
 *
 * Sources add to a catalog and sinks read it, all on one thread. Its strings are interned, and its
 * entries never move. */
#ifndef EVENT_CATALOG_H
#define EVENT_CATALOG_H

#include <gputap/host/span.h>

#include "base/text.h"
#include "event/batch.h"
#include "event/import.h"

enum {
    CATALOG_MAX_SITES = 1 << 20,
    CATALOG_MAX_TRACKS = 1 << 20,
    CATALOG_MAX_MEMBERS = 1 << 20,
    CATALOG_MAX_DEVICES = 1 << 20
};

/* Where an event happened. Traces store the numbers of this enumeration and the next. */
enum origin {
    ORIGIN_DEVICE, /* inside a kernel: its track is a lane */
    ORIGIN_HOST,   /* a thread */
    ORIGIN_GPU,    /* a stream */
    ORIGINS
};

/* How a span keeps a GPU busy, if it does. */
enum activity {
    ACTIVITY_NONE,
    ACTIVITY_COMPUTE,
    ACTIVITY_COMMUNICATION,
    ACTIVITY_MEMORY,
    ACTIVITIES
};

/* What an event is: its name and classification. Equal sites of different processes are one. */
struct site {
    const char *name;
    const char *group; /* a device site's kernel, or a category */
    const char *type;  /* one of operation_words, or NULL */
    uint8_t kind;      /* enum event_kind */
    uint8_t origin;
    uint8_t site_class; /* gt_site_class */
    uint8_t activity;
    uint8_t level;     /* gt_level */
    uint8_t direction; /* of a copy: indexes direction_words */
    uint8_t padding[2];
    uint64_t bytes; /* of each span, besides the span's own */
    uint64_t flops; /* likewise */

    /* Where it is named. These do not tell sites apart: the first place that is given stays. */
    const char *file;
    uint32_t line;
};

/* A span in this category is a gap: a time in which work on the GPU may be missing from the trace.
 * Its name gives the cause. */
#define GAP_CATEGORY "gpu_gap"

/* In a gap of this name nothing at all was traced, so its time is no part of the run. */
#define CYCLE_GAP_NAME "Gap: between profiling cycles"

static inline bool site_is_gap(const struct site *site)
{
    return site->origin == ORIGIN_GPU && !text_compare(site->group, GAP_CATEGORY);
}

/* A stuck lane that has no open span is listed as in a site with this name, followed by the name of
 * its last record. */
#define SILENCE_PREFIX "what follows "

static inline bool site_name_is_silence(const char *name)
{
    return name && !strncmp(name, SILENCE_PREFIX, strlen(SILENCE_PREFIX));
}

/* One row of a timeline: a lane, a host thread or a GPU stream. */
struct track {
    const char *name; /* a lane's kernel, or the thread's or stream's own */
    const char *role; /* of a lane; STREAM_ROLE on the tracks of CUPTI and HIP */
    uint64_t number;  /* of the lane, thread or stream */
    uint32_t process;
    uint32_t device; /* or NONE */
    union {
        uint32_t tap;             /* of a lane: tells apart taps that are open together */
        uint32_t member_plus_one; /* of one of NCCL's tracks */
        uint32_t gpu_plus_one;    /* of a stream: the GPU's ordinal */
    };
    uint32_t origin;
};

#define STREAM_ROLE "stream"

/* A track with this role is known by its number, and takes the name that it was last added with. */
#define THREAD_ROLE "thread"

#define NCCL_TRACK_PREFIX "NCCL "

/* A stream's gpu_plus_one shares memory with member_plus_one, so the name is checked as well. */
static inline bool track_is_nccl(const struct track *track)
{
    return track->origin != ORIGIN_DEVICE && track->member_plus_one && track->name &&
           !strncmp(track->name, NCCL_TRACK_PREFIX, strlen(NCCL_TRACK_PREFIX));
}

/* A GPU as one process sees it, and how well its clock is matched to the host's. */
struct device {
    struct device_key {
        uint32_t process;
        uint32_t backend;
        int64_t ordinal;
    } key;
    const char *name;
    const char *uuid;
    const char *pci_address;
    int64_t timer_step_ns; /* -1 until measured, like the errors */
    int64_t clock_error_ns;
    int64_t worst_clock_error_ns;
    uint64_t clock_resets;
};

/* Where the sequence numbers of a member's operations come from. */
enum numbering {
    NUMBERING_RECORDED,
    NUMBERING_IMPORTED, /* from a profiler, whose trace may begin and end anywhere */
    NUMBERING_BY_ORDER  /* counted from the start of such a trace, so ranks may be out of step */
};

/* One rank of a communicator. */
struct member {
    struct member_key {
        uint64_t communicator; /* the same on each of its ranks */
        uint32_t process;
        uint32_t rank;
    } key;
    const char *name;
    uint32_t size; /* 0 if unknown, like the nodes */
    uint32_t nodes;
    uint32_t device; /* or NONE */
    enum numbering numbering;
    uint32_t gpu_place; /* among its process's GPUs, if it has no device */
    uint32_t group;     /* which of the communicators that were imported under one id it is in */
};

/* One measurement: added to a process's time `at_ns`, `offset_ns` gives the first rank's time. */
struct clock_offset {
    int64_t at_ns;
    int64_t offset_ns;
    int64_t error_ns;
};

enum clock_source { CLOCK_UNALIGNED, CLOCK_FROM_MPI, CLOCK_FROM_COLLECTIVES };

/* How a process's clock relates to the first rank's, from two measurements. */
struct alignment {
    enum clock_source source;
    struct clock_offset first;
    struct clock_offset latest;
};

/* Offsets and errors lie within this of zero, so that their sums never overflow. It is 18 years. */
#define ALIGNMENT_LIMIT_NS (INT64_C(1) << 59)

static inline int64_t alignment_error_ns(const struct alignment *alignment)
{
    return MAX(alignment->first.error_ns, alignment->latest.error_ns);
}

/* Returns the offset at that time: on the line through the two measurements if they are far enough
 * apart to give a drift, and otherwise that of the more exact one. */
int64_t alignment_offset_ns(const struct alignment *alignment, int64_t time_ns);

/* How a process was started, which tells the runs in a folder apart. */
struct process_start {
    int64_t began_ns;     /* on the wall clock; 0 if none of this is known */
    uint64_t ranks;       /* how many its launcher started, or 0 */
    uint64_t reruns;      /* how many traces its path has had before */
    const char *launcher; /* the launcher's id for the job, or NULL */
};

/* One traced process. It is filled in as things become known, perhaps after its events. */
struct process {
    const char *file;
    const char *host;
    const char *program;
    const char *job;
    const char *settings;
    int64_t rank;
    int64_t pid;
    int64_t epoch_offset_ns;  /* wall-clock time less the events' time; 0 if unknown */
    int64_t alive_ns;         /* the last time that it is known to have run; 0 if unknown */
    int64_t timeline_from_ns; /* events that ended before this were overwritten; 0 if none */
    uint64_t steps_before;    /* steps that ended before the window being read */
    struct process_start start;
    struct alignment alignment;
    struct import import;
    uint32_t signal;       /* that killed the process once its trace was complete; or 0 */
    bool has_gpu_activity; /* kernels and copies were being recorded, if there were any */
    bool lacks_breakdowns; /* its statistics by lane, SM and value did not fit the trace */
    bool unfinished;       /* the trace has no proper end */
    bool is_locked;        /* it has no end, and a process holds its lock */
    bool is_growing;       /* it has no end, and grew while the job's files were read */
};

enum { PROCESS_MAX_SIGNAL = 127 };

/* Whether the process ended of its own accord, and completed its trace. */
static inline bool process_has_finished(const struct process *process)
{
    return !process->unfinished && !process->signal;
}

/* Returns the time, or the start of the process's trimmed timeline if that is later. */
static inline int64_t on_timeline_ns(const struct process *process, int64_t time_ns)
{
    return process->timeline_from_ns ? MAX(time_ns, process->timeline_from_ns) : time_ns;
}

struct catalog {
    struct table names;
    struct table sites;
    struct table tracks; /* a row is not a struct track: use catalog_track */
    struct table devices;
    struct table processes;
    struct table members;
    struct vector renamed; /* uint32_t: a track for each change of name, in order */

    /* Readers classify kernels with these patterns of the user's: see event/communication.h. */
    const char *communication;
};

/* These intern the strings, and return the entry's number, or NONE if the table is full. */
uint32_t catalog_add_site(struct catalog *catalog, struct site site);
uint32_t catalog_add_track(struct catalog *catalog, struct track track);
uint32_t catalog_add_device(struct catalog *catalog, struct device device);
uint32_t catalog_add_process(struct catalog *catalog);
uint32_t catalog_add_member(struct catalog *catalog, struct member member);

/* Names a table that is at its limit, as in "1,048,576 devices", or returns NULL. */
const char *catalog_full_table(const struct catalog *catalog);

/* Gives a track a name that became known after its events. */
void catalog_rename_track(struct catalog *catalog, uint32_t track, const char *name);

const struct site *catalog_site(const struct catalog *catalog, uint32_t site);
const struct track *catalog_track(const struct catalog *catalog, uint32_t track);
struct device *catalog_device(const struct catalog *catalog, uint32_t device);
struct process *catalog_process(const struct catalog *catalog, uint32_t process);
const struct member *catalog_member(const struct catalog *catalog, uint32_t member);

/* Writes a name such as "decode lane 3 (loader)" or "thread 41 (python)". */
void catalog_describe_track(const struct track *track, char *out, size_t out_size);

void catalog_free(struct catalog *catalog);

#endif
