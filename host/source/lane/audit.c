/* Tells a slot that a stray store has corrupted from one that is only late, and recovers from it.
 *
 * Writers never confirm that their records have arrived, so the host goes by time. A witness is
 * something that the lane stored later: a valid record further on in the chunk, or the header of
 * its next chunk. Stores cross the bus in microseconds, so a record that is still missing when a
 * witness has been there for two audits will never arrive. */
#include "source/lane/lane.h"

enum {
    WITNESS_AUDITS = 2,
    ORPHAN_AUDITS = 8,         /* for a ticket with neither link nor header */
    LONGEST_HOLE_RECORDS = 16, /* a longer one is found when the lane takes its next chunk */
    LONGEST_HOLE_TICKETS = 64
};

static bool has_time(const struct record *record)
{
    return record->kind < GT_RECORD_KINDS &&
           (record->kind != GT_RECORD_CONTROL || control_has_time(record->site));
}

static bool is_witness(struct decoder *decoder, const struct gt_record *slot, uint32_t lap)
{
    struct record record;
    int64_t ticks;
    return record_load(slot, lap, &record) && has_time(&record) &&
           decoder_validate_time(decoder, record.second, &ticks);
}

/* Returns the furthest witness after the lane's next slot, or NULL. */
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

static void count_wiped_chunk(struct lanes *lanes)
{
    lanes->decoders[0]->counters[COUNTER_IGNORED_EVENTS]++;
    lanes->decoders[0]->counters[COUNTER_WIPED_CHUNKS]++;
}

/* The spans that were open may have ended in what cannot be read. */
static void give_up_on_chunk(struct lanes *lanes, struct lane *lane)
{
    lane->is_wiped = lane->has_lost = true;
    lane_abandon_spans(lanes->decoders[0], lane, UINT64_MAX);
    count_wiped_chunk(lanes);
}

/* A store that wipes the end of a lane's records leaves no witness. It shows only if it also hit a
 * slot that was read before. */
static void check_last_read(struct lanes *lanes, struct lane *lane)
{
    const struct gt_record *last = lane->slot - 1;
    if (!lane->is_wiped && last >= lane->lost_before &&
        last != pool_chunk(lanes->setup.pool, lane->use.chunk) &&
        !record_load(last, lane->use.lap, &(struct record){0}))
        give_up_on_chunk(lanes, lane);
}

bool lane_is_blocked(struct decoder *decoder, const struct lane *lane)
{
    struct record record;
    int64_t ticks;
    return lane->slot < lane->end && record_load(lane->slot, lane->use.lap, &record) &&
           has_time(&record) && !decoder_validate_time(decoder, record.second, &ticks);
}

void lanes_count_blocked(struct lanes *lanes)
{
    vector_each (&lanes->used, const struct used_lane, used)
        if (!used->lane->is_wiped && lane_has_chunk(lanes, used->lane) &&
            lane_is_blocked(lanes->decoders[0], used->lane))
            give_up_on_chunk(lanes, used->lane);
}

static bool audit_lane(struct lanes *lanes, struct lane *lane)
{
    struct decoder *decoder = lanes->decoders[0];
    if (awaits_slot(lane) && ++lane->witness_audits >= WITNESS_AUDITS) {
        lane->lost_before = lane->witness;
        drain_lane(decoder, lane, lanes->setup.pool->chunk_records);
    }

    if (!awaits_slot(lane) && lane_has_chunk(lanes, lane)) {
        lane->witness = find_witness(decoder, lane);
        lane->witness_audits = 0;
        if (lane->witness) /* a running writer may just have got there */
            drain_lane(decoder, lane, lanes->setup.pool->chunk_records);
        else
            check_last_read(lanes, lane);
    }
    return awaits_slot(lane);
}

/* Finds the link's slot from the low byte of its address, which differs for each reserved slot. */
static struct gt_record *link_slot(const struct pool *pool, const struct lane *lane,
                                   uint8_t link_address)
{
    struct gt_record *slot = lane->end - GT_RESERVED_RECORDS;
    while (slot < lane->end - 1 && (uint8_t)pool_device_address(pool, slot) != link_address)
        slot++;
    return slot;
}

