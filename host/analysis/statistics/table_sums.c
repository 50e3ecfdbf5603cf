/* Sums a traced loop's durations by site and counts them into histograms, with AVX2 or AVX-512. */
#include "analysis/statistics/table_sums.h"

#include <string.h>

#include "base/simd.h"

WITH_AVX2 void table_sum_totals_only(struct duration_table *table)
{
    typedef uint64_t pairs __attribute__((vector_size(32), aligned(4), may_alias));
    for (size_t first = 0; first < table->columns; first += 8) {
        pairs evens = {0};
        pairs odds = {0};
        for (size_t row = 0; row < table->rows; row++) {
            pairs ns = *(const pairs *)&table->ns[row * table->columns + first];
            evens += ns & UINT32_MAX;
            odds += ns >> 32;
        }
        for (size_t pair = 0; pair < 4; pair++) {
            table->totals[first + 2 * pair] = evens[pair];
            table->totals[first + 2 * pair + 1] = odds[pair];
        }
    }
}

#if defined(__x86_64__)

/* Adds `step` to the counts at the first `count` of the indexes. Loads limit its speed, so it
 * loads two indexes at a time. */
ALWAYS_INLINE void add_to_counts(uint64_t *counts, const uint32_t *indexes, size_t count,
                                 size_t width, uint64_t step)
{
    if (count == width) {
#pragma GCC unroll 16
        for (size_t i = 0; i < width; i += 2) {
            uint64_t pair;
            memcpy(&pair, &indexes[i], sizeof pair);
            counts[(uint32_t)pair] += step;
            counts[pair >> 32] += step;
        }
    } else {
        for (size_t i = 0; i < count; i++)
            counts[indexes[i]] += step;
    }
}

/* Defines a function that sums one vector's worth of columns, from `first` on, and adds `step` to
 * the count of each duration's bucket. The counting lags some rows behind, so that it keeps the
 * scalar units busy while the vector units work.
 *
 * The 64-bit sums of the even and the odd columns are kept apart. `pairs` holds an even column's
 * total plus the odd one's times 2^32.
 *
 * A duration's bucket is its exponent and top mantissa bits as a float, or below
 * HISTOGRAM_PAGE_BUCKETS the duration itself. 126 is a float's exponent bias less one, and
 * `ns & ~(ns >> 8)` stops the conversion from rounding up. */
