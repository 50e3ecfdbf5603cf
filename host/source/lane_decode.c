/* Reading one lane's ring, and turning its records into events. Nothing in the ring is trusted. */
#include <string.h>

#include "source/lane.h"

/* A GT_SPAN's start is its user's to supply, and may precede the tap, but not by more than this. */
static const double START_SLACK_NS = 3600e9;
/* Over this long, even a 1 us timer gives the cycle counter's rate to 0.1%. */
static const int64_t CYCLE_BASELINE_NS = NS_PER_MS;

struct record {
    uint32_t kind;
    uint32_t site;
    uint64_t first;
    uint64_t second;
};

static struct gt_record *slot_at(const struct lane *lane, uint64_t position, uint32_t ring_records)
{
    return (struct gt_record *)(lane->mailbox + 1) + (position & (ring_records - 1));
}

/* Each half is loaded once, and carries its own lap, so no ordering is needed between them. */
static inline bool load_record(const struct gt_record *slot, uint64_t lap, struct record *record)
{
    uint64_t first = __atomic_load_n(&slot->first, __ATOMIC_RELAXED);
    uint64_t second = __atomic_load_n(&slot->second, __ATOMIC_RELAXED);

    uint32_t label = (uint32_t)(first >> GT_PAYLOAD_BITS & GT_HALF_LABEL_MASK) |
                     (uint32_t)(second >> GT_PAYLOAD_BITS & GT_HALF_LABEL_MASK)
                         << GT_HALF_LABEL_BITS;
    *record = (struct record){label >> GT_SITE_BITS, label & GT_SITE_OVERFLOW,
                              first & GT_PAYLOAD_MASK, second & GT_PAYLOAD_MASK};
    return first >> GT_LAP_SHIFT == lap && second >> GT_LAP_SHIFT == lap;
}

/* Returns NULL if the catalog is full. There is always room for one more event. */
static struct event *add_event(struct lanes *lanes, struct lane *lane, enum event_kind kind,
                               uint32_t site, int64_t start_ticks, int64_t end_ticks)
{
    const struct claim *claim = &lane->claim;
    uint32_t number = lane_names_site(&lanes->names, claim->kernel, kind, site);
    if (number == NONE || claim->track == NONE) {
        lanes->tallies[TALLY_OVER_LIMIT]++;
        return NULL;
    }

    int64_t duration_ns = view_length_ns(&lanes->view, end_ticks - start_ticks);
    struct event *event = &lanes->events[lanes->event_count++];
    *event = (struct event){
        .time_ns = view_time_ns(&lanes->view, end_ticks) - duration_ns,
        .duration_ns = duration_ns,
        .id = claim->operation,
        .site = number,
        .channel = claim->channel,
        .kind = (uint8_t)kind,
        .flags = claim->tag_flags,
    };
    return event;
}

static void start_track(struct lanes *lanes, struct lane *lane, int64_t ticks)
{
    struct claim *claim = &lane->claim;
    claim->track = catalog_add_track(lanes->setup.catalog,
                                     (struct track){
                                         .name = claim->kernel->name,
                                         .role = lane_names_role(&lanes->names, claim->role),
                                         .number = lane->index,
                                         .process = lanes->setup.process,
                                         .device = lanes->device,
                                         .tap = lanes->setup.tap,
                                         .origin = ORIGIN_DEVICE,
                                     });

    uint64_t role_bit = UINT64_C(1) << claim->role % 64;
    if (claim->roles_seen & role_bit)
        return;
    claim->roles_seen |= role_bit;

    ticks = claim->opened_ticks ? claim->opened_ticks : ticks;
    struct event *event = add_event(lanes, lane, EVENT_CLAIM, 0, ticks, ticks);
    if (event)
        event->value = claim->launch;
}

static struct event *add_span(struct lanes *lanes, struct lane *lane, uint32_t site,
                              int64_t start_ticks, int64_t end_ticks, int64_t covered)
{
    int64_t own_ticks = self_time_add(&lane->self_time, start_ticks, end_ticks, covered);
    struct event *event = add_event(lanes, lane, EVENT_SPAN, site, start_ticks, end_ticks);
    if (event)
        event->nested_ns = view_length_ns(&lanes->view, end_ticks - start_ticks - own_ticks);
    return event;
}

