/* Decodes control records, which change the host's state for a lane and make no event. */
#include "source/lane/lane.h"

void lane_abandon_spans(struct decoder *decoder, struct lane *lane, uint64_t sites)
{
    uint32_t kept = 0;
    for (uint32_t depth = 0; depth < lane->claim.depth; depth++)
        if (!(GT_SITE_BIT(lane_names_gap_site(&decoder->lanes->names, lane->claim.kernel,
                                              lane->frames[depth].site)) &
              sites))
            lane->frames[kept++] = lane->frames[depth];

    decoder->counters[COUNTER_UNPAIRED] += lane->claim.depth - kept;
    lane->claim.depth = kept;
}

void lane_forget_claim(struct decoder *decoder, struct lane *lane)
{
    decoder->counters[COUNTER_UNPAIRED] += lane->claim.depth;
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
static struct place place_of(const struct record *record)
{
    int32_t sm = (int32_t)(record->second >> GT_PLACE_SM_SHIFT);
    uint64_t below_name = record->first & ((UINT64_C(1) << GT_PLACE_NAME_SHIFT) - 1);
    return sm == GT_NO_SM ? NOWHERE
                          : (struct place){(uint32_t)record->first,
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
    const struct record *record = &lane->place_record;
    if (record_is_control(record, GT_CONTROL_PLACE)) {
        claim->kernel =
            lane_names_kernel(&lanes->names, (uint32_t)(record->first >> GT_PLACE_NAME_SHIFT));
        claim->place = place_of(record);
        claim->launch = record->second & ((UINT64_C(1) << GT_PLACE_SM_SHIFT) - 1);
    }
    claim->opened_ticks = ticks;
    claim->anchor_cycles = cycles;
    claim->anchor_ticks = ticks;
    lane->place_record = (struct record){0};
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
        lane->has_lost = true;
    }
}

bool control_has_time(uint32_t type)
{
    return type == GT_CONTROL_SKIP || type == GT_CONTROL_OPEN || type == GT_CONTROL_RESUME ||
           type == GT_CONTROL_RESTART || type == GT_CONTROL_CLOSE;
}

static enum record_status take_timed_control(struct decoder *decoder, struct lane *lane,
                                             const struct record *record)
{
    int64_t ticks;
    if (!decoder_validate_time(decoder, record->second, &ticks))
        return RECORD_REJECTED;

    switch (record->site) {
    case GT_CONTROL_SKIP:
        take_skipped(decoder, lane, record->first);
        self_time_skip_to(&lane->self_time, ticks);
        return RECORD_DELIVERED;
    case GT_CONTROL_OPEN:
        take_open(decoder, lane, record->first, ticks);
        break;
    case GT_CONTROL_RESUME:
        lane->claim.in_gap = false;
        lane_abandon_spans(decoder, lane, record->first);
        self_time_skip_to(&lane->self_time, ticks);
        break;
    case GT_CONTROL_RESTART:
        if (lane->claim.depth > 0)
            lane->frames[lane->claim.depth - 1].start_ticks = ticks;
        break;
    default:
        take_skipped(decoder, lane, record->first);
        decoder_flush(decoder, lane);
        lane_forget_claim(decoder, lane);
    }
    return RECORD_PROTOCOL;
}

enum record_status lane_take_control(struct decoder *decoder, struct lane *lane,
                                     const struct record *record)
{
    switch (record->site) {
    case GT_CONTROL_PAD:
        return record->first || record->second ? RECORD_REJECTED : RECORD_PROTOCOL;
    case GT_CONTROL_EXTRA:
        lane->has_extra = true;
        lane->extra_wide = wide_of(record->first, record->second);
        lane->extra_narrow = (uint32_t)record->second;
        return RECORD_DELIVERED;
    case GT_CONTROL_ROLE:
    case GT_CONTROL_RESUME_ROLE:
        take_role(decoder, lane, record->first);
        return record->site == GT_CONTROL_ROLE ? RECORD_DELIVERED : RECORD_PROTOCOL;
    case GT_CONTROL_TAG:
    case GT_CONTROL_RESUME_TAG:
        take_tag(&lane->claim, record->first, record->second);
        return record->site == GT_CONTROL_TAG ? RECORD_DELIVERED : RECORD_PROTOCOL;
    case GT_CONTROL_PLACE:
        lane->place_record = *record;
        return RECORD_PROTOCOL;
    case GT_CONTROL_GAP:
        lane->claim.in_gap = lane->has_lost = true;
        decoder->counters[COUNTER_WAITS] += (record->first & GT_LANE_HAS_WAITED) != 0;
        return RECORD_PROTOCOL;
    default:
        return control_has_time(record->site) ? take_timed_control(decoder, lane, record)
                                              : RECORD_REJECTED;
    }
}
