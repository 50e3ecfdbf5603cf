/* Decoding plain spans eight at a time, with the same results as plain_spans.c. */
#include "source/plain_spans.h"

#if PLAIN_SPANS_HAS_VECTORS

#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512dq,avx512vl")))
#define ALL(value) _mm512_set1_epi64((long long)(value))

enum { WIDTH = 8 };

/* As view_length_ns. */
AVX512 static inline __m512i to_ns(__m512i ticks, __m512d ns_per_tick)
{
    return _mm512_cvttpd_epi64(_mm512_cvtepi64_pd(ticks) * ns_per_tick);
}

/* A gather would take longer than all the rest. The first 32 sites fit in two registers. */
AVX512 static inline __m256i look_up(const uint32_t *sites, __m512i site)
{
    if (!_mm512_test_epi64_mask(site, ALL(~UINT64_C(31))))
        return _mm512_cvtepi64_epi32(_mm512_permutex2var_epi32(_mm512_loadu_si512(sites), site,
                                                               _mm512_loadu_si512(sites + 16)));

    volatile __m512i each = site;
    return _mm256_setr_epi32((int)sites[each[0]], (int)sites[each[1]], (int)sites[each[2]],
                             (int)sites[each[3]], (int)sites[each[4]], (int)sites[each[5]],
                             (int)sites[each[6]], (int)sites[each[7]]);
}

/* Ticks here count from the view's origin. */
AVX512 static void decode(struct plain_spans *spans)
{
    const struct clock_view view = *spans->view;
    const struct gt_record *slots = spans->slot;
    const uint32_t *sites = spans->sites;
    const size_t most = (size_t)(spans->end - slots);
    const __m512i firsts = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
    const __m512i payload = ALL(GT_PAYLOAD_MASK);
    const __m512i half_range = ALL(INT64_C(1) << (GT_PAYLOAD_BITS - 1));
    const __m512i unwrapper = half_range - ALL(view.origin.ticks);
    const __m512i latest = ALL(view.latest_ticks - view.origin.ticks);
    const __m512i first_top = ALL(spans->lap);
    const __m512i second_top = ALL(spans->lap << 4 | GT_RECORD_SPAN);
    const __m512d ns_per_tick = _mm512_set1_pd(view.ns_per_tick);

    struct plain_room *room = spans->room;
    int64_t *starts = &room->starts[room->start_count];
    int64_t *lengths = &room->lengths[room->start_count];
    __m512i previous_end = ALL(spans->reached - view.origin.ticks);

    size_t done = 0;
    for (size_t at = spans->count; done + WIDTH <= most; done += WIDTH, at += WIDTH) {
        plain_spans_prefetch(&slots[done]);
        plain_spans_prefetch(&slots[done + WIDTH / 2]);

        /* Volatile, so that the writer's memory is read once. */
        __m512i low = *(const volatile __m512i_u *)&slots[done];
        __m512i high = *(const volatile __m512i_u *)&slots[done + WIDTH / 2];
        __m512i first = _mm512_permutex2var_epi64(low, firsts, high);
        __m512i second = _mm512_permutex2var_epi64(low, firsts + 1, high);

        __m512i end = (_mm512_add_epi64(second, unwrapper) & payload) - half_range;
        __m512i length = _mm512_sub_epi64(second, first) & payload;
        __m512i start = end - length;

        __m512i site = (_mm512_srli_epi64(first, GT_PAYLOAD_BITS) & ALL(GT_HALF_LABEL_MASK)) |
                       (_mm512_srli_epi64(second, GT_PAYLOAD_BITS - GT_HALF_LABEL_BITS) &
                        ALL(GT_SITE_OVERFLOW & ~GT_HALF_LABEL_MASK));
        __m256i numbers = look_up(sites, site);

        __mmask8 right = _mm512_cmpeq_epi64_mask(_mm512_srli_epi64(first, GT_LAP_SHIFT), first_top);
        right = _mm512_mask_cmpeq_epi64_mask(right, _mm512_srli_epi64(second, GT_LAP_SHIFT - 4),
                                             second_top);
        right = _mm512_mask_cmple_epi64_mask(right, end, latest);
        right = _mm512_mask_cmple_epi64_mask(
            right, _mm512_alignr_epi64(end, previous_end, WIDTH - 1), start);
        if (_mm256_mask_test_epi32_mask(right, numbers, numbers) != UINT8_MAX)
            break;

        previous_end = end;
        _mm512_storeu_si512(&starts[done], start + ALL(view.origin.ticks));
        _mm512_storeu_si512(&lengths[done], length);

        __m512i duration_ns = to_ns(length, ns_per_tick);
        __m512i end_ns = ALL(view.origin.ns) + to_ns(end, ns_per_tick);
        _mm512_storeu_si512(&room->columns.times_ns[at], end_ns - duration_ns);
        _mm512_storeu_si512(&room->columns.durations_ns[at], duration_ns);
        _mm256_storeu_si256((__m256i *)&room->columns.sites[at],
                            _mm256_sub_epi32(numbers, _mm256_set1_epi32(1)));
    }

    spans->reached = previous_end[WIDTH - 1] + view.origin.ticks;
    spans->slot += done;
    spans->count += done;
    room->start_count += done;
}

/* CPUs from before VBMI2 slow the whole core down after a 512-bit multiplication. */
bool plain_spans_decode_avx512(struct plain_spans *spans)
{
    bool can = __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
    if (can)
        decode(spans);
    return can;
}

#else

bool plain_spans_decode_avx512(struct plain_spans *spans)
{
    (void)spans;
    return false;
}

#endif
