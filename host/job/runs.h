/* Divides the traces of a folder into runs. docs/run.md gives the rules. */
#ifndef JOB_RUNS_H
#define JOB_RUNS_H

#include <zstd.h>

#include "base/status.h"
#include "base/table.h"
#include "job/traces.h"

/* Where a file came from. Files of different origins are never of one run. */
enum run_origin {
    RUN_UNKNOWN, /* it is damaged, still empty, or no trace at all */
    RUN_EXPORTED,
    RUN_IMPORTED,
    RUN_RECORDED
};

struct run_rank {
    int64_t rank;
    uint64_t reruns;
};

/* One file at first, and more as runs are joined. Texts are interned, and NULL if unknown. */
struct run {
    enum run_origin origin;
    struct vector files; /* size_t: the caller's numbers for them */
    struct table ranks;  /* struct run_rank */
    int64_t began_ns;    /* on the wall clock */
    int64_t ended_ns;

    const char *id; /* is the same only within one command, such as one `gputap run` */
    const char *launcher;
    const char *job;
    uint64_t launched_ranks;
    uint64_t reruns; /* the most of any rank */

    const char *process; /* of a single file: is the same only in copies of that file */
};

/* All zeros is empty. */
struct runs {
    struct vector all; /* struct run */
    struct table texts;
    ZSTD_DCtx *decompressor;
};

/* Adds the file as a run of its own, and returns that, or NULL if memory ran out. It reads only the
 * file's ends. Another tool's trace must have been peeked at. */
struct run *runs_add_file(struct runs *runs, const struct trace_file *file, size_t number);

/* Joins the files of each run, and puts the latest run last. */
gt_status runs_join(struct runs *runs);

void run_free(struct run *run);
void runs_free(struct runs *runs);

#endif
