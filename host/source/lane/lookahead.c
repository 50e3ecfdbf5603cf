/* Follows the links between chunks ahead of the decoder, to find what is worth prefetching. */
#include "source/lane/lookahead.h"

/* A lane with fewer records than this waiting is not followed. */
enum { MIN_WAITING = 32 };

/* A writer that fills its chunk puts the link in this slot or the next. */
static const struct gt_record *usual_link_slot(const struct pool *pool, uint32_t chunk)
{
    return pool_chunk(pool, chunk + 1) - GT_RESERVED_RECORDS + 1;
}

static bool is_worth_following(const struct lane *lane)
{
    return lane->slot + MIN_WAITING >= lane->end - GT_RESERVED_RECORDS ||
           record_load(lane->slot + MIN_WAITING, lane->use.lap, &(struct record){0});
}

/* Returns the next chunk, or one numbered NONE, and stores the link's ticket. */
static struct chunk_use follow_link(const struct pool *pool, struct chunk_use use, uint32_t *ticket)
{
    const struct gt_record *usual = usual_link_slot(pool, use.chunk);
    for (const struct gt_record *slot = usual; slot < usual + 2; slot++) {
        struct record link;
        if (record_load(slot, use.lap, &link) && record_is_control(&link, GT_CONTROL_LINK)) {
            *ticket = (uint32_t)link.second;
            return (struct chunk_use){pool_chunk_of_limit(pool, (uint32_t)link.first),
                                      (uint32_t)link.first & GT_LIMIT_LAP_MASK};
        }
    }
    return (struct chunk_use){NONE, 0};
}

/* Each link misses the cache and the TLB, so the lanes advance together to overlap the misses. */
void lookahead_plan(struct decoder *decoder, struct used_lane *const *lanes, size_t count)
{
    const struct pool *pool = decoder->lanes->setup.pool;
    struct lookahead *plan = &decoder->lookahead;
    struct chunk_use uses[GROUP_LANES];
    uint8_t followed[GROUP_LANES];
    size_t left = 0;
    plan->lane_count = count;
    for (size_t i = 0; i < count; i++) {
        plan->counts[i] = 0;
        plan->first_slots[i] = lanes[i]->slot;
        uses[i] = lanes[i]->lane->use;
        followed[left] = (uint8_t)i;
        left += is_worth_following(lanes[i]->lane);
    }

    for (size_t step = 0; left && step < LOOKAHEAD_CHUNKS; step++) {
        for (size_t i = 0; i < left; i++)
            PREFETCH(usual_link_slot(pool, uses[followed[i]].chunk));

        size_t kept = 0;
        for (size_t i = 0; i < left; i++) {
            size_t lane = followed[i];
            struct planned_chunk *chunk = &plan->chunks[lane][plan->counts[lane]++];
            chunk->number = uses[lane].chunk;
            uses[lane] = follow_link(pool, uses[lane], &chunk->ticket);
            followed[kept] = (uint8_t)lane;
            kept += uses[lane].chunk != NONE;
        }
        left = kept;
    }
}

/* Returns the chunk that comes `ahead` after the present one, or NULL if that is not known. */
static const struct planned_chunk *planned(const struct lookahead *plan, size_t ahead)
{
    if (plan->step >= plan->counts[plan->lane])
        return NULL;

    size_t step = plan->step + ahead;
    for (size_t lane = plan->lane; lane < plan->lane_count && plan->counts[lane]; lane++) {
        if (step < plan->counts[lane])
            return &plan->chunks[lane][step];
        step -= plan->counts[lane];
    }
    return NULL;
}

/* Aims the decoder's prefetches at the first unread slot of the next chunk. */
static void enter_chunk(struct decoder *decoder, const struct lane *lane)
{
    enum { NEAR_BYTES = 64 * GT_RECORD_BYTES };
    const struct lanes *lanes = decoder->lanes;
    struct lookahead *plan = &decoder->lookahead;
    const struct planned_chunk *next = planned(plan, 1);
    plan->distance_bytes = NEAR_BYTES;
    if (!next)
        return;

    const struct gt_record *first = plan->step + 1 < plan->counts[plan->lane]
                                        ? pool_chunk(lanes->setup.pool, next->number)
                                        : plan->first_slots[plan->lane + 1];
    plan->distance_bytes = (const char *)first - (const char *)lane->slot;
    PREFETCH(&tickets_place(&lanes->tickets, next->ticket)->is_done, 1);
    PREFETCH(&lanes->chunk_lanes[next->number], 1);
}

void lookahead_start(struct decoder *decoder, size_t which, const struct lane *lane)
{
    decoder->lookahead.lane = which;
    decoder->lookahead.step = 0;
    if (decoder->lookahead.counts[which])
        self_time_prefetch_history(&lane->self_time);
    enter_chunk(decoder, lane);
}

void lookahead_advance(struct decoder *decoder, const struct lane *lane)
{
    decoder->lookahead.step++;
    enter_chunk(decoder, lane);
}

void lookahead_list_prefetches(struct decoder *decoder)
{
    const struct pool *pool = decoder->lanes->setup.pool;
    struct columns *columns = &decoder->columns;
    while (columns->prefetch_count < COLUMNS_PREFETCHES) {
        const struct planned_chunk *chunk =
            planned(&decoder->lookahead, 2 + columns->prefetch_count);
        if (!chunk || pool->chunk_records * GT_RECORD_BYTES < COLUMNS_PREFETCH_BYTES)
            return;
        columns->to_prefetch[columns->prefetch_count++] =
            (const char *)pool_chunk(pool, chunk->number + 1) - COLUMNS_PREFETCH_BYTES;
    }
}
