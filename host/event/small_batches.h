/* Joins a lane's small batches of plain spans into long ones, which sinks take several times as
 * fast. Each track's events keep their order. */
#ifndef EVENT_SMALL_BATCHES_H
#define EVENT_SMALL_BATCHES_H

#include "event/sink.h"

/* All zeros is an empty one. */
struct small_batches {
    struct vector tracks; /* struct track_buffer, by track */
    struct vector in_use; /* uint32_t: the tracks that have a buffer */
    size_t span_count;
    struct columns columns;
    struct event room[BATCH_EVENTS];
};

/* Buffers a small plain batch. Any other goes to the sink at once, after its track's buffer. */
void small_batches_pass(struct small_batches *batches, struct sink *sink,
                        const struct batch *batch);
void small_batches_flush(struct small_batches *batches, struct sink *sink);
void small_batches_free(struct small_batches *batches);

#endif
