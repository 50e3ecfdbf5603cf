/* Follows the links between chunks ahead of the decoder, to find what is worth prefetching. */
#include "source/lane/lookahead.h"

/* A writer that fills its chunk puts the link in this slot or the next. */
static const struct gt_record *usual_link_slot(const struct pool *pool, uint32_t chunk)
{
    return pool_chunk(pool, chunk + 1) - GT_RESERVED_RECORDS + 1;
}

/* Returns the chunk that follows, or one numbered NONE. Its own link is prefetched, since that is
 * the first thing that will be wanted from it. */
static struct chunk_use follow_link(const struct pool *pool, struct chunk_use use)
{
    const struct gt_record *usual = usual_link_slot(pool, use.chunk);
    for (const struct gt_record *slot = usual; slot < usual + 2; slot++) {
        struct record link;
        if (!record_load(slot, use.lap, &link) || !record_is_note(&link, GT_NOTE_LINK))
            continue;

        uint32_t chunk = pool_chunk_of_limit(pool, (uint32_t)link.first);
        if (chunk != NONE)
            PREFETCH(usual_link_slot(pool, chunk));
        return (struct chunk_use){chunk, (uint32_t)link.first & GT_LIMIT_LAP_MASK};
    }
    return (struct chunk_use){NONE, 0};
}

void lookahead_start(struct decoder *decoder, const struct lane *next_lane)
{
    decoder->lookahead = (struct lookahead){next_lane, .use = {NONE, 0}};
}

void lookahead_advance(struct decoder *decoder)
{
    const struct pool *pool = decoder->lanes->setup.pool;
    struct lookahead *lookahead = &decoder->lookahead;
    if (!lookahead->next_lane || pool->chunk_records * GT_RECORD_BYTES < COLUMNS_UPCOMING_BYTES)
        return;

    if (!lookahead->has_started) {
        lookahead->use = lookahead->next_lane->use;
        PREFETCH(usual_link_slot(pool, lookahead->use.chunk));
    } else if (lookahead->use.chunk != NONE) {
        lookahead->use = follow_link(pool, lookahead->use);
    }
    lookahead->has_started = true;

    struct columns *columns = &decoder->columns;
    if (lookahead->use.chunk != NONE && columns->upcoming_count < COLUMNS_UPCOMING)
        columns->upcoming[columns->upcoming_count++] =
            (const char *)pool_chunk(pool, lookahead->use.chunk + 1) - COLUMNS_UPCOMING_BYTES;
}

ptrdiff_t lookahead_distance_bytes(const struct decoder *decoder, const struct lane *lane)
{
    enum { NEAR_BYTES = 64 * GT_RECORD_BYTES, LEAST_LEFT = 32 };
    const struct pool *pool = decoder->lanes->setup.pool;
    if (lane->slot + LEAST_LEFT > usual_link_slot(pool, lane->use.chunk) ||
        !record_load(lane->slot + LEAST_LEFT, lane->use.lap, &(struct record){0}))
        return NEAR_BYTES;

    uint32_t next = follow_link(pool, lane->use).chunk;
    if (next != NONE)
        return (const char *)pool_chunk(pool, next + 1) - (const char *)lane->end;
    if (decoder->lookahead.has_started)
        return (const char *)decoder->lookahead.next_lane->slot - (const char *)lane->slot;
    return NEAR_BYTES;
}