static void set_value(struct event *event, uint64_t value)
{
    event->value = value;
    event->flags |= EVENT_HAS_VALUE;
}

static bool believe_start(const struct lanes *lanes, int64_t start_ticks)
{
    return (double)(lanes->view.earliest_ticks - start_ticks) * lanes->view.ns_per_tick <
           START_SLACK_NS;
}

static enum verdict take_span(struct lanes *lanes, struct lane *lane, const struct record *record,
                              int64_t end_ticks)
{
    int64_t start_ticks = end_ticks - (int64_t)((record->second - record->first) & GT_PAYLOAD_MASK);
    if (!believe_start(lanes, start_ticks))
        return VERDICT_INVALID;

    struct event *event = add_span(lanes, lane, record->site, start_ticks, end_ticks, 0);
    if (event && record->kind == GT_RECORD_SPAN_VALUE)
        set_value(event, lane->extra_narrow);
    return VERDICT_DELIVERED;
}

/* The baseline is never shorter than the span, so the result is within a timer step even before
 * the rate has settled. */
static void measure_cycle_rate(const struct lanes *lanes, struct claim *claim, uint64_t cycles,
                               int64_t ticks)
{
    uint64_t baseline_cycles = (cycles - claim->anchor_cycles) & GT_PAYLOAD_MASK;
    int64_t baseline_ticks = ticks - claim->anchor_ticks;
    bool long_enough = view_length_ns(&lanes->view, baseline_ticks) >= CYCLE_BASELINE_NS;

    if (baseline_cycles > 0 && baseline_ticks >= 0 && (long_enough || !claim->cycle_rate_settled))
        claim->ticks_per_cycle = (double)baseline_ticks / (double)baseline_cycles;
    if (long_enough) {
        claim->cycle_rate_settled = true;
        claim->anchor_cycles = cycles;
        claim->anchor_ticks = ticks;
    }
}

static enum verdict take_cycle_span(struct lanes *lanes, struct lane *lane,
                                    const struct record *record, int64_t end_ticks)
{
    if (!lane->claim.opened_ticks)
        return VERDICT_INVALID;

    measure_cycle_rate(lanes, &lane->claim, lane->extra_wide, end_ticks);
    double length_ticks = (double)record->first * lane->claim.ticks_per_cycle;
    int64_t start_ticks = end_ticks - (int64_t)MIN(length_ticks, (double)GT_PAYLOAD_MASK);
    if (!believe_start(lanes, start_ticks))
        return VERDICT_INVALID;

    /* The end is only known to a timer step, so an overlap within one is not nesting. */
    int64_t previous_end = lane->self_time.now.time;
    bool leaf = start_ticks + lanes->clock.step_ticks >= previous_end;
    if (leaf)
        self_time_add(&lane->self_time, MAX(start_ticks, previous_end),
                      MAX(end_ticks, previous_end), 0);

    struct event *event =
        leaf ? add_event(lanes, lane, EVENT_SPAN, record->site, start_ticks, end_ticks)
             : add_span(lanes, lane, record->site, start_ticks, end_ticks, 0);
    if (event) {
        event->duration_ns =
            MAX((int64_t)(length_ticks * lanes->view.ns_per_tick + 0.5), event->nested_ns);
        event->bytes = record->first;
        event->flags |= EVENT_IN_CYCLES;
    }
    return VERDICT_DELIVERED;
}

static void remove_frame(struct lane *lane, uint32_t depth)
{
    lane->claim.depth--;
    if (depth < lane->claim.depth)
        memmove(&lane->frames[depth], &lane->frames[depth + 1],
                (lane->claim.depth - depth) * sizeof lane->frames[0]);
}

static void take_begin(struct lanes *lanes, struct lane *lane, const struct record *record,
                       int64_t ticks)
{
    if (lane->claim.depth == LANE_MAX_DEPTH) {
        remove_frame(lane, 0);
        lanes->tallies[TALLY_UNPAIRED]++;
    }

    lane->frames[lane->claim.depth++] = (struct frame){
        .start_ticks = ticks,
        .covered = lane->self_time.now.covered,
        .value = (uint32_t)record->first,
        .site = (uint16_t)record->site,
        .has_value = record->kind == GT_RECORD_BEGIN_VALUE,
    };
}

