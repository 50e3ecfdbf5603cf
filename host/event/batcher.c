/* Fills one batch of events, and passes it on when it is full or the track or place changes. */
#include "event/batcher.h"

#include "event/details.h"

void batcher_add(struct batcher *batcher, uint32_t track, struct place place,
                 const struct event *event, const struct buffer *details)
{
    if (track == NONE || event->site == NONE) {
        sink_add_count(batcher->sink, COUNTER_OVER_LIMIT, 1);
        return;
    }

    if (batcher->batch.track != track || batcher->batch.count == BATCH_EVENTS ||
        !place_is_same(batcher->batch.place, place))
        batcher_flush(batcher);

    struct event *added = &batcher->events[batcher->batch.count++];
    *added = *event;
    batcher->batch.track = track;
    batcher->batch.place = place;
    event_put_details(added, &batcher->details, details);
}

void batcher_flush(struct batcher *batcher)
{
    batcher->batch.events = batcher->events;
    batcher->batch.details = (struct reader){batcher->details.bytes, batcher->details.size, false};
    sink_events(batcher->sink, &batcher->batch);

    batcher->batch.count = 0;
    buffer_clear(&batcher->details);
}

void batcher_free(struct batcher *batcher)
{
    buffer_free(&batcher->details);
}
