/* The decoder's fast path: decodes consecutive spans, in loops that keep their state in
 * registers.
 *
 * The lane's latest outermost spans are pending, on a stack. A span pops those that lie inside it,
 * so most nesting is settled without the lane's self time. */
#include "source/lane/span_runs.h"

#include "base/simd.h"

static inline uint32_t pending_end(const struct pending_spans *pending, size_t index)
{
    return pending->starts[index] + pending->lengths[index];
}

/* Open spans that began among the pending ones also get their covered time here. */
void span_runs_flush(struct pending_spans *pending, struct lane *lane)
{
    size_t count = pending->count;
    if (count)
        self_time_add_plain(&lane->self_time, pending->epoch, pending->starts, pending->lengths,
                            count);
    pending->count = 0;

    int64_t covered = lane->self_time.now.covered;
    for (struct frame *frame = lane->frames + lane->claim.depth;
         frame > lane->frames && frame[-1].covered == SELF_TIME_UNKNOWN; frame--) {
        for (; count && pending->epoch + pending->starts[count - 1] >= frame[-1].start_ticks;
             count--)
            covered -= pending->lengths[count - 1];
        frame[-1].covered = covered;
    }
}

/* Handles a span that starts before all `top` pending spans, or inside one, by flushing them to the
 * lane's self time. Returns its nested ticks. */
static int64_t nest_in_history(struct pending_spans *pending, struct lane *lane, size_t top,
                               int64_t start, int64_t end, int64_t covered)
{
    pending->count = top;
    span_runs_flush(pending, lane);
    return end - start - self_time_add(&lane->self_time, start, end, covered);
}

/* Works out the nested time of the span at `index` of the columns, which began before the previous
 * one ended. Returns how many spans are then pending. */
ALWAYS_INLINE size_t nest(const struct span_run *run, size_t top, size_t index, uint32_t start,
                          uint32_t end, int64_t covered)
{
    struct pending_spans *pending = run->pending;
    size_t below = top;
    uint32_t nested = 0;
    for (; below && pending->starts[below - 1] >= start; below--)
        nested += pending->lengths[below - 1];

    if (UNLIKELY(below ? pending_end(pending, below - 1) > start
                       : run->lane->self_time.now.time > pending->epoch + start)) {
        nested = (uint32_t)nest_in_history(pending, run->lane, top, pending->epoch + start,
                                           pending->epoch + end, covered);
        below = 0;
    } else {
        pending->starts[below] = start;
        pending->lengths[below++] = end - start;
    }

    run->columns->nested_ns[index] = (uint32_t)epoch_length_ns(&run->epoch, nested);
    columns_add_parent(run->columns, epoch_length_ns(&run->epoch, end - start));
    return below;
}

/* Moves the spans from `from` up to `to` onto the `top` of the stack, and returns the new top. */
static inline size_t push_spans(struct pending_spans *pending, size_t top, size_t from, size_t to)
{
    if (top == from)
        return to;
    for (; from < to; from++, top++) {
        pending->starts[top] = pending->starts[from];
        pending->lengths[top] = pending->lengths[from];
    }
    return top;
}

/* Most parents enclose just the spans since the previous parent, so those are never pushed. */
void span_run_commit(struct span_run *run, size_t count, const uint64_t *parents)
{
    const struct span_run local = span_run_copy(run);
    struct pending_spans *pending = local.pending;
    uint32_t *starts = pending->starts;
    uint32_t *lengths = pending->lengths;
    const size_t first = pending->count;
    if (count)
        run->last_end = pending_end(pending, first + count - 1);

    size_t top = first;
    size_t from = first;
    uint32_t longest = 0;
    for (size_t word = 0; 64 * word < count; word++) {
        for (uint64_t bits = parents[word]; bits; bits &= bits - 1) {
            size_t at = first + 64 * word + (size_t)__builtin_ctzll(bits);
            size_t index = local.count + at - first;
            uint32_t start = starts[at];
            uint32_t length = lengths[at];
            uint32_t nested = 0;
            for (size_t inner = from; inner < at; inner++)
                nested += lengths[inner];

            if (LIKELY(top && pending_end(pending, top - 1) <= start && starts[from] >= start)) {
                local.columns->nested_ns[index] = (uint32_t)epoch_length_ns(&local.epoch, nested);
                longest = MAX(longest, length);
                starts[top] = start;
                lengths[top++] = length;
            } else {
                top = nest(&local, push_spans(pending, top, from, at), index, start, start + length,
                           SELF_TIME_UNKNOWN);
            }
            from = at + 1;
        }
    }

    if (longest)
        columns_add_parent(local.columns, epoch_length_ns(&local.epoch, longest));
    pending->count = push_spans(pending, top, from, first + count);
    run->count += count;
}

