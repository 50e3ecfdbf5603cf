/* Decodes sixteen spans of one shape at a time with AVX-512, with the same results as span_runs.c.
 * Masks let it stop at any span, so no tail is left over. */
#include "source/lane/span_runs.h"

#if SPAN_RUNS_HAVE_VECTORS

#include "base/simd.h"

#define WIDTH 16
#define WITH_VECTORS WITH_AVX512
#include "source/lane/span_vectors.h"

#define INLINE WITH_AVX512 ALWAYS_INLINE

enum { ALL_LANES = 0xffff };

/* Loads the first `count` of four records, and touches no memory beyond them. */
INLINE __m512i load_four(const struct gt_record *slot, ptrdiff_t count)
{
    __m512i records = count >= 4 ? _mm512_loadu_si512(slot)
                                 : _mm512_maskz_loadu_epi64((1 << 2 * MAX(count, 0)) - 1, slot);
    __asm__ volatile("" : "+v"(records)); /* so that the writer's memory is read only once */
    return records;
}

INLINE __m512i pick(__m512i low, __m512i high, words indexes)
{
    return _mm512_permutex2var_epi32(low, (__m512i)indexes, high);
}

static const words EVEN = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};

INLINE struct records load(const struct gt_record *slot, ptrdiff_t count)
{
    __m512i a = load_four(slot, count);
    __m512i b = load_four(slot + 4, count - 4);
    __m512i c = load_four(slot + 8, count - 8);
    __m512i d = load_four(slot + 12, count - 12);

    __m512i lows[] = {pick(a, b, EVEN), pick(c, d, EVEN)};
    __m512i highs[] = {pick(a, b, EVEN + 1), pick(c, d, EVEN + 1)};
    return (struct records){
        (words)pick(lows[0], lows[1], EVEN), (words)pick(highs[0], highs[1], EVEN),
        (words)pick(lows[0], lows[1], EVEN + 1), (words)pick(highs[0], highs[1], EVEN + 1)};
}

INLINE struct records every_other(struct records low, struct records high, words indexes)
{
    return (struct records){
        (words)pick((__m512i)low.first_low, (__m512i)high.first_low, indexes),
        (words)pick((__m512i)low.first_high, (__m512i)high.first_high, indexes),
        (words)pick((__m512i)low.second_low, (__m512i)high.second_low, indexes),
        (words)pick((__m512i)low.second_high, (__m512i)high.second_high, indexes)};
}

INLINE struct spans load_spans(const struct gt_record *slot, ptrdiff_t count, enum shape shape,
                               uint32_t high_bits)
{
    struct records low = load(slot, count * shape_records(shape));
    if (shape == CLOSED)
        return spans_of(low, low, shape, high_bits);

    struct records high = load(slot + WIDTH, 2 * count - WIDTH);
    return spans_of(every_other(low, high, EVEN), every_other(low, high, EVEN + 1), shape,
                    high_bits);
}

/* Returns the low 32 bits of ticks * whole + (ticks * fraction + offset >> 32), which is what
 * epoch_length_ns and epoch_time_ns work out. */
INLINE __m512i to_ns(words ticks, const struct epoch *epoch, uint64_t offset)
{
    __m512i fraction = _mm512_set1_epi32((int)epoch->fraction_ns);
    __m512i even = _mm512_mul_epu32((__m512i)ticks, fraction) + (long long)offset;
    __m512i odd = _mm512_mul_epu32(_mm512_shuffle_epi32((__m512i)ticks, _MM_PERM_DDBB), fraction) +
                  (long long)offset;
    return (__m512i)(ticks * epoch->whole_ns +
                     (words)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB));
}

/* Returns each site's number in the catalog + 1, or 0. */
INLINE __m512i look_up(const uint32_t *numbers, __m512i low, __m512i high, words sites)
{
    if (LIKELY(!_mm512_test_epi32_mask((__m512i)sites, _mm512_set1_epi32(-2 * WIDTH))))
        return pick(low, high, sites);
    return _mm512_i32gather_epi32((__m512i)sites, numbers, sizeof *numbers);
}

INLINE void store_values(uint64_t *values, const struct spans *spans, __mmask16 taken)
{
    const words pairs = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    __m512i value = (__m512i)spans->value;
    __m512i flag = (__m512i)spans->has_value;
    _mm512_mask_storeu_epi64(values, (__mmask8)taken, pick(value, flag, pairs));
    _mm512_mask_storeu_epi64(values + 8, (__mmask8)(taken >> 8), pick(value, flag, pairs + 8));
}

