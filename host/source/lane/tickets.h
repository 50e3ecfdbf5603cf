/* The host's side of a pool's queue: which tickets are done, and so how many more it can grant.
 *
 * A ticket is done once the host has read all of the chunk that its holder gave up. That chunk goes
 * to the ticket a whole queue later. The grant stops one chunk for each lane short of that, since
 * a lane may take one more ticket after any that is granted: that is its reserve. */
#ifndef SOURCE_LANE_TICKETS_H
#define SOURCE_LANE_TICKETS_H

#include "backend/pool.h"

/* One use of a chunk, from when a lane gets it until the lane gives it up. */
struct chunk_use {
    _Alignas(8) uint32_t chunk; /* or NONE, if that is not known */
    uint32_t lap;
};

/* What the host knows of a place in the queue, and of the next ticket for it. */
struct queue_place {
    struct chunk_use offered;
    struct chunk_use linked_from; /* the chunk with its link, if a scan found it; or lap 0 */
    bool is_unread;               /* the host has not read the offered chunk's last use */
    bool is_done;   /* atomic. `offered` is then for the ticket a whole queue later. */
    uint8_t audits; /* that have found it taken, and not done */
};

struct tickets {
    const struct pool *pool;
    struct queue_place *places;
    uint32_t oldest; /* that is not done; it does not wrap where the device's tickets do */

    bool has_refused;        /* some writer has dropped or waited since the last audit */
    uint32_t audited_oldest; /* as of then */
    uint32_t full_audits;    /* in a row that have found refusals, and the same oldest ticket */
};

/* What a chunk's header says. */
struct chunk_header {
    uint32_t lane;
    uint8_t link_address; /* its low byte */
};

bool tickets_init(struct tickets *tickets, const struct pool *pool);
void tickets_free(struct tickets *tickets);

/* Returns how many tickets after the oldest this one is, or a negative number if it is before. */
static inline int32_t tickets_ahead(const struct tickets *tickets, uint32_t ticket)
{
    return (int32_t)((ticket - tickets->oldest) << 1) / 2;
}

static inline struct queue_place *tickets_place(const struct tickets *tickets, uint32_t ticket)
{
    return &tickets->places[ticket & (tickets->pool->queue_chunks - 1)];
}

static inline bool tickets_is_done(const struct tickets *tickets, uint32_t ticket)
{
    return __atomic_load_n(&tickets_place(tickets, ticket)->is_done, __ATOMIC_RELAXED);
}

/* Marks a ticket as done, and queues the chunk given up. Any polling thread may call this. */
void tickets_finish(struct tickets *tickets, uint32_t ticket, struct chunk_use given_up);

/* Advances `oldest` past the tickets that are done, and stores the grant for the writers. */
void tickets_publish_grant(struct tickets *tickets, bool is_paused);

/* Reads the header of the chunk for a ticket that is not done. Returns whether it has arrived. */
bool tickets_read_header(const struct tickets *tickets, uint32_t ticket,
                         struct chunk_header *header);

/* Searches every chunk for the links and headers of tickets that are not done, after some were
 * corrupted. A chunk with such a header is marked as no lane's in `chunk_lanes`. */
void tickets_scan_pool(struct tickets *tickets, uint32_t *chunk_lanes);

/* Clears any stale reserved slots of the chunk that a ticket got. Call it before reading that. */
void tickets_check_chunk(const struct tickets *tickets, uint32_t ticket, struct chunk_use use);

#endif
