/* Counts durations for percentiles. A page holds the buckets of one power of two. */
#include "base/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "base/held.h"
#include "base/status.h"

void histogram_add_to_new_page(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    uint64_t *page = aligned_alloc(64, HISTOGRAM_PAGE_BUCKETS * sizeof *page);
    if (!page) {
        LOG_WARNING_ONCE("out of memory: percentiles leave some spans out");
        return;
    }

    held_add(HISTOGRAM_PAGE_BUCKETS * sizeof *page);
    memset(page, 0, HISTOGRAM_PAGE_BUCKETS * sizeof *page);
    page[bucket % HISTOGRAM_PAGE_BUCKETS] = count;
    histogram->pages[bucket / HISTOGRAM_PAGE_BUCKETS] = page;
}

uint64_t histogram_next(const struct histogram *histogram, uint32_t *bucket)
{
    for (uint32_t next = *bucket; next < HISTOGRAM_BUCKETS; next++) {
        const uint64_t *page = histogram->pages[next / HISTOGRAM_PAGE_BUCKETS];
        if (!page) {
            next |= HISTOGRAM_PAGE_BUCKETS - 1;
        } else if (page[next % HISTOGRAM_PAGE_BUCKETS]) {
            *bucket = next;
            return page[next % HISTOGRAM_PAGE_BUCKETS];
        }
    }
    return 0;
}

int64_t histogram_middle(uint32_t bucket)
{
    uint32_t shift = MAX(bucket / HISTOGRAM_PAGE_BUCKETS, 1) - 1;
    uint64_t low = (uint64_t)(bucket - shift * HISTOGRAM_PAGE_BUCKETS) << shift;
    return (int64_t)MIN(low + (UINT64_C(1) << shift) / 2, INT64_MAX);
}

int64_t histogram_nth_smallest(const struct histogram *histogram, uint64_t n)
{
    uint64_t count;
    for (uint32_t bucket = 0; (count = histogram_next(histogram, &bucket)); bucket++) {
        if (n <= count)
            return histogram_middle(bucket);
        n -= count;
    }
    return INT64_MAX;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (uint32_t number = 0; number < HISTOGRAM_PAGES; number++) {
        const uint64_t *restrict added = from->pages[number];
        if (added && !into->pages[number])
            histogram_add_to_new_page(into, number * HISTOGRAM_PAGE_BUCKETS, 0);

        uint64_t *restrict page = added ? into->pages[number] : NULL;
        for (size_t bucket = 0; page && bucket < HISTOGRAM_PAGE_BUCKETS; bucket++)
            page[bucket] += added[bucket];
    }
}

void histogram_free(struct histogram *histogram)
{
    for (size_t page = 0; page < HISTOGRAM_PAGES; page++) {
        if (!histogram->pages[page])
            continue;
        held_subtract(HISTOGRAM_PAGE_BUCKETS * sizeof(uint64_t));
        free(histogram->pages[page]);
        histogram->pages[page] = NULL;
    }
}
