/* The structs that notes hold, besides the public ones. A figure that was not measured is negative,
 * and such a text is NULL. docs/monitor.md explains the fields. */
#ifndef EVENT_NOTE_CONTENTS_H
#define EVENT_NOTE_CONTENTS_H

#include <gputap/host/health.h>
#include <gputap/host/monitor.h>

#include "base/phrase.h"

enum { DUMP_MAX_TRACKS = 2048, DUMP_MAX_COLLECTIVES = 1024 };
enum { MAX_ACTIVE_REGIONS = 4096, MAX_NOTED_STATISTICS = 64 };

enum episode_state { EPISODE_DEGRADED = 1, EPISODE_RECOVERED, EPISODE_RESET, EPISODE_STATES };

/* The beginning or the end of an episode, in which something ran slower than its baseline. */
struct alert_note {
    struct gt_alert alert;
    enum episode_state state;
    int64_t episode; /* numbers the episodes of one process, from 1 */
    int64_t cost_ns; /* the time lost so far */
};

/* Words an alert, for every report and for the log, such as "mma in decode took 2.00 ms, against a
 * baseline of 1.00 ms: 2.0 times as long". The names in it are not made safe for a terminal. */
struct phrase alert_describe(const struct gt_alert *alert);

/* Returns "stalled", "overdue" or NULL. */
static inline const char *active_state_word(const struct gt_active *active)
{
    return active->stalled ? "stalled" : active->overdue ? "overdue" : NULL;
}

struct region_statistics {
    struct gt_op_statistics row;
    bool has_trend;
    int64_t episode; /* this and `cost_ns` are -1 unless the region is degraded */
    int64_t cost_ns;
};

/* What the monitor has counted since it started or was last cleared. */
struct monitor_counters {
    uint64_t logged[GT_LEVEL_CRITICAL + 1]; /* by level */
    uint64_t log_overwritten;
    uint64_t log_not_traced; /* entries that came too fast for the trace */
    uint64_t begun, completed, failed, active, stalled; /* regions */
    uint64_t untracked; /* runs left out, since there were too many names or too many at once */
    uint64_t alerts;
};

/* The state of a process's regions (its gt_op calls). Each such note replaces the one before. */
struct regions_note {
    const struct gt_active *active;
    size_t active_count;
    const struct region_statistics *statistics;
    size_t statistics_count;
    struct monitor_counters counters;
};

/* A gt_state without its large arrays, since a report keeps many for each rank. */
struct state_note {
    int64_t time_ns;
    struct gt_group_state group;
    struct gt_communication_state communication;
    struct gt_machine_state machine;
    bool persistent_kernel;
    int64_t active_count;
    const struct gt_gpu_state *gpus;
    const struct gt_aged_text *oldest_active, *errors;
    size_t gpu_count, oldest_active_count, error_count;
};

/* A gt_diagnostic without its large arrays. */
struct diagnostic_note {
    const char *name, *message, *remedy;
    int64_t time_ns; /* the same for all results of one round */
    bool passed, measured;
    gt_level severity;
    const struct gt_datum *data;
    size_t data_count;
};

/* These two return a view that points into their argument. */
struct state_note state_note_of(const struct gt_state *state);
struct diagnostic_note diagnostic_note_of(const struct gt_diagnostic *result);

struct dumped_span {
    const char *name, *site_class;
    int64_t age_ns;
    bool has_value;
    uint64_t value;
};

struct dumped_event {
    const char *name, *kind;
    int64_t turns, ago_ns, duration_ns;
    bool has_value;
    int64_t value;
};

struct dumped_track {
    const char *name, *kernel;
    int64_t lane;
    bool is_stuck, has_last;
    const struct dumped_span *open;  /* the outermost first */
    const struct dumped_event *last; /* the oldest first */
    size_t open_count, last_count;
};

struct dumped_collective {
    const char *name;
    char communicator[24];
    int64_t sequence, peer, age_ns;
    bool started;
};

/* A dump shows what each lane, thread, stream and collective was doing at one moment. */
struct dump_note {
    const char *reason;
    const struct dumped_track *tracks;
    const struct dumped_collective *collectives;
    size_t track_count, collective_count;
    int64_t tracks_left_out;
};

#endif
