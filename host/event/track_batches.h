/* Gathers a batch of events for each track, for a source that changes track from event to event. */
#ifndef EVENT_TRACK_BATCHES_H
#define EVENT_TRACK_BATCHES_H

#include "event/sink.h"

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

#endif
