/* Lets writers reuse drained chunks: tracks and grants their tickets, and finds lost ones. */
#include "source/lane/tickets.h"

#include <stdlib.h>

#include "source/lane/record.h"

/* A pause sets the grant this far back. An older ticket gets one more chunk, which is safe. */
enum { PAUSED_TICKETS_BACK = 1 << 29 };

bool tickets_init(struct tickets *tickets, const struct pool *pool)
{
    *tickets = (struct tickets){.pool = pool,
                                .places = calloc(pool->queue_chunks, sizeof *tickets->places)};
    for (uint32_t place = 0; tickets->places && place < pool->queue_chunks; place++)
        tickets->places[place].offered = (struct chunk_use){pool->lanes + place, GT_FIRST_LAP};
    return tickets->places;
}

void tickets_free(struct tickets *tickets)
{
    free(tickets->places);
}

/* Only a corrupt link can bring two threads here with one ticket, and either may then win. So this
 * uses no locked instruction, which would wait for all the prefetches in flight. */
void tickets_finish(struct tickets *tickets, uint32_t ticket, struct chunk_use given_up)
{
    if (tickets_ahead(tickets, ticket) < 0 || tickets_is_done(tickets, ticket))
        return;

    struct queue_place *place = tickets_place(tickets, ticket);
    struct chunk_use offered = {given_up.chunk, given_up.lap ^ GT_LIMIT_LAP_MASK};
    __atomic_store(&place->offered, &offered, __ATOMIC_RELAXED);
    __atomic_store_n(&place->is_done, true, __ATOMIC_RELAXED);
}

/* The release pairs with the writer's load of the grant: those chunks have been read and cleared.
 * Storing it every time also mends a grant that a stray store has hit. */
void tickets_publish_grant(struct tickets *tickets, bool is_paused)
{
    for (; tickets_is_done(tickets, tickets->oldest); tickets->oldest++) {
        struct queue_place *place = tickets_place(tickets, tickets->oldest);
        *place = (struct queue_place){.offered = place->offered};
    }

    const struct pool *pool = tickets->pool;
    uint32_t grant = is_paused ? GT_GRANT(tickets->oldest - PAUSED_TICKETS_BACK) | GT_GRANT_PAUSED
                               : GT_GRANT(tickets->oldest + pool->queue_chunks - pool->lanes);
    __atomic_store_n(&pool_control(pool)->grant, GT_SEAL_GRANT(grant), __ATOMIC_RELEASE);
}

bool tickets_read_header(const struct tickets *tickets, uint32_t ticket,
                         struct chunk_header *header)
{
    struct chunk_use offered = tickets_place(tickets, ticket)->offered;
    struct record record;
    if (offered.chunk == NONE ||
        !record_load(pool_chunk(tickets->pool, offered.chunk), offered.lap, &record) ||
        !record_is_control(&record, GT_CONTROL_HEADER) ||
        ((record.second ^ ticket) & GT_TICKET_MASK))
        return false;

    *header = (struct chunk_header){(uint32_t)record.first / sizeof(struct gt_lane_state),
                                    (uint8_t)record.first};
    return header->lane < tickets->pool->lanes;
}

/* If the slot has that control record and its ticket is not done, returns the ticket's place. */
static struct queue_place *find_awaited(const struct tickets *tickets, const struct gt_record *slot,
                                        enum gt_control_type type, uint32_t lap)
{
    struct record record;
    if (!record_load(slot, lap, &record) || !record_is_control(&record, type))
        return NULL;

    uint32_t ticket = (uint32_t)record.second;
    bool is_in_queue = (uint32_t)tickets_ahead(tickets, ticket) < tickets->pool->queue_chunks;
    return is_in_queue && !tickets_is_done(tickets, ticket) ? tickets_place(tickets, ticket) : NULL;
}

static struct gt_record *reserved_slots(const struct pool *pool, uint32_t chunk)
{
    return pool_chunk(pool, chunk + 1) - GT_RESERVED_RECORDS;
}

static struct queue_place *find_link(const struct tickets *tickets, struct chunk_use use)
{
    const struct gt_record *reserved = reserved_slots(tickets->pool, use.chunk);
    struct queue_place *place = NULL;
    for (size_t i = 0; !place && i < GT_RESERVED_RECORDS; i++)
        place = find_awaited(tickets, &reserved[i], GT_CONTROL_LINK, use.lap);
    return place;
}

static bool is_same_use(struct chunk_use one, struct chunk_use other)
{
    return one.chunk == other.chunk && one.lap == other.lap;
}

void tickets_scan_pool(struct tickets *tickets, uint32_t *chunk_lanes)
{
    for (uint32_t chunk = 0; chunk < pool_chunk_count(tickets->pool); chunk++) {
        for (struct chunk_use use = {chunk, GT_FIRST_LAP}; use.lap < GT_LIMIT_LAP_MASK; use.lap++) {
            struct queue_place *place = find_link(tickets, use);
            if (place)
                place->linked_from = use;

            place =
                find_awaited(tickets, pool_chunk(tickets->pool, chunk), GT_CONTROL_HEADER, use.lap);
            if (place) {
                place->is_unread |= !is_same_use(place->offered, use);
                place->offered = use;
                chunk_lanes[chunk] = NONE;
            }
        }
    }
}

/* If the host did not read a chunk's last use, it did not clear the end either, where old records
 * would pass for new. Any new ones there are cleared with them, and so are counted as invalid. */
void tickets_check_chunk(const struct tickets *tickets, uint32_t ticket, struct chunk_use use)
{
    const struct queue_place *place = tickets_place(tickets, ticket);
    if (tickets_ahead(tickets, ticket) < 0 ||
        (is_same_use(place->offered, use) && !place->is_unread) || find_link(tickets, use))
        return;

    for (size_t i = 0; i < GT_RESERVED_RECORDS; i++)
        record_clear(&reserved_slots(tickets->pool, use.chunk)[i]);
}
