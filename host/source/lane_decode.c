/* Reading one lane's ring, and turning its records into events. Nothing in the ring is trusted. */
#include <string.h>

#include "source/plain_spans.h"

/* A GT_SPAN's start is its user's to supply, and may precede the tap, but not by more than this. */
static const double START_SLACK_NS = 3600e9;
/* Over this long, even a 1 us timer gives the cycle counter's rate to 0.1%. */
static const int64_t CYCLE_BASELINE_NS = NS_PER_MS;

/* Passing on so few takes too little time to read the clock again. */
enum { SHORT_TURN_RECORDS = 8 };

/* After these, a plain span may well follow. */
enum {
    BETWEEN_SPANS =
        1 << GT_RECORD_SPAN | 1 << GT_RECORD_SPAN_VALUE | 1 << GT_RECORD_END | 1 << GT_RECORD_NOTE
};

struct record {
    uint32_t kind;
    uint32_t site;
    uint64_t first;
    uint64_t second;
};

/* Each half is loaded once, and carries its own lap, so no ordering is needed between them. */
static inline bool load_record(const struct gt_record *slot, uint64_t lap, struct record *record)
{
    uint64_t first = __atomic_load_n(&slot->first, __ATOMIC_RELAXED);
    uint64_t second = __atomic_load_n(&slot->second, __ATOMIC_RELAXED);

    uint32_t label = label_of(first, second);
    *record = (struct record){label >> GT_SITE_BITS, label & GT_SITE_OVERFLOW,
                              first & GT_PAYLOAD_MASK, second & GT_PAYLOAD_MASK};
    return first >> GT_LAP_SHIFT == lap && second >> GT_LAP_SHIFT == lap;
}

static void tag_event(struct lanes *lanes, struct event *event, const struct claim *claim)
{
    lanes->has_tags = true;
    event->id = claim->operation;
    event->channel = claim->channel;
    event->flags |= EVENT_HAS_CHANNEL;
}

/* Returns NULL if the catalog is full. There is always room for one more event. */
static inline struct event *add_event(struct lanes *lanes, struct lane *lane, enum event_kind kind,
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
        .site = number,
        .kind = (uint8_t)kind,
    };
    if (claim->operation)
        tag_event(lanes, event, claim);
    return event;
}

void lane_start_track(struct lanes *lanes, struct lane *lane, int64_t ticks)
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

static inline struct event *add_span(struct lanes *lanes, struct lane *lane, uint32_t site,
                                     int64_t start_ticks, int64_t end_ticks, int64_t covered)
{
    int64_t own_ticks = self_time_add(&lane->self_time, start_ticks, end_ticks, covered);
    struct event *event = add_event(lanes, lane, EVENT_SPAN, site, start_ticks, end_ticks);
    if (event)
        event->nested_ns = view_length_ns(&lanes->view, end_ticks - start_ticks - own_ticks);
    return event;
}

static void count_if_plain(struct lanes *lanes, const struct event *event, bool follows)
{
    if (!event || !follows || (event->flags & ~EVENT_HAS_CHANNEL))
        return;
    lanes->plain_count++;

    size_t index = (size_t)(event - lanes->events);
    if (!event->flags && lanes->column_count == index) {
        lanes->plain.columns.times_ns[index] = event->time_ns;
        lanes->plain.columns.durations_ns[index] = event->duration_ns;
        lanes->plain.columns.sites[index] = event->site;
        lanes->column_count++;
    }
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

    bool follows = start_ticks >= lane->self_time.now.time;
    struct event *event =
        add_span(lanes, lane, record->site, start_ticks, end_ticks, SELF_TIME_UNKNOWN);
    if (event && record->kind == GT_RECORD_SPAN_VALUE)
        set_value(event, lane->extra_narrow);
    count_if_plain(lanes, event, follows);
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
                      MAX(end_ticks, previous_end), SELF_TIME_UNKNOWN);

    struct event *event =
        leaf ? add_event(lanes, lane, EVENT_SPAN, record->site, start_ticks, end_ticks)
             : add_span(lanes, lane, record->site, start_ticks, end_ticks, SELF_TIME_UNKNOWN);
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

    bool follows = frame.start_ticks >= lane->self_time.now.time;
    struct event *event =
        add_span(lanes, lane, frame.site, frame.start_ticks, ticks, frame.covered);
    if (event && frame.has_value)
        set_value(event, frame.value);
    if (event && record->first == 1)
        event->flags |= EVENT_FAILED;
    count_if_plain(lanes, event, follows);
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
        lane_start_track(lanes, lane, ticks);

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
}

