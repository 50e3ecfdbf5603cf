/* The primitives of the decoder's vector loop for AVX2; span_vectors.h says what each does. */
#include "source/lane/span_runs.h"

#if SPAN_RUNS_HAVE_VECTORS

#include "base/simd.h"

#define WIDTH 8
#define WITH_VECTORS WITH_AVX2
typedef __m256i mask;
#include "source/lane/span_vectors.h"

/* The empty assembly keeps the compiler from reading the writer's memory a second time. */
INLINE __m256i load_two(const struct gt_record *low, const struct gt_record *high)
{
    __m256i both = _mm256_loadu2_m128i((const __m128i_u *)high, (const __m128i_u *)low);
    __asm__ volatile("" : "+x"(both));
    return both;
}

INLINE struct records load_eight(const struct gt_record *slot, size_t stride)
{
    __m256i a = load_two(slot, slot + 4 * stride);
    __m256i b = load_two(slot + stride, slot + 5 * stride);
    __m256i c = load_two(slot + 2 * stride, slot + 6 * stride);
    __m256i d = load_two(slot + 3 * stride, slot + 7 * stride);

    __m256i firsts[] = {_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d)};
    __m256i seconds[] = {_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)};
    return (struct records){(words)_mm256_unpacklo_epi64(firsts[0], firsts[1]),
                            (words)_mm256_unpackhi_epi64(firsts[0], firsts[1]),
                            (words)_mm256_unpacklo_epi64(seconds[0], seconds[1]),
                            (words)_mm256_unpackhi_epi64(seconds[0], seconds[1])};
}

INLINE void load_records(const struct gt_record *slot, size_t count, enum shape shape,
                         struct records *first, struct records *last)
{
    *first = *last = count < WIDTH ? (struct records){0} : load_eight(slot, shape_records(shape));
    if (count == WIDTH && shape != CLOSED)
        *last = load_eight(slot + 1, 2);
}

INLINE __m256i permute(const uint32_t *numbers, words indexes)
{
    return _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)numbers), (__m256i)indexes);
}

/* A gather instruction would take longer than all the rest of the loop. */
INLINE words look_up(const uint32_t *numbers, words sites)
{
    if (LIKELY(_mm256_testz_si256((__m256i)sites, _mm256_set1_epi32(-2 * WIDTH))))
        return (words)_mm256_blendv_ps((__m256)permute(numbers, sites),
                                       (__m256)permute(numbers + WIDTH, sites),
                                       (__m256)(sites << 28));
    return (words){numbers[sites[0]], numbers[sites[1]], numbers[sites[2]], numbers[sites[3]],
                   numbers[sites[4]], numbers[sites[5]], numbers[sites[6]], numbers[sites[7]]};
}

INLINE words shift_in(words earlier, words later)
{
    __m256i middle = _mm256_permute2x128_si256((__m256i)earlier, (__m256i)later, 0x21);
    return (words)_mm256_alignr_epi8((__m256i)later, middle, 12);
}

INLINE words multiply_high(words left, uint32_t right, uint64_t offset)
{
    __m256i factor = _mm256_set1_epi32((int)right);
    __m256i offsets = _mm256_set1_epi64x((long long)offset);
    __m256i even = _mm256_add_epi64(_mm256_mul_epu32((__m256i)left, factor), offsets);
    __m256i odd = _mm256_add_epi64(
        _mm256_mul_epu32(_mm256_shuffle_epi32((__m256i)left, 0xf5), factor), offsets);
    return (words)_mm256_blend_epi32(_mm256_shuffle_epi32(even, 0xf5), odd, 0xaa);
}

INLINE void store_halves(uint64_t *numbers, words low, words high)
{
    __m128i_u *out = (__m128i_u *)numbers;
    _mm256_storeu2_m128i(out + 2, out, _mm256_unpacklo_epi32((__m256i)low, (__m256i)high));
    _mm256_storeu2_m128i(out + 3, out + 1, _mm256_unpackhi_epi32((__m256i)low, (__m256i)high));
}

INLINE mask where_zero(words values)
{
    return (mask)(values == 0);
}

INLINE mask and_at_most(mask so_far, words low, words high)
{
    return so_far & (mask)(low <= high);
}

INLINE unsigned mask_bits(mask which)
{
    return (unsigned)_mm256_movemask_ps((__m256)which);
}

WITH_AVX2 void span_run_decode_avx2(struct span_run *run)
{
    decode_any_shape(run);
}

#endif
