/* Decoding GT_SPAN records four at a time, with the same results as span_runs.c. */
#include "source/span_runs.h"

#if SPAN_RUNS_HAVE_VECTORS

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define ALL(value) _mm256_set1_epi64x((long long)(value))

enum { WIDTH = 4, IN_ORDER = 0xd8, ONE_PLACE_UP = 0x93 };

/* Added to 1.5 * 2^52, an integer nearer zero than this is a double's low bits. */
static const int64_t CONVERTIBLE = INT64_C(1) << 51;

/* As view_length_ns. AVX2 has no conversion between 64-bit integers and doubles. */
AVX2 static inline __m256i to_ns(__m256i ticks, __m256d ns_per_tick)
{
    const __m256d bias = _mm256_set1_pd(0x1.8p52);
    __m256d real = _mm256_sub_pd(
        _mm256_castsi256_pd(_mm256_add_epi64(ticks, _mm256_castpd_si256(bias))), bias);
    real =
        _mm256_round_pd(_mm256_mul_pd(real, ns_per_tick), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    return _mm256_sub_epi64(_mm256_castpd_si256(_mm256_add_pd(real, bias)),
                            _mm256_castpd_si256(bias));
}

AVX2 static inline void store(int64_t *out, __m256i values)
{
    _mm256_storeu_si256((__m256i *)out, values);
}

/* Ticks here count from the view's origin. */
AVX2 static void decode(struct span_run *run)
{
    const struct clock_view view = *run->view;
    const struct gt_record *slots = run->slot;
    const uint32_t *sites = run->sites;
    const size_t most = (size_t)(run->end - slots);
    const __m256i payload = ALL(GT_PAYLOAD_MASK);
    const __m256i half_range = ALL(INT64_C(1) << (GT_PAYLOAD_BITS - 1));
    const __m256i unwrapper = _mm256_sub_epi64(half_range, ALL(view.origin.ticks));
    const __m256i latest = ALL(view.latest_ticks - view.origin.ticks);
    const __m256i first_top = ALL(run->lap);
    const __m256i second_top = ALL(run->lap << 4 | GT_RECORD_SPAN);
    const __m256d ns_per_tick = _mm256_set1_pd(view.ns_per_tick);
    const __m256i origin = ALL(view.origin.ticks);

    const __m256i earliest = ALL(view.earliest_ticks - view.origin.ticks);
    const ptrdiff_t ahead_bytes = run->ahead_bytes;

    struct columns *columns = run->columns;
    int64_t *starts = &run->pending->starts[run->pending->count];
    int64_t *lengths = &run->pending->lengths[run->pending->count];
    __m256i overlaps = ALL(0);
    __m256i previous_end = ALL(run->reached - view.origin.ticks);

    size_t done = 0;
    for (size_t at = run->count; done + WIDTH <= most; done += WIDTH, at += WIDTH) {
        span_run_prefetch(&slots[done], ahead_bytes);

        /* Volatile, so that the writer's memory is read once. */
        __m256i low = *(const volatile __m256i_u *)&slots[done];
        __m256i high = *(const volatile __m256i_u *)&slots[done + 2];
        __m256i first = _mm256_permute4x64_epi64(_mm256_unpacklo_epi64(low, high), IN_ORDER);
        __m256i second = _mm256_permute4x64_epi64(_mm256_unpackhi_epi64(low, high), IN_ORDER);

        __m256i end = _mm256_sub_epi64(_mm256_add_epi64(second, unwrapper) & payload, half_range);
        __m256i length = _mm256_sub_epi64(second, first) & payload;
        __m256i start = _mm256_sub_epi64(end, length);
        __m256i rotated = _mm256_permute4x64_epi64(end, ONE_PLACE_UP);
        __m256i reached = _mm256_blend_epi32(rotated, previous_end, 3);

        __m256i wrong = (_mm256_srli_epi64(first, GT_LAP_SHIFT) ^ first_top) |
                        (_mm256_srli_epi64(second, GT_LAP_SHIFT - 4) ^ second_top) |
                        _mm256_cmpgt_epi64(end, latest) | _mm256_cmpgt_epi64(reached, end) |
                        _mm256_cmpgt_epi64(earliest, start);
        if (!_mm256_testz_si256(wrong, wrong))
            break;

        __m256i site = (_mm256_srli_epi64(first, GT_PAYLOAD_BITS) & ALL(GT_HALF_LABEL_MASK)) |
                       (_mm256_srli_epi64(second, GT_PAYLOAD_BITS - GT_HALF_LABEL_BITS) &
                        ALL(GT_SITE_OVERFLOW & ~GT_HALF_LABEL_MASK));
        __m128i numbers = _mm_setr_epi32((int)sites[site[0]], (int)sites[site[1]],
                                         (int)sites[site[2]], (int)sites[site[3]]);
        numbers = _mm_sub_epi32(numbers, _mm_set1_epi32(1));
        if (_mm_movemask_ps(_mm_castsi128_ps(numbers)))
            break;

        previous_end = rotated;
        overlaps |= _mm256_cmpgt_epi64(reached, start);
        store(&starts[done], _mm256_add_epi64(start, origin));
        store(&lengths[done], length);

        __m256i duration_ns = to_ns(length, ns_per_tick);
        __m256i end_ns = _mm256_add_epi64(ALL(view.origin.ns), to_ns(end, ns_per_tick));
        store(&columns->times_ns[at], _mm256_sub_epi64(end_ns, duration_ns));
        store(&columns->durations_ns[at], duration_ns);
        _mm_storeu_si128((__m128i *)&columns->sites[at], numbers);
    }

    run->slot += done;
    span_run_keep(run, done, !_mm256_testz_si256(overlaps, overlaps));
}

bool span_run_decode_avx2(struct span_run *run)
{
    /* Every time that the loop accepts lies in this range, so its ticks and nanoseconds convert. */
    int64_t from = MIN(run->view->earliest_ticks, run->view->origin.ticks);
    double range =
        ((double)run->view->latest_ticks - (double)from) * MAX(run->view->ns_per_tick, 1);

    bool can = range < (double)CONVERTIBLE && __builtin_cpu_supports("avx2");
    if (can)
        decode(run);
    return can;
}

#else

bool span_run_decode_avx2(struct span_run *run)
{
    (void)run;
    return false;
}

#endif
