/* A profile is the result of analysing one process's timeline. It refers to no catalog and has no
 * pointers but its vectors, so it can be made on another thread or machine. */
#ifndef ANALYSIS_TIMELINE_PROFILE_H
#define ANALYSIS_TIMELINE_PROFILE_H

#include <gputap/host/analysis.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"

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

struct gpu_row {
    uint32_t ordinal;
    struct gt_gpu_time time;
    struct gt_idle_time idle;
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

/* The self time of a site on the host. A job has many such sites on each of many ranks, so the row
 * has only a hash of the names. */
struct site_self_time {
    uint64_t key;
    int64_t ns;
};

static inline uint64_t self_time_key(const char *name, const char *category, const char *type)
{
    return text_hash_all((const char *const[]){name, category, type}, 3, NAME_MAX_BYTES);
}

/* The GPU's times are sums of durations, so work that runs side by side counts in full. */
struct operator_time {
    uint64_t count;
    int64_t self_gpu_ns; /* of the work that it launched itself */
    int64_t gpu_ns;      /* with that of the operators inside it */
    double flops;
    double bytes;
    int64_t flops_ns; /* the parts of gpu_ns for whose calls those two are known */
    int64_t bytes_ns;
};

static inline void operator_time_add(struct operator_time *sum, const struct operator_time *more)
{
    sum->count += more->count;
    sum->self_gpu_ns = sum_ns(sum->self_gpu_ns, more->self_gpu_ns);
    sum->gpu_ns = sum_ns(sum->gpu_ns, more->gpu_ns);
    sum->flops += more->flops;
    sum->bytes += more->bytes;
    sum->flops_ns = sum_ns(sum->flops_ns, more->flops_ns);
    sum->bytes_ns = sum_ns(sum->bytes_ns, more->bytes_ns);
}

/* All calls of an operator or range or, if it has `dims`, those with one shape. */
struct operator_row {
    profile_name name;
    profile_name category;
    profile_name dims;
    profile_name types;
    bool is_operator; /* a framework's, and not a range of the program's own */
    struct operator_time time;
};

/* What most of an idle gap was spent on. */
enum idle_cause {
    IDLE_HOST,       /* the next work had not been launched */
    IDLE_QUEUED,     /* it had been */
    IDLE_UNKNOWN,    /* its launch is not in the trace */
    IDLE_UNRECORDED, /* the GPU may have been running work that is not in the trace */
    IDLE_CAUSES
};

struct gap_row {
    int64_t start_ns;
    int64_t duration_ns;
    uint32_t ordinal; /* of the GPU */
    enum idle_cause cause;
    profile_name next; /* the work that ends it */
    profile_name next_operator;
    profile_name stream;
    struct named_time host; /* the span or call with the most self time in it */
    bool host_is_call;
    profile_name within; /* the shortest other span that covers most of it */
};

struct memory_peak {
    uint32_t ordinal;
    profile_name operator_name;
    int64_t allocated_bytes;
    int64_t reserved_bytes; /* the most at any time, or 0 */
    int64_t time_ns;
    int64_t step; /* or -1 */
};

enum { SEQUENCE_NAMES = 8 };

/* A sequence of small kernels that is repeated. Only its first kernels are named. */
struct small_kernels {
    uint64_t length;
    uint64_t repeats;
    int64_t gpu_ns;
    int64_t gaps_ns; /* between its kernels */
    bool is_in_graph;
    profile_name kernels[SEQUENCE_NAMES];
    profile_name operators[SEQUENCE_NAMES];
};

static inline int64_t small_kernels_ns(const struct small_kernels *row)
{
    return sum_ns(row->gpu_ns, row->gaps_ns);
}

/* The launches whose work is not in the trace. */
struct missing_work {
    uint64_t launches;
    uint64_t of_launches;
    uint64_t graph_launches;
    uint64_t partial_graphs; /* those of them that have some of their work */
    uint64_t at_start;       /* before every launch that has its work */
    uint64_t at_end;
    int64_t idle_ns;    /* the idle time in which that work may have run */
    int64_t outside_ns; /* the same before the first work and after the last */
};

/* How the GPU's times were fitted to the host's. With several GPUs, these are the largest. */
struct gpu_clock_fit {
    int64_t shift_ns; /* what was added to them */
    int64_t error_ns; /* how far they contradict the host's even so */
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
    int64_t exposed_ns; /* the part of that time with no compute beside it */
    int64_t start_ns;   /* on the rank's clock */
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
    PROFILE_GPUS,              /* struct gpu_row, by ordinal */
    PROFILE_STREAMS,           /* struct stream_row */
    PROFILE_STEPS,             /* struct step_row */
    PROFILE_IRREGULAR_KERNELS, /* struct named_time: see patterns.c */
    PROFILE_LAUNCHES,          /* struct launch_row */
    PROFILE_LAUNCH_SUMS,       /* struct launch_sum */
    PROFILE_SELF_TIMES,        /* struct site_self_time */
    PROFILE_OPERATORS,         /* struct operator_row */
    PROFILE_GAPS,              /* struct gap_row: the longest */
    PROFILE_IDLE_SPANS,        /* struct named_time: self time while the GPU waited for the host */
    PROFILE_MEMORY_PEAKS,      /* struct memory_peak */
    PROFILE_SMALL_KERNELS,     /* struct small_kernels */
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

/* Whether the clocks disagree too much for a launch to be compared with the start of its work. */
static inline bool gpu_clock_is_unusable(const struct gpu_clock_fit *fit)
{
    return fit->error_ns > SHORT_GAP_NS / 2;
}

struct profile {
    struct profile_figures {
        int64_t first_ns;
        int64_t wall_ns;
        int64_t timeline_ns; /* the part of the wall time whose events were not overwritten */
        int64_t loading_ns;  /* in loading modules, less the compiling that was part of it */
        enum { TIMELINE_WHOLE, TIMELINE_SAMPLED, TIMELINE_TOO_LONG } timeline;
        bool has_gpu;
        bool has_no_path;       /* the trace's gaps rule out a critical path */
        int64_t trace_gaps_ns;  /* in which work on the GPU may be missing */
        struct gt_gpu_time gpu; /* like all times on the GPU below, a sum over the GPUs */
        struct gt_idle_time idle;
        struct gt_launch_delay launch_delay;
        double efficiency;
        uint64_t steps; /* how many there were; the table may have only the first */

