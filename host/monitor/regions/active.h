/* The operations that have begun and not ended. */
#ifndef MONITOR_REGIONS_ACTIVE_H
#define MONITOR_REGIONS_ACTIVE_H

#include "monitor/regions/series.h"

struct active {
    struct gt_active shown; /* without its ages */
    struct arena arena;
    gt_span span;
    bool has_own_expectation;
    int64_t progress_ns;
    int64_t resident_bytes; /* at its start, or -1 */
    double items;
    uint64_t bytes;
    struct sample sample; /* as far as it is known */
};

/* Whether any operation has begun since the start. Without the lock. */
bool active_any_begun(void);

/* These need the core's lock. The first gives NULL past the last, in no order. */
struct active *active_next(size_t *cursor);
void active_drop_all(void);
void active_forget(void);

/* The rest is in active_watch.c, and takes the lock itself. */

/* Logs each operation that has newly stalled, and then calls `dump`. Returns how many. */
size_t active_find_stalls(int64_t now_ns, void (*dump)(const char *reason));

/* Adds an open span or a collective, whose `kind`, `name`, `type`, `kernel`, `lane`, `start_ns` and
 * `age_ns` are set. */
void active_add_traced(gt_rows *rows, struct gt_active row);

/* Adds the operations in place of their own spans, and sorts the rows. */
gt_status active_finish_rows(gt_rows **rows);

#endif
