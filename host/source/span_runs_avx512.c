/* Decoding eight records at a time, with the same results as span_runs.c. A begin is taken only
 * with its end right after it. */
#include "source/span_runs.h"

#if SPAN_RUNS_HAVE_VECTORS

#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512dq,avx512vl,popcnt")))
#define ALL(value) _mm512_set1_epi64((long long)(value))

enum { WIDTH = 8, EVERY = 0xff, LAST = 0x80 };

struct records {
    __m512i first;
    __m512i second;
    __m512i site;
    __m512i kind; /* below the lap */
    __mmask8 has_first;
};

/* The low bits of a start and an end are as in a record. */
struct spans {
    __m512i start;
    __m512i end;
    __m512i site;
    __m512i value;
    __mmask8 present;
};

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

/* The loads are volatile, so that the writer's memory is read once. */
AVX512 static inline struct records load(const struct gt_record *slots, uint64_t lap)
{
    const __m512i firsts = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
    __m512i low = *(const volatile __m512i_u *)slots;
    __m512i high = *(const volatile __m512i_u *)(slots + WIDTH / 2);
    __m512i first = _mm512_permutex2var_epi64(low, firsts, high);
    __m512i second = _mm512_permutex2var_epi64(low, firsts + 1, high);

    __m512i site = (_mm512_srli_epi64(first, GT_PAYLOAD_BITS) & ALL(GT_HALF_LABEL_MASK)) |
                   (_mm512_srli_epi64(second, GT_PAYLOAD_BITS - GT_HALF_LABEL_BITS) &
                    ALL(GT_SITE_OVERFLOW & ~GT_HALF_LABEL_MASK));
    return (struct records){
        first, second, site, _mm512_srli_epi64(second, GT_LAP_SHIFT - 4),
        _mm512_cmpeq_epi64_mask(_mm512_srli_epi64(first, GT_LAP_SHIFT), ALL(lap))};
}

AVX512 static inline __mmask8 of_kind(const struct records *records, uint64_t lap, uint64_t kind)
{
    return _mm512_mask_cmpeq_epi64_mask(records->has_first, records->kind, ALL(lap << 4 | kind));
}

/* In each place, what the place before it has. */
AVX512 static inline __m512i previous(__m512i values)
{
    return _mm512_alignr_epi64(values, values, WIDTH - 1);
}

/* Makes spans of closed ones and pairs in any mix. Returns how many records that takes, which is
 * one fewer if the last begins a pair; or 0, if there is anything else. */
AVX512 static inline size_t join_pairs(const struct records *records, uint64_t lap,
                                       struct spans *spans)
{
    __mmask8 extras = _mm512_mask_cmpeq_epi64_mask(of_kind(records, lap, GT_RECORD_NOTE),
                                                   records->site, ALL(GT_NOTE_EXTRA));
    __mmask8 values = of_kind(records, lap, GT_RECORD_SPAN_VALUE) & (__mmask8)(extras << 1);
    __mmask8 valued_begins = of_kind(records, lap, GT_RECORD_BEGIN_VALUE);
    __mmask8 begins = of_kind(records, lap, GT_RECORD_BEGIN) | valued_begins;
    __mmask8 ends = _mm512_mask_testn_epi64_mask(of_kind(records, lap, GT_RECORD_END),
                                                 records->first, ALL(GT_PAYLOAD_MASK));
    ends = _mm512_mask_cmpeq_epi64_mask(ends, records->site, previous(records->site)) &
           (__mmask8)(begins << 1);

    __mmask8 last_records = of_kind(records, lap, GT_RECORD_SPAN) | values | ends;
    __mmask8 taken = last_records | (values | ends) >> 1;
    __m512i before = previous(records->second);
    __m512i value = _mm512_mask_mov_epi64(before, ends, previous(records->first));
    __mmask8 has_value = values | (ends & (__mmask8)(valued_begins << 1));
    value = _mm512_maskz_or_epi64(has_value, value & ALL(UINT32_MAX), ALL(COLUMNS_HAS_VALUE));

    __m512i places =
        _mm512_maskz_compress_epi64(last_records, _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7));
    __mmask8 present = (__mmask8)((1 << __builtin_popcount(last_records)) - 1);
    *spans = (struct spans){
        _mm512_permutexvar_epi64(places, _mm512_mask_mov_epi64(records->first, ends, before)),
        _mm512_permutexvar_epi64(places, records->second),
        _mm512_permutexvar_epi64(places, records->site),
        _mm512_maskz_permutexvar_epi64(present, places, value), present};
    if (LIKELY(taken == EVERY))
        return WIDTH;
    return taken == (EVERY ^ LAST) ? WIDTH - 1 : 0;
}