        struct missing_work missing;
        struct gpu_clock_fit clock;

        /* The idle time, less missing.idle_ns, divided by what would remove it. */
        int64_t idle_setup_ns; /* in loading, compiling and capturing graphs */
        int64_t idle_after_wait_ns;
        int64_t idle_short_ns;
        int64_t idle_long_ns;
        int64_t idle_queued_ns;        /* with the next work already launched */
        int64_t idle_held_ns;          /* the part of that in long gaps */
        int64_t idle_long_in_calls_ns; /* of idle_long_ns: with the host inside CUDA or HIP */
        int64_t held_for_streams_ns;   /* of idle_held_ns: for work on another stream or GPU */
        int64_t held_in_graphs_ns;     /* of idle_held_ns: the rest of it before a graph's work */
        int64_t edges_ns;              /* see edges.c; it is no part of the idle time, nor a sum */
        int64_t edges_in_calls_ns;
        uint64_t held_gaps;
        uint64_t queued_gaps;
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
        struct named_time in_long_gaps[PROFILE_TOP]; /* among the spans that launch nothing */
        struct named_time self_in_long_gaps[PROFILE_TOP];
        struct named_time self_in_short_gaps[PROFILE_TOP];
        struct named_time self_in_edges[PROFILE_TOP];
        struct gap_row longest_queued;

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
