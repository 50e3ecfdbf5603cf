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

void plain_spans_decode(struct plain_spans *spans)
{
    plain_spans_decode_wide(spans);

    const struct clock_view view = *spans->view;
    const struct gt_record *slot = spans->slot;
    struct event *event = spans->event;
    int64_t reached = spans->reached;
    int64_t *starts = spans->starts;
    int64_t *ends = spans->ends;

    for (; slot < spans->end; event++) {
        struct span span;
        __builtin_prefetch(slot + PLAIN_SPANS_AHEAD);
        size_t taken = load_span(slot, spans->end, spans->lap, &span);

        int64_t end = view_unwrap(&view, span.end);
        int64_t length = (int64_t)((span.end - span.start) & GT_PAYLOAD_MASK);
        if (!taken || end > view.latest_ticks || end - length < reached || !spans->sites[span.site])
            break;

        *starts++ = end - length;
        *ends++ = reached = end;
        slot += taken;
        spans->any_value |= span.has_value;

        int64_t duration_ns = view_length_ns(&view, length);
        *event = (struct event){
            .time_ns = view_time_ns(&view, end) - duration_ns,
            .duration_ns = duration_ns,
            .value = span.value,
            .flags = span.has_value ? EVENT_HAS_VALUE : 0,
            .site = spans->sites[span.site] - 1,
        };
    }

    spans->reached = reached;
    spans->starts = starts;
    spans->ends = ends;
    spans->slot = slot;
    spans->event = event;
}
