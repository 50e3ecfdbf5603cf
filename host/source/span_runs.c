/* Decoding runs of spans, in loops that keep their state in registers.
 *
 * The lane's latest outermost spans are pending, on a stack. A span pops those that lie inside it,
 * so most nesting is settled without the lane's self time. */
#include "source/span_runs.h"

/* A span that began while others were pending learns here how much was covered by then. */
void span_runs_cover(struct pending_spans *pending, struct lane *lane)
{
    size_t count = pending->count;
    if (count)
        self_time_add_plain(&lane->self_time, pending->starts, pending->lengths, count);
    pending->count = 0;

    int64_t covered = lane->self_time.now.covered;
    for (struct frame *frame = lane->frames + lane->claim.depth;
         frame > lane->frames && frame[-1].covered == SELF_TIME_UNKNOWN; frame--) {
        while (count && pending->starts[count - 1] >= frame[-1].start_ticks)
            covered -= pending->lengths[--count];
        frame[-1].covered = covered;
    }
}

/* For a span that reaches back past those pending, or into one. Returns its nested ticks. */
static int64_t nest_in_history(const struct span_run *run, size_t top, int64_t start,
                               int64_t length, int64_t covered)
{
    run->pending->count = top;
    span_runs_cover(run->pending, run->lane);
    return length - self_time_add(&run->lane->self_time, start, start + length, covered);
}

/* Takes in the span at `index` of the columns, which began before the last one ended. Returns how
 * many are pending after that. */
ALWAYS_INLINE size_t nest(const struct span_run *run, size_t top, size_t index, int64_t start,
                          int64_t length, int64_t covered)
{
    struct pending_spans *pending = run->pending;
    size_t below = top;
    int64_t nested = 0;
    while (below && pending->starts[below - 1] >= start)
        nested += pending->lengths[--below];

    int64_t free_from = below ? pending->starts[below - 1] + pending->lengths[below - 1]
                              : run->lane->self_time.now.time;
    if (LIKELY(free_from <= start)) {
        pending->starts[below] = start;
        pending->lengths[below++] = length;
    } else {
        nested = nest_in_history(run, top, start, length, covered);
        below = 0;
    }

    columns_set_nested(run->columns, index, view_length_ns(run->view, nested));
    return below;
}

void span_run_keep(struct span_run *run, size_t count, bool overlaps)
{
    struct pending_spans *pending = run->pending;
    const struct span_run given = *run;
    const size_t first = pending->count;
    int64_t reached = given.reached;
    if (count)
        run->reached = pending->starts[first + count - 1] + pending->lengths[first + count - 1];

    size_t top = overlaps ? first : first + count;
    for (size_t i = 0; overlaps && i < count; i++) {
        int64_t start = pending->starts[first + i];
        int64_t length = pending->lengths[first + i];
        if (start < reached) {
            top = nest(&given, top, given.count + i, start, length, SELF_TIME_UNKNOWN);
        } else {
            pending->starts[top] = start;
            pending->lengths[top++] = length;
        }
        reached = start + length;
    }

    pending->count = top;
    run->count += count;
}

/* Its kind, or a greater number if it has not arrived. */
static inline uint64_t kind_of(struct gt_record record, uint64_t lap)
{
    return (record.second >> (GT_LAP_SHIFT - 4) ^ lap << 4) | (record.first >> GT_LAP_SHIFT ^ lap)
                                                                  << 4;
}

static inline uint32_t site_of(struct gt_record record)
{
    return record_label(record) & GT_SITE_OVERFLOW;
}

static inline bool take_begin(const struct span_run *run, struct gt_record record, bool has_value)
{
    struct lane *lane = run->lane;
    int64_t ticks = view_unwrap(run->view, record.second);
    if (ticks < run->view->earliest_ticks || ticks > run->view->latest_ticks ||
        lane->claim.depth == LANE_MAX_DEPTH)
        return false;

    lane->frames[lane->claim.depth++] = (struct frame){
        ticks, SELF_TIME_UNKNOWN, (uint32_t)record.first, (uint16_t)site_of(record), has_value};
    return true;
}

