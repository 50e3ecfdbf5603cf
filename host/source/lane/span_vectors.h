/* The decoder's vector loop, which takes WIDTH spans of one shape at a time, with the same results
 * as span_runs.c. It is written once for every width. A file defines WIDTH, the attribute
 * WITH_VECTORS and the type `mask`, includes this one, and then defines the primitives. */
#ifndef SOURCE_LANE_SPAN_VECTORS_H
#define SOURCE_LANE_SPAN_VECTORS_H

#include "source/lane/span_runs.h"

#define INLINE WITH_VECTORS ALWAYS_INLINE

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

/* Loads the first and the last record of each of `count` spans, and touches no memory beyond them.
 * Those that it does not load are zeros, and so have the wrong lap. It may load none if there are
 * fewer than WIDTH. */
INLINE void load_records(const struct gt_record *slot, size_t count, enum shape shape,
                         struct records *first, struct records *last);

/* Returns numbers[site] for each site. */
INLINE words look_up(const uint32_t *numbers, words sites);

/* Returns the last word of `earlier`, followed by all but the last of `later`. */
INLINE words shift_in(words earlier, words later);

/* Returns the upper halves of the 64-bit sums left * right + offset. */
INLINE words multiply_high(words left, uint32_t right, uint64_t offset);

/* Stores WIDTH 64-bit numbers, given their halves. */
INLINE void store_halves(uint64_t *numbers, words low, words high);

/* A mask says which words of a vector meet some conditions. */
INLINE mask where_zero(words values);
INLINE mask and_at_most(mask so_far, words low, words high);
INLINE unsigned mask_bits(mask which);

static inline uint32_t kind_bits(enum gt_record_kind kind)
{
    return (uint32_t)kind << WORD_KIND_SHIFT;
}

/* Takes each span's first and last record. `high_bits` is the lap with the stamps' upper bits. */
INLINE struct spans spans_of(struct records first, struct records last, enum shape shape,
                             uint32_t high_bits)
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

INLINE void store(uint32_t *out, words values)
{
    memcpy(out, &values, sizeof values);
}

/* Returns the low 32 bits of what epoch_length_ns and epoch_time_ns work out. */
INLINE words to_ns(words ticks, const struct epoch *epoch, uint64_t offset)
{
    return ticks * epoch->whole_ns + multiply_high(ticks, epoch->fraction_ns, offset);
}

/* Returns a bit for each span that the fast path may take. `previous` has the end before each.
 * The tests form two chains, since the loop's last branch waits for the longest. */
INLINE unsigned check(const struct spans *spans, const struct epoch *epoch, words previous,
                      words numbers)
{
    const words zeros = {0};
    mask valid = where_zero(spans->wrong);
    mask ordered = where_zero(zeros);
    valid = and_at_most(valid, zeros + epoch->earliest, spans->start);
    ordered = and_at_most(ordered, spans->start, spans->end);
    ordered = and_at_most(ordered, previous, spans->end);
    ordered = and_at_most(ordered, spans->end, zeros + epoch->latest);
    return mask_bits(and_at_most(valid, zeros + 1, numbers)) & mask_bits(ordered);
}

/* The columns must have no value past their last span, so only `count` spans keep theirs. */
INLINE void store_values(struct columns *columns, size_t index, const struct spans *spans,
                         unsigned count)
{
    _Static_assert(COLUMNS_HAS_VALUE >> 32 == 1, "the flag is the high word");
    words kept = ~(words){0};
    for (unsigned i = count; i < WIDTH; i++)
        kept[i] = 0;
    store_halves(&columns->values[index], spans->value & kept, spans->has_value & kept);
    columns->has_values |= mask_bits(where_zero(spans->has_value & kept)) != (1U << WIDTH) - 1;
}

/* Whole vectors are stored. What lies past the last valid span is overwritten later. */
INLINE void decode(struct span_run *run, enum shape shape)
{
    enum { ALL_BITS = (1 << WIDTH) - 1 };
    const struct span_run local = span_run_copy(run);
    const size_t stride = shape_records(shape);
    const size_t max_spans =
        MIN((size_t)(local.end - local.slot) / stride, BATCH_EVENTS - local.count);
    struct columns *columns = local.columns;
    uint32_t *starts = local.pending->starts + local.pending->count;
    uint32_t *lengths = local.pending->lengths + local.pending->count;

    /* The time of the epoch's first tick, counted from the columns' base, in 32.32 bits. */
    const uint64_t offset =
        (uint64_t)(local.epoch.first_ns - columns->base_ns) << 32 | local.epoch.first_fraction_ns;

    uint64_t *parents = local.pending->parents;
    words earlier_ends = (words){0} + local.last_end;
    size_t at = 0;
    for (;; at += WIDTH) {
        const struct gt_record *slot = local.slot + at * stride;
#pragma GCC unroll 8
        for (size_t line = 0; line < WIDTH * stride; line += 4)
            lookahead_prefetch(slot + line, local.ahead_bytes);

        struct records first;
        struct records last;
        if (LIKELY(at + WIDTH <= max_spans))
            load_records(slot, WIDTH, shape, &first, &last);
        else
            load_records(slot, max_spans - at, shape, &first, &last);
        struct spans spans = spans_of(first, last, shape, local.epoch.high_bits);
        words previous = shift_in(earlier_ends, spans.end);
        words numbers = look_up(local.sites, spans.site);
        earlier_ends = spans.end;

        size_t index = local.count + at;
        store(&starts[at], spans.start);
        store(&lengths[at], spans.end - spans.start);
        store(&columns->sites[index], numbers - 1);
        store(&columns->ends_ns[index], to_ns(spans.end, &local.epoch, offset));
        store(&columns->durations_ns[index], to_ns(spans.end - spans.start, &local.epoch, 0));
        unsigned are_parents =
            ~mask_bits(and_at_most(where_zero((words){0}), previous, spans.start));
        memcpy((char *)parents + at / 8, &are_parents, WIDTH / 8);

        unsigned valid = check(&spans, &local.epoch, previous, numbers);
        if (UNLIKELY(valid != ALL_BITS)) {
            unsigned count = (unsigned)__builtin_ctz(~valid);
            if (shape != CLOSED)
                store_values(columns, index, &spans, count);
            at += count;
            break;
        }
        if (shape != CLOSED)
            store_values(columns, index, &spans, WIDTH);
    }

    parents[at / 64] &= (UINT64_C(1) << at % 64) - 1;
    run->slot += at * stride;
    span_run_commit(run, at, parents);
}

INLINE void decode_any_shape(struct span_run *run)
{
    enum shape shape = shape_at(run->slot);
    if (shape == CLOSED)
        decode(run, CLOSED);
    else if (shape == WITH_VALUES)
        decode(run, WITH_VALUES);
    else
        decode(run, BEGUN_AND_ENDED);
}

#endif