/* Returns a bit for each span that the fast path may take. `previous` has the end before each. */
INLINE __mmask16 check(const struct spans *spans, const struct epoch *epoch, __m512i previous,
                       __m512i numbers)
{
    __m512i start = (__m512i)spans->start;
    __m512i end = (__m512i)spans->end;
    __mmask16 valid = _mm512_testn_epi32_mask((__m512i)spans->wrong, (__m512i)spans->wrong);
    valid = _mm512_mask_cmpge_epu32_mask(valid, start, _mm512_set1_epi32((int)epoch->earliest));
    valid = _mm512_mask_cmple_epu32_mask(valid, end, _mm512_set1_epi32((int)epoch->latest));
    valid = _mm512_mask_cmple_epu32_mask(valid, _mm512_max_epu32(previous, start), end);
    return _mm512_mask_test_epi32_mask(valid, numbers, numbers);
}

INLINE void store(const struct span_run *run, size_t at, const struct spans *spans, __m512i numbers,
                  uint64_t offset, enum shape shape, __mmask16 taken, uint32_t *starts,
                  uint32_t *ends)
{
    struct columns *columns = run->columns;
    size_t index = run->count + at;
    _mm512_mask_storeu_epi32(&starts[at], taken, (__m512i)spans->start);
    _mm512_mask_storeu_epi32(&ends[at], taken, (__m512i)spans->end);
    _mm512_mask_storeu_epi32(&columns->sites[index], taken, (__m512i)((words)numbers - 1));
    _mm512_mask_storeu_epi32(&columns->ends_ns[index], taken,
                             to_ns(spans->end, &run->epoch, offset));
    _mm512_mask_storeu_epi32(&columns->durations_ns[index], taken,
                             to_ns(spans->end - spans->start, &run->epoch, 0));
    if (shape != CLOSED) {
        store_values(&columns->values[index], spans, taken);
        columns->has_values |=
            shape == WITH_VALUES || _mm512_mask_test_epi32_mask(taken, (__m512i)spans->has_value,
                                                                (__m512i)spans->has_value);
    }
}

INLINE void decode(struct span_run *run, enum shape shape)
{
    const struct span_run local = span_run_copy(run);
    const size_t stride = shape_records(shape);
    const size_t most = MIN((size_t)(local.end - local.slot) / stride, BATCH_EVENTS - local.count);
    const uint64_t offset = span_run_offset(&local);
    const __m512i low_numbers = _mm512_loadu_si512(local.sites);
    const __m512i high_numbers = _mm512_loadu_si512(local.sites + WIDTH);
    uint32_t *starts = local.pending->starts + local.pending->count;
    uint32_t *ends = pending_ends(local.pending) + local.pending->count;

    uint64_t parents[BATCH_EVENTS / 64 + 1] = {0};
    __m512i earlier_ends = _mm512_set1_epi32((int)local.last_end);
    size_t at = 0;
    for (;; at += WIDTH) {
        const struct gt_record *slot = local.slot + at * stride;
#pragma GCC unroll 8
        for (size_t line = 0; line < WIDTH * stride; line += 4)
            lookahead_prefetch(slot + line, local.ahead_bytes);

        /* Records that are not loaded are zeros, and so have the wrong lap. */
        struct spans spans =
            LIKELY(at + WIDTH <= most)
                ? load_spans(slot, WIDTH, shape, local.epoch.high_bits)
                : load_spans(slot, (ptrdiff_t)(most - at), shape, local.epoch.high_bits);
        __m512i previous = _mm512_alignr_epi32((__m512i)spans.end, earlier_ends, WIDTH - 1);
        __m512i numbers = look_up(local.sites, low_numbers, high_numbers, spans.site);
        __mmask16 valid = check(&spans, &local.epoch, previous, numbers);
        __mmask16 are_parents = _mm512_cmplt_epu32_mask((__m512i)spans.start, previous);
        earlier_ends = (__m512i)spans.end;

        if (UNLIKELY(valid != ALL_LANES)) {
            valid &= (__mmask16) ~(valid + 1);
            store(&local, at, &spans, numbers, offset, shape, valid, starts, ends);
            memcpy((char *)parents + at / 8, &(__mmask16){are_parents & valid}, sizeof are_parents);
            at += (size_t)__builtin_popcount(valid);
            break;
        }
        store(&local, at, &spans, numbers, offset, shape, ALL_LANES, starts, ends);
        memcpy((char *)parents + at / 8, &are_parents, sizeof are_parents);
    }

    run->slot += at * stride;
    span_run_commit(run, at, parents);
}

WITH_AVX512 void span_run_decode_avx512(struct span_run *run)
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
