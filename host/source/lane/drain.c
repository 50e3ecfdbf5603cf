/* Drains one lane: follows its chunks, and gives each record to the fast path or the slow one. */
#include "source/lane/span_runs.h"

/* A drain of fewer records than this is too quick to be worth reading the clock again. */
enum { SHORT_DRAIN_RECORDS = 8 };

/* A link is still valid this many tickets late, since an audit may have given its ticket up. */
enum { LATEST_LINK_TICKETS = 1 << 24 };

/* After a record of one of these kinds, the fast path is tried again. */
enum {
    BETWEEN_SPANS = 1 << GT_RECORD_SPAN | 1 << GT_RECORD_SPAN_VALUE | 1 << GT_RECORD_BEGIN |
                    1 << GT_RECORD_BEGIN_VALUE | 1 << GT_RECORD_END | 1 << GT_RECORD_CONTROL
};

void lane_enter_chunk(struct lanes *lanes, struct lane *lane, struct chunk_use use)
{
    struct gt_record *header = pool_chunk(lanes->setup.pool, use.chunk);
    lane->use = use;
    lane->slot = header + 1;
    lane->end = header + lanes->setup.pool->chunk_records;
    lane->lost_before = header;
    lane->witness = NULL;
    lane->is_wiped = false;
    __atomic_store_n(&lanes->chunk_lanes[use.chunk], lane->index, __ATOMIC_RELAXED);
}

/* Two laps can tell old records from new only if no record outlasts the chunk's next use. So this
 * clears any that the previous use left beyond the link. Usually there is none. */
void lane_switch_chunk(struct lanes *lanes, struct lane *lane, uint32_t ticket,
                       struct chunk_use next)
{
    bool has_chunk = lane_has_chunk(lanes, lane);
    for (struct gt_record *slot = lane->slot; has_chunk && slot < lane->end; slot++) {
        struct gt_record halves = record_load_halves(slot);
        uint64_t next_lap = lane->use.lap ^ GT_LIMIT_LAP_MASK;
        if (halves.first >> GT_LAP_SHIFT == next_lap || halves.second >> GT_LAP_SHIFT == next_lap)
            record_clear(slot);
    }

    tickets_check_chunk(&lanes->tickets, ticket, next);
    tickets_finish(&lanes->tickets, ticket, has_chunk ? lane->use : (struct chunk_use){NONE, 0});
    lane_enter_chunk(lanes, lane, next);
}

/* Follows a link to the lane's next chunk. Returns false if the link is not valid. */
static bool take_link(struct decoder *decoder, struct lane *lane, const struct record *link)
{
    struct lanes *lanes = decoder->lanes;
    uint32_t limit = (uint32_t)link->first;
    uint32_t ticket = (uint32_t)link->second;
    int32_t ahead = tickets_ahead(&lanes->tickets, ticket);
    struct chunk_use next = {pool_chunk_of_limit(lanes->setup.pool, limit),
                             limit & GT_LIMIT_LAP_MASK};
    if (next.chunk == NONE || next.lap == 0 || next.lap == GT_LIMIT_LAP_MASK ||
        ahead < -LATEST_LINK_TICKETS || ahead >= (int32_t)lanes->setup.pool->queue_chunks)
        return false;

    /* A stray link might lead in a circle, so one whose ticket is done is followed only once. */
    if (ahead < 0 || tickets_is_done(&lanes->tickets, ticket))
        record_clear(lane->slot);

    decoder->counters[COUNTER_REFILLS]++;
    decoder->counters[COUNTER_WAITS] += (limit & GT_LANE_HAS_WAITED) != 0;
    lane->will_echo = limit & GT_LIMIT_RATIONED;
    lane_switch_chunk(lanes, lane, ticket, next);
    lookahead_advance(decoder, lane);
    return true;
}

/* The lost record may have ended a span or changed the tag, so open spans and the tag are dropped.
 * The slot is cleared, so that it cannot pass for a record of the next lap. */
static void skip_corrupt_slot(struct decoder *decoder, struct lane *lane)
{
    record_clear(lane->slot);
    lane_abandon_spans(decoder, lane, UINT64_MAX);
    lane->has_extra = false;
    lane->claim.operation = 0;

    /* Without its extra record, a two-record accumulated span would pass for a one-record one. */
    struct gt_record *next = lane->slot + 1;
    struct record record;
    if (next < lane->end && record_load(next, lane->use.lap, &record) &&
        record.kind == GT_RECORD_ACCUMULATED) {
        record_clear(next);
        lane->lost_before = lane->lost_before > next ? lane->lost_before : next + 1;
    }
}

/* Returns false if the next record has not arrived. */
static bool take_next(struct decoder *decoder, struct lane *lane, bool *may_be_run)
{
    struct record record;
    bool has_arrived = record_load(lane->slot, lane->use.lap, &record);
    *may_be_run = BETWEEN_SPANS >> record.kind & 1;
    if (has_arrived && record_is_control(&record, GT_CONTROL_LINK) &&
        take_link(decoder, lane, &record))
        return true;

    enum record_status status = RECORD_REJECTED;
    if (has_arrived) {
        if (!record_is_control(&record, GT_CONTROL_RESTART))
            span_runs_flush(&decoder->pending, lane);
        status = lane_take_record(decoder, lane, &record);
    }

    /* Skipping a slot that the writer has yet to reach would lose its record unnoticed. */
    if (status == RECORD_REJECTED) {
        if (lane->slot >= lane->lost_before)
            return false;
        skip_corrupt_slot(decoder, lane);
    }

    lane->slot++;
    if (status == RECORD_DELIVERED)
        decoder->counters[decoder->lanes->paused ? COUNTER_PAUSED : COUNTER_DELIVERED]++;
    else if (status != RECORD_PROTOCOL)
        decoder->counters[COUNTER_INVALID]++;
    lane->has_lost |= status == RECORD_INVALID || status == RECORD_REJECTED;
    return true;
}

/* Keeps the record that was seen soonest after its timestamp, which best bounds the clock. */
static void keep_best_arrival(struct decoder *decoder, struct clock_point arrival)
{
    struct clock_point *best = &decoder->arrival;
    if (!best->ns ||
        arrival.ns - best->ns <= view_length_ns(&decoder->view, arrival.ticks - best->ticks))
        *best = arrival;
}

uint64_t drain_lane(struct decoder *decoder, struct lane *lane, uint64_t max_records)
{
    if (!lane_has_chunk(decoder->lanes, lane))
        return 0;

    uint64_t taken = 0;
    decoder->newest_ticks = INT64_MIN;
    for (bool may_be_run = true; taken < max_records && lane->slot < lane->end;) {
        if (may_be_run)
            taken += span_runs_take(decoder, lane, &may_be_run);
        else if (take_next(decoder, lane, &may_be_run))
            taken++;
        else
            break;

        /* One record can make two events: a claim and its own. */
        if (decoder->count + 2 > BATCH_EVENTS)
            decoder_flush(decoder, lane);
    }
    if (taken == 0)
        return 0;

    span_runs_flush(&decoder->pending, lane);
    int64_t arrival_ns = decoder->lanes->setup.now_ns();
    decoder_flush(decoder, lane);
    if (decoder->newest_ticks != INT64_MIN)
        keep_best_arrival(decoder, (struct clock_point){decoder->newest_ticks, arrival_ns});
    decoder_set_time(decoder,
                     taken < SHORT_DRAIN_RECORDS ? arrival_ns : decoder->lanes->setup.now_ns());
    return taken;
}
