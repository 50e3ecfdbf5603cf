/* The identity of this process: its rank, host and job, and the trace path made from them. */
#ifndef RUNTIME_IDENTITY_H
#define RUNTIME_IDENTITY_H

#include "base/status.h"
#include "event/catalog.h"

/* The rank that torchrun, MPI or Slurm gave this process, or 0. */
int64_t identity_launcher_rank(void);

/* How many ranks the launcher started, or 0. */
int64_t identity_launcher_ranks(void);

void identity_fill(struct process *process, struct catalog *catalog, int64_t rank);

/* Whether a trace at this path may replace an earlier run's. It may if the path has no %p, %r or
 * %h, so that the user named the very file, and no launcher has restarted the job by itself. */
bool identity_may_replace(const char *pattern);

#define TRACE_PATH_LABEL "the trace path (GPUTAP_TRACE)"

/* Replaces %p, %r, %h and %%. `label` names the path in an error. */
gt_status identity_expand(const struct process *process, const char *pattern, const char *label,
                          struct buffer *path);

#endif
