/* Merges a track's events into blocks. The resolution starts at 0, which merges nothing, and is
 * made coarser whenever the track has too many blocks. */
#include "report/html/blocks.h"

enum { MIN_STRIPS = 6, MAX_STRIPS = 128 };

static void add_layer_time(struct block *block, const struct layer_time *part)
{
    size_t at = 0;
    while (at < block->layer_count && block->layers[at].layer != part->layer)
        at++;

    if (at < block->layer_count)
        block->layers[at].ns += part->ns;
    else if (at < BLOCK_LAYERS)
        block->layers[block->layer_count++] = *part;
}

static bool absorb(struct block *block, const struct block *next, enum strip_kind kind,
                   int64_t resolution_ns)
{
    if (block->open || next->open || block->is_exact || next->is_exact ||
        next->end_ns - block->start_ns >= resolution_ns)
        return false;

    block->end_ns = next->end_ns;
    block->count += next->count;
    block->failed |= next->failed;
    block->accumulated |= next->accumulated;
    if (kind == STRIP_COUNTER) {
        block->min = MIN(block->min, next->min);
        block->max = MAX(block->max, next->max);
        return true;
    }

    for (const struct layer_time *part = next->layers; part < next->layers + next->layer_count;
         part++)
        add_layer_time(block, part);

    block->busy_ns += next->busy_ns;
    if (next->longest_ns > block->longest_ns) {
        block->longest_ns = next->longest_ns;
        block->site = next->site;
    }
    return true;
}

static void coarsen(struct track_blocks *track)
{
    track->resolution_ns += MIN(track->resolution_ns / 4 + 1, INT64_MAX - track->resolution_ns);
    track->count = 0;

    vector_each (&track->strips, struct strip, strip) {
        struct block *blocks = strip->blocks.items;
        size_t kept = 0;
        for (size_t i = 0; i < strip->blocks.count; i++)
            if (!kept || !absorb(&blocks[kept - 1], &blocks[i], strip->kind, track->resolution_ns))
                blocks[kept++] = blocks[i];
        strip->blocks.count = kept;
        track->count += kept;
    }
}

static struct block *last_block(const struct strip *strip)
{
    return vector_get(&strip->blocks, struct block, strip->blocks.count - 1);
}

static struct strip *find_strip(struct track_blocks *track, const struct spooled *event,
                                int64_t start_ns)
{
    enum strip_kind kind = STRIP_MARKS;
    if (event->event.kind == EVENT_SPAN || event->event.kind == EVENT_COUNTER)
        kind = event->event.kind == EVENT_SPAN ? STRIP_SPANS : STRIP_COUNTER;

    vector_each (&track->strips, struct strip, strip) {
        const struct block *last = last_block(strip);
        if (strip->kind == kind && strip->series == event->key.section &&
            (!last || last->end_ns <= start_ns))
            return strip;
    }
    if (track->strips.count >= CLAMP(track->max_blocks, MIN_STRIPS, MAX_STRIPS))
        return NULL;

    struct strip *strip = vector_push(&track->strips, struct strip);
    if (strip)
        *strip = (struct strip){.kind = kind, .series = event->key.section};
    track->failed |= !strip;
    return strip;
}

static struct block block_of(const struct spooled *spooled, int64_t start_ns, uint32_t layer)
{
    const struct event *event = &spooled->event;
    bool open = spooled->key.duration_ns == SPOOL_OPEN;
    int64_t length_ns = MIN(event->duration_ns, INT64_MAX - start_ns);
    struct block block = {
        .start_ns = start_ns,
        .end_ns = start_ns + length_ns,
        .count = 1,
        .site = event->site,
        .open = open,
        .failed = event->flags & EVENT_FAILED,
        .accumulated = event->flags & EVENT_ACCUMULATED,
        .busy_ns = length_ns,
        .longest_ns = length_ns,
        .bytes = event->flags & EVENT_IN_CYCLES ? 0 : event->bytes,
        .value = event->value,
        .cycles =
            event->flags & EVENT_IN_CYCLES && !event_is_accumulated(event) ? event->cycles : 0,
        .id = event->id,
        .nested_ns = event->nested_ns,
        .place = spooled->place,
        .channel = event->channel,
        .has_value = event->flags & EVENT_HAS_VALUE,
        .has_channel = event->flags & EVENT_HAS_CHANNEL,
        .is_message = event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE,
        .layer_count = 1,
        .layers = {{layer, event->site, (float)length_ns}},
    };
    if (event->kind == EVENT_COUNTER)
        block.min = block.max = (int64_t)event->value;
    return block;
}

void track_blocks_add(struct track_blocks *track, const struct spooled *event, int64_t start_ns,
                      uint32_t layer)
{
    struct strip *strip = find_strip(track, event, start_ns);
    if (!strip) {
        track->left_out++;
        return;
    }

    struct block block = block_of(event, start_ns, layer);
    block.is_exact = track->wants_exact && track->exact_count < track->max_blocks / 2;
    track->exact_count += block.is_exact;

    struct block *last = last_block(strip);
    if (last && absorb(last, &block, strip->kind, track->resolution_ns))
        return;

    track->failed |= !vector_append(&strip->blocks, &block);
    track->count++;
    while (track->count > track->max_blocks && track->resolution_ns < track->extent_ns)
        coarsen(track);
}

void track_blocks_free(struct track_blocks *track)
{
    vector_each (&track->strips, struct strip, strip)
        vector_free(&strip->blocks);
    vector_free(&track->strips);
}
