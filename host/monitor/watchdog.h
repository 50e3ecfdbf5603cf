/* The watchdog is a sink that notices when a lane or a collective has stopped, and then has a dump
 * written. It uses only the events that have arrived, so it makes no GPU call. */
#ifndef MONITOR_WATCHDOG_H
#define MONITOR_WATCHDOG_H

#include "event/catalog.h"
#include "event/sink.h"
#include "monitor/task.h"

enum { WATCHDOG_RECENT = 4 };

struct lane_watch {
    uint64_t events;
    struct event recent[WATCHDOG_RECENT]; /* a ring, indexed by the event's number */

    /* What the latest check found. */
    uint64_t events_at_check;
    uint32_t depth;
    uint32_t site; /* of the innermost open span */
    uint32_t quiet_checks;
    bool stuck;
};

/* An active run of a monitored operation, which is known here by the start of its host span. */
struct watched_run {
    int64_t start_ns;
    int64_t stalled_since_ns; /* its last progress if it has stalled; else 0 */
};

struct watchdog {
    struct sink sink;
    struct catalog *catalog;
    int64_t timeout_ns;
    struct vector lanes; /* struct lane_watch, by track */
    int64_t next_check_ns;
    int64_t quiet_until_ns;       /* it writes at most one dump in each timeout */
    int64_t dumped_operations_ns; /* collectives begun by then have been dumped */
    bool has_new_lane;            /* a lane has become stuck since the last dump */
    bool has_stuck_silence;       /* a lane is stuck with no open span */
    struct vector runs;           /* struct watched_run, by start */
};

void watchdog_init(struct watchdog *watchdog, struct catalog *catalog, int64_t timeout_ns);
void watchdog_free(struct watchdog *watchdog);

/* The spans and collectives that have begun and not ended. */
struct open_now {
    int64_t now_ns;
    struct vector *spans; /* struct instance; each lane's are together, outermost first */
    size_t first_live;    /* the spans before it were left open by closed taps */
    const struct vector *operations; /* struct operation */
    bool paused;
};

bool watchdog_check_is_due(const struct watchdog *watchdog, int64_t now_ns);
/* The spans should include the lanes that are between spans. This also marks the stuck ones. */
void watchdog_check(struct watchdog *watchdog, const struct open_now *open);

/* Sets `stuck_ns` in the innermost span of each stuck lane, and in the spans of hung runs, among
 * the spans from `first` on. A lane between spans is given a site if it is stuck, or else removed.
 */
void watchdog_mark_stuck(const struct watchdog *watchdog, struct vector *spans, size_t first);

/* The part of that for runs. This is in stalled_runs.c. */
void watchdog_mark_stalled_runs(const struct watchdog *watchdog, struct vector *spans,
                                size_t first);

static inline const struct event *lane_watch_latest(const struct lane_watch *lane)
{
    return lane && lane->events ? &lane->recent[(lane->events - 1) % WATCHDOG_RECENT] : NULL;
}

/* Posts a dump of all that is open, as a note. This is in dump.c. */
void dump_post(const struct watchdog *watchdog, const struct open_now *open, const char *reason);

/* Logs each hang on the monitor's thread, since the polling thread must not block on output. */
extern const struct monitor_task watchdog_task;

#endif
