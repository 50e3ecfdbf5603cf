/* Counts durations for percentiles. A page holds the buckets of one power of two. */
#include "base/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "base/held.h"
#include "base/status.h"

enum { COUNT_BITS = 52, MAX_LISTED_IN_POWER = HISTOGRAM_PAGE_BUCKETS / 2 };

#define MAX_LISTED_COUNT ((UINT64_C(1) << COUNT_BITS) - 1)

_Static_assert(HISTOGRAM_BUCKETS < 1 << (64 - COUNT_BITS), "a bucket fits above its count");

struct bucket_list {
    uint32_t size;
    uint32_t capacity;
    uint64_t entries[]; /* in order; each is a bucket << COUNT_BITS | its count, which is not 0 */
};

static size_t list_bytes(uint32_t capacity)
{
    return capacity ? sizeof(struct bucket_list) + capacity * sizeof(uint64_t) : 0;
}

/* Returns how many entries are of lower buckets. */
static uint32_t list_place(const struct bucket_list *list, uint32_t bucket)
{
    uint32_t low = 0;
    for (uint32_t high = list ? list->size : 0; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (list->entries[middle] >> COUNT_BITS < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void warn_of_no_memory(void)
{
    LOG_WARNING_ONCE("out of memory: percentiles leave some spans out");
}

/* Gives the bucket's power a page, and moves its entries there from the list. */
static void add_to_new_page(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    uint64_t *page = aligned_alloc(64, HISTOGRAM_PAGE_BUCKETS * sizeof *page);
    if (!page) {
        warn_of_no_memory();
        return;
    }

    held_add(HISTOGRAM_PAGE_BUCKETS * sizeof *page);
    memset(page, 0, HISTOGRAM_PAGE_BUCKETS * sizeof *page);
    page[bucket % HISTOGRAM_PAGE_BUCKETS] = count;
    histogram->pages[bucket / HISTOGRAM_PAGE_BUCKETS] = page;

    struct bucket_list *list = histogram->list;
    if (!list)
        return;

    uint32_t lowest = bucket - bucket % HISTOGRAM_PAGE_BUCKETS;
    uint32_t first = list_place(list, lowest);
    uint32_t end = list_place(list, lowest + HISTOGRAM_PAGE_BUCKETS);
    for (uint32_t i = first; i < end; i++)
        page[(list->entries[i] >> COUNT_BITS) - lowest] += list->entries[i] & MAX_LISTED_COUNT;
    memmove(&list->entries[first], &list->entries[end], (list->size - end) * sizeof(uint64_t));
    list->size -= end - first;
}

static void list_insert(struct histogram *histogram, uint32_t place, uint64_t entry)
{
    struct bucket_list *list = histogram->list;
    uint32_t size = list ? list->size : 0;
    if (!list || size == list->capacity) {
        uint32_t capacity = size + size / 4 + 2;
        if (!(list = realloc(list, list_bytes(capacity)))) {
            warn_of_no_memory();
            return;
        }
        held_add(list_bytes(capacity) - list_bytes(size));
        list->capacity = capacity;
        histogram->list = list;
    }

    memmove(&list->entries[place + 1], &list->entries[place], (size - place) * sizeof entry);
    list->entries[place] = entry;
    list->size = size + 1;
}

static bool is_power_crowded(const struct bucket_list *list, uint32_t bucket)
{
    uint32_t lowest = bucket - bucket % HISTOGRAM_PAGE_BUCKETS;
    return list_place(list, lowest + HISTOGRAM_PAGE_BUCKETS) - list_place(list, lowest) >=
           MAX_LISTED_IN_POWER;
}

void histogram_add_compactly(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    uint64_t *page = histogram->pages[bucket / HISTOGRAM_PAGE_BUCKETS];
    if (page)
        page[bucket % HISTOGRAM_PAGE_BUCKETS] += count;
    if (page || !count)
        return;

    struct bucket_list *list = histogram->list;
    uint32_t place = list_place(list, bucket);
    bool is_listed = list && place < list->size && list->entries[place] >> COUNT_BITS == bucket;
    uint64_t room = is_listed ? ~list->entries[place] & MAX_LISTED_COUNT : MAX_LISTED_COUNT;
    if (count > room || (!is_listed && is_power_crowded(list, bucket)))
        add_to_new_page(histogram, bucket, count);
    else if (is_listed)
        list->entries[place] += count;
    else
        list_insert(histogram, place, (uint64_t)bucket << COUNT_BITS | count);
}

void histogram_add_without_page(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    (held_is_scarce() ? histogram_add_compactly : add_to_new_page)(histogram, bucket, count);
}

uint64_t histogram_next(const struct histogram *histogram, uint32_t *bucket)
{
    const struct bucket_list *list = histogram->list;
    uint32_t place = list_place(list, *bucket);
    uint64_t listed = list && place < list->size ? list->entries[place] : 0;
    uint32_t end = listed ? (uint32_t)(listed >> COUNT_BITS) : HISTOGRAM_BUCKETS;

    for (uint32_t next = *bucket; next < end; next++) {
        const uint64_t *page = histogram->pages[next / HISTOGRAM_PAGE_BUCKETS];
        if (!page) {
            next |= HISTOGRAM_PAGE_BUCKETS - 1;
        } else if (page[next % HISTOGRAM_PAGE_BUCKETS]) {
            *bucket = next;
            return page[next % HISTOGRAM_PAGE_BUCKETS];
        }
    }

    *bucket = listed ? end : *bucket;
    return listed & MAX_LISTED_COUNT;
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
            add_to_new_page(into, number * HISTOGRAM_PAGE_BUCKETS, 0);

        uint64_t *restrict page = added ? into->pages[number] : NULL;
        for (size_t bucket = 0; page && bucket < HISTOGRAM_PAGE_BUCKETS; bucket++)
            page[bucket] += added[bucket];
    }

    for (uint32_t i = 0; from->list && i < from->list->size; i++)
        histogram_add_compactly(into, (uint32_t)(from->list->entries[i] >> COUNT_BITS),
                                from->list->entries[i] & MAX_LISTED_COUNT);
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

    if (histogram->list) {
        held_subtract(list_bytes(histogram->list->capacity));
        free(histogram->list);
        histogram->list = NULL;
    }
}