/* Moves a lane that lost both a link and a header up to the chunk that links to this ticket. Its
 * writer must have filled the window of each chunk on the way. */
static void catch_up(struct lanes *lanes, struct lane *lane, uint32_t ticket)
{
    struct decoder *decoder = lanes->decoders[0];
    struct chunk_use linked_from = tickets_place(&lanes->tickets, ticket)->linked_from;
    while (linked_from.lap && !tickets_is_done(&lanes->tickets, ticket) &&
           !(lane->use.chunk == linked_from.chunk && lane_has_chunk(lanes, lane))) {
        uint32_t chunk = lane->use.chunk;
        lane->lost_before = lane->end - GT_RESERVED_RECORDS + 1;
        drain_lane(decoder, lane, UINT64_MAX);
        if (lane->use.chunk == chunk && !tickets_is_done(&lanes->tickets, ticket)) {
            lane_abandon_spans(decoder, lane, UINT64_MAX);
            lane_enter_chunk(lanes, lane, linked_from);
        }
    }
}

/* Reads the valid records in the lane's chunk. If its link is corrupt, follows the header. */
static void recover_chunk(struct lanes *lanes, uint32_t ticket, struct chunk_header header)
{
    struct lane *lane = lanes->by_index[header.lane];
    if (!lane)
        return;

    struct decoder *decoder = lanes->decoders[0];
    struct chunk_use next = tickets_place(&lanes->tickets, ticket)->offered;
    drain_lane(decoder, lane, UINT64_MAX);
    catch_up(lanes, lane, ticket);
    if (tickets_is_done(&lanes->tickets, ticket))
        return;

    lane->lost_before = link_slot(lanes->setup.pool, lane, header.link_address);
    drain_lane(decoder, lane, UINT64_MAX);
    if (tickets_is_done(&lanes->tickets, ticket))
        return;

    lane_abandon_spans(decoder, lane, UINT64_MAX);
    lane_switch_chunk(lanes, lane, ticket, next);
    drain_lane(decoder, lane, UINT64_MAX);
}

/* Returns how many tickets are granted if writers keep being refused, since all are then taken, or
 * else 0. The refusals that one audit finds may date from an older grant, so it takes two. */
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

/* Returns how many tickets, counted from the oldest, are known to have been taken. */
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

/* Returns whether nothing was stored in this use. A freed chunk has no half with its next lap. */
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

/* Finds lanes whose chunk was reused after their ticket was given up. Two uses later it would have
 * the lap that the lane expects. The use between leaves the other lap in slots already read. */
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

/* Recovers or gives up overdue tickets, oldest first. Returns whether any is still awaited. */
static bool audit_tickets(struct lanes *lanes)
{
    struct tickets *tickets = &lanes->tickets;
    bool has_scanned = tickets_place(tickets, tickets->oldest)->offered.chunk == NONE;
    if (has_scanned) {
        tickets_scan_pool(tickets, lanes->chunk_lanes);
        find_lost_lanes(lanes);
    }

    bool awaits_link = any_lane_awaits_link(lanes);
    bool any_awaited = false;
    for (uint32_t ahead = 0, taken = count_taken(tickets); ahead < taken; ahead++) {
        uint32_t ticket = tickets->oldest + ahead;
        if (tickets_is_done(tickets, ticket))
            continue;

        /* The ticket's holder may have been descheduled in its refill. It will still make its
         * exchange and store its link when it runs again, so the ticket must not be given up. */
        if (awaits_link && is_untouched(tickets->pool, tickets_place(tickets, ticket)->offered))
            tickets_place(tickets, ticket)->audits = 0;

        struct chunk_header header;
        unsigned audits = tickets_place(tickets, ticket)->audits++;
        if (audits >= WITNESS_AUDITS && !has_scanned) {
            tickets_scan_pool(tickets, lanes->chunk_lanes);
            has_scanned = true;
        }
        if (audits >= WITNESS_AUDITS && tickets_read_header(tickets, ticket, &header))
            recover_chunk(lanes, ticket, header);
        if (audits >= ORPHAN_AUDITS && !tickets_is_done(tickets, ticket)) {
            count_wiped_chunk(lanes);
            tickets_finish(tickets, ticket, (struct chunk_use){.chunk = NONE});
        }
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
