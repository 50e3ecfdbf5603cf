/* The sink that gathers the runs' durations by span, kernel and collective, and their end-to-end
 * times. */
#ifndef ANALYSIS_DIFF_RUNS_H
#define ANALYSIS_DIFF_RUNS_H

#include "analysis/diff/steps.h"
#include "analysis/diff/wall_time.h"
#include "event/sink.h"

enum diff_kind { DIFF_DEVICE, DIFF_KERNEL, DIFF_COLLECTIVE, DIFF_HOST, DIFF_KINDS };

struct diff_row {
    struct diff_key {
        const char *name;
        const char *group;    /* for a span inside a kernel, the kernel's name */
        uint64_t up_to_bytes; /* a collective's size class */
        uint64_t kind;
    } key;
    bool waits; /* it waits for other work, so it can grow when the program gets faster */
    bool is_step;
    size_t processes[SIDES];   /* that have it, over the side's runs; too many if they interleave */
    uint32_t process_plus_one; /* of its latest span in the run that is being read */
    struct samples durations;
    struct samples pace; /* of work inside a kernel: the kernel's wall time for each span */

    /* The fields below are only for work inside a kernel. */
    bool has_breaks; /* in some run, the kernel was launched again or was idle */
    bool has_digests;
};

/* What the counts of spans leave out, and what else the traces' counters say. */
struct diff_counts {
    double lane_spans; /* the spans inside kernels that they do have */
    double lost;       /* dropped or invalid records */
    double paused;
    double sampled_out;
    double skipped_iterations;
    double cpu_running_ns; /* of the threads of processes with CPU lanes */
    double cpu_waiting_ns;
    bool has_digests; /* they supply what was sampled out, but a window has none */
};

struct diff_runs {
    struct sink sink;
    const char *step_name; /* NULL for the usual names of steps */
    struct table names;
    struct table rows;
    bool failed; /* memory ran out */

    size_t finished[SIDES];  /* how many runs have been read */
    size_t processes[SIDES]; /* summed over the side's runs, as are the next two */
    struct diff_counts counts[SIDES];

    /* The total time of each kind, of which a row's time is a share. */
    double whole_ns[SIDES][DIFF_KINDS];

    struct samples steps;
    struct samples step_spans; /* the steps' spans alone, which is all that digests have */
    bool steps_are_sampled;

    /* The fields below belong to the run that is being read. */
    enum side side;
    const struct catalog *catalog;
    struct vector by_site; /* struct diff_row * */
    struct vector unsorted;
    struct vector extents; /* struct extent, by process */
    struct wall_times wall_times;
    struct step_times step_times;
};

/* `runs` starts as all zeros, but for `step_name`. Call the first two for each run of each side. A
 * run has a catalog of its own, needed only until it ends. */
void diff_runs_begin(struct diff_runs *runs, enum side side, const struct catalog *catalog);
void diff_runs_end(struct diff_runs *runs);
void diff_runs_free(struct diff_runs *runs);

/* These are private to this folder. They return NULL if memory ran out, and the second also for a
 * site that is not compared. */
struct diff_row *diff_row_of(struct diff_runs *runs, struct diff_key key);
struct diff_row *diff_row_of_site(struct diff_runs *runs, uint32_t number);

#endif