/* Returns the record's kind, or GT_RECORD_KINDS if it has not arrived or is of another epoch. */
static inline uint32_t kind_of(struct gt_record record, uint32_t high_bits)
{
    uint32_t high = (uint32_t)(record.second >> 32) ^ high_bits;
    bool is_valid = !((high & WORD_STAMP_BITS) |
                      (((uint32_t)(record.first >> 32) ^ high_bits) & WORD_LAP_BITS));
    return is_valid ? high >> WORD_KIND_SHIFT : GT_RECORD_KINDS;
}

static inline uint32_t site_of(struct gt_record record)
{
    return record_label(record) & GT_SITE_OVERFLOW;
}

static inline bool is_extra(struct gt_record record, uint32_t high_bits)
{
    uint32_t lap = high_bits & WORD_LAP_BITS;
    return record.first >> GT_PAYLOAD_BITS == (lap >> WORD_LABEL_SHIFT | GT_CONTROL_EXTRA) &&
           record.second >> GT_PAYLOAD_BITS == lap >> WORD_LABEL_SHIFT;
}

/* A span, in ticks from the epoch's start. A start outside the epoch is greater than any end. */
struct span {
    uint64_t start;
    uint32_t end;
    uint32_t site;
    uint64_t value; /* as in columns */
    int64_t covered;
};

/* Reads an end record, with the frame below `above`. Returns false if it failed or is not its. */
ALWAYS_INLINE bool read_ended(const struct span_run *run, const struct frame *above,
                              struct gt_record record, struct span *span)
{
    if (above == run->lane->frames || record.first & GT_PAYLOAD_MASK)
        return false;
    if (UNLIKELY(above[-1].site != span->site)) {
        if (!lane_names_known_to_pair(run->lane->claim.kernel, above[-1].site, span->site))
            return false;
        span->site = above[-1].site;
    }

    span->start = (uint64_t)(above[-1].start_ticks - run->pending->epoch);
    span->value = above[-1].has_value ? COLUMNS_HAS_VALUE | above[-1].value : 0;
    span->covered = above[-1].covered;
    return true;
}

/* Reads a GT_SPAN, or an extra record and its GT_SPAN_VALUE, for which it advances `*slot`. */
ALWAYS_INLINE bool read_closed(const struct span_run *run, const struct gt_record **slot,
                               struct gt_record record, struct span *span)
{
    uint32_t high_bits = run->epoch.high_bits;
    if (kind_of(record, high_bits) != GT_RECORD_SPAN) {
        if (!is_extra(record, high_bits) || ++*slot == run->end)
            return false;
        span->value = COLUMNS_HAS_VALUE | (uint32_t)record.second;
        record = record_load_halves(*slot);
        if (kind_of(record, high_bits) != GT_RECORD_SPAN_VALUE)
            return false;
        span->site = site_of(record);
        span->end = (uint32_t)record.second;
    }
    span->start = (record.first ^ (uint64_t)high_bits << 32) & GT_PAYLOAD_MASK;
    return true;
}

ALWAYS_INLINE bool is_fast_span(const struct span_run *run, const struct span *span,
                                uint32_t last_end)
{
    return span->start <= span->end && span->end <= run->epoch.latest && run->sites[span->site] &&
           (span->start >= last_end ||
            (span->end >= last_end && span->start >= run->epoch.earliest));
}

ALWAYS_INLINE void put_in_columns(const struct span_run *run, size_t index, const struct span *span)
{
    struct columns *columns = run->columns;
    columns->sites[index] = run->sites[span->site] - 1;
    columns->ends_ns[index] = (uint32_t)(epoch_time_ns(&run->epoch, span->end) - columns->base_ns);
    columns->durations_ns[index] = (uint32_t)epoch_length_ns(&run->epoch, span->end - span->start);
    if (span->value) {
        columns->values[index] = span->value;
        columns->has_values = true;
    }
}

void span_run_decode_scalar(struct span_run *run, size_t max_spans)
{
    const struct span_run local = span_run_copy(run);
    struct lane *lane = local.lane;
    struct pending_spans *pending = local.pending;
    const struct gt_record *slot = local.slot;
    struct frame *above = lane->frames + lane->claim.depth;
    uint32_t last_end = local.last_end;
    size_t count = local.count;
    size_t top = pending->count;

    for (; slot < local.end && count < max_spans; slot++) {
        lookahead_prefetch(slot, local.ahead_bytes);
        struct gt_record record = record_load_halves(slot);
        uint32_t kind = kind_of(record, local.epoch.high_bits);
        struct span span = {0, (uint32_t)record.second, site_of(record), 0, SELF_TIME_UNKNOWN};
        if (kind == GT_RECORD_BEGIN || kind == GT_RECORD_BEGIN_VALUE) {
            if (span.end < last_end || span.end > local.epoch.latest ||
                above == lane->frames + LANE_MAX_DEPTH)
                break;
            *above++ =
                (struct frame){pending->epoch + span.end, SELF_TIME_UNKNOWN, (uint32_t)record.first,
                               (uint16_t)span.site, kind == GT_RECORD_BEGIN_VALUE};
            continue;
        }

        const struct gt_record *last = slot;
        if (!(kind == GT_RECORD_END ? read_ended(&local, above, record, &span)
                                    : read_closed(&local, &last, record, &span)) ||
            !is_fast_span(&local, &span, last_end))
            break;

        above -= kind == GT_RECORD_END;
        if (span.start < last_end) {
            lane->claim.depth = (uint32_t)(above - lane->frames);
            top = nest(&local, top, count, (uint32_t)span.start, span.end, span.covered);
        } else {
            pending->starts[top] = (uint32_t)span.start;
            pending->lengths[top++] = span.end - (uint32_t)span.start;
        }
        put_in_columns(&local, count++, &span);
        last_end = span.end;
        slot = last;
    }

    lane->claim.depth = (uint32_t)(above - lane->frames);
    pending->count = top;
    run->last_end = last_end;
    run->slot = slot;
    run->count = count;
}

