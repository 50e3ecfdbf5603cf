/* The active runs of gt_op regions: those that have begun and not ended. */
#ifndef MONITOR_REGIONS_ACTIVE_H
#define MONITOR_REGIONS_ACTIVE_H

#include "monitor/regions/region.h"

struct active {
    struct gt_active row; /* its ages are filled in when it is read */
    struct arena arena;
    gt_span span;
    bool has_own_expectation;
    int64_t progress_ns;
    int64_t resident_bytes; /* at its start, or -1 */
    double items;
    uint64_t bytes;
    struct sample sample; /* as far as it is known */
};

/* Returns whether any run has begun since the monitor started. It does not need the lock. */
bool active_any_begun(void);

/* These need the core's lock. active_next visits the runs in no order, and then returns NULL. */
struct active *active_next(size_t *cursor);
void active_drop_all(void);
void active_forget(void);

/* Logs a message about a run, with the run's metadata. It must be called without the lock. */
void active_log(const struct gt_active *row, gt_level level, int64_t age_ns, const char *message);

/* The functions below are in active_watch.c, and take the lock themselves. */

/* Logs each run that has newly stalled, and then calls `dump`. Returns how many there were. */
size_t active_find_stalls(int64_t now_ns, void (*dump)(const char *reason));

/* Fills an empty vector with a struct watched_run for each run, for the watchdog. */
void active_list_runs(struct vector *runs);

/* Completes a list of open spans and collectives, which have their names, lane, start and age.
 * It adds the active runs in place of their own spans, and sorts the list. */
gt_status active_finish_rows(gt_rows **rows);

/* Like gt_op_read_active, but takes the open spans from `snapshot`, or none if that is NULL. */
gt_status active_read_with(const struct gt_snapshot *snapshot, gt_rows **rows);

#endif
