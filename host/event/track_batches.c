/* Keeps a pending batch of events for each track, and passes them all on when one is full. */
#include "event/batcher.h"

#include "event/details.h"

struct gathered {
    struct vector events;
    struct buffer details;
};

void track_batches_add(struct track_batches *batches, uint32_t track, const struct event *event,
                       const struct buffer *details)
{
    struct gathered *gathered = track != NONE && event->site != NONE
                                    ? vector_reach(&batches->tracks, struct gathered, track)
                                    : NULL;
    bool is_listed =
        gathered && (gathered->events.count || vector_append(&batches->in_use, &track));
    struct event *added = is_listed ? vector_append(&gathered->events, event) : NULL;
    if (!added) {
        sink_add_count(batches->sink, COUNTER_OVER_LIMIT, 1);
        return;
    }

    event_put_details(added, &gathered->details, details);
    if (gathered->events.count == BATCH_EVENTS)
        track_batches_flush(batches);
}

void track_batches_flush(struct track_batches *batches)
{
    vector_each (&batches->in_use, const uint32_t, track) {
        struct gathered *gathered = vector_at(&batches->tracks, struct gathered, *track);
        struct batch batch = {
            .events = gathered->events.items,
            .count = gathered->events.count,
            .track = *track,
            .place = NOWHERE,
            .details = {gathered->details.bytes, gathered->details.size, false},
        };
        sink_events(batches->sink, &batch);

        gathered->events.count = 0;
        buffer_clear(&gathered->details);
    }
    batches->in_use.count = 0;
}

void track_batches_free(struct track_batches *batches)
{
    vector_each (&batches->tracks, struct gathered, gathered) {
        vector_free(&gathered->events);
        buffer_free(&gathered->details);
    }
    vector_free(&batches->tracks);
    vector_free(&batches->in_use);
}
