/* The state that the log, the regions and the alerts share: one lock, the options, the counters and
 * the clock. */
#ifndef MONITOR_CORE_H
#define MONITOR_CORE_H

#include "analysis/thresholds.h"
#include "base/clock.h"
#include "event/note/kept.h"
#include "monitor/task.h"

/* Longer texts are cut. */
enum { TEXT_MAX_BYTES = 4096 };

struct core {
    struct gt_monitor_options options;
    struct thresholds thresholds;
    struct monitor_counters counters;
    struct rolling_window log;                    /* struct note */
    int64_t log_budget_ns[GT_LEVEL_CRITICAL + 1]; /* limits the rate of notes, by level */
    int64_t rank;
    int64_t hang_timeout_ns;
    uint64_t changes; /* counts the changes to anything that a NOTE_REGIONS shows */
};

/* No other lock is taken while this one is held, and no user's function is called. */
struct core *core_lock(void);
void core_unlock(void);

/* The caller of these two holds the lock. Clearing forgets the log and the counters. */
void core_start(const struct monitor_setup *setup);
void core_clear(void);

/* The functions below are called without the lock. */
void core_stop(void);
void core_set_thresholds(const struct thresholds *thresholds);
struct monitor_counters monitor_counters(void);
struct gt_monitor_options monitor_options(void);

/* Whether the monitor is recording, and whether it keeps log entries of that level. */
bool core_records(void);
bool core_logs(gt_level level);

/* Tests can replace the clock. NULL restores the real one. */
int64_t core_now_ns(void);
void core_set_clock(int64_t (*now_ns)(void));

/* In a forked child: abandons the parent's lock and log. */
void core_forget(void);

#endif
