/* A profile is the result of analysing one process's timeline. It refers to no catalog and has no
 * pointers but its vectors, so it can be made on another thread or machine. */
#ifndef ANALYSIS_TIMELINE_PROFILE_H
#define ANALYSIS_TIMELINE_PROFILE_H

#include <gputap/host/analysis.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/table.h"

typedef uint32_t profile_name; /* an offset + 1 into the profile's text, or 0 for none */

/* The time during which some span of a type was running. */
struct type_cover {
    profile_name type;
    uint32_t origin;
    int64_t covered_ns;
};

struct named_time {
    profile_name name;
    int64_t ns;
};

struct stream_row {
    profile_name name;
    uint64_t operations;
    int64_t busy_ns;
    struct gt_idle_time idle;
};

struct step_row {
    int64_t number;
    int64_t start_ns;
    int64_t duration_ns;
    struct gt_gpu_time gpu;
};

/* A kernel's run, and the lanes that it claimed. */
struct launch_row {
    profile_name name;
    profile_name stream;
    profile_name lanes_kernel;
    bool open;
    uint64_t id;
    int64_t start_ns;
    int64_t duration_ns;
    uint64_t claims;
    uint64_t first_lane;
    uint64_t last_lane;
};

/* All the runs in which one kernel's lanes were claimed. There is none unless all were found. */
struct launch_sum {
    profile_name lanes_kernel;
    double duration_ns;
};

/* The time that one name and part take within a link. */
struct path_time {
    profile_name name;
    uint32_t part; /* gt_path_part */
    int64_t ns;
};

/* A stretch of the critical path. It follows the link `before`, and has a range of path_times. */
struct path_link {
    uint32_t before; /* or NONE */
    uint32_t first_time;
    uint32_t time_count;

    /* If `sequence` is not 0, the link is one collective, and its one time is this rank's in it. */
    profile_name function;
    uint64_t communicator;
    uint64_t sequence;
};

/* Why a kernel's spans could not be replayed. */
enum replay_obstacle {
    REPLAY_POSSIBLE,
    REPLAY_NO_WAITS, /* so there is no need to */
    REPLAY_ACCUMULATED,
    REPLAY_INCOMPLETE,
    REPLAY_TOO_MANY_LANES,
    REPLAY_ROLES_CHANGE,    /* each role of a lane has a track of its own */
    REPLAY_INCONSISTENT,    /* a replay with no change does not agree with the run */
    REPLAY_UNREPRESENTATIVE /* the part that was replayed differs from the whole */
};

/* The replay of one kernel. Its times, and those of the rows below, are of the part replayed. */
struct replay_row {
    profile_name kernel;
    enum replay_obstacle obstacle;
    bool is_whole;
    double length_ns;
    double unexplained_ns;   /* how much shorter it would be without the waits of unknown cause */
    double untraced_ns;      /* on the critical path */
    double base_untraced_ns; /* the same, without the waits of unknown cause */
    double awaited_copies;
    double flight_ns;  /* their time from issue to arrival */
    double latency_ns; /* the part of that not spent queueing for bandwidth */
};

struct replay_site {
    profile_name kernel;
    profile_name site;
    gt_site_class site_class;
    bool is_serial; /* lanes wait for their turn at it */
    double self_ns;
    double path_ns;   /* on the critical path */
    double flight_ns; /* on the path too: the flight of the copies that this site waits for */
};

struct lane_name {
    uint64_t number;
    uint32_t tap;
    profile_name role;
};

/* The time that lanes like `lane` spent at a site, waiting for lanes like `for_lane`. */
struct replay_wait {
    profile_name kernel;
    profile_name site;
    profile_name for_site;
    gt_wait_cause cause;
    struct lane_name lane;
    struct lane_name for_lane;
    uint32_t depth;         /* of the queue, for GT_WAIT_SLOT */
    profile_name next_site; /* the stage that follows the wait */
    double ns;
};

struct replay_gain {
    profile_name kernel;
    profile_name site;
    gt_change change;
    profile_name next_site;
    gt_change next_change;
    bool is_requested; /* the user asked for this factor */
    double factor;
    double gain_ns;
};

enum { PROFILE_TOP = 3 };

enum profile_table {
    PROFILE_COVERS,            /* struct type_cover */
    PROFILE_STREAMS,           /* struct stream_row */
    PROFILE_STEPS,             /* struct step_row */
    PROFILE_IRREGULAR_KERNELS, /* struct named_time: see patterns.c */
    PROFILE_LAUNCHES,          /* struct launch_row */
    PROFILE_LAUNCH_SUMS,       /* struct launch_sum */
    PROFILE_LINKS,             /* struct path_link */
    PROFILE_PATH_TIMES,        /* struct path_time */
    PROFILE_REPLAYS,           /* struct replay_row */
    PROFILE_REPLAY_SITES,      /* struct replay_site */
    PROFILE_REPLAY_WAITS,      /* struct replay_wait */
    PROFILE_REPLAY_GAINS,      /* struct replay_gain */
    PROFILE_TABLES
};

/* In a gap up to this long, the host was only getting to its next launch. */
#define SHORT_GAP_NS (200 * NS_PER_US)

struct profile {
    struct profile_figures {
        int64_t first_ns;
        int64_t wall_ns;
        int64_t timeline_ns; /* the part of the wall time whose events were not overwritten */
        int64_t loading_ns;  /* in loading modules, less the compiling that was part of it */
        enum { TIMELINE_WHOLE, TIMELINE_SAMPLED, TIMELINE_TOO_LONG } timeline;
        bool has_gpu;
        bool has_no_path;      /* the trace's gaps rule out a critical path */
        int64_t trace_gaps_ns; /* in which work on the GPU may be missing */
        struct gt_gpu_time gpu;
        struct gt_idle_time idle;
        struct gt_launch_delay launch_delay;
        double efficiency;
        uint64_t steps; /* how many there were; the table may have only the first */

        /* The idle time outside loading and compiling, divided by what would remove it. */
        int64_t idle_after_wait_ns;
        int64_t idle_short_ns;
        int64_t idle_long_ns;
        int64_t idle_queued_ns; /* with the next work already launched */
        uint64_t waits;
        uint64_t short_gaps;
        uint64_t long_gaps;
        int64_t median_work_ns;
        int64_t exposed_memory_ns;

        /* The site with the most time of each kind. */
        struct named_time kernel;
        struct named_time exposed_collective;
        struct named_time exposed_copy;
        struct named_time wait;
        struct named_time in_long_gaps[PROFILE_TOP];

        uint32_t last_link; /* the index + 1 of the link that ends the path */
        bool path_follows_messages;
    } figures;

    struct vector tables[PROFILE_TABLES];
    struct buffer text;
    struct table names; /* only while it is made */
    bool failed;
};

/* `name` is interned, or a literal. */
profile_name profile_add_name(struct profile *profile, const char *name);
const char *profile_text(const struct profile *profile, profile_name name);

/* `row` is of that table's type. Returns the copy, or NULL. */
void *profile_add(struct profile *profile, enum profile_table table, const void *row);

/* Returns the time in which some span of the type was running, or -1 if it was not measured. */
int64_t profile_covered_ns(const struct profile *profile, const char *type, unsigned origin);

/* The packed form is raw structs, so only the same build of gputap can unpack it. */
void profile_pack(const struct profile *profile, struct buffer *out);
bool profile_unpack(struct profile *profile, struct reader *in);

void profile_free(struct profile *profile);

/* Frees a vector of profiles. */
void profiles_free(struct vector *profiles);

#endif
