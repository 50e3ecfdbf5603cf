/* Reads a job's traces into any sink, or analyses them on many cores or machines. */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include <gputap/host/event_table.h>

#include "analysis/snapshot/snapshot.h"
#include "analysis/timeline/window.h"

/* The MPI ranks that were given the same request, and divide its files among them. */
struct job_peers {
    uint32_t rank;
    uint32_t ranks;
    bool (*all_have)(uint64_t value);          /* whether every peer passed the same value */
    void (*send)(const struct buffer *result); /* to rank 0 */
    void (*receive)(uint32_t rank, struct buffer *result);
};

/* What lib/gputap/report-mpi.so exports, as gputap_peers. */
struct peers_module {
    bool (*join)(struct job_peers *peers);
    void (*leave)(void);
};

/* Which traces to read, which part of them, and how to judge it. */
struct job_request {
    const char *const *paths;
    size_t path_count;
    struct window window;
    const char *step_name;
    const char *communication; /* the user's patterns, or NULL */
    struct thresholds thresholds;
    struct what_if_requests what_if;
    const struct job_peers *peers; /* or NULL */
    bool is_own;                   /* this process's trace, which has no end yet */
    bool expects_no_end;           /* a trace without an end gets no warning */
    bool shows_progress;           /* on stderr */
};

/* Reads one file after another, on this thread. Warnings go to stderr. */
gt_status job_read(const struct job_request *request, struct catalog *catalog, struct sink *sink);

/* Makes the job's snapshot. *snapshot is NULL on a peer that has sent its results to rank 0. */
gt_status job_analyse(const struct job_request *request, gt_snapshot **snapshot);

/* Writes the job in that format. HTML and Prometheus also give a snapshot, if one is asked for. */
gt_status job_export(const struct job_request *request, gt_format format, FILE *out,
                     gt_snapshot **snapshot);

/* Makes the table of the job's events. *table is NULL after a failure. */
gt_status job_tabulate(const struct job_request *request, gt_event_table **table);

/* What follows is private to this folder. */

struct job {
    const struct job_request *request;
    struct vector files; /* struct trace_file */
    int64_t opened_ns;   /* on the wall clock */

    /* These atomic fields drive the progress line. */
    uint64_t files_done;
    uint64_t events;
    int64_t next_progress_ns;
    bool showed_progress;
};

gt_status job_open(struct job *job, const struct job_request *request);
gt_status job_read_file(struct job *job, size_t index, struct catalog *catalog, struct sink *sink);

/* Call this for each file in order, with its status. It forgives a folder's stray files. */
gt_status job_accept(struct job *job, size_t index, gt_status status);

/* Frees the job, and returns `status`. If that is GT_OK, it first warns of what is amiss. */
gt_status job_close(struct job *job, struct catalog *catalog, gt_status status);

/* Calls `make` for each file, on all cores or peers, and `merge` for each in order, on rank 0. */
struct job_work {
    void (*make)(struct job *job, size_t index, struct buffer *result);
    gt_status (*merge)(void *data, size_t index, const struct buffer *result);
    void *data;
};

gt_status job_distribute(struct job *job, const struct job_peers *peers, struct job_work work);

#endif
