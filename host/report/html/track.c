/* Turns a track's events into blocks. Spans that the page's arrows may join stay exact. */
#include "report/html/track.h"

static uint32_t layer_of(const struct catalog *catalog, uint32_t number)
{
    const struct site *site = catalog_site(catalog, number);
    return site->origin == ORIGIN_DEVICE ? ACTIVITIES + number : site->activity;
}

static bool is_linked_span(const struct vector *stretches, const struct event *event)
{
    return stretches && event->kind == EVENT_SPAN &&
           linked_stretch_in(stretches, event->time_ns, event->time_ns + event->duration_ns);
}

static void add_claim(struct html_track *track, struct lane_claim claim)
{
    if (track->claims.count < track->blocks.max_blocks)
        track->blocks.failed |= !vector_append(&track->claims, &claim);
    else if (!track->claims_end_ns)
        track->claims_end_ns = claim.time_ns;
}

const struct spooled *html_track_read(struct html_track *track, struct spool *spool,
                                      const struct spooled *event, const struct html_links *links,
                                      uint64_t max_blocks)
{
    uint32_t number = event->key.track;
    const struct spool_extent *extent = vector_at(&spool->extents, struct spool_extent, number);
    const struct vector *stretches =
        html_links_of_track(links, catalog_track(spool->catalog, number));
    *track = (struct html_track){
        .number = number,
        .block = event->place.block,
        .blocks = {.max_blocks = max_blocks, .extent_ns = extent->last_ns - extent->first_ns + 1}};

    /* A delivery is not drawn, since its send and receive are. */
    for (; event && event->key.track == number; event = spool_next(spool)) {
        if (event->event.kind == EVENT_DELIVERY)
            continue;

        int64_t start_ns = spool_shared_ns(spool, number, event->key.time_ns) - spool->first_ns;
        track->block = event->place.block == track->block ? track->block : -1;
        track->blocks.wants_exact = is_linked_span(stretches, &event->event);
        if (event->event.kind == EVENT_CLAIM)
            add_claim(track, (struct lane_claim){start_ns, event->event.value});
        else if (max_blocks)
            track_blocks_add(&track->blocks, event, start_ns,
                             layer_of(spool->catalog, event->event.site));
        else
            track->blocks.left_out++;
    }
    return event;
}

void html_track_free(struct html_track *track)
{
    track_blocks_free(&track->blocks);
    vector_free(&track->claims);
}
