/* Reading spans from records that have been loaded into vectors, for any width of vector. A file
 * defines WIDTH, in 32-bit words, and the attribute WITH_VECTORS before it includes this one. */
#ifndef SOURCE_LANE_SPAN_VECTORS_H
#define SOURCE_LANE_SPAN_VECTORS_H

#include "source/lane/span_runs.h"

typedef uint32_t words __attribute__((vector_size(4 * WIDTH)));

/* A span is one GT_SPAN record, an extra record and a GT_SPAN_VALUE, or a begin and its end. */
enum shape { CLOSED, WITH_VALUES, BEGUN_AND_ENDED };

static inline unsigned shape_records(enum shape shape)
{
    return shape == CLOSED ? 1 : 2;
}

/* Guesses the shape from the first record. A wrong guess fails the checks in spans_of. */
static inline enum shape shape_at(const struct gt_record *slot)
{
    uint32_t kind = record_label(record_load_halves(slot)) >> GT_SITE_BITS;
    return kind == GT_RECORD_SPAN      ? CLOSED
           : kind == GT_RECORD_CONTROL ? WITH_VALUES
                                       : BEGUN_AND_ENDED;
}

/* The four words of WIDTH records. */
struct records {
    words first_low;
    words first_high;
    words second_low;
    words second_high;
};

struct spans {
    words start;
    words end;
    words site;
    words value;
    words has_value; /* 1 or 0 */
    words wrong;     /* not zero where the records have not arrived, or have another shape */
};

static inline uint32_t kind_bits(enum gt_record_kind kind)
{
    return (uint32_t)kind << WORD_KIND_SHIFT;
}

/* Takes each span's first and last record. `high_bits` is the lap with the stamps' upper bits. */
WITH_VECTORS ALWAYS_INLINE struct spans spans_of(struct records first, struct records last,
                                                 enum shape shape, uint32_t high_bits)
{
    const uint32_t lap = high_bits & WORD_LAP_BITS;
    const uint32_t checked_bits = WORD_STAMP_BITS | WORD_KIND_BITS;
    enum gt_record_kind kind = shape == CLOSED        ? GT_RECORD_SPAN
                               : shape == WITH_VALUES ? GT_RECORD_SPAN_VALUE
                                                      : GT_RECORD_END;
    struct spans spans = {
        .start = last.first_low,
        .end = last.second_low,
        .site = (last.first_high >> WORD_LABEL_SHIFT & GT_HALF_LABEL_MASK) |
                (last.second_high & ~checked_bits) >> (WORD_LABEL_SHIFT - GT_HALF_LABEL_BITS),
        .wrong =
            ((last.first_high & WORD_STAMP_BITS) ^ (shape == BEGUN_AND_ENDED ? lap : high_bits)) |
            ((last.second_high & checked_bits) ^ (high_bits | kind_bits(kind))),
    };

    if (shape == WITH_VALUES) {
        spans.value = first.second_low;
        spans.has_value += 1;
        spans.wrong |= ((first.first_high & ~WORD_PAYLOAD_BITS) ^
                        (lap | GT_CONTROL_EXTRA << WORD_LABEL_SHIFT)) |
                       ((first.second_high & ~WORD_PAYLOAD_BITS) ^ lap);
    } else if (shape == BEGUN_AND_ENDED) {
        _Static_assert(GT_RECORD_BEGIN % 2 == 0 && GT_RECORD_BEGIN_VALUE == GT_RECORD_BEGIN + 1,
                       "the kind's lowest bit says whether a begin has a value");
        spans.start = first.second_low;
        spans.has_value = first.second_high >> WORD_KIND_SHIFT & 1;
        spans.value = first.first_low & -spans.has_value;
        spans.wrong |= last.first_low |
                       ((first.first_high ^ last.first_high) & ~WORD_PAYLOAD_BITS) |
                       (((first.second_high ^ last.second_high) & ~kind_bits(1)) ^
                        kind_bits(GT_RECORD_BEGIN ^ GT_RECORD_END));
    }
    return spans;
}

/* Returns the time of the epoch's first tick, counted from the columns' base, in 32.32 bits. */
static inline uint64_t span_run_offset(const struct span_run *run)
{
    return (uint64_t)(run->epoch.first_ns - run->columns->base_ns) << 32 |
           run->epoch.first_fraction_ns;
}

#endif
