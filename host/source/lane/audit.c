/* Telling a slot that a stray store has spoiled from one that is only late.
 *
 * Closing a lane is a bare store, so no writer vouches that its records have arrived. The host goes
 * by time instead. A witness is something that the lane stored later: a sound record further on in
 * the chunk, or the header of its next chunk. Stores cross the bus in microseconds, so what is
 * still missing when a witness has been there for two audits is never coming. */
#include "source/lane/lane.h"

enum {
    WITNESS_AUDITS = 2,
    ORPHAN_AUDITS = 8,         /* for a ticket with neither link nor header */
    LONGEST_HOLE_RECORDS = 16, /* a longer one is found when the lane takes its next chunk */
    LONGEST_HOLE_TICKETS = 64
};

static bool is_witness(struct decoder *decoder, const struct gt_record *slot, uint32_t lap)
{
    struct record record;
    int64_t ticks;
    return record_load(slot, lap, &record) && record.kind < GT_RECORD_KINDS &&
           (record.kind != GT_RECORD_NOTE || note_has_time(record.site)) &&
           decoder_believes(decoder, record.second, &ticks);
}

/* The furthest, or NULL. */
static const struct gt_record *find_witness(struct decoder *decoder, const struct lane *lane)
{
    const struct gt_record *witness = lane->slot;
    for (const struct gt_record *slot = witness + 1;
         slot < lane->end && slot - witness <= LONGEST_HOLE_RECORDS; slot++)
        witness = is_witness(decoder, slot, lane->use.lap) ? slot : witness;
    return witness == lane->slot ? NULL : witness;
}

static bool awaits_slot(const struct lane *lane)
{
    return lane->witness && lane->slot < lane->witness;
}

static bool audit_lane(struct lanes *lanes, struct lane *lane)
{
    struct decoder *decoder = lanes->decoders[0];
    if (awaits_slot(lane) && ++lane->witness_audits >= WITNESS_AUDITS) {
        lane->final = lane->witness;
        lane_take_turn(decoder, lane, lanes->setup.pool->chunk_records);
    }

    if (!awaits_slot(lane) && lane_has_chunk(lanes, lane)) {
        lane->witness = find_witness(decoder, lane);
        lane->witness_audits = 0;
        if (lane->witness) /* a running writer may just have got there */
            lane_take_turn(decoder, lane, lanes->setup.pool->chunk_records);
    }
    return awaits_slot(lane);
}

/* The link is one of the reserved slots, which are too few to share a low byte. */
static struct gt_record *link_slot(const struct pool *pool, const struct lane *lane,
                                   uint8_t link_address)
{
    struct gt_record *slot = lane->end - GT_RESERVED_RECORDS;
    while (slot < lane->end - 1 && (uint8_t)pool_device_address(pool, slot) != link_address)
        slot++;
    return slot;
}

/* A lane that has lost both a link and a header is behind the chunk that links to this ticket. It
 * has filled the window of each chunk on the way. */
static void catch_up(struct lanes *lanes, struct lane *lane, uint32_t ticket)
{
    struct decoder *decoder = lanes->decoders[0];
    struct chunk_use linked_from = tickets_place(&lanes->tickets, ticket)->linked_from;
    while (linked_from.lap && !tickets_is_done(&lanes->tickets, ticket) &&
           !(lane->use.chunk == linked_from.chunk && lane_has_chunk(lanes, lane))) {
        uint32_t chunk = lane->use.chunk;
        lane->final = lane->end - GT_RESERVED_RECORDS + 1;
        lane_take_turn(decoder, lane, UINT64_MAX);
        if (lane->use.chunk == chunk && !tickets_is_done(&lanes->tickets, ticket)) {
            lane_abandon_spans(decoder, lane, UINT64_MAX);
            lane_enter_chunk(lanes, lane, linked_from);
        }
    }
}

/* Takes what is sound in the lane's chunk. If its link is not, the header stands in. */
static void settle_chunk(struct lanes *lanes, uint32_t ticket, struct chunk_header header)
{
    struct lane *lane = lanes->by_index[header.lane];
    if (!lane)
        return;

    struct decoder *decoder = lanes->decoders[0];
    struct chunk_use next = tickets_place(&lanes->tickets, ticket)->offered;
    lane_take_turn(decoder, lane, UINT64_MAX);
    catch_up(lanes, lane, ticket);
    if (tickets_is_done(&lanes->tickets, ticket))
        return;

    lane->final = link_slot(lanes->setup.pool, lane, header.link_address);
    lane_take_turn(decoder, lane, UINT64_MAX);
    if (tickets_is_done(&lanes->tickets, ticket))
        return;

    lane_abandon_spans(decoder, lane, UINT64_MAX);
    lane_cross(lanes, lane, ticket, next);
    lane_take_turn(decoder, lane, UINT64_MAX);
}

/* A writer is refused only once every granted ticket has been taken. The first refusals that an
 * audit hears of may have been under an older grant. */
