/* A histogram with 64 buckets to each power of two, so that a bucket's middle is within 0.8% of
 * anything in it. Each power's buckets are a page, allocated when first used. */
#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include "base/macros.h"

enum {
    HISTOGRAM_PAGE_BITS = 6,
    HISTOGRAM_PAGE_BUCKETS = 1 << HISTOGRAM_PAGE_BITS,
    HISTOGRAM_PAGES = 65 - HISTOGRAM_PAGE_BITS, /* the last is for what rounds up to 2^63 */
    HISTOGRAM_BUCKETS = HISTOGRAM_PAGES * HISTOGRAM_PAGE_BUCKETS
};

struct histogram {
    uint64_t *pages[HISTOGRAM_PAGES];
};

/* Returns the bucket of a value that is not negative. Values below 128 have a bucket each. Above
 * that, a double's exponent and first six bits give it, faster than counting leading zeros. */
static inline uint32_t histogram_bucket(int64_t value)
{
    union {
        double real;
        uint64_t bits;
    } converted = {.real = (double)value};
    uint32_t bucket = (uint32_t)(converted.bits >> (52 - HISTOGRAM_PAGE_BITS)) -
                      (1022 + HISTOGRAM_PAGE_BITS) * HISTOGRAM_PAGE_BUCKETS;
    return value < HISTOGRAM_PAGE_BUCKETS ? (uint32_t)value : bucket;
}

void histogram_add_to_new_page(struct histogram *histogram, uint32_t bucket, uint64_t count);

static inline void histogram_add(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    uint64_t *page = histogram->pages[bucket / HISTOGRAM_PAGE_BUCKETS];
    if (LIKELY(page))
        page[bucket % HISTOGRAM_PAGE_BUCKETS] += count;
    else
        histogram_add_to_new_page(histogram, bucket, count);
}

static inline void histogram_prefetch_bucket(const struct histogram *histogram, uint32_t bucket)
{
    const uint64_t *page = histogram->pages[bucket / HISTOGRAM_PAGE_BUCKETS];
    if (page)
        PREFETCH(&page[bucket % HISTOGRAM_PAGE_BUCKETS], 1);
}

/* Moves *bucket up to the next one in use, and returns its count; 0 past the last. */
uint64_t histogram_next(const struct histogram *histogram, uint32_t *bucket);

int64_t histogram_middle(uint32_t bucket);

/* Returns the middle of the bucket that holds the `n`th smallest value, counted from 1. */
int64_t histogram_nth_smallest(const struct histogram *histogram, uint64_t n);

void histogram_merge(struct histogram *into, const struct histogram *from);

/* Leaves the histogram empty and usable. */
void histogram_free(struct histogram *histogram);

#endif
