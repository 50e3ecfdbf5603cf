/* A series: the history and baselines of one named operation, or of one thing that is traced.
 * Everything here needs the core's lock, and a pointer to a series lasts as long as that is held.
 */
#ifndef MONITOR_REGIONS_SERIES_H
#define MONITOR_REGIONS_SERIES_H

#include "monitor/core.h"
#include "monitor/regions/baseline.h"
#include "monitor/rows.h"

#define KIND_OPERATION "operation" /* also the category of an operation's span */
#define KIND_COLLECTIVE "collective"

/* What a throughput counts. Items outrank bytes. */
enum unit { UNIT_NONE, UNIT_BYTES, UNIT_ITEMS };

enum busy { BUSY_GPU, BUSY_TRANSFER, BUSY_KINDS };

struct sample {
    struct gt_op_sample shown;
    int64_t overlaps_ns[BUSY_KINDS]; /* so far, until the trace has caught up; -1: not known */
};

struct series_name {
    const char *name;
    const char *kind; /* a literal */
    const char *kernel;
    const char *type;
};

struct series {
    struct series_name named;
    struct arena arena;
    bool traced;
    bool has_overlaps[BUSY_KINDS];
    uint64_t count;
    uint64_t failures;
    uint64_t alerts;

    struct sample *history; /* a ring */
    uint32_t capacity;
    uint32_t held;
    uint32_t oldest;

    enum unit unit;
    struct baseline time;
    struct baseline pace;      /* seconds for each unit */
    double average_throughput; /* 0 until there is one */

    uint64_t episode; /* 0 outside one */
    struct gt_alert alert;
    int64_t slow_since_ns;
    double lost_ns;
};

/* These give NULL if there is none, or no room for another. */
struct series *series_find(const struct series_name *named);
struct series *series_reach(const struct series_name *named);
struct series *series_at(size_t index);

/* NULL fits them all. */
bool series_is_named(const struct series *series, const char *name);

/* The oldest is 0. */
static inline struct sample *series_sample(const struct series *series, size_t index)
{
    return &series->history[(series->oldest + index) % series->capacity];
}

/* `wall_ns` is how long the sample's runs held the job up at most. */
void series_record(struct core *core, struct series *series, const struct sample *sample,
                   enum unit unit, int64_t wall_ns);

void series_clear(struct core *core);
void series_forget(void);

/* Without the lock, in series_statistics.c: the rows that a NOTE_OPERATIONS has room for. */
gt_status series_read_foremost(size_t most, gt_rows **rows);

#endif
