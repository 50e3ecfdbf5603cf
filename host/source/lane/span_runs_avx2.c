/* Decodes eight spans of one shape at a time with AVX2, with the same results as span_runs.c. The
 * work is split into two short loops, whose iterations a CPU can overlap. */
#include "source/lane/span_runs.h"

#if SPAN_RUNS_HAVE_VECTORS

#include "base/simd.h"

#define ALL(value) _mm256_set1_epi32((int)(value))

#define WIDTH 8
#define WITH_VECTORS WITH_AVX2
#include "source/lane/span_vectors.h"

enum { BLOCK_SPANS = 256 };

/* The empty assembly keeps the compiler from reading the writer's memory a second time. */
WITH_AVX2 static inline __m256i load_two(const struct gt_record *low, const struct gt_record *high)
{
    __m256i both = _mm256_loadu2_m128i((const __m128i_u *)high, (const __m128i_u *)low);
    __asm__ volatile("" : "+x"(both));
    return both;
}

WITH_AVX2 ALWAYS_INLINE struct records load(const struct gt_record *slot, size_t stride)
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

/* What unpack passes to convert. The starts and ends are appended to the pending spans instead. */
struct block {
    __m256i site_bits; /* the bitwise OR of the sites */
    uint32_t sites[BLOCK_SPANS];
    uint32_t values[BLOCK_SPANS];
    uint32_t has_values[BLOCK_SPANS];
};

WITH_AVX2 static inline __m256i load_words(const void *from)
{
    return _mm256_loadu_si256(from);
}

WITH_AVX2 static inline __m256i load_four(const uint32_t *from)
{
    return _mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i_u *)from));
}

WITH_AVX2 static inline void store(void *out, __m256i values)
{
    _mm256_storeu_si256(out, values);
}

WITH_AVX2 static inline bool is_zero(__m256i bits)
{
    return _mm256_testz_si256(bits, bits);
}

/* The first loop. Returns how many spans have arrived, and have that shape. */
WITH_AVX2 ALWAYS_INLINE size_t unpack(const struct span_run *run, enum shape shape,
                                      struct block *block)
{
    const size_t stride = shape_records(shape);
    const size_t most =
        MIN((size_t)(run->end - run->slot) / stride, MIN(BATCH_EVENTS - run->count, BLOCK_SPANS));
    const struct gt_record *slots = run->slot;
    const ptrdiff_t ahead_bytes = run->ahead_bytes;
    const uint32_t high_bits = run->epoch.high_bits;

    uint32_t *starts = run->pending->starts + run->pending->count;
    uint32_t *ends = pending_ends(run->pending) + run->pending->count;

    __m256i site_bits = ALL(0);
    size_t at = 0;
    for (; at + WIDTH <= most; at += WIDTH) {
        const struct gt_record *slot = slots + at * stride;
        for (size_t line = 4; line < WIDTH * stride; line += 4)
            lookahead_prefetch(slot + line, ahead_bytes);

        struct records first = load(slot, stride);
        struct spans spans =
            spans_of(first, shape == CLOSED ? first : load(slot + 1, stride), shape, high_bits);
        if (!is_zero((__m256i)spans.wrong))
            break;

        site_bits |= (__m256i)spans.site;
        store(&starts[at], (__m256i)spans.start);
        store(&ends[at], (__m256i)spans.end);
        store(&block->sites[at], (__m256i)spans.site);
        if (shape != CLOSED) {
            store(&block->values[at], (__m256i)spans.value);
            store(&block->has_values[at], (__m256i)spans.has_value);
        }
    }
    block->site_bits = site_bits;
    return at;
}

/* Returns each site's number in the catalog + 1, or 0. `most` is greater than any of the sites. A
 * gather instruction would take longer than all the rest. */
WITH_AVX2 ALWAYS_INLINE __m256i look_up(const uint32_t *numbers, const uint32_t *sites,
                                        uint32_t most)
{
    if (most > 2 * WIDTH)
        return _mm256_setr_epi32((int)numbers[sites[0]], (int)numbers[sites[1]],
                                 (int)numbers[sites[2]], (int)numbers[sites[3]],
                                 (int)numbers[sites[4]], (int)numbers[sites[5]],
                                 (int)numbers[sites[6]], (int)numbers[sites[7]]);

    __m256i site = load_words(sites);
    __m256i low = _mm256_permutevar8x32_epi32(load_words(numbers), site);
    if (most <= WIDTH)
        return low;
    return _mm256_blendv_epi8(low, _mm256_permutevar8x32_epi32(load_words(numbers + WIDTH), site),
                              _mm256_cmpgt_epi32(site, ALL(WIDTH - 1)));
}

/* Returns a vector that is not zero where a word of `early` is greater than that of `late`. */
WITH_AVX2 static inline __m256i out_of_order(__m256i early, __m256i late)
{
    return _mm256_max_epu32(early, late) ^ late;
}

/* Returns the low 32 bits of ticks * whole + (ticks * fraction + offset >> 32), which is what
 * epoch_length_ns and epoch_time_ns work out. */
