/* A log-linear histogram in pages. */
#include "base/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"

void histogram_add_to_new_page(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    uint64_t *page = calloc(HISTOGRAM_PAGE_BUCKETS, sizeof *page);
    if (!page) {
        SAY_ONCE("out of memory: percentiles leave some spans out");
        return;
    }

    page[bucket % HISTOGRAM_PAGE_BUCKETS] = count;
    histogram->pages[bucket / HISTOGRAM_PAGE_BUCKETS] = page;
}

static void add_page(struct histogram *histogram, uint32_t page, const uint64_t *restrict counts)
{
    histogram_add(histogram, page * HISTOGRAM_PAGE_BUCKETS, 0);
    uint64_t *restrict totals = histogram->pages[page];
    if (totals)
        for (size_t i = 0; i < HISTOGRAM_PAGE_BUCKETS; i++)
            totals[i] += counts[i];
}

/* Many values close together are counted once, and then added to each histogram by the page. */
void histogram_add_many(struct histogram *const *histograms, size_t histogram_count,
                        const int64_t *values, size_t count, int64_t least, int64_t most)
{
    enum { MOST_PAGES = 4, LEAST_VALUES_A_PAGE = 24 };
    uint32_t first_page = histogram_bucket(least) / HISTOGRAM_PAGE_BUCKETS;
    size_t pages = histogram_bucket(most) / HISTOGRAM_PAGE_BUCKETS - first_page + 1;

    if (pages > MOST_PAGES || count < pages * LEAST_VALUES_A_PAGE) {
        for (size_t which = 0; which < histogram_count; which++)
            for (size_t i = 0; histograms[which] && i < count; i++)
                histogram_add(histograms[which], histogram_bucket(values[i]), 1);
        return;
    }

    uint64_t counts[MOST_PAGES * HISTOGRAM_PAGE_BUCKETS];
    memset(counts, 0, pages * HISTOGRAM_PAGE_BUCKETS * sizeof counts[0]);
    for (size_t i = 0; i < count; i++)
        counts[histogram_bucket(values[i]) - first_page * HISTOGRAM_PAGE_BUCKETS]++;

    for (size_t which = 0; which < histogram_count; which++)
        for (size_t page = 0; histograms[which] && page < pages; page++)
            add_page(histograms[which], first_page + (uint32_t)page,
                     &counts[page * HISTOGRAM_PAGE_BUCKETS]);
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

static int64_t middle_of(uint32_t bucket)
{
    uint32_t shift = MAX(bucket / HISTOGRAM_PAGE_BUCKETS, 1) - 1;
    uint64_t low = (uint64_t)(bucket - shift * HISTOGRAM_PAGE_BUCKETS) << shift;
    return (int64_t)MIN(low + (UINT64_C(1) << shift) / 2, INT64_MAX);
}

int64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank)
{
    uint64_t count;
    for (uint32_t bucket = 0; (count = histogram_next(histogram, &bucket)); bucket++) {
        if (rank <= count)
            return middle_of(bucket);
        rank -= count;
    }
    return INT64_MAX;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    uint64_t count;
    for (uint32_t bucket = 0; (count = histogram_next(from, &bucket)); bucket++)
        histogram_add(into, bucket, count);
}

void histogram_free(struct histogram *histogram)
{
    for (size_t page = 0; page < HISTOGRAM_PAGES; page++) {
        free(histogram->pages[page]);
        histogram->pages[page] = NULL;
    }
}
