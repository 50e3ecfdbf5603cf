/* The decoder's slow path, which validates any one record and turns it into an event. */
#include <string.h>

#include "source/lane/lane.h"

/* The user supplies a GT_SPAN's start. It may precede the tap's opening by at most this much. */
static const int64_t START_SLACK_NS = 3600 * NS_PER_S;
/* Over this long, even a 1 us timer gives the cycle counter's rate to 0.1%. */
static const int64_t CYCLE_BASELINE_NS = NS_PER_MS;
/* Over this long, 53 bits of cycles might wrap at 8 GHz. */
static const int64_t LONGEST_BASELINE_NS = GT_PAYLOAD_MASK / 8;

static const int64_t WRAP = INT64_C(1) << GT_PAYLOAD_BITS;

/* Fills in the event's site and time, and adds it to the batch. */
static void add_event(struct decoder *decoder, struct lane *lane, uint32_t site, int64_t end_ticks,
                      struct event event)
{
    const struct claim *claim = &lane->claim;
    event.site = lane_names_site(&decoder->lanes->names, claim->kernel, event.kind, site);
    event.time_ns = view_time_ns(&decoder->view, end_ticks) - event.duration_ns;
    if (event.site == NONE || claim->track == NONE)
        decoder->counters[COUNTER_OVER_LIMIT]++;
    else
        decoder_add(decoder, claim, event);
}

/* Returns the track for the lane's kernel and role. A small cache saves locking the catalog. */
static uint32_t find_track(struct lanes *lanes, struct lane *lane)
{
    const struct claim *claim = &lane->claim;
    for (size_t i = 0; i < LANE_KNOWN_TRACKS; i++)
        if (lane->known_tracks[i].kernel == claim->kernel &&
            lane->known_tracks[i].role == claim->role)
            return lane->known_tracks[i].track;

    crew_begin_exclusive(lanes->setup.crew);
    uint32_t track =
        catalog_add_track(lanes->setup.catalog,
                          (struct track){
                              .name = claim->kernel->key.name,
                              .role = lane_names_role(&lanes->names, claim->kernel, claim->role),
                              .number = lane->index,
                              .process = lanes->setup.process,
                              .device = lanes->device,
                              .tap = lanes->setup.tap,
                              .origin = ORIGIN_DEVICE,
                          });
    crew_end_exclusive(lanes->setup.crew);

    if (track != NONE)
        lane->known_tracks[lane->tracks_cached++ % LANE_KNOWN_TRACKS] =
            (struct known_track){claim->kernel, claim->role, track};
    return track;
}

void lane_start_track(struct decoder *decoder, struct lane *lane, int64_t ticks)
{
    struct claim *claim = &lane->claim;
    claim->track = find_track(decoder->lanes, lane);

    uint64_t role_bit = UINT64_C(1) << claim->role % 64;
    if (claim->roles_seen & role_bit)
        return;
    claim->roles_seen |= role_bit;

    add_event(decoder, lane, 0, claim->opened_ticks ? claim->opened_ticks : ticks,
              (struct event){.kind = EVENT_CLAIM, .value = claim->launch});
}

/* Adds a span to the lane's self time, and returns an event with its duration and nested time. */
static struct event span_of(const struct decoder *decoder, struct lane *lane, int64_t start_ticks,
                            int64_t end_ticks, int64_t covered)
{
    int64_t own_ticks = self_time_add(&lane->self_time, start_ticks, end_ticks, covered);
    return (struct event){
        .duration_ns = view_length_ns(&decoder->view, end_ticks - start_ticks),
        .nested_ns = view_length_ns(&decoder->view, end_ticks - start_ticks - own_ticks),
    };
}

static void set_value(struct event *event, uint64_t value)
{
    event->value = value;
    event->flags |= EVENT_HAS_VALUE;
}

static bool is_valid_start(const struct decoder *decoder, int64_t start_ticks)
{
    const struct clock_view *view = &decoder->view;
    return start_ticks >= view->first_start_ticks &&
           view_length_ns(view, view->earliest_ticks - start_ticks) < START_SLACK_NS;
}

static enum record_status take_span(struct decoder *decoder, struct lane *lane,
                                    const struct record *record, int64_t end_ticks)
{
    int64_t start_ticks = end_ticks - (int64_t)((record->second - record->first) & GT_PAYLOAD_MASK);
    if (!is_valid_start(decoder, start_ticks) ||
        lane_span_may_have_wrapped(lane, record->site, start_ticks, end_ticks, WRAP))
        return RECORD_INVALID;

    struct event span = span_of(decoder, lane, start_ticks, end_ticks, SELF_TIME_UNKNOWN);
    if (record->kind == GT_RECORD_SPAN_VALUE)
        set_value(&span, lane->extra_narrow);
    if (record->kind == GT_RECORD_SPAN_WORK) {
        span.bytes = lane->extra_wide & GT_AMOUNT_MAX;
        span.value = lane->extra_wide >> GT_AMOUNT_BITS | (uint64_t)lane->extra_narrow
                                                              << (64 - GT_AMOUNT_BITS);
        span.flags |= span.value ? EVENT_HAS_FLOPS : 0;
    }
    add_event(decoder, lane, record->site, end_ticks, span);
    return RECORD_DELIVERED;
}

