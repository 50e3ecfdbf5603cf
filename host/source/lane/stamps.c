/* Finds timestamps that cannot be believed, because the device's clock has jumped or because a
 * record's 53 bits may have wrapped. */
#include "source/lane/lane.h"

/* Spans from before a jump may still be unread for this long after it. */
static const int64_t UNSETTLED_NS = 2 * NS_PER_S;

static int64_t ticks_in(const struct lanes *lanes, int64_t ns)
{
    return (int64_t)((double)ns / lanes->clock.ns_per_tick);
}

/* A span from before the jump may have its two ends on different clocks. After a short jump back,
 * the old clock's starts look like new ones until the new clock has caught up. After a long one,
 * such a span ends before it starts, unless it is longer still. */
void lanes_distrust_earlier_spans(struct lanes *lanes, int64_t new_ticks)
{
    struct clock_point old = lanes->decoders[0]->view.origin;
    lanes->first_start_ticks =
        old.ticks - new_ticks <= ticks_in(lanes, NS_PER_S) ? MAX(old.ticks, new_ticks) : new_ticks;
    lanes->unsettled_until_ns = old.ns + UNSETTLED_NS;
    vector_each (&lanes->used, const struct used_lane, used) {
        lane_abandon_spans(lanes->decoders[0], used->lane, UINT64_MAX);
        self_time_reset(&used->lane->self_time, new_ticks, used->lane->index);
    }
}

/* A stray store could give any time at all, so only one within a second is taken for a jump. */
enum record_status lane_check_stamp(struct decoder *decoder, struct lane *lane, int64_t ticks)
{
    const struct lanes *lanes = decoder->lanes;
    if (lanes->clock.exact)
        return RECORD_DELIVERED;
    if (ticks > decoder->view.present_ticks)
        decoder_read_clock(decoder);

    int64_t behind_ns = view_length_ns(&decoder->view, lane->self_time.now.time - ticks);
    if (ticks <= decoder->view.present_ticks && behind_ns <= CLOCK_JUMP_NS)
        return RECORD_DELIVERED;

    if (behind_ns > NS_PER_S || decoder->view.origin.ns < lanes->unsettled_until_ns) {
        lane_abandon_spans(decoder, lane, UINT64_MAX);
        return RECORD_INVALID;
    }
    decoder->has_seen_jump = true;
    decoder->jump_ticks = ticks;
    return RECORD_REJECTED;
}

/* The record was stamped between the previous round and now, unless it has waited to be read. Its
 * lane is then a busy one, and will soon correct the fit with an echo. */
bool lanes_follow_jump(struct lanes *lanes)
{
    const struct decoder *witness = NULL;
    for (size_t thread = 0; thread < CREW_MAX_THREADS && lanes->decoders[thread]; thread++) {
        witness = lanes->decoders[thread]->has_seen_jump ? lanes->decoders[thread] : witness;
        lanes->decoders[thread]->has_seen_jump = false;
    }
    if (!witness)
        return false;

    int64_t now_ns = decoder_read_clock(lanes->decoders[0]);
    clock_fit_reset(&lanes->clock, witness->jump_ticks, lanes->round_ns - CLOCK_JUMP_NS, now_ns);
    lanes_distrust_earlier_spans(lanes, witness->jump_ticks);
    decoder_read_clock(lanes->decoders[0]);
    return true;
}

/* The tap's life begins again, so that the old records, which might pass for new, are invalid. */
void lanes_distrust_unread(struct lanes *lanes, int64_t now_ns)
{
    if (ticks_in(lanes, now_ns - lanes->round_ns) > (int64_t)GT_PAYLOAD_MASK)
        lanes->opened_ns = now_ns;
}

/* A span that has wrapped looks like one of any length at all, so short ones are believed. A long
 * one is too, if its site has had another in the time that it would then have been open. */
bool lane_span_may_have_wrapped(struct lane *lane, uint32_t site, int64_t start_ticks,
                                int64_t end_ticks, int64_t wrap_ticks)
{
    if (end_ticks - start_ticks <= UINT32_MAX)
        return false;

    struct long_span *latest = lane->long_spans;
    for (struct long_span *span = latest; span < lane->long_spans + LANE_LONG_SPANS; span++)
        if (latest->site != site && (span->site == site || span->end_ticks < latest->end_ticks))
            latest = span;

    int64_t earliest_ticks = lane->claim.opened_ticks - UINT32_MAX;
    if (latest->site == site)
        earliest_ticks = MAX(earliest_ticks, latest->end_ticks - UINT32_MAX);
    *latest = (struct long_span){end_ticks, site};
    return lane->claim.opened_ticks && start_ticks - wrap_ticks >= earliest_ticks;
}
