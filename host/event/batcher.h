/* Three ways to gather events into the long batches that sinks handle fastest. */
#ifndef EVENT_BATCHER_H
#define EVENT_BATCHER_H

#include "event/sink.h"

/* Gathers one batch, for a source that stays with one track for a while. */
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

/* Gathers a batch of events for each track, for a source that changes track from event to event. */
struct track_batches {
    struct sink *sink;
    struct vector tracks; /* each track's pending events, by its number */
    struct vector in_use; /* uint32_t: the tracks that have any */
};

/* Counts an event whose track or site is NONE as over the limit. `details` may be NULL. */
void track_batches_add(struct track_batches *batches, uint32_t track, const struct event *event,
                       const struct buffer *details);
void track_batches_flush(struct track_batches *batches);
void track_batches_free(struct track_batches *batches);

/* Joins a lane's small batches of plain spans into long ones, which sinks take several times as
 * fast. Each track's events keep their order. All zeros is an empty one. */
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
