/* Measures the wall time of each traced kernel, and how steadily its work got done in that time. */
#ifndef ANALYSIS_DIFF_WALL_TIME_H
#define ANALYSIS_DIFF_WALL_TIME_H

#include "analysis/diff/series.h"
#include "analysis/timeline/intervals.h"
#include "event/catalog.h"

/* One kernel in one process. */
struct kernel_time {
    struct kernel_time_key {
        const char *name;
        uint64_t process;
    } key;
    struct intervals running; /* when some lane was open and not idle */
    uint64_t lanes;
    bool has_breaks; /* it was launched again, or has idle spans */
    bool has_digests;
};

/* When a site's spans ended. Neighbouring times are merged, so that there are few. */
struct marks {
    struct vector items;
    unsigned coarseness; /* times that differ only in this many low bits are merged */
};

/* How far one work site of that kernel had got at each time. */
struct progress {
    struct progress_key {
        struct kernel_time *kernel;
        void *row; /* the caller's name for the site */
    } key;
    struct marks spans;
    struct marks digests;
    double count;
    double records;
};

/* All zeros is empty. */
struct wall_times {
    struct table kernels;    /* struct kernel_time */
    struct table progresses; /* struct progress */
    struct vector lanes;     /* by track */
    struct vector by_site;   /* struct progress *: the one that was used last */
    bool failed;             /* memory ran out */
};

/* These take a lane's spans and claims. `row` is NULL unless the site is work. */
void wall_times_add(struct wall_times *times, const struct catalog *catalog, uint32_t track,
                    const struct event *event, void *row);
void wall_times_add_digest(struct wall_times *times, const struct catalog *catalog,
                           uint32_t process, const struct digest *digest, void *row);

/* Call this after the last event, and before progress_add_pace. */
void wall_times_finish(struct wall_times *times);
void wall_times_free(struct wall_times *times);

/* A site's pace is the kernel's wall time for each of its spans. The blocks hold equal numbers of
 * spans. This adds one process's pace to that of the others, block by block, since ranks that wait
 * for each other are not independent. Returns false if memory ran out. */
bool progress_add_pace(struct progress *progress, struct diff_series *pace);

/* These return false if memory ran out. */
bool progress_add(struct progress *progress, const struct event *event);
bool progress_add_digest(struct progress *progress, const struct moments *moments);

#endif
