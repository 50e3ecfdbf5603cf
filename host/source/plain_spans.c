/* Decoding plain spans one at a time, in a loop that keeps its state in registers. */
#include "source/plain_spans.h"

static inline struct gt_record load(const struct gt_record *slot)
{
    return (struct gt_record){__atomic_load_n(&slot->first, __ATOMIC_RELAXED),
                              __atomic_load_n(&slot->second, __ATOMIC_RELAXED)};
}

static inline bool is_arrived(struct gt_record record, uint64_t lap, enum gt_record_kind kind)
{
    return record.second >> (GT_LAP_SHIFT - 4) == (lap << 4 | kind) &&
           record.first >> GT_LAP_SHIFT == lap;
}

static inline uint32_t site_of(struct gt_record record)
{
    return label_of(record.first, record.second) & GT_SITE_OVERFLOW;
}

struct span {
    uint64_t start; /* both in the low bits, as in a record */
    uint64_t end;
    uint32_t site;
    uint32_t value;
    bool has_value;
};

/* Takes a GT_SPAN, a GT_SPAN_VALUE, or a begin with its end right after it. Returns how many slots
 * that took, or 0. */
static inline size_t load_span(const struct gt_record *slot, const struct gt_record *end,
                               uint64_t lap, struct span *span)
{
    struct gt_record record = load(slot);
    *span = (struct span){.start = record.first, .end = record.second, .site = site_of(record)};
    if (is_arrived(record, lap, GT_RECORD_SPAN))
        return 1;
    if (slot + 1 == end)
        return 0;

    struct gt_record next = load(slot + 1);
    if (is_arrived(next, lap, GT_RECORD_SPAN_VALUE)) {
        bool is_extra = is_arrived(record, lap, GT_RECORD_NOTE) && span->site == GT_NOTE_EXTRA;
        *span =
            (struct span){next.first, next.second, site_of(next), (uint32_t)record.second, true};
        return is_extra ? 2 : 0;
    }

    span->start = record.second;
    span->end = next.second;
    span->has_value = is_arrived(record, lap, GT_RECORD_BEGIN_VALUE);
    span->value = span->has_value ? (uint32_t)record.first : 0;

    bool begins = span->has_value || is_arrived(record, lap, GT_RECORD_BEGIN);
    bool ends_well = is_arrived(next, lap, GT_RECORD_END) && !(next.first & GT_PAYLOAD_MASK);
    return begins && ends_well && site_of(next) == span->site ? 2 : 0;
}

void plain_spans_decode_singly(struct plain_spans *spans)
{
    spans->values_from = spans->count;

    const struct plain_spans given = *spans;
    const struct clock_view view = *spans->view;
    const struct gt_record *slot = given.slot;
    struct plain_room *room = given.room;
    int64_t reached = given.reached;
    size_t count = given.count;
    size_t start_count = room->start_count;

    for (; slot < given.end; count++) {
        struct span span;
        plain_spans_prefetch(slot);
        size_t taken = load_span(slot, given.end, given.lap, &span);

        int64_t end = view_unwrap(&view, span.end);
        int64_t length = (int64_t)((span.end - span.start) & GT_PAYLOAD_MASK);
        if (!taken || end > view.latest_ticks || end - length < reached || !given.sites[span.site])
            break;

        reached = end;
        slot += taken;
        spans->any_value |= span.has_value;
        room->starts[start_count] = end - length;
        room->lengths[start_count++] = length;
        room->values[count] = span.has_value ? PLAIN_SPANS_HAS_VALUE | span.value : 0;

        int64_t duration_ns = view_length_ns(&view, length);
        room->columns.times_ns[count] = view_time_ns(&view, end) - duration_ns;
        room->columns.durations_ns[count] = duration_ns;
        room->columns.sites[count] = given.sites[span.site] - 1;
    }

    spans->reached = reached;
    spans->slot = slot;
    spans->count = count;
    room->start_count = start_count;
}

/* Vectors are not worth setting up for a trickle. */
void plain_spans_decode(struct plain_spans *spans)
{
    enum { WORTHWHILE = 8 };
    if (spans->end - spans->slot >= WORTHWHILE &&
        is_arrived(load(&spans->slot[WORTHWHILE - 1]), spans->lap, GT_RECORD_SPAN) &&
        !plain_spans_decode_avx512(spans))
        plain_spans_decode_avx2(spans);
    plain_spans_decode_singly(spans);
}
