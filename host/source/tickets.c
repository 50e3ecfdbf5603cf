/* Keeping track of a pool's tickets. */
#include "source/tickets.h"

#include <stdlib.h>

#include "source/record.h"

bool tickets_init(struct tickets *tickets, const struct pool *pool)
{
    *tickets = (struct tickets){pool, calloc(pool->queue_chunks, sizeof *tickets->places), 0};
    for (uint32_t place = 0; tickets->places && place < pool->queue_chunks; place++)
        tickets->places[place].offered = (struct chunk_use){pool->lanes + place, GT_FIRST_LAP};
    return tickets->places;
}

void tickets_free(struct tickets *tickets)
{
    free(tickets->places);
}

void tickets_finish(struct tickets *tickets, uint32_t ticket, struct chunk_use given_up)
{
    struct queue_place *place = tickets_place(tickets, ticket);
    if (tickets_ahead(tickets, ticket) >= 0 &&
        !__atomic_exchange_n(&place->is_done, true, __ATOMIC_RELAXED))
        place->offered = (struct chunk_use){given_up.chunk, given_up.lap ^ GT_LIMIT_LAP_MASK};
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
    uint32_t grant = GT_GRANT(tickets->oldest + pool->queue_chunks - pool->lanes) |
                     (is_paused ? GT_GRANT_PAUSED : 0);
    __atomic_store_n(&pool_control(pool)->grant, GT_SEAL_GRANT(grant), __ATOMIC_RELEASE);
}

bool tickets_read_header(const struct tickets *tickets, uint32_t ticket,
                         struct chunk_header *header)
{
    struct chunk_use offered = tickets_place(tickets, ticket)->offered;
    struct record record;
    if (offered.chunk == NONE ||
        !record_load(pool_chunk(tickets->pool, offered.chunk), offered.lap, &record) ||
        !record_is_note(&record, GT_NOTE_HEADER) || ((record.second ^ ticket) & GT_TICKET_MASK))
        return false;

    *header = (struct chunk_header){(uint32_t)record.first / sizeof(struct gt_lane_state),
                                    (uint8_t)record.first};
    return header->lane < tickets->pool->lanes;
}
