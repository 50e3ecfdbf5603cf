/* Decoding runs of spans, in loops that keep their state in registers.
 *
 * The lane's latest outermost spans are pending, on a stack. A span pops those that lie inside it,
 * so most nesting is settled without the lane's self time. */
#include "source/span_runs.h"

/* A span that began while others were pending learns here how much was covered by then. */
void span_runs_cover(struct pending_spans *pending, struct lane *lane)
{
    size_t count = pending->count;
    const uint32_t *ends = pending_ends(pending);
    if (count)
        self_time_add_plain(&lane->self_time, pending->epoch, pending->starts, ends, count);
    pending->count = 0;

    int64_t covered = lane->self_time.now.covered;
    for (struct frame *frame = lane->frames + lane->claim.depth;
         frame > lane->frames && frame[-1].covered == SELF_TIME_UNKNOWN; frame--) {
        for (; count && pending->epoch + pending->starts[count - 1] >= frame[-1].start_ticks; count--)
            covered -= ends[count - 1] - pending->starts[count - 1];
        frame[-1].covered = covered;
    }
}

/* For the span at `index` of the columns, if it reaches back past the `top` that are pending, or
 * into one, or is of another epoch. None is pending after it. */
static void add_to_history(const struct span_run *run, size_t top, size_t index, int64_t start,
                           int64_t end, int64_t covered)
{
    run->pending->count = top;
    span_runs_cover(run->pending, run->lane);
    run->pending->epoch = epoch_of(end);

    struct self_time *self_time = &run->lane->self_time;
    bool is_parent = start < self_time->now.time;
    int64_t nested = end - start - self_time_add(self_time, start, end, covered);
    if (is_parent)
        columns_set_nested(run->columns, index, view_length_ns(run->view, nested));
}

/* Takes in the span at `index` of the columns, which began before the last one ended. Returns how
 * many are pending after that. */
ALWAYS_INLINE size_t nest(const struct span_run *run, size_t top, size_t index, uint32_t start,
                          uint32_t end, int64_t covered)
{
    struct pending_spans *pending = run->pending;
    uint32_t *ends = pending_ends(pending);
    size_t below = top;
    uint32_t nested = 0;
    for (; below && pending->starts[below - 1] >= start; below--)
        nested += ends[below - 1] - pending->starts[below - 1];

    if (UNLIKELY(below ? ends[below - 1] > start
                       : run->lane->self_time.now.time > pending->epoch + start)) {
        add_to_history(run, top, index, pending->epoch + start, pending->epoch + end, covered);
        return 0;
    }

    pending->starts[below] = start;
    ends[below] = end;
    columns_set_nested(run->columns, index, view_length_ns(run->view, nested));
    return below + 1;
}

/* Moves the spans from `from` up to `to` onto the `top` of the stack, and returns the new top. */
static inline size_t push_spans(struct pending_spans *pending, size_t top, size_t from, size_t to)
{
    if (top == from)
        return to;
    for (uint32_t *ends = pending_ends(pending); from < to; from++, top++) {
        pending->starts[top] = pending->starts[from];
        ends[top] = ends[from];
    }
    return top;
}

/* Most parents hold just the spans since the previous one, which are then never pushed. */
void span_run_keep(struct span_run *run, size_t count, const uint64_t *parents)
{
    const struct span_run given = *run;
    const struct clock_view view = *given.view;
    struct pending_spans *pending = given.pending;
    uint32_t *starts = pending->starts;
    uint32_t *ends = pending_ends(pending);
    const size_t first = pending->count;
    if (count)
        run->reached = pending->epoch + ends[first + count - 1];

    size_t top = first;
    size_t from = first;
    for (size_t word = 0; 64 * word < count; word++) {
        for (uint64_t bits = parents[word]; bits; bits &= bits - 1) {
            size_t at = first + 64 * word + (size_t)__builtin_ctzll(bits);
            size_t index = given.count + at - first;
            uint32_t start = starts[at];
            uint32_t end = ends[at];
            uint32_t nested = 0;
            for (size_t inner = from; inner < at; inner++)
                nested += ends[inner] - starts[inner];

            if (LIKELY(top && ends[top - 1] <= start && starts[from] >= start)) {
                columns_set_nested(given.columns, index, view_length_ns(&view, nested));
                starts[top] = start;
                ends[top++] = end;
            } else {
                top = nest(&given, push_spans(pending, top, from, at), index, start, end,
                           SELF_TIME_UNKNOWN);
            }
            from = at + 1;
        }
    }

    pending->count = push_spans(pending, top, from, first + count);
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

void span_run_decode_singly(struct span_run *run, size_t most)
{
    const struct span_run given = *run;
    const struct clock_view view = *run->view;
    struct lane *lane = given.lane;
    struct columns *columns = given.columns;
    const struct gt_record *slot = given.slot;
    int64_t reached = given.reached;
    size_t count = given.count;
    struct pending_spans *pending = given.pending;
    size_t top = pending->count;

    while (slot < given.end && count < most) {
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
        if (UNLIKELY(epoch_of((start ^ pending->epoch) | (end ^ pending->epoch)))) {
            add_to_history(&given, top, count, start, end, covered);
            top = 0;
        } else if (start < reached) {
            top = nest(&given, top, count, (uint32_t)start, (uint32_t)end, covered);
        } else {
            pending->starts[top] = (uint32_t)start;
            pending_ends(pending)[top++] = (uint32_t)end;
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

/* Vectors are not worth setting up for a trickle. What stops them may soon pass, as the end of a
 * pair that opens a chunk does, so they are given up only after they take nothing twice. */
static void decode(struct span_run *run)
{
    enum { WORTHWHILE = 8, ALIGNED = 4 };
    size_t most = (run->count + ALIGNED - 1) / ALIGNED * ALIGNED;
    for (int failures = 0; failures < 2 && run->end - run->slot >= WORTHWHILE;) {
        span_run_decode_singly(run, most);
        if (run->count < most || most == BATCH_EVENTS)
            return;

        const struct gt_record *first = run->slot;
        if (run->end - first < WORTHWHILE ||
            record_load_halves(first + WORTHWHILE - 1).first >> GT_LAP_SHIFT != run->lap ||
            !span_run_decode_wide(run))
            break;
        failures = run->slot == first ? failures + 1 : 0;
        most = MIN(run->count + WORTHWHILE, BATCH_EVENTS);
    }
    span_run_decode_singly(run, BATCH_EVENTS);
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
    int64_t reached = pending->count ? pending->epoch + pending_ends(pending)[pending->count - 1]
                                     : MAX(lane->self_time.now.time, decoder->view.earliest_ticks);
    pending->epoch = epoch_of(reached);

    struct span_run run = {
        .slot = lane->slot,
        .end = lane->end,
        .ahead_bytes = look_ahead(decoder->lanes->setup.pool, lane),
        .lap = lane->use.lap,
        .sites = lane->claim.kernel->numbers[EVENT_SPAN],
        .view = &decoder->view,
        .reached = reached,
        .lane = lane,
        .pending = pending,
        .columns = &decoder->columns,
        .count = decoder->count,
    };
    decode(&run);

    size_t taken = (size_t)(run.slot - lane->slot);
    if (taken == 0)
        return 0;

    *may_be_run = run.count == BATCH_EVENTS;
    lane->slot += taken;
    decoder->tallies[decoder->lanes->paused ? TALLY_PAUSED : TALLY_DELIVERED] += taken;
    if (run.count > decoder->count)
        decoder->newest_ticks = run.reached;
    decoder_keep_columns(decoder, &lane->claim, run.count);
    return taken;
}
