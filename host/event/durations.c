/* Sums many short durations at once, in loops that the compiler vectorises for several CPUs. */
#include "event/durations.h"

#include "base/simd.h"

/* Durations that spread over more buckets than RANGE_BUCKETS are counted one by one. */
enum { RANGE_BUCKETS = 256, BUCKETS_A_LINE = 8 };

typedef uint64_t half_line __attribute__((vector_size(32), aligned(8), may_alias));

_Static_assert(BATCH_EVENTS <= UINT64_MAX / DURATIONS_LIMIT_NS / DURATIONS_LIMIT_NS + 1,
               "the squares fit");

ALWAYS_INLINE void sum(struct durations *durations)
{
    struct durations sums = {durations->ns, durations->count, .min = UINT32_MAX};
    for (size_t i = 0; i < sums.count; i++) {
        uint32_t ns = sums.ns[i];
        sums.total += ns;
        sums.squares += (uint64_t)ns * ns;
        sums.min = MIN(sums.min, ns);
        sums.max = MAX(sums.max, ns);
    }
    *durations = sums;
}

DEFINE_FOR_EACH_CPU(extern, durations_sum, (struct durations * durations), sum, durations)

static uint32_t first_bucket(const struct durations *durations)
{
    return histogram_bucket(durations->min) / BUCKETS_A_LINE * BUCKETS_A_LINE;
}

void durations_prefetch(const struct durations *durations, const struct histogram *histogram)
{
    uint32_t first = first_bucket(durations);
    uint32_t last = MIN(histogram_bucket(durations->max), first + RANGE_BUCKETS);
    for (uint32_t bucket = first; bucket <= last; bucket += BUCKETS_A_LINE)
        histogram_prefetch_bucket(histogram, bucket);
}

/* Computes histogram_bucket from a float's exponent and mantissa. The ninth highest bit is cleared
 * first, so that rounding cannot change the bits above it. */
ALWAYS_INLINE uint32_t bucket_of(uint32_t ns)
{
    union {
        float real;
        uint32_t bits;
    } converted = {.real = (float)(int32_t)(ns & ~(ns >> 8))};
    uint32_t bucket = (converted.bits >> (23 - HISTOGRAM_PAGE_BITS)) -
                      (126 + HISTOGRAM_PAGE_BITS) * HISTOGRAM_PAGE_BUCKETS;
    uint32_t is_small = -(uint32_t)((int32_t)ns < HISTOGRAM_PAGE_BUCKETS);
    return (ns & is_small) | (bucket & ~is_small);
}

/* `first` and `end` are multiples of BUCKETS_A_LINE, so no line straddles two pages. */
ALWAYS_INLINE void add_range(struct histogram *histogram, uint32_t first, uint32_t end,
                             const uint64_t *restrict counts)
{
    for (uint32_t bucket = first; bucket < end;
         bucket += BUCKETS_A_LINE, counts += BUCKETS_A_LINE) {
        uint64_t *const *page = &histogram->pages[bucket / HISTOGRAM_PAGE_BUCKETS];
        if (UNLIKELY(!*page))
            histogram_add_to_new_page(histogram, bucket, 0);
        if (UNLIKELY(!*page))
            continue;

        half_line *totals = (half_line *)(*page + bucket % HISTOGRAM_PAGE_BUCKETS);
        totals[0] += ((const half_line *)counts)[0];
        totals[1] += ((const half_line *)counts)[1];
    }
}

/* Durations that lie close together are counted once, and the counts added to each histogram. */
ALWAYS_INLINE void count_all(const struct durations *given, struct histogram *const *histograms,
                             size_t histogram_count)
{
    const struct durations durations = *given;
    uint32_t first = first_bucket(&durations);
    uint32_t end = (histogram_bucket(durations.max) / BUCKETS_A_LINE + 1) * BUCKETS_A_LINE;
    uint32_t offsets[BATCH_EVENTS];
    for (size_t i = 0; i < durations.count; i++)
        offsets[i] = bucket_of(durations.ns[i]) - first;

    if (end - first > RANGE_BUCKETS || durations.count < (end - first) / 4) {
        for (size_t which = 0; which < histogram_count; which++)
            for (size_t i = 0; histograms[which] && i < durations.count; i++)
                histogram_add(histograms[which], first + offsets[i], 1);
        return;
    }

    /* Without volatile this becomes a string instruction, which is slow to start. */
    uint64_t counts[RANGE_BUCKETS];
    for (uint32_t done = 0; done < end - first; done += BUCKETS_A_LINE) {
        ((volatile half_line *)&counts[done])[0] = (half_line){0};
        ((volatile half_line *)&counts[done])[1] = (half_line){0};
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < durations.count; i++)
        counts[offsets[i]]++;

    for (size_t which = 0; which < histogram_count; which++)
        if (histograms[which])
            add_range(histograms[which], first, end, counts);
}

DEFINE_FOR_EACH_CPU(extern, durations_count,
                    (const struct durations *durations, struct histogram *const *histograms,
                     size_t histogram_count),
                    count_all, durations, histograms, histogram_count)

/* A cache line of zero counts is skipped, so that no histogram allocates a page for nothing. */
ALWAYS_INLINE void move_counts(const struct durations *durations, uint64_t *counts,
                               struct histogram *const *histograms, size_t histogram_count)
{
    for (uint32_t first = first_bucket(durations), last = histogram_bucket(durations->max);
         first <= last; first += BUCKETS_A_LINE) {
        half_line *line = (half_line *)&counts[first];
        half_line any = line[0] | line[1];
        if (!(any[0] | any[1] | any[2] | any[3]))
            continue;

        for (size_t which = 0; which < histogram_count; which++)
            if (histograms[which])
                add_range(histograms[which], first, first + BUCKETS_A_LINE, &counts[first]);
        line[0] = line[1] = (half_line){0};
    }
}

DEFINE_FOR_EACH_CPU(extern, durations_move_counts,
                    (const struct durations *durations, uint64_t *counts,
                     struct histogram *const *histograms, size_t histogram_count),
                    move_counts, durations, counts, histograms, histogram_count)