void span_run_decode_singly(struct span_run *run)
{
    const struct span_run given = *run;
    const struct clock_view view = *run->view;
    struct lane *lane = given.lane;
    struct columns *columns = given.columns;
    const struct gt_record *slot = given.slot;
    int64_t reached = given.reached;
    size_t count = given.count;
    size_t top = given.pending->count;

    while (slot < given.end) {
        span_run_prefetch(slot, given.ahead_bytes);
        struct gt_record record = record_load_halves(slot);
        uint64_t kind = kind_of(record, given.lap);
        uint32_t site = site_of(record);
        uint64_t start_stamp = record.first;
        uint64_t value = 0;
        int64_t covered = SELF_TIME_UNKNOWN;
        size_t records = 1;

        if (kind == GT_RECORD_END) {
            const struct frame *frame = lane->frames + lane->claim.depth;
            if (frame-- == lane->frames || frame->site != site || record.first & GT_PAYLOAD_MASK)
                break;
            start_stamp = (uint64_t)frame->start_ticks;
            value = frame->has_value ? COLUMNS_HAS_VALUE | frame->value : 0;
            covered = frame->covered;
        } else if (kind == GT_RECORD_BEGIN || kind == GT_RECORD_BEGIN_VALUE) {
            if (!take_begin(&given, record, kind == GT_RECORD_BEGIN_VALUE))
                break;
            slot++;
            continue;
        } else if (kind != GT_RECORD_SPAN) {
            if (kind != GT_RECORD_NOTE || site != GT_NOTE_EXTRA || slot + 1 == given.end)
                break;
            value = COLUMNS_HAS_VALUE | (uint32_t)record.second;
            record = record_load_halves(slot + 1);
            if (kind_of(record, given.lap) != GT_RECORD_SPAN_VALUE)
                break;
            site = site_of(record);
            start_stamp = record.first;
            records = 2;
        }

        int64_t end = view_unwrap(&view, record.second);
        int64_t length = (int64_t)((record.second - start_stamp) & GT_PAYLOAD_MASK);
        int64_t start = end - length;
        if (end > view.latest_ticks || !given.sites[site] ||
            (start < reached && (end < reached || start < view.earliest_ticks)))
            break;

        if (kind == GT_RECORD_END)
            lane->claim.depth--;
        if (start < reached) {
            top = nest(&given, top, count, start, length, covered);
        } else {
            given.pending->starts[top] = start;
            given.pending->lengths[top++] = length;
        }
        if (value) {
            columns->values[count] = value;
            columns->has_values = true;
        }

        int64_t duration_ns = view_length_ns(&view, length);
        columns->times_ns[count] = view_time_ns(&view, end) - duration_ns;
        columns->durations_ns[count] = duration_ns;
        columns->sites[count++] = given.sites[site] - 1;
        reached = end;
        slot += records;
    }

    run->reached = reached;
    run->slot = slot;
    run->count = count;
    given.pending->count = top;
}

/* Vectors are not worth setting up for a trickle. A chunk may open with the end of a pair, so they
 * get a second try. */
static void decode(struct span_run *run)
{
    enum { WORTHWHILE = 8 };
    const struct gt_record *end = run->end;
    for (int tries = 0; tries < 2; tries++) {
        if (end - run->slot < WORTHWHILE ||
            record_load_halves(&run->slot[WORTHWHILE - 1]).first >> GT_LAP_SHIFT != run->lap)
            break;
        if (!span_run_decode_avx512(run))
            span_run_decode_avx2(run);

        run->end = MIN(run->slot + 1, end);
        span_run_decode_singly(run);
        run->end = end;
    }
    span_run_decode_singly(run);
}

/* The lane's next chunk, if a link in one of the two usual slots gives it, or else a little way on.
 * The line of that chunk's own link is asked for first, since it is wanted first. */
static ptrdiff_t look_ahead(const struct pool *pool, const struct lane *lane)
{
    enum { NEAR_RECORDS = 64, LEAST_LEFT = 32 };
    const struct gt_record *usual = lane->end - GT_RESERVED_RECORDS + 1;
    struct record link;
    if (lane->slot + LEAST_LEFT > usual ||
        !record_load(lane->slot + LEAST_LEFT, lane->use.lap, &link))
        return NEAR_RECORDS * sizeof *usual;

    for (const struct gt_record *slot = usual; slot < usual + 2; slot++) {
        if (record_load(slot, lane->use.lap, &link) && record_is_note(&link, GT_NOTE_LINK)) {
            uint32_t limit = (uint32_t)pool_device_address(pool, usual - 2);
            ptrdiff_t ahead_bytes = (int32_t)(((uint32_t)link.first & ~GT_LIMIT_FLAGS) - limit);
            span_run_prefetch(usual, ahead_bytes);
            return ahead_bytes;
        }
    }
    return NEAR_RECORDS * sizeof *usual;
}

uint64_t span_runs_take(struct decoder *decoder, struct lane *lane, bool *may_be_run)
{
    *may_be_run = false;
    if (lane->claim.track == NONE || lane->has_extra || lane->claim.depth == LANE_MAX_DEPTH)
        return 0;

    struct pending_spans *pending = &decoder->pending;
    if (pending->count + BATCH_EVENTS > PENDING_SPANS)
        span_runs_cover(pending, lane);
    size_t top = pending->count;
    int64_t reached =
        top ? pending->starts[top - 1] + pending->lengths[top - 1] : lane->self_time.now.time;

    struct span_run run = {
        .slot = lane->slot,
        .end = lane->slot + MIN((size_t)(lane->end - lane->slot), BATCH_EVENTS - decoder->count),
        .ahead_bytes = look_ahead(decoder->lanes->setup.pool, lane),
        .lap = lane->use.lap,
        .sites = lane->claim.kernel->numbers[EVENT_SPAN],
        .view = &decoder->view,
        .reached = MAX(reached, decoder->view.earliest_ticks),
        .lane = lane,
        .pending = pending,
        .columns = &decoder->columns,
        .count = decoder->count,
    };
    decode(&run);

    size_t taken = (size_t)(run.slot - lane->slot);
    if (taken == 0)
        return 0;

    /* Between a batch's last slot and the one before it, a pair may have been cut in two. */
    *may_be_run = run.end - run.slot <= 1;
    lane->slot += taken;
    decoder->tallies[decoder->lanes->paused ? TALLY_PAUSED : TALLY_DELIVERED] += taken;
    if (run.count > decoder->count)
        decoder->newest_ticks = run.reached;
    decoder_keep_columns(decoder, &lane->claim, run.count);
    return taken;
}
