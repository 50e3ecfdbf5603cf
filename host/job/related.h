/* Finds how other tools' traces that are read together are related to one another. Each function
 * takes a vector of struct trace_file. docs/import.md gives the rules. */
#ifndef JOB_RELATED_H
#define JOB_RELATED_H

#include "base/buffer.h"
#include "base/clock.h"
#include "job/traces.h"

/* The profilers of one job start within this time of one another. */
#define RELATED_START_NS (60 * NS_PER_S)

/* Returns what the start of the file shows, which it reads only once. */
const struct import_peek *related_peek(struct trace_file *file);

/* Whether the file is PyTorch's, and launches nothing on a GPU. This may read all of it. */
bool related_lacks_gpu_work(struct trace_file *file);

/* Marks the files that would count ranks twice, or that are of no rank, as left out, and says so in
 * `notice`. It looks only at the files of a folder, or only at those that the user named. */
void related_leave_out(struct vector *files, bool of_folder, struct buffer *notice);

/* Gives the first file of each process the paths of its later profiling cycles. */
gt_status related_join_cycles(struct vector *files);

/* PyTorch's tensorboard_trace_handler names a file WORKER.TIME.pt.trace.json, where the worker is
 * by default the host and the process id. `time_ns` is 0 for a name of another form. */
struct worker_name {
    const char *text;
    size_t length;
    int64_t time_ns;
};

struct worker_name related_worker_name(const char *path);

#endif