/* Returns false if the CPU or the build has no vector decoder. */
static bool decode_with_vectors(struct span_run *run)
{
#if SPAN_RUNS_HAVE_VECTORS
    if (HAS_AVX512)
        span_run_decode_avx512(run);
    else if (HAS_AVX2)
        span_run_decode_avx2(run);
    return HAS_AVX2;
#else
    (void)run;
    return false;
#endif
}

/* Vectors are not worth setting up for a few records. What stops them may be brief, such as the end
 * of a pair at the start of a chunk, so they are given up only after taking nothing twice. */
static void decode(struct span_run *run)
{
    enum { WORTHWHILE = 8 };
    for (int failures = 0; failures < 2;) {
        const struct gt_record *first = run->slot;
        if (run->end - first < WORTHWHILE ||
            record_load_halves(first + WORTHWHILE - 1).first >> GT_LAP_SHIFT !=
                run->lane->use.lap ||
            !decode_with_vectors(run))
            break;

        failures = run->slot == first ? failures + 1 : 0;
        size_t max_spans = MIN(run->count + WORTHWHILE + (size_t)failures, BATCH_EVENTS);
        span_run_decode_scalar(run, max_spans);
        if (run->count < max_spans || max_spans == BATCH_EVENTS)
            return;
    }
    span_run_decode_scalar(run, BATCH_EVENTS);
}

/* Returns the decoder's view, narrowed to the ticks whose times fit in its columns. Columns that
 * hold nothing yet are first centred on `ticks`. */
static struct clock_view view_of_columns(struct decoder *decoder, int64_t ticks)
{
    struct clock_view view = decoder->view;
    if (decoder->count == 0 || decoder->in_events) {
        decoder->middle_ticks = ticks;
        decoder->columns.base_ns = view_time_ns(&view, ticks) - HALF_BATCH_NS;
    }
    view.earliest_ticks = MAX(view.earliest_ticks, view.first_start_ticks);
    view.earliest_ticks = MAX(view.earliest_ticks, decoder->middle_ticks - view.half_batch_ticks);
    view.latest_ticks = MIN(view.present_ticks, decoder->middle_ticks + view.half_batch_ticks);
    return view;
}

uint64_t span_runs_take(struct decoder *decoder, struct lane *lane, bool *may_be_run)
{
    *may_be_run = false;
    if (lane->claim.track == NONE || lane->has_extra || lane->claim.depth == LANE_MAX_DEPTH)
        return 0;

    struct pending_spans *pending = &decoder->pending;
    if (pending->count + BATCH_EVENTS > PENDING_SPANS)
        span_runs_flush(pending, lane);
    int64_t last_end = pending->count ? pending->epoch + pending_end(pending, pending->count - 1)
                                      : MAX(lane->self_time.now.time, decoder->view.earliest_ticks);
    if (last_end > decoder->view.latest_ticks || !decoder->lanes->clock.started)
        return 0;
    struct clock_view view = view_of_columns(decoder, last_end);
    if (last_end < view.earliest_ticks || last_end > view.latest_ticks)
        return 0;
    pending->epoch = last_end & ~(int64_t)UINT32_MAX;

    struct span_run run = {
        .slot = lane->slot,
        .end = lane->end,
        .ahead_bytes = decoder->lookahead.distance_bytes,
        .epoch = epoch_of(&view, pending->epoch, lane->use.lap),
        .sites = lane->claim.kernel->numbers[EVENT_SPAN],
        .last_end = (uint32_t)last_end,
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
    decoder->counters[decoder->lanes->paused ? COUNTER_PAUSED : COUNTER_DELIVERED] += taken;
    if (run.count > decoder->count)
        decoder->newest_ticks = pending->epoch + run.last_end;
    decoder_keep_columns(decoder, &lane->claim, run.count);
    return taken;
}