/* The turns ran at unknown times within the enclosing span. Self time gives them the latest time
 * that no other span covers. They are shown as one span, before any accumulated just before. */
static enum record_status take_accumulated(struct decoder *decoder, struct lane *lane,
                                           const struct record *record, bool has_extra,
                                           int64_t ticks)
{
    uint64_t turns =
        has_extra ? lane->extra_wide << 32 | lane->extra_narrow : record->first >> GT_TOTAL_BITS;
    int64_t total_ticks = (int64_t)(has_extra ? record->first : (uint32_t)record->first);
    bool is_too_great = has_extra && lane->extra_wide >= EVENT_MAX_TURNS >> 32;
    if (turns == 0 || is_too_great || !is_valid_start(decoder, ticks - total_ticks))
        return RECORD_INVALID;

    struct claim *claim = &lane->claim;
    int64_t earliest_ticks = claim->depth ? lane->frames[claim->depth - 1].start_ticks
                                          : MIN(claim->opened_ticks, ticks - total_ticks);
    struct free_time found = self_time_fill(&lane->self_time, earliest_ticks, ticks, total_ticks);
    int64_t end_ticks = found.end == claim->sum_counted_ticks ? claim->sum_shown_ticks : found.end;
    end_ticks = MIN(MAX(end_ticks, earliest_ticks + total_ticks), ticks);
    claim->sum_counted_ticks = found.start;
    claim->sum_shown_ticks = end_ticks - total_ticks;

    add_event(decoder, lane, record->site, end_ticks,
              (struct event){.duration_ns = view_length_ns(&decoder->view, total_ticks),
                             .turns = turns,
                             .flags = EVENT_ACCUMULATED});
    return RECORD_DELIVERED;
}

/* The baseline is at least the span, so the error is under a timer step even for an early rate.
 * Returns false if the rate is not known. */
static bool measure_cycle_rate(const struct decoder *decoder, struct claim *claim, uint64_t cycles,
                               int64_t ticks)
{
    uint64_t baseline_cycles = (cycles - claim->anchor_cycles) & GT_PAYLOAD_MASK;
    int64_t baseline_ticks = ticks - claim->anchor_ticks;
    int64_t baseline_ns = view_length_ns(&decoder->view, baseline_ticks);
    bool long_enough = baseline_ns >= CYCLE_BASELINE_NS;
    bool may_have_wrapped = baseline_ns > LONGEST_BASELINE_NS;

    if (baseline_cycles > 0 && baseline_ticks >= 0 && !may_have_wrapped &&
        (long_enough || !claim->cycle_rate_settled))
        claim->ticks_per_cycle = (double)baseline_ticks / (double)baseline_cycles;
    if (long_enough) {
        claim->cycle_rate_settled |= !may_have_wrapped;
        claim->anchor_cycles = cycles;
        claim->anchor_ticks = ticks;
    }
    return claim->cycle_rate_settled || !may_have_wrapped;
}

static enum record_status take_cycle_span(struct decoder *decoder, struct lane *lane,
                                          const struct record *record, int64_t end_ticks)
{
    if (!lane->claim.opened_ticks ||
        !measure_cycle_rate(decoder, &lane->claim, lane->extra_wide, end_ticks))
        return RECORD_INVALID;

    double length_ticks = (double)record->first * lane->claim.ticks_per_cycle;
    int64_t start_ticks = end_ticks - (int64_t)MIN(length_ticks, (double)GT_PAYLOAD_MASK);

    /* No real cycle is this slow. The bound keeps a corrupt rate from overflowing a time. */
    int64_t wrap_ticks = saturate((double)WRAP * MIN(lane->claim.ticks_per_cycle, 64));
    if (!is_valid_start(decoder, start_ticks) ||
        lane_span_may_have_wrapped(lane, record->site, start_ticks, end_ticks, wrap_ticks))
        return RECORD_INVALID;

    /* The end is only known to a timer step, so an overlap within one is not nesting. */
    struct event span = {0};
    int64_t previous_end = lane->self_time.now.time;
    if (start_ticks + decoder->lanes->clock.step_ticks >= previous_end)
        self_time_add(&lane->self_time, MAX(start_ticks, previous_end),
                      MAX(end_ticks, previous_end), SELF_TIME_UNKNOWN);
    else
        span = span_of(decoder, lane, start_ticks, end_ticks, SELF_TIME_UNKNOWN);

    span.duration_ns =
        MAX((int64_t)(length_ticks * decoder->lanes->clock.ns_per_tick + 0.5), span.nested_ns);
    span.cycles = record->first;
    span.flags = EVENT_IN_CYCLES;
    add_event(decoder, lane, record->site, end_ticks, span);
    return RECORD_DELIVERED;
}

