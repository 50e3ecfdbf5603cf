/* What the numbers in events stand for: sites, tracks, devices, processes and members.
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

/* These two are stored in traces. */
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

/* Equal sites of different processes are one site. */
struct site {
    const char *name;
    const char *group; /* a device site's kernel, or a category */
    const char *type;  /* of the operation */
    uint8_t kind;
    uint8_t origin;
    uint8_t site_class;
    uint8_t activity;
    uint8_t level;
    uint8_t direction;
    uint8_t padding[2];
};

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

/* Its `tap` is then its member + 1. A stream has one too, so the name tells them apart. */
static inline bool track_is_nccl(const struct track *track)
{
    return track->origin != ORIGIN_DEVICE && track->member_plus_one && track->name &&
           !strncmp(track->name, NCCL_TRACK_PREFIX, strlen(NCCL_TRACK_PREFIX));
}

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

/* Where the sequences of a member's operations come from. */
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
};

/* Added to a process's time, `offset_ns` gives the first rank's. */
struct clock_offset {
    int64_t at_ns;
    int64_t offset_ns;
    int64_t error_ns;
};

enum clock_source { CLOCK_UNALIGNED, CLOCK_FROM_MPI, CLOCK_FROM_COLLECTIVES };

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

/* Along the line through its two points, if they are far enough apart to give a rate. */
int64_t alignment_offset_ns(const struct alignment *alignment, int64_t time_ns);

/* Filled in as it becomes known, which in an imported trace may be after the events. */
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
    int64_t timeline_from_ns; /* what had ended by then has been overwritten; 0 if nothing */
    uint64_t steps_before;    /* the window that it is read through */
    struct alignment alignment;
    struct import import;
    bool has_gpu_activity; /* kernels and copies were being recorded, if there were any */
    bool unfinished;       /* the trace has no proper end */
    bool is_held;          /* of such a trace: a process has its lock */
    bool is_growing;       /* and: it was written while the job's files were read */
};

/* That time, or the start of a trimmed timeline if it lies before it. */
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
};

/* These intern the strings, and return the entry's number, or NONE at a limit. */
uint32_t catalog_add_site(struct catalog *catalog, struct site site);
uint32_t catalog_add_track(struct catalog *catalog, struct track track);
uint32_t catalog_add_device(struct catalog *catalog, struct device device);
uint32_t catalog_add_process(struct catalog *catalog);
uint32_t catalog_add_member(struct catalog *catalog, struct member member);

/* Such as "1,048,576 threads, streams and lanes", or NULL if no table is at its limit. */
const char *catalog_full_table(const struct catalog *catalog);

/* For a name that comes after the events. */
void catalog_rename_track(struct catalog *catalog, uint32_t track, const char *name);

const struct site *catalog_site(const struct catalog *catalog, uint32_t site);
const struct track *catalog_track(const struct catalog *catalog, uint32_t track);
struct device *catalog_device(const struct catalog *catalog, uint32_t device);
struct process *catalog_process(const struct catalog *catalog, uint32_t process);
const struct member *catalog_member(const struct catalog *catalog, uint32_t member);

/* "decode lane 3 (loader)", "thread 41 (python)". */
void catalog_describe_track(const struct track *track, char *out, size_t out_size);

void catalog_free(struct catalog *catalog);

#endif