static uint32_t count_granted_if_full(struct tickets *tickets)
{
    bool is_full = tickets->has_refused && tickets->oldest == tickets->audited_oldest;
    tickets->full_audits = is_full ? tickets->full_audits + 1 : 0;
    tickets->audited_oldest = tickets->oldest;
    tickets->has_refused = false;
    return tickets->full_audits >= WITNESS_AUDITS
               ? tickets->pool->queue_chunks - tickets->pool->lanes + 1
               : 0;
}

/* One past the last ticket that is known to have been taken, counted from the oldest. */
static uint32_t count_taken(struct tickets *tickets)
{
    uint32_t taken = count_granted_if_full(tickets);
    for (uint32_t ahead = taken; ahead < tickets->pool->queue_chunks; ahead++) {
        uint32_t ticket = tickets->oldest + ahead;
        if (tickets_is_done(tickets, ticket) ||
            (ahead - taken < LONGEST_HOLE_TICKETS &&
             tickets_read_header(tickets, ticket, &(struct chunk_header){0})))
            taken = ahead + 1;
    }
    return taken;
}

static bool any_lane_awaits_link(struct lanes *lanes)
{
    vector_each (&lanes->used, const struct used_lane, used) {
        const struct lane *lane = used->lane;
        if (lane->slot > lane->end - GT_RESERVED_RECORDS && lane->claim.opened_ticks &&
            !lane->claim.in_gap && lane_has_chunk(lanes, lane))
            return true;
    }
    return false;
}

/* A chunk is freed with no half of its next lap, and nothing but a stray store leaves lap 3. */
static bool is_untouched(const struct pool *pool, struct chunk_use offered)
{
    if (offered.chunk == NONE)
        return false;

    const struct gt_record *chunk = pool_chunk(pool, offered.chunk);
    for (const struct gt_record *slot = chunk; slot < chunk + pool->chunk_records; slot++) {
        struct gt_record halves = record_load_halves(slot);
        if ((halves.first | halves.second) >> GT_LAP_SHIFT & offered.lap)
            return false;
    }
    return true;
}

/* Once tickets are given up, a lost lane's chunk goes round without it, and two uses later has the
 * lap that the lane awaits. The use between shows as the other lap in slots that it has read. */
static void find_lost_lanes(struct lanes *lanes)
{
    vector_each (&lanes->used, const struct used_lane, used) {
        const struct lane *lane = used->lane;
        const struct gt_record *slot = pool_chunk(lanes->setup.pool, lane->use.chunk) + 1;
        for (; slot < lane->slot && lane_has_chunk(lanes, lane); slot++)
            if (is_witness(lanes->decoders[0], slot, lane->use.lap ^ GT_LIMIT_LAP_MASK))
                lanes->chunk_lanes[lane->use.chunk] = NONE;
    }
}

/* Tickets go in order, so a lane's oldest is settled first. */
static bool audit_tickets(struct lanes *lanes)
{
    struct tickets *tickets = &lanes->tickets;
    bool has_surveyed = tickets_place(tickets, tickets->oldest)->offered.chunk == NONE;
    if (has_surveyed) {
        tickets_survey(tickets, lanes->chunk_lanes);
        find_lost_lanes(lanes);
    }

    bool awaits_link = any_lane_awaits_link(lanes);
    bool any_awaited = false;
    for (uint32_t ahead = 0, taken = count_taken(tickets); ahead < taken; ahead++) {
        uint32_t ticket = tickets->oldest + ahead;
        if (tickets_is_done(tickets, ticket))
            continue;

        /* The system may have stopped its holder within the refill. When that wakes, it still makes
         * its exchange and stores its link, so the pool must not have gone on without it. */
        if (awaits_link && is_untouched(tickets->pool, tickets_place(tickets, ticket)->offered))
            tickets_place(tickets, ticket)->audits = 0;

        struct chunk_header header;
        unsigned audits = tickets_place(tickets, ticket)->audits++;
        if (audits >= WITNESS_AUDITS && !has_surveyed) {
            tickets_survey(tickets, lanes->chunk_lanes);
            has_surveyed = true;
        }
        if (audits >= WITNESS_AUDITS && tickets_read_header(tickets, ticket, &header))
            settle_chunk(lanes, ticket, header);
        if (audits >= ORPHAN_AUDITS)
            tickets_finish(tickets, ticket, (struct chunk_use){.chunk = NONE});
        any_awaited |= !tickets_is_done(tickets, ticket);
    }
    return any_awaited;
}

bool lanes_audit(struct lanes *lanes)
{
    if (!lanes->clock.started)
        return false;

    bool any_awaited = audit_tickets(lanes);
    vector_each (&lanes->used, struct used_lane, used) {
        any_awaited |= audit_lane(lanes, used->lane);
        *used = lane_as_used(used->lane);
    }
    return any_awaited;
}
