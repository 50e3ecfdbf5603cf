/* The records that change what the host knows of a lane, rather than making an event. */
#include "source/lane.h"

void lane_abandon_spans(struct lanes *lanes, struct lane *lane, uint64_t sites)
{
    uint32_t kept = 0;
    for (uint32_t depth = 0; depth < lane->claim.depth; depth++)
        if (!(GT_SITE_BIT(lane->frames[depth].site) & sites))
            lane->frames[kept++] = lane->frames[depth];

    lanes->tallies[TALLY_UNPAIRED] += lane->claim.depth - kept;
    lane->claim.depth = kept;
}

void lane_forget_claim(struct lanes *lanes, struct lane *lane)
{
    lane_abandon_spans(lanes, lane, UINT64_MAX);
    lane->claim = (struct claim){.kernel = lanes->names.unnamed, .place = NOWHERE, .track = NONE};
    self_time_reset(&lane->self_time, lanes->view.origin.ticks - (int64_t)(GT_PAYLOAD_MASK / 2),
                    lane->index);
}

static uint64_t wide_of(uint64_t first, uint64_t second)
{
    return first | second >> 32 << GT_PAYLOAD_BITS;
}

static enum verdict take_echo(struct lanes *lanes, struct lane *lane, uint64_t beacon,
                              uint64_t stamp)
{
    uint32_t ring_records = lanes->setup.rings->records;
    uint64_t window_start = lane->tail + 1;
    uint64_t to_ring_end = ring_records - (window_start & (ring_records - 1));
    lane->echo_due = window_start + MIN(to_ring_end, GT_WINDOW_RECORDS);
    lanes->echo_news.arrived = true;

    int64_t now_ns = lanes_look_at_clock(lanes);
    int64_t beacon_ns = now_ns - (int64_t)(((uint64_t)now_ns - beacon) & GT_PAYLOAD_MASK);

    /* A stray store may have hit the beacon itself, which only wastes this echo. */
    if (beacon_ns >= lanes->opened_ns && !lanes->clock.exact) {
        lanes_bound_events(lanes);
        clock_fit_echo(&lanes->clock, view_unwrap(&lanes->view, stamp), beacon_ns, now_ns);
        lanes_look_at_clock(lanes);
    }
    return VERDICT_PROTOCOL;
}

static void take_name_half(struct lane *lane, uint64_t half)
{
    for (int byte = 0; byte < GT_NAME_BYTES_PER_HALF; byte++, half >>= 8)
        if (lane->name_length < LANE_NAME_BYTES)
            lane->name[lane->name_length++] = (char)half;
}

/* CPU threads have no SM, and so no block or thread index either. */
static struct place place_of(uint64_t block, uint64_t thread_and_sm)
{
    int32_t sm = (int32_t)(thread_and_sm & ((1U << GT_PLACE_SM_BITS) - 1)) - 1;
    int32_t thread = (int32_t)(thread_and_sm >> GT_PLACE_SM_BITS & INT32_MAX);
    return sm < 0 ? NOWHERE : (struct place){(int64_t)block, thread, sm};
}

static void take_open(struct lanes *lanes, struct lane *lane, uint64_t cycles, int64_t ticks)
{
    lanes_flush(lanes, lane);
    lane_forget_claim(lanes, lane);

    lane->name[lane->name_length] = '\0';
    lane->claim.kernel = lane_names_kernel(&lanes->names, lane->name);
    lane->claim.place = lane->next_place;
    lane->claim.launch = lane->next_launch;
    lane->claim.opened_ticks = ticks;
    lane->claim.anchor_cycles = cycles;
    lane->claim.anchor_ticks = ticks;

    lane->name_length = 0;
    lane->next_place = NOWHERE;
    lane->next_launch = 0;
}

static void take_role(struct lanes *lanes, struct lane *lane, uint64_t role)
{
    role = MIN(role, LANE_SITES);
    if (role == lane->claim.role)
        return;

    lanes_flush(lanes, lane);
    lane->claim.role = (uint32_t)role;
    lane->claim.track = NONE;
    if (lane->claim.depth > 0)
        lane_start_track(lanes, lane, lane->frames[0].start_ticks);
}

static void take_tag(struct claim *claim, uint64_t first, uint64_t second)
{
    claim->operation = wide_of(first, second);
    claim->channel = (uint32_t)second;
}

static void take_skipped(struct lanes *lanes, struct lane *lane, uint64_t skipped)
{
    if (skipped > lane->claim.skipped) {
        lanes->tallies[TALLY_SKIPPED_ITERATIONS] += skipped - lane->claim.skipped;
        lane->claim.skipped = skipped;
    }
}

static enum verdict take_timed_note(struct lanes *lanes, struct lane *lane, uint32_t note,
                                    uint64_t first, uint64_t stamp)
{
    int64_t ticks;
    if (!lanes_believe(lanes, stamp, &ticks))
        return VERDICT_UNBELIEVED;

    switch (note) {
    case GT_NOTE_SKIP:
        take_skipped(lanes, lane, first);
        self_time_skip_to(&lane->self_time, ticks);
        return VERDICT_DELIVERED;
    case GT_NOTE_OPEN:
        take_open(lanes, lane, first, ticks);
        break;
    case GT_NOTE_GAP:
        lane->claim.in_gap = true;
        break;
    case GT_NOTE_RESUME:
        lane->claim.in_gap = false;
        lane_abandon_spans(lanes, lane, first);
        self_time_skip_to(&lane->self_time, ticks);
        break;
    default:
        take_skipped(lanes, lane, first);
        lanes_flush(lanes, lane);
        lane_forget_claim(lanes, lane);
    }
    return VERDICT_PROTOCOL;
}

enum verdict lane_take_note(struct lanes *lanes, struct lane *lane, uint32_t note, uint64_t first,
                            uint64_t second)
{
    switch (note) {
    case GT_NOTE_EXTRA:
        lane->has_extra = true;
        lane->extra_wide = wide_of(first, second);
        lane->extra_narrow = (uint32_t)second;
        return VERDICT_DELIVERED;
    case GT_NOTE_ROLE:
    case GT_NOTE_RESUME_ROLE:
        take_role(lanes, lane, first);
        return note == GT_NOTE_ROLE ? VERDICT_DELIVERED : VERDICT_PROTOCOL;
    case GT_NOTE_TAG:
    case GT_NOTE_RESUME_TAG:
        take_tag(&lane->claim, first, second);
        return note == GT_NOTE_TAG ? VERDICT_DELIVERED : VERDICT_PROTOCOL;
    case GT_NOTE_PAD:
        return VERDICT_PROTOCOL;
    case GT_NOTE_ECHO:
        return take_echo(lanes, lane, first, second);
    case GT_NOTE_NAME:
        take_name_half(lane, first);
        take_name_half(lane, second);
        return VERDICT_PROTOCOL;
    case GT_NOTE_PLACE:
        lane->next_place = place_of(first, second);
        return VERDICT_PROTOCOL;
    case GT_NOTE_LAUNCH:
        lane->next_launch = first;
        return VERDICT_PROTOCOL;
    case GT_NOTE_SKIP:
    case GT_NOTE_OPEN:
    case GT_NOTE_GAP:
    case GT_NOTE_RESUME:
    case GT_NOTE_CLOSE:
        return take_timed_note(lanes, lane, note, first, second);
    default:
        return VERDICT_UNBELIEVED;
    }
}
