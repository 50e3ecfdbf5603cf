/* One file's result of a job's analysis, as bytes: its catalog, sums, operations and profiles.
 * Shares are made side by side and merged in order, so the result does not depend on who made them.
 * They are for one build of gputap, and are never stored. */
#ifndef JOB_PARTIAL_RESULT_H
#define JOB_PARTIAL_RESULT_H

#include "base/status.h"
#include "gtap/items.h"

/* It takes everything but events, which must be summed up into digests. */
struct partial_result_writer {
    struct sink sink;
    struct buffer items;
    struct gtap_coder coder; /* writes to `items` */
};

void partial_result_start(struct partial_result_writer *writer);

/* `profiles` has a struct profile for each process. Frees the writer. */
void partial_result_finish(struct partial_result_writer *writer, const struct catalog *catalog,
                           const struct vector *profiles, struct buffer *out);

/* Adds to the catalog and the profiles, and passes the rest to the sinks. */
gt_status partial_result_merge(struct reader result, struct catalog *catalog, struct sink *sink,
                               struct vector *profiles);

#endif
