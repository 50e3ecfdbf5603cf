/* The sink that tells when a lane or a collective has stopped, and then has a dump written. It
 * knows only what the lanes have brought, and so makes no GPU call. */
#ifndef MONITOR_WATCHDOG_H
#define MONITOR_WATCHDOG_H

#include "event/catalog.h"
#include "event/sink.h"
#include "monitor/task.h"

enum { WATCHDOG_RECENT = 4 };

struct lane_watch {
    uint64_t events;
    struct event recent[WATCHDOG_RECENT]; /* at their number, modulo the size */

    /* As the latest look found it. */
    uint64_t events_then;
    uint32_t depth;
    uint32_t site; /* of the innermost open span */
    uint32_t quiet_looks;
    bool stuck;
};

struct watchdog {
    struct sink sink;
    const struct catalog *catalog;
    int64_t timeout_ns;
    struct vector lanes; /* struct lane_watch, by track */
    int64_t next_look_ns;
    int64_t quiet_until_ns;       /* there is one dump of its own in a timeout */
    int64_t dumped_operations_ns; /* those that began by then are in a dump */
    bool has_new_lane;
};

void watchdog_init(struct watchdog *watchdog, const struct catalog *catalog, int64_t timeout_ns);
void watchdog_free(struct watchdog *watchdog);

/* What is open now: struct instance, each lane's together and outermost first; struct operation. */
struct open_now {
    int64_t now_ns;
    struct vector *spans;
    size_t first_live; /* the spans before it were left open by closed taps */
    const struct vector *operations;
    bool paused;
};

bool watchdog_wants_look(const struct watchdog *watchdog, int64_t now_ns);
void watchdog_look(struct watchdog *watchdog, const struct open_now *open);

/* Sets `stuck_ns` of the innermost span, from `first` on, of each lane that is still stuck. */
void watchdog_mark(const struct watchdog *watchdog, struct vector *spans, size_t first);

/* Says what was found, off the polling thread. */
extern const struct monitor_task watchdog_task;

#endif
