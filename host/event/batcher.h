/* Gathers single events into batches for a sink. It suits a source that stays with one track for a
 * while; track_batches.h suits one that does not. */
#ifndef EVENT_BATCHER_H
#define EVENT_BATCHER_H

#include "event/sink.h"

struct batcher {
    struct sink *sink;
    struct batch batch;
    struct buffer details;
    struct event events[BATCH_EVENTS];
};

/* Counts an event whose track or site is NONE as over the limit. `details` may be NULL. */
void batcher_add(struct batcher *batcher, uint32_t track, struct place place,
                 const struct event *event, const struct buffer *details);
void batcher_flush(struct batcher *batcher);
void batcher_free(struct batcher *batcher);

#endif
