/* Measures the time of each step of a run, including the GPU work that the step launched. */
#ifndef ANALYSIS_DIFF_STEPS_H
#define ANALYSIS_DIFF_STEPS_H

#include "analysis/diff/series.h"
#include "event/catalog.h"

/* All zeros is empty. */
struct step_times {
    const char *file;        /* the one that is being read */
    struct vector processes; /* the steps, calls and GPU work of that file's processes */
    struct vector sums;      /* struct span_block: the first step of every rank, the second... */
    bool failed;             /* memory ran out */
};

/* Takes any span that is not a lane's, and keeps it if it is a step, an API call or GPU work. */
void step_times_add(struct step_times *times, const struct catalog *catalog, uint32_t process,
                    const struct event *event, bool is_step);

/* Adds each step's mean over the ranks to the series, and frees `times`. Ranks wait for each other,
 * so they are not independent samples. Returns false if memory ran out, or `series` is NULL. */
bool step_times_finish(struct step_times *times, struct diff_series *series);

#endif