static enum verdict take_end(struct lanes *lanes, struct lane *lane, const struct record *record,
                             int64_t ticks)
{
    uint32_t above = lane->claim.depth;
    while (above > 0 && lane->frames[above - 1].site != record->site)
        above--;
    if (above == 0) {
        lanes->tallies[TALLY_UNPAIRED]++;
        return VERDICT_DELIVERED;
    }

    struct frame frame = lane->frames[above - 1];
    remove_frame(lane, above - 1);
    if (ticks < frame.start_ticks)
        return VERDICT_INVALID;

    struct event *event =
        add_span(lanes, lane, frame.site, frame.start_ticks, ticks, frame.covered);
    if (event && frame.has_value)
        set_value(event, frame.value);
    if (event && record->first == 1)
        event->flags |= EVENT_FAILED;
    return VERDICT_DELIVERED;
}

static void take_instant(struct lanes *lanes, struct lane *lane, const struct record *record,
                         enum event_kind kind, int64_t ticks)
{
    struct event *event = add_event(lanes, lane, kind, record->site, ticks, ticks);
    if (!event)
        return;

    unsigned spare_bits = 64 - GT_PAYLOAD_BITS;
    if (record->kind == GT_RECORD_COUNTER) {
        event->value = (uint64_t)((int64_t)(record->first << spare_bits) >> spare_bits);
    } else if (record->kind == GT_RECORD_COUNTER_WIDE) {
        event->value = lane->extra_wide;
    } else if (kind != EVENT_MARK) {
        event->id = lane->extra_wide;
        event->value = lane->extra_narrow;
        event->bytes = record->first;
    }
}

static enum verdict take_record(struct lanes *lanes, struct lane *lane, const struct record *record)
{
    static const uint32_t paired_kinds = 1 << GT_RECORD_SPAN_VALUE | 1 << GT_RECORD_CYCLE_SPAN |
                                         1 << GT_RECORD_COUNTER_WIDE | 1 << GT_RECORD_SEND |
                                         1 << GT_RECORD_RECEIVE;
    if (record->kind == GT_RECORD_NOTE)
        return lane_take_note(lanes, lane, record->site, record->first, record->second);

    int64_t ticks;
    if (record->kind >= GT_RECORD_KINDS || !lanes_believe(lanes, record->second, &ticks))
        return VERDICT_UNBELIEVED;
    if ((paired_kinds >> record->kind & 1) && !lane->has_extra)
        return VERDICT_INVALID;

    lane->has_extra = false;
    lanes->newest_ticks = ticks;
    if (lane->claim.track == NONE)
        start_track(lanes, lane, ticks);

    switch (record->kind) {
    case GT_RECORD_SPAN:
    case GT_RECORD_SPAN_VALUE:
        return take_span(lanes, lane, record, ticks);
    case GT_RECORD_CYCLE_SPAN:
        return take_cycle_span(lanes, lane, record, ticks);
    case GT_RECORD_END:
        return take_end(lanes, lane, record, ticks);
    case GT_RECORD_BEGIN:
    case GT_RECORD_BEGIN_VALUE:
        take_begin(lanes, lane, record, ticks);
        break;
    case GT_RECORD_MARK:
        take_instant(lanes, lane, record, EVENT_MARK, ticks);
        break;
    case GT_RECORD_SEND:
        take_instant(lanes, lane, record, EVENT_SEND, ticks);
        break;
    case GT_RECORD_RECEIVE:
        take_instant(lanes, lane, record, EVENT_RECEIVE, ticks);
        break;
    default:
        take_instant(lanes, lane, record, EVENT_COUNTER, ticks);
    }
    return VERDICT_DELIVERED;
}

/* The spoiled record could have been anything, so whatever it might have ended or changed goes.
 * The slot is cleared, lest it pass for a record of the next lap. */
static void step_over(struct lanes *lanes, struct lane *lane, struct gt_record *slot)
{
    __atomic_store_n(&slot->first, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->second, 0, __ATOMIC_RELAXED);

    lane_abandon_spans(lanes, lane, UINT64_MAX);
    lane->has_extra = false;
    lane->claim.operation = 0;
    lane->claim.channel = 0;
    lane->claim.tag_flags = 0;
}