WITH_AVX2 static inline __m256i to_ns(__m256i ticks, __m256i whole, __m256i fraction,
                                      __m256i offset)
{
    __m256i even = _mm256_mul_epu32(ticks, fraction) + offset;
    __m256i odd = _mm256_mul_epu32(_mm256_shuffle_epi32(ticks, 0xf5), fraction) + offset;
    return _mm256_add_epi32(_mm256_mullo_epi32(ticks, whole),
                            _mm256_blend_epi32(_mm256_shuffle_epi32(even, 0xf5), odd, 0xaa));
}

/* The second loop, which puts `count` spans into the columns. It returns false unless they all
 * have valid times, end in order and have known sites. It also prefetches the next records, since
 * it would leave the memory idle. */
WITH_AVX2 ALWAYS_INLINE bool convert(const struct span_run *run, const struct block *block,
                                     size_t count, size_t stride, uint32_t most_sites,
                                     uint64_t *parents)
{
    const struct span_run local = span_run_copy(run);
    const __m256i whole = ALL(local.epoch.whole_ns);
    const __m256i fraction = ALL(local.epoch.fraction_ns);
    const __m256i offset = _mm256_set1_epi64x((long long)span_run_offset(&local));
    const uint32_t *starts = local.pending->starts + local.pending->count;
    const uint32_t *ends = pending_ends(local.pending) + local.pending->count;
    const struct gt_record *slot = local.slot;

    __m256i wrong = ALL(0);
    __m256i least_start = ALL(-1);
    __m256i least_number = ALL(-1);
    for (size_t at = 0; at < count; at += WIDTH, slot += WIDTH * stride) {
        lookahead_prefetch(slot, local.ahead_bytes);

        __m256i start = load_words(starts + at);
        __m256i end = load_words(ends + at);
        __m256i later = _mm256_max_epu32(load_words(ends + at - 1), start);
        __m256i number = look_up(local.sites, &block->sites[at], most_sites);
        wrong |= out_of_order(later, end);
        least_start = _mm256_min_epu32(least_start, start);
        least_number = _mm256_min_epu32(least_number, number);

        __m256i follows = _mm256_cmpeq_epi32(later, start);
        ((uint8_t *)parents)[at / WIDTH] = (uint8_t)~_mm256_movemask_ps((__m256)follows);
        store(&local.columns->sites[local.count + at], _mm256_add_epi32(number, ALL(-1)));
        store(&local.columns->ends_ns[local.count + at], to_ns(end, whole, fraction, offset));
        store(&local.columns->durations_ns[local.count + at],
              to_ns(_mm256_sub_epi32(end, start), whole, fraction, ALL(0)));
    }
    return ends[count - 1] <= local.epoch.latest &&
           is_zero(wrong | out_of_order(ALL(local.epoch.earliest), least_start) |
                   _mm256_cmpeq_epi32(least_number, ALL(0)));
}

/* Returns how many of the block's spans went into the columns. Spans that fail are rare, so the
 * first of them is found by trying again with fewer. */
WITH_AVX2 static size_t convert_block(const struct span_run *run, const struct block *block,
                                      size_t count, size_t stride, uint64_t *parents)
{
    for (; count; count = count / 2 / WIDTH * WIDTH) {
        if (is_zero(block->site_bits & ALL(-WIDTH))
                ? convert(run, block, count, stride, WIDTH, parents)
            : is_zero(block->site_bits & ALL(-2 * WIDTH))
                ? convert(run, block, count, stride, 2 * WIDTH, parents)
                : convert(run, block, count, stride, LANE_SITES, parents))
            break;
        memset(parents, 0, BLOCK_SPANS / 8);
    }
    return count;
}

WITH_AVX2 static void keep_values(const struct span_run *run, const struct block *block,
                                  size_t count)
{
    _Static_assert(COLUMNS_HAS_VALUE >> 32 == 1, "the flag is the high word");
    uint64_t *values = &run->columns->values[run->count];
    __m256i any = ALL(0);
    for (size_t at = 0; at < count; at += WIDTH / 2) {
        __m256i flags = _mm256_slli_epi64(load_four(&block->has_values[at]), 32);
        store(&values[at], flags | load_four(&block->values[at]));
        any |= flags;
    }
    run->columns->has_values |= !is_zero(any);
}

WITH_AVX2 ALWAYS_INLINE void decode(struct span_run *run, enum shape shape)
{
    const size_t stride = shape_records(shape);
    struct block block;
    for (bool has_more = true; has_more;) {
        uint64_t parents[BLOCK_SPANS / 64] = {0};
        pending_ends(run->pending)[(ptrdiff_t)run->pending->count - 1] = run->last_end;
        size_t unpacked = unpack(run, shape, &block);
        size_t count = convert_block(run, &block, unpacked, stride, parents);
        has_more = count == BLOCK_SPANS || (count && count < unpacked);
        if (shape != CLOSED)
            keep_values(run, &block, count);
        run->slot += count * stride;
        span_run_commit(run, count, parents);
    }
}

WITH_AVX2 void span_run_decode_avx2(struct span_run *run)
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