static void remove_frame(struct lane *lane, uint32_t depth)
{
    lane->claim.depth--;
    if (depth < lane->claim.depth)
        memmove(&lane->frames[depth], &lane->frames[depth + 1],
                (lane->claim.depth - depth) * sizeof lane->frames[0]);
}

static void take_begin(struct decoder *decoder, struct lane *lane, const struct record *record,
                       int64_t ticks)
{
    if (lane->claim.depth == LANE_MAX_DEPTH) {
        remove_frame(lane, 0);
        decoder->counters[COUNTER_UNPAIRED]++;
    }

    lane->frames[lane->claim.depth++] = (struct frame){
        .start_ticks = ticks,
        .covered = lane->self_time.now.covered,
        .value = (uint32_t)record->first,
        .site = (uint16_t)record->site,
        .has_value = record->kind == GT_RECORD_BEGIN_VALUE,
    };
}

static enum record_status take_end(struct decoder *decoder, struct lane *lane,
                                   const struct record *record, int64_t ticks)
{
    uint32_t above = lane->claim.depth;
    while (above > 0 && !lane_names_pair(&decoder->lanes->names, lane->claim.kernel,
                                         lane->frames[above - 1].site, record->site))
        above--;
    if (above == 0) {
        decoder->counters[COUNTER_UNPAIRED]++;
        return RECORD_DELIVERED;
    }

    struct frame frame = lane->frames[above - 1];
    remove_frame(lane, above - 1);
    if (ticks < frame.start_ticks || frame.start_ticks < decoder->view.first_start_ticks)
        return RECORD_INVALID;

    struct event span = span_of(decoder, lane, frame.start_ticks, ticks, frame.covered);
    if (frame.has_value)
        set_value(&span, frame.value);
    if (record->first == 1)
        span.flags |= EVENT_FAILED;
    add_event(decoder, lane, frame.site, ticks, span);
    return RECORD_DELIVERED;
}

static void take_instant(struct decoder *decoder, struct lane *lane, const struct record *record,
                         enum event_kind kind, int64_t ticks)
{
    struct event event = {.kind = (uint8_t)kind};
    unsigned spare_bits = 64 - GT_PAYLOAD_BITS;
    if (record->kind == GT_RECORD_COUNTER) {
        event.value = (uint64_t)((int64_t)(record->first << spare_bits) >> spare_bits);
    } else if (record->kind == GT_RECORD_COUNTER_WIDE) {
        event.value = lane->extra_wide;
    } else if (kind != EVENT_MARK) {
        event.id = lane->extra_wide;
        event.value = lane->extra_narrow;
        event.bytes = record->first;
    }
    add_event(decoder, lane, record->site, ticks, event);
}

enum record_status lane_take_record(struct decoder *decoder, struct lane *lane,
                                    const struct record *record)
{
    static const uint32_t paired_kinds = 1 << GT_RECORD_SPAN_VALUE | 1 << GT_RECORD_CYCLE_SPAN |
                                         1 << GT_RECORD_COUNTER_WIDE | 1 << GT_RECORD_SEND |
                                         1 << GT_RECORD_RECEIVE | 1 << GT_RECORD_SPAN_WORK;
    if (record->kind == GT_RECORD_CONTROL)
        return lane_take_control(decoder, lane, record);

    int64_t ticks;
    bool has_extra = lane->has_extra;
    if (record->kind >= GT_RECORD_KINDS || !decoder_validate_time(decoder, record->second, &ticks))
        return RECORD_REJECTED;
    if ((paired_kinds >> record->kind & 1) && !has_extra)
        return RECORD_INVALID;

    enum record_status status = lane_check_stamp(decoder, lane, ticks);
    if (status == RECORD_REJECTED)
        return status;
    lane->has_extra = false;
    if (status != RECORD_DELIVERED)
        return status;

    decoder->newest_ticks = ticks;
    if (lane->claim.track == NONE)
        lane_start_track(decoder, lane, ticks);

    switch (record->kind) {
    case GT_RECORD_SPAN:
    case GT_RECORD_SPAN_VALUE:
    case GT_RECORD_SPAN_WORK:
        return take_span(decoder, lane, record, ticks);
    case GT_RECORD_ACCUMULATED:
        return take_accumulated(decoder, lane, record, has_extra, ticks);
    case GT_RECORD_CYCLE_SPAN:
        return take_cycle_span(decoder, lane, record, ticks);
    case GT_RECORD_END:
        return take_end(decoder, lane, record, ticks);
    case GT_RECORD_BEGIN:
    case GT_RECORD_BEGIN_VALUE:
        take_begin(decoder, lane, record, ticks);
        break;
    case GT_RECORD_MARK:
        take_instant(decoder, lane, record, EVENT_MARK, ticks);
        break;
    case GT_RECORD_SEND:
        take_instant(decoder, lane, record, EVENT_SEND, ticks);
        break;
    case GT_RECORD_RECEIVE:
        take_instant(decoder, lane, record, EVENT_RECEIVE, ticks);
        break;
    default:
        take_instant(decoder, lane, record, EVENT_COUNTER, ticks);
    }
    return RECORD_DELIVERED;
}