/* They stay in columns for as long as the batch has nothing else. */
static void keep_plain_spans(struct lanes *lanes, const struct claim *claim,
                             const struct plain_spans *spans)
{
    size_t first = lanes->event_count;
    lanes->plain_count += spans->any_value ? 0 : spans->count - first;
    lanes->event_count = spans->count;
    if (lanes->column_count == first && !spans->any_value && !claim->operation) {
        lanes->column_count = spans->count;
        return;
    }

    for (size_t i = first; i < spans->count; i++) {
        columns_copy_event(&lanes->plain.columns, i, &lanes->events[i]);
        if (i >= spans->values_from && lanes->plain.values[i])
            set_value(&lanes->events[i], (uint32_t)lanes->plain.values[i]);
        if (claim->operation)
            tag_event(lanes, &lanes->events[i], claim);
    }
}

/* Before anything else uses the lane's self time. */
static void cover_plain_spans(struct plain_room *room, struct lane *lane)
{
    if (room->start_count)
        self_time_add_plain(&lane->self_time, room->starts, room->lengths, room->start_count);
    room->start_count = 0;
}

/* Returns true if it stopped only for the end of the ring or of the batch. */
static bool take_plain_spans(struct lanes *lanes, struct lane *lane, uint32_t ring_records)
{
    struct plain_room *room = &lanes->plain;
    if (room->start_count > PLAIN_ROOM_SPANS - BATCH_EVENTS)
        cover_plain_spans(room, lane);

    size_t last = room->start_count - 1;
    int64_t reached =
        room->start_count ? room->starts[last] + room->lengths[last] : lane->self_time.now.time;
    const struct claim *claim = &lane->claim;
    const struct gt_record *first_slot = lane_slot(lane, lane->tail, ring_records);
    uint64_t lap = GT_LAP(lane->tail, ring_records);
    if (__atomic_load_n(&first_slot->first, __ATOMIC_RELAXED) >> GT_LAP_SHIFT != lap ||
        claim->track == NONE || lane->has_extra || reached < lanes->view.earliest_ticks)
        return false;

    size_t first = lanes->event_count;
    struct plain_spans spans = {
        .slot = first_slot,
        .end = first_slot +
               MIN(ring_records - (lane->tail & (ring_records - 1)), BATCH_EVENTS - first),
        .lap = lap,
        .sites = claim->kernel->numbers[EVENT_SPAN],
        .view = &lanes->view,
        .reached = reached,
        .room = room,
        .count = first,
    };
    plain_spans_decode(&spans);
    if (spans.slot == first_slot)
        return false;

    keep_plain_spans(lanes, claim, &spans);

    size_t taken = (size_t)(spans.slot - first_slot);
    lane->tail += taken;
    lanes->tallies[lanes->paused ? TALLY_PAUSED : TALLY_DELIVERED] += taken;
    lanes->newest_ticks = spans.reached;
    return spans.slot == spans.end;
}

/* Returns false if the next record has not arrived. */
static bool take_next(struct lanes *lanes, struct lane *lane, uint32_t ring_records,
                      bool *may_be_plain)
{
    cover_plain_spans(&lanes->plain, lane);

    struct gt_record *slot = lane_slot(lane, lane->tail, ring_records);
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

    *may_be_plain = BETWEEN_SPANS >> record.kind & 1;
    return true;
}

void lane_decode(struct lanes *lanes, struct lane *lane)
{
    uint32_t ring_records = lanes->setup.rings->records;
    uint64_t first = lane->tail;
    lanes->newest_ticks = INT64_MIN;

    for (bool may_be_plain = true; lane->tail - first < ring_records;) {
        if (may_be_plain)
            may_be_plain = take_plain_spans(lanes, lane, ring_records);
        else if (!take_next(lanes, lane, ring_records, &may_be_plain))
            break;

        /* One record can make two events: a claim and its own. */
        if (lanes->event_count + 2 > BATCH_EVENTS)
            lanes_flush(lanes, lane);
    }

    if (lane->tail == first)
        return;
    cover_plain_spans(&lanes->plain, lane);

    /* The batch's error bound is that of the fit which mapped it, so the fit moves only after. */
    int64_t arrival_ns = lanes->setup.now_ns();
    lanes_flush(lanes, lane);
    if (lanes->newest_ticks != INT64_MIN)
        clock_fit_arrival(&lanes->clock, lanes->newest_ticks, arrival_ns);
    lanes_set_time(lanes,
                   lane->tail - first < SHORT_TURN_RECORDS ? arrival_ns : lanes->setup.now_ns());
}
