/* The sink that gathers two runs' durations, by span, kernel and collective. */
#ifndef ANALYSIS_DIFF_RUNS_H
#define ANALYSIS_DIFF_RUNS_H

#include "analysis/diff/series.h"
#include "event/catalog.h"
#include "event/sink.h"

enum side { BEFORE, AFTER, SIDES };

enum diff_kind { DIFF_DEVICE, DIFF_KERNEL, DIFF_COLLECTIVE, DIFF_HOST, DIFF_KINDS };

struct diff_row {
    struct diff_key {
        const char *name;
        const char *group;    /* for a span inside a kernel, the kernel's name */
        uint64_t up_to_bytes; /* a collective's size class */
        uint64_t kind;
    } key;
    bool waits; /* it waits for other work, so it can grow when the program gets faster */
    struct diff_series series[SIDES];
};

struct diff_runs {
    struct sink sink;
    struct table names;
    struct table rows;
    bool failed; /* memory ran out */

    /* The total time of each kind, of which a row's time is a share. */
    double whole_ns[SIDES][DIFF_KINDS];
    uint64_t lost_records[SIDES];

    /* The fields below belong to the run that is being read. */
    enum side side;
    const struct catalog *catalog;
    struct vector by_site; /* struct diff_row * */
    struct vector unsorted;
    struct vector extents; /* struct extent, by process */
};

/* `runs` starts as all zeros. Each run has a catalog of its own, needed only until it ends. */
void diff_runs_begin(struct diff_runs *runs, enum side side, const struct catalog *catalog);
void diff_runs_end(struct diff_runs *runs);
void diff_runs_free(struct diff_runs *runs);

#endif