/* The usual records, closed spans of known sites with nothing inside them, in a loop that keeps
 * its state in registers. It does what take_record would, and stops at anything else. */
static void take_plain_spans(struct lanes *lanes, struct lane *lane, uint32_t ring_records)
{
    const struct claim *claim = &lane->claim;
    const struct clock_view view = lanes->view;
    const uint32_t *sites = claim->kernel->numbers[EVENT_SPAN];
    const struct gt_record *slots = slot_at(lane, lane->tail, ring_records);
    const uint64_t lap = GT_LAP(lane->tail, ring_records);
    const struct event blank = {
        .id = claim->operation, .channel = claim->channel, .flags = claim->tag_flags};

    struct event *events = &lanes->events[lanes->event_count];
    struct coverage now = lane->self_time.now;
    size_t most =
        MIN(ring_records - (lane->tail & (ring_records - 1)), BATCH_EVENTS - lanes->event_count);
    if (claim->track == NONE || now.time < view.earliest_ticks)
        return;

    size_t taken = 0;
    for (uint64_t top = lane->self_time.top; taken < most; taken++) {
        struct record record;
        if (!load_record(&slots[taken], lap, &record) || record.kind != GT_RECORD_SPAN)
            break;

        int64_t end = view_unwrap(&view, record.second);
        int64_t length = (int64_t)((record.second - record.first) & GT_PAYLOAD_MASK);
        if (end > view.latest_ticks || end - length < now.time || !sites[record.site])
            break;

        lane->self_time.history[(top + taken) % SELF_TIME_HISTORY] =
            (struct coverage){end - length, now.covered};
        now = (struct coverage){end, now.covered + length};

        struct event *event = &events[taken];
        *event = blank;
        event->duration_ns = view_length_ns(&view, length);
        event->time_ns = view_time_ns(&view, end) - event->duration_ns;
        event->site = sites[record.site] - 1;
    }

    lane->self_time.now = now;
    lane->self_time.top += taken;
    lane->tail += taken;
    lanes->event_count += taken;
    lanes->tallies[lanes->paused ? TALLY_PAUSED : TALLY_DELIVERED] += taken;
    if (taken)
        lanes->newest_ticks = now.time;
}

/* Returns false if the next record has not arrived. */
static bool take_next(struct lanes *lanes, struct lane *lane, uint32_t ring_records)
{
    struct gt_record *slot = slot_at(lane, lane->tail, ring_records);
    struct record record;
    bool arrived = load_record(slot, GT_LAP(lane->tail, ring_records), &record);
    enum verdict verdict = arrived ? take_record(lanes, lane, &record) : VERDICT_UNBELIEVED;

    /* Stepping over a slot that the writer has yet to reach would lose its record unnoticed. */
    if (verdict == VERDICT_UNBELIEVED) {
        if (lane->tail >= lane->vouched)
            return false;
        step_over(lanes, lane, slot);
    }

    lane->tail++;
    if (verdict == VERDICT_DELIVERED)
        lanes->tallies[lanes->paused ? TALLY_PAUSED : TALLY_DELIVERED]++;
    else if (verdict != VERDICT_PROTOCOL)
        lanes->tallies[TALLY_INVALID]++;

    if (arrived && record.kind == GT_RECORD_SPAN)
        take_plain_spans(lanes, lane, ring_records);
    return true;
}

void lane_decode(struct lanes *lanes, struct lane *lane)
{
    uint32_t ring_records = lanes->setup.rings->records;
    uint64_t first = lane->tail;
    lanes->newest_ticks = INT64_MIN;

    /* One record can make two events: a claim and its own. */
    while (lane->tail - first < ring_records && take_next(lanes, lane, ring_records))
        if (lanes->event_count + 2 > BATCH_EVENTS)
            lanes_flush(lanes, lane);

    if (lane->tail == first)
        return;

    int64_t now_ns = lanes_look_at_clock(lanes);
    if (lanes->newest_ticks != INT64_MIN)
        clock_fit_arrival(&lanes->clock, lanes->newest_ticks, now_ns);
    lanes_flush(lanes, lane);
}
