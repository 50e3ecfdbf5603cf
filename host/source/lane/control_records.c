/* The records that change what the host knows of a lane, rather than making an event. */
#include "source/lane/lane.h"

void lane_abandon_spans(struct decoder *decoder, struct lane *lane, uint64_t sites)
{
    uint32_t kept = 0;
    for (uint32_t depth = 0; depth < lane->claim.depth; depth++)
        if (!(GT_SITE_BIT(lane->frames[depth].site) & sites))
            lane->frames[kept++] = lane->frames[depth];

    decoder->counters[COUNTER_UNPAIRED] += lane->claim.depth - kept;
    lane->claim.depth = kept;
}

void lane_forget_claim(struct decoder *decoder, struct lane *lane)
{
    lane_abandon_spans(decoder, lane, UINT64_MAX);
    lane->claim =
        (struct claim){.kernel = decoder->lanes->names.unnamed, .place = NOWHERE, .track = NONE};
    self_time_reset(&lane->self_time, decoder->view.origin.ticks - (int64_t)(GT_PAYLOAD_MASK / 2),
                    lane->index);
}

static uint64_t wide_of(uint64_t first, uint64_t second)
{
    return first | second >> 32 << GT_PAYLOAD_BITS;
}

/* CPU threads have no SM, and so no block or thread index either. */
static struct place place_of(const struct record *note)
{
    int32_t sm = (int32_t)(note->second >> GT_PLACE_SM_SHIFT) - 1;
    uint64_t below_name = note->first & ((UINT64_C(1) << GT_PLACE_NAME_SHIFT) - 1);
    return sm < 0 ? NOWHERE
                  : (struct place){(uint32_t)note->first,
                                   (int32_t)(below_name >> GT_PLACE_THREAD_SHIFT), sm};
}

static void take_open(struct decoder *decoder, struct lane *lane, uint64_t cycles, int64_t ticks)
{
    struct lanes *lanes = decoder->lanes;
    decoder_flush(decoder, lane);
    lane_forget_claim(decoder, lane);
    decoder->counters[COUNTER_LANE_CLAIMS]++;
    decoder->newest_ticks = ticks;

    struct claim *claim = &lane->claim;
    const struct record *note = &lane->place_note;
    if (record_is_note(note, GT_NOTE_PLACE)) {
        claim->kernel = lane_names_kernel(&lanes->names, pool_control(lanes->setup.pool),
                                          (uint32_t)(note->first >> GT_PLACE_NAME_SHIFT));
        claim->place = place_of(note);
        claim->launch = note->second & ((UINT64_C(1) << GT_PLACE_SM_SHIFT) - 1);
    }
    claim->opened_ticks = ticks;
    claim->anchor_cycles = cycles;
    claim->anchor_ticks = ticks;
    lane->place_note = (struct record){0};
}

static void take_role(struct decoder *decoder, struct lane *lane, uint64_t role)
{
    role = MIN(role, LANE_SITES);
    if (role == lane->claim.role)
        return;

    decoder_flush(decoder, lane);
    lane->claim.role = (uint32_t)role;
    lane->claim.track = NONE;
    if (lane->claim.depth > 0)
        lane_start_track(decoder, lane, lane->frames[0].start_ticks);
}

static void take_tag(struct claim *claim, uint64_t first, uint64_t second)
{
    claim->operation = wide_of(first, second);
    claim->channel = (uint32_t)second;
}

static void take_skipped(struct decoder *decoder, struct lane *lane, uint64_t skipped)
{
    if (skipped > lane->claim.skipped) {
        decoder->counters[COUNTER_SKIPPED_ITERATIONS] += skipped - lane->claim.skipped;
        lane->claim.skipped = skipped;
    }
}

bool note_has_time(uint32_t note)
{
    return note == GT_NOTE_SKIP || note == GT_NOTE_OPEN || note == GT_NOTE_RESUME ||
           note == GT_NOTE_RESTART || note == GT_NOTE_CLOSE;
}

static enum verdict take_timed_note(struct decoder *decoder, struct lane *lane,
                                    const struct record *note)
{
    int64_t ticks;
    if (!decoder_believes(decoder, note->second, &ticks))
        return VERDICT_UNBELIEVED;

    switch (note->site) {
    case GT_NOTE_SKIP:
        take_skipped(decoder, lane, note->first);
        self_time_skip_to(&lane->self_time, ticks);
        return VERDICT_DELIVERED;
    case GT_NOTE_OPEN:
        take_open(decoder, lane, note->first, ticks);
        break;
    case GT_NOTE_RESUME:
        lane->claim.in_gap = false;
        lane_abandon_spans(decoder, lane, note->first);
        self_time_skip_to(&lane->self_time, ticks);
        break;
    case GT_NOTE_RESTART:
        if (lane->claim.depth > 0)
            lane->frames[lane->claim.depth - 1].start_ticks = ticks;
        break;
    default:
        take_skipped(decoder, lane, note->first);
        decoder_flush(decoder, lane);
        lane_forget_claim(decoder, lane);
    }
    return VERDICT_PROTOCOL;
}

enum verdict lane_take_note(struct decoder *decoder, struct lane *lane, const struct record *note)
{
    switch (note->site) {
    case GT_NOTE_PAD:
        return note->first || note->second ? VERDICT_UNBELIEVED : VERDICT_PROTOCOL;
    case GT_NOTE_EXTRA:
        lane->has_extra = true;
        lane->extra_wide = wide_of(note->first, note->second);
        lane->extra_narrow = (uint32_t)note->second;
        return VERDICT_DELIVERED;
    case GT_NOTE_ROLE:
    case GT_NOTE_RESUME_ROLE:
        take_role(decoder, lane, note->first);
        return note->site == GT_NOTE_ROLE ? VERDICT_DELIVERED : VERDICT_PROTOCOL;
    case GT_NOTE_TAG:
    case GT_NOTE_RESUME_TAG:
        take_tag(&lane->claim, note->first, note->second);
        return note->site == GT_NOTE_TAG ? VERDICT_DELIVERED : VERDICT_PROTOCOL;
    case GT_NOTE_PLACE:
        lane->place_note = *note;
        return VERDICT_PROTOCOL;
    case GT_NOTE_GAP:
        lane->claim.in_gap = true;
        decoder->counters[COUNTER_WAITS] += (note->first & GT_LANE_HAS_WAITED) != 0;
        return VERDICT_PROTOCOL;
    default:
        return note_has_time(note->site) ? take_timed_note(decoder, lane, note)
                                         : VERDICT_UNBELIEVED;
    }
}