#define DEFINE_SUM_COLUMNS(BITS, TARGET)                                                        \
    TARGET static void sum_columns_##BITS(struct duration_table *table, size_t first,           \
                                          uint64_t step)                                        \
    {                                                                                           \
        enum { WIDTH = (BITS) / 32, LAG = 8, RING = 2 * LAG };                                  \
        typedef __m##BITS##i vector;                                                            \
        typedef uint64_t sums __attribute__((vector_size((BITS) / 8)));                         \
        const uint32_t *durations_ns = table->ns + first;                                       \
        const uint32_t *sites = table->sites + first;                                           \
        const char *to_prefetch[] = {table->to_prefetch[0] + 4 * first,                         \
                                     table->to_prefetch[1] + 4 * first};                        \
        const size_t rows = table->rows;                                                        \
        const size_t columns = table->columns;                                                  \
        const size_t used = MIN(columns - first, WIDTH);                                        \
        uint64_t *counts = table->counts;                                                       \
        const vector first_sites = _mm##BITS##_loadu_si##BITS((const void *)sites);             \
        const vector first_buckets =                                                            \
            _mm##BITS##_loadu_si##BITS((const void *)&table->first_buckets[first]);             \
        const vector bias =                                                                     \
            _mm##BITS##_set1_epi32(-(126 + HISTOGRAM_PAGE_BITS) * HISTOGRAM_PAGE_BUCKETS);      \
        const vector small = _mm##BITS##_set1_epi32(HISTOGRAM_PAGE_BUCKETS);                    \
        const vector longest = _mm##BITS##_set1_epi32(DURATIONS_LIMIT_NS - 1);                  \
        sums pairs = {0}, odds = {0}, even_squares = {0}, odd_squares = {0};                    \
        vector maxes = {0}, other_sites = {0};                                                  \
        vector mins = ~maxes;                                                                   \
        _Alignas(64) uint32_t indexes[RING][WIDTH];                                             \
                                                                                                \
        for (size_t row = 0, at = 0; row < rows; row++, at += columns) {                        \
            PREFETCH(to_prefetch[0] + 4 * at, 0, 2);                                            \
            PREFETCH(to_prefetch[1] + 4 * at, 0, 2);                                            \
            vector ns = _mm##BITS##_loadu_si##BITS((const void *)&durations_ns[at]);            \
            vector odd = _mm##BITS##_srli_epi64(ns, 32);                                        \
            other_sites |= first_sites ^ _mm##BITS##_loadu_si##BITS((const void *)&sites[at]);  \
            pairs += (sums)ns;                                                                  \
            odds += (sums)odd;                                                                  \
            even_squares += (sums)_mm##BITS##_mul_epu32(ns, ns);                                \
            odd_squares += (sums)_mm##BITS##_mul_epu32(odd, odd);                               \
            mins = _mm##BITS##_min_epu32(mins, ns);                                             \
            maxes = _mm##BITS##_max_epu32(maxes, ns);                                           \
                                                                                                \
            ns = _mm##BITS##_min_epu32(ns, longest);                                            \
            vector real = (vector)_mm##BITS##_cvtepi32_ps(ns & ~_mm##BITS##_srli_epi32(ns, 8)); \
            vector bucket = _mm##BITS##_add_epi32(                                              \
                _mm##BITS##_srli_epi32(real, 23 - HISTOGRAM_PAGE_BITS), bias);                  \
            bucket = _mm##BITS##_max_epi32(bucket, _mm##BITS##_min_epu32(ns, small));           \
            _mm##BITS##_store_si##BITS((void *)indexes[row % RING],                             \
                                       _mm##BITS##_add_epi32(bucket, first_buckets));           \
            if (row >= LAG)                                                                     \
                add_to_counts(counts, indexes[(row - LAG) % RING], used, WIDTH, step);          \
        }                                                                                       \
        for (size_t row = rows - MIN(rows, LAG); row < rows; row++)                             \
            add_to_counts(counts, indexes[row % RING], used, WIDTH, step);                      \
                                                                                                \
        sums evens = pairs - (odds << 32);                                                      \
        for (size_t pair = 0; pair < WIDTH / 2; pair++) {                                       \
            table->totals[first + 2 * pair] = evens[pair];                                      \
            table->totals[first + 2 * pair + 1] = odds[pair];                                   \
            table->squares[first + 2 * pair] = even_squares[pair];                              \
            table->squares[first + 2 * pair + 1] = odd_squares[pair];                           \
        }                                                                                       \
        memcpy(&table->other_sites[first], &other_sites, sizeof other_sites);                   \
        memcpy(&table->mins[first], &mins, sizeof mins);                                        \
        memcpy(&table->maxes[first], &maxes, sizeof maxes);                                     \
    }

DEFINE_SUM_COLUMNS(256, WITH_AVX2)
DEFINE_SUM_COLUMNS(512, WITH_AVX512)

size_t table_sums_width(void)
{
    return HAS_AVX512 ? 16 : HAS_AVX2 ? 8 : 0;
}

static void sum_columns(struct duration_table *table, size_t width, uint64_t step)
{
    for (size_t first = 0; first < table->columns; first += width)
        (width == 16 ? sum_columns_512 : sum_columns_256)(table, first, step);
}

/* An unusable table is rare, so it is counted first and checked afterwards. If the check fails, a
 * second pass with a step of UINT64_MAX, which is -1, undoes the counting. */
bool table_sum(struct duration_table *table, size_t width)
{
    sum_columns(table, width, 1);
    for (size_t column = 0; column < table->columns; column++) {
        if (table->maxes[column] >= DURATIONS_LIMIT_NS || table->other_sites[column]) {
            sum_columns(table, width, UINT64_MAX);
            return false;
        }
    }
    return true;
}

#else

size_t table_sums_width(void)
{
    return 0;
}

bool table_sum(struct duration_table *table, size_t width)
{
    (void)table;
    (void)width;
    return false;
}

#endif
