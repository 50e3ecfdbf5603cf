/* Sorts, searches and sums a timeline's slices. */
#include <stdlib.h>

#include "analysis/timeline/timeline.h"

/* Of two that start together the longer is first, so that a span precedes those inside it. */
int slices_by_start(const void *left, const void *right)
{
    const struct slice *a = left;
    const struct slice *b = right;
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? COMPARE(b->end_ns, a->end_ns) : COMPARE(a->id, b->id);
}

int slices_by_track(const void *left, const void *right)
{
    const struct slice *a = left;
    const struct slice *b = right;
    return a->track != b->track ? COMPARE(a->track, b->track) : slices_by_start(a, b);
}

static const struct slice *end_of_ordered(const struct slice *next, const struct slice *end)
{
    if (next < end)
        for (next++; next < end && slices_by_start(next - 1, next) <= 0;)
            next++;
    return next;
}

/* Merges the stretches that are in order, two by two. Returns how many that leaves, at most. */
static size_t merge_pairs(const struct slice *next, const struct slice *end, struct slice *out)
{
    size_t left = 0;
    for (; next < end; left++) {
        const struct slice *a = next;
        const struct slice *middle = end_of_ordered(a, end);
        const struct slice *b = middle;
        next = end_of_ordered(b, end);
        while (a < middle || b < next)
            *out++ = b == next || (a < middle && slices_by_start(a, b) <= 0) ? *a++ : *b++;
    }
    return left;
}

/* Each thread's spans mostly come in order. qsort gains nothing from that, and took a third of the
 * analysis. */
void slices_sort(struct vector *slices)
{
    struct slice *from = slices->items;
    size_t count = slices->count;
    if (!count || end_of_ordered(from, from + count) == from + count)
        return;

    struct slice *to = malloc(count * sizeof *to);
    if (!to) {
        vector_sort(slices, struct slice, slices_by_start);
        return;
    }

    for (size_t left = 2; left > 1;) {
        left = merge_pairs(from, from + count, to);
        struct slice *merged = to;
        to = from;
        from = merged;
    }
    free(to);
    *slices = (struct vector){from, count, count};
}

void slices_keep_outermost(struct vector *slices)
{
    slices_sort(slices);
    struct slice *all = slices->items;
    size_t kept = 0;
    for (size_t i = 0; i < slices->count; i++)
        if (kept == 0 || all[i].end_ns > all[kept - 1].end_ns)
            all[kept++] = all[i];
    slices->count = kept;
}

static int starts_before(const void *slice, const void *time_ns)
{
    return COMPARE(((const struct slice *)slice)->start_ns, *(const int64_t *)time_ns);
}

size_t slices_before(const struct vector *sorted, size_t item_size, int64_t time_ns)
{
    return sorted_count_before(sorted->items, sorted->count, item_size, &time_ns, starts_before);
}

static int starts_earlier(const void *interval, const void *time_ns)
{
    return COMPARE(((const struct interval *)interval)->start_ns, *(const int64_t *)time_ns);
}

int64_t timeline_cycle_end_ns(const struct timeline *timeline, int64_t time_ns)
{
    const struct vector *breaks = &timeline->breaks.items;
    size_t before = vector_count_before(breaks, struct interval, &time_ns, starts_earlier);
    return before < breaks->count ? vector_at(breaks, struct interval, before)->start_ns
                                  : INT64_MAX;
}

int64_t timeline_time_in_calls_ns(const struct timeline *timeline, const struct vector *by_site)
{
    int64_t total_ns = 0;
    for (uint32_t site = 0; site < MIN(by_site->count, timeline->kinds->count); site++)
        if (site_kind_is_call(timeline_kind(timeline, site)))
            total_ns = sum_ns(total_ns, *vector_at(by_site, int64_t, site));
    return total_ns;
}

void timeline_add_time(struct timeline *timeline, struct vector *by_site, uint32_t site, int64_t ns)
{
    int64_t *sum = vector_get(by_site, int64_t, site);
    sum = sum ? sum : vector_reach(by_site, int64_t, site);
    if (sum)
        *sum = sum_ns(*sum, MAX(ns, 0));
    timeline->failed |= !sum;
}

uint32_t timeline_top_site(const struct vector *by_site)
{
    const int64_t *sums = by_site->items;
    uint32_t top = NONE;
    for (uint32_t site = 0; site < by_site->count; site++)
        top = sums[site] > (top != NONE ? sums[top] : 0) ? site : top;
    return top;
}

struct named_time timeline_take_top(const struct timeline *timeline, struct vector *by_site,
                                    struct profile *profile)
{
    uint32_t site = timeline_top_site(by_site);
    if (site == NONE)
        return (struct named_time){0};

    int64_t *sum = vector_at(by_site, int64_t, site);
    struct named_time taken = {profile_add_name(profile, timeline_name(timeline, site)), *sum};
    *sum = 0;
    return taken;
}