/* Ticks here count from the view's origin. A vector is stored whole, which the room for a span for
 * each slot allows. */
AVX512 static void decode(struct span_run *run)
{
    const struct span_run given = *run;
    const struct clock_view view = *run->view;
    const __m512i payload = ALL(GT_PAYLOAD_MASK);
    const __m512i half_range = ALL(INT64_C(1) << (GT_PAYLOAD_BITS - 1));
    const __m512i unwrapper = half_range - ALL(view.origin.ticks);
    const __m512i earliest = ALL(view.earliest_ticks - view.origin.ticks);
    const __m512i latest = ALL(view.latest_ticks - view.origin.ticks);
    const __m512d ns_per_tick = _mm512_set1_pd(view.ns_per_tick);

    struct columns *columns = given.columns;
    int64_t *starts = &given.pending->starts[given.pending->count];
    int64_t *lengths = &given.pending->lengths[given.pending->count];
    const struct gt_record *slot = given.slot;
    __m512i previous_end = ALL(given.reached - view.origin.ticks);
    __m512i values = ALL(0);
    __m512i least_gap = ALL(0);
    size_t done = 0;

    while (given.end - slot >= WIDTH) {
        span_run_prefetch(slot, given.ahead_bytes);
        span_run_prefetch(slot + WIDTH / 2, given.ahead_bytes);

        struct records records = load(slot, given.lap);
        struct spans spans = {records.first, records.second, records.site, ALL(0), EVERY};
        bool has_pairs = of_kind(&records, given.lap, GT_RECORD_SPAN) != EVERY;
        size_t taken = has_pairs ? join_pairs(&records, given.lap, &spans) : WIDTH;

        __m512i end = (_mm512_add_epi64(spans.end, unwrapper) & payload) - half_range;
        __m512i length = _mm512_sub_epi64(spans.end, spans.start) & payload;
        __m512i start = end - length;
        __m512i reached = _mm512_alignr_epi64(end, previous_end, WIDTH - 1);
        __m256i numbers = look_up(given.sites, spans.site);

        __mmask8 right = _mm512_mask_cmple_epi64_mask(spans.present, end, latest);
        right = _mm512_mask_cmple_epi64_mask(right, reached, end);
        right = _mm512_mask_cmple_epi64_mask(right, earliest, start);
        if (!taken || _mm256_mask_test_epi32_mask(right, numbers, numbers) != spans.present)
            break;

        size_t at = given.count + done;
        __m512i duration_ns = to_ns(length, ns_per_tick);
        __m512i end_ns = ALL(view.origin.ns) + to_ns(end, ns_per_tick);
        _mm512_storeu_si512(&starts[done], start + ALL(view.origin.ticks));
        _mm512_storeu_si512(&lengths[done], length);
        _mm512_storeu_si512(&columns->times_ns[at], end_ns - duration_ns);
        _mm512_storeu_si512(&columns->durations_ns[at], duration_ns);
        _mm256_storeu_si256((__m256i *)&columns->sites[at],
                            _mm256_sub_epi32(numbers, _mm256_set1_epi32(1)));
        least_gap = _mm512_mask_min_epi64(least_gap, spans.present, least_gap, start - reached);

        size_t count = WIDTH;
        previous_end = end;
        if (has_pairs) {
            count = (size_t)__builtin_popcount(spans.present);
            previous_end = _mm512_permutexvar_epi64(ALL(count - 1), end);
            values |= spans.value;
            _mm512_storeu_si512(&columns->values[at], spans.value);
        }
        done += count;
        slot += taken;
    }

    run->slot = slot;
    columns->has_values |= _mm512_test_epi64_mask(values, values) != 0;
    span_run_keep(run, done, _mm512_test_epi64_mask(least_gap, least_gap));
}

/* CPUs from before VBMI2 slow the whole core down after a 512-bit multiplication. */
bool span_run_decode_avx512(struct span_run *run)
{
    bool can = __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
    if (can)
        decode(run);
    return can;
}

#else

bool span_run_decode_avx512(struct span_run *run)
{
    (void)run;
    return false;
}

#endif
