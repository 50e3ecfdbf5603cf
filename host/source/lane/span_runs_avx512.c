/* The primitives of the decoder's vector loop for AVX-512; span_vectors.h says what each does. */
#include "source/lane/span_runs.h"

#if SPAN_RUNS_HAVE_VECTORS

#include "base/simd.h"

#define WIDTH 16
#define WITH_VECTORS WITH_AVX512
typedef __mmask16 mask;
#include "source/lane/span_vectors.h"

static const words EVEN = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};

INLINE words pick(words low, words high, words indexes)
{
    return (words)_mm512_permutex2var_epi32((__m512i)low, (__m512i)indexes, (__m512i)high);
}

/* Loads the first `count` of four records. */
INLINE words load_four(const struct gt_record *slot, ptrdiff_t count)
{
    __m512i records = count >= 4 ? _mm512_loadu_si512(slot)
                                 : _mm512_maskz_loadu_epi64((1 << 2 * MAX(count, 0)) - 1, slot);
    __asm__ volatile("" : "+v"(records)); /* so that the writer's memory is read only once */
    return (words)records;
}

INLINE struct records load_sixteen(const struct gt_record *slot, ptrdiff_t count)
{
    words a = load_four(slot, count);
    words b = load_four(slot + 4, count - 4);
    words c = load_four(slot + 8, count - 8);
    words d = load_four(slot + 12, count - 12);

    words lows[] = {pick(a, b, EVEN), pick(c, d, EVEN)};
    words highs[] = {pick(a, b, EVEN + 1), pick(c, d, EVEN + 1)};
    return (struct records){pick(lows[0], lows[1], EVEN), pick(highs[0], highs[1], EVEN),
                            pick(lows[0], lows[1], EVEN + 1), pick(highs[0], highs[1], EVEN + 1)};
}

INLINE struct records pick_records(struct records low, struct records high, words indexes)
{
    return (struct records){pick(low.first_low, high.first_low, indexes),
                            pick(low.first_high, high.first_high, indexes),
                            pick(low.second_low, high.second_low, indexes),
                            pick(low.second_high, high.second_high, indexes)};
}

INLINE void load_records(const struct gt_record *slot, size_t count, enum shape shape,
                         struct records *first, struct records *last)
{
    struct records low = load_sixteen(slot, (ptrdiff_t)(count * shape_records(shape)));
    *first = *last = low;
    if (shape != CLOSED) {
        struct records high = load_sixteen(slot + WIDTH, 2 * (ptrdiff_t)count - WIDTH);
        *first = pick_records(low, high, EVEN);
        *last = pick_records(low, high, EVEN + 1);
    }
}

INLINE words look_up(const uint32_t *numbers, words sites)
{
    if (LIKELY(!_mm512_test_epi32_mask((__m512i)sites, _mm512_set1_epi32(-2 * WIDTH))))
        return pick((words)_mm512_loadu_si512(numbers), (words)_mm512_loadu_si512(numbers + WIDTH),
                    sites);
    return (words)_mm512_i32gather_epi32((__m512i)sites, numbers, sizeof *numbers);
}

INLINE words shift_in(words earlier, words later)
{
    return (words)_mm512_alignr_epi32((__m512i)later, (__m512i)earlier, WIDTH - 1);
}

INLINE words multiply_high(words left, uint32_t right, uint64_t offset)
{
    __m512i factor = _mm512_set1_epi32((int)right);
    __m512i offsets = _mm512_set1_epi64((long long)offset);
    __m512i even = _mm512_add_epi64(_mm512_mul_epu32((__m512i)left, factor), offsets);
    __m512i odd = _mm512_add_epi64(
        _mm512_mul_epu32(_mm512_shuffle_epi32((__m512i)left, _MM_PERM_DDBB), factor), offsets);
    return (words)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB);
}

INLINE void store_halves(uint64_t *numbers, words low, words high)
{
    const words pairs = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    _mm512_storeu_si512(numbers, (__m512i)pick(low, high, pairs));
    _mm512_storeu_si512(numbers + 8, (__m512i)pick(low, high, pairs + 8));
}

INLINE mask where_zero(words values)
{
    return _mm512_testn_epi32_mask((__m512i)values, (__m512i)values);
}

INLINE mask and_at_most(mask so_far, words low, words high)
{
    return _mm512_mask_cmple_epu32_mask(so_far, (__m512i)low, (__m512i)high);
}

INLINE unsigned mask_bits(mask which)
{
    return which;
}

WITH_AVX512 void span_run_decode_avx512(struct span_run *run)
{
    decode_any_shape(run);
}

#endif
