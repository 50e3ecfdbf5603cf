/* A partial result is one file's analysis as bytes: its catalog, profiles, sums and operations.
 * They are made in parallel and merged in order, so the outcome does not depend on who made them.
 * They pass only between copies of one build of gputap, and are never stored. */
#ifndef JOB_PARTIAL_RESULT_H
#define JOB_PARTIAL_RESULT_H

#include "base/status.h"
#include "gtap/item_sink.h"

/* `items.sink` takes everything but events, which must first be summed up into digests. */
struct partial_result_writer {
    struct gtap_item_sink items;
    struct buffer written;
};

void partial_result_start(struct partial_result_writer *writer);

/* Appends the result to `out`, and frees the writer. `profiles` has one for each process. */
void partial_result_finish(struct partial_result_writer *writer, const struct catalog *catalog,
                           const struct vector *profiles, struct buffer *out);

/* Adds to the catalog and the profiles, and passes all other items to the sinks. */
gt_status partial_result_merge(struct reader in, struct catalog *catalog, struct sink *sink,
                               struct vector *profiles);

#endif
