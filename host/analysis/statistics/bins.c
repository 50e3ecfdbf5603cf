/* Defers a lane's spans, so that they can be added to the statistics in bulk.
 *
 * A lane that goes through many sites gives each only a span or two in a batch, and adding those
 * would miss the CPU's cache in three cells. So its spans wait in a bin for each range of sites,
 * until the bin is full or the statistics are read. The bin is then sorted into a run (runs.h) for
 * each site. That takes about 0.2 ms, which is too short to hold the lanes up. */
#include "analysis/statistics/bulk.h"

#include <stdlib.h>

#include "analysis/statistics/runs.h"
#include "base/random.h"

enum {
    BIN_SITES = 128,
    MAX_BINS = 1 << 12,
    MAX_DEFERRED_SPANS = 1 << 24, /* for all bins together, which may exceed it by 25% */
    FIRST_BIN_SPANS = 128,
    SITE_BUCKET_SPANS = 208, /* an odd number of cache lines, to spread over CPU cache sets */
    GROUP_RUNS = 8,
    FLUSH_SPANS = 1 << 17, /* about a millisecond's work */
    RUN_COST_SPANS = 48    /* a run takes as long to add as this many spans */
};

/* This is 33 ms. Longer spans are few, and are not deferred. */
#define DEFERRED_LIMIT_NS (UINT32_MAX / BIN_SITES)

struct __attribute__((packed)) deferred_span {
    int64_t time_ns;
    uint32_t duration_and_site; /* the site, within the bin, is the remainder by BIN_SITES */
};

_Static_assert(DEFERRED_LIMIT_NS <= DURATIONS_LIMIT_NS, "a run must hold any deferred duration");

struct bin {
    struct deferred_span *next;
    struct deferred_span *end; /* the bin is flushed when `next` gets here */
    struct place place;        /* the block, thread and SM that wrote the spans */
    struct deferred_span *spans;
    uint32_t capacity;
    uint32_t track;
    uint32_t first_site;
};

/* One site's durations, while a bin is being sorted. */
struct site_bucket {
    int64_t first_ns;
    int64_t last_ns;
    int64_t slowest_floor_ns;
    size_t count;
};

struct deferred {
    struct vector bins_by_track; /* struct sparse, by site / BIN_SITES */
    struct vector bins;          /* struct bin * */
    size_t allocated;            /* how many bins have memory for spans */
    size_t capacity;             /* in spans, of all the bins together */
    size_t next_evicted;
    uint64_t seed;

    struct site_bucket buckets[BIN_SITES];
    uint32_t durations_ns[BIN_SITES][SITE_BUCKET_SPANS];
    struct event rest[BATCH_EVENTS];
};

/* Adds a range of site buckets to the statistics and empties them. Returns how many had spans. */
static size_t add_site_buckets(const struct track_context *context, const struct bin *bin,
                               uint32_t first, uint32_t end)
{
    struct deferred *deferred = context->statistics->deferred;
    struct run runs[GROUP_RUNS];
    struct run *next = runs;
    for (uint32_t number = first; number < end; number++) {
        struct site_bucket *bucket = &deferred->buckets[number];
        if (!bucket->count)
            continue;

        next->site = bin->first_site + number;
        next->kind = EVENT_SPAN;
        next->counts = NULL;
        next->durations =
            (struct durations){.ns = deferred->durations_ns[number], .count = bucket->count};
        next->first_ns = bucket->first_ns;
        next->last_ns = bucket->last_ns;
        run_find_cells(context, next++);
        bucket->count = 0;
    }

    for (struct run *run = runs; run < next; run++)
        run_sum(context, run);
    for (const struct run *run = runs; run < next; run++)
        run_finish(context, run);
    return (size_t)(next - runs);
}

/* Offers a span to its site's list of slowest spans. Returns the duration needed to enter it. */
static int64_t offer_slowest(const struct track_context *context, const struct bin *bin,
                             struct deferred_span span)
{
    struct instance instance = {.time_ns = span.time_ns,
                                .duration_ns = span.duration_and_site / BIN_SITES,
                                .place = bin->place,
                                .site = bin->first_site + span.duration_and_site % BIN_SITES,
                                .track = bin->track};
    struct site_statistics *site = statistics_site(context->statistics, instance.site);
    if (site)
        statistics_offer_slowest(site, &instance);
    return site ? site->slowest_floor_ns : INT64_MAX;
}

/* A site bucket that fills up is added to the statistics at once. */
static void sort_by_site(const struct track_context *context, const struct bin *bin)
{
    struct deferred *deferred = context->statistics->deferred;
    for (size_t i = 0; i < BIN_SITES; i++)
        deferred->buckets[i] = (struct site_bucket){INT64_MAX, INT64_MIN, .slowest_floor_ns = -1};

    for (const struct deferred_span *next = bin->spans, *end = bin->next; next < end; next++) {
        PREFETCH(next + 256);
        struct deferred_span span = *next;
        uint32_t number = span.duration_and_site % BIN_SITES;
        uint32_t duration_ns = span.duration_and_site / BIN_SITES;
        struct site_bucket *bucket = &deferred->buckets[number];
        if (UNLIKELY(duration_ns > bucket->slowest_floor_ns))
            bucket->slowest_floor_ns = offer_slowest(context, bin, span);
        if (UNLIKELY(bucket->count == SITE_BUCKET_SPANS))
            add_site_buckets(context, bin, number, number + 1);

        deferred->durations_ns[number][bucket->count++] = duration_ns;
        bucket->first_ns = MIN(bucket->first_ns, span.time_ns);
        bucket->last_ns = MAX(bucket->last_ns, span.time_ns + duration_ns);
    }
}

/* Adds a bin's spans to the statistics and empties it. Returns how many sites it had. */
static size_t flush_bin(struct statistics *statistics, struct bin *bin)
{
    if (bin->next == bin->spans)
        return 0;

    struct track_context context;
    track_context_init(&context, statistics, bin->track, bin->place);
    sort_by_site(&context, bin);
    bin->next = bin->spans;

    size_t site_count = 0;
    for (uint32_t first = 0; first < BIN_SITES; first += GROUP_RUNS)
        site_count += add_site_buckets(&context, bin, first, first + GROUP_RUNS);
    return site_count;
}

/* The bin must be empty. It is left with no memory if `capacity` is 0 or malloc fails. */
static void resize_bin(struct deferred *deferred, struct bin *bin, size_t capacity)
{
    deferred->allocated -= bin->capacity > 0;
    deferred->capacity -= bin->capacity;
    free(bin->spans);

    bin->next = bin->end = bin->spans = capacity ? malloc(capacity * sizeof *bin->spans) : NULL;
    bin->capacity = bin->spans ? (uint32_t)capacity : 0;
    deferred->allocated += bin->capacity > 0;
    deferred->capacity += bin->capacity;
}

/* Flushes the next bin in round-robin order and frees its memory. Its lane may well have ended. */
static struct bin *evict_bin(struct statistics *statistics)
{
    struct deferred *deferred = statistics->deferred;
    struct bin *bin =
        *vector_at(&deferred->bins, struct bin *, deferred->next_evicted++ % deferred->bins.count);
    flush_bin(statistics, bin);
    resize_bin(deferred, bin, 0);
    return bin;
}

/* Flushes the bin, and returns whether it then has room for spans from `place`. The bin's size is
 * randomised, or a loop in the traced kernel would fill all its bins in the same iteration. */
static bool renew_bin(struct statistics *statistics, struct bin *bin, struct place place)
{
    struct deferred *deferred = statistics->deferred;
    size_t site_count = flush_bin(statistics, bin);
    size_t capacity = CLAMP(site_count * SITE_BUCKET_SPANS, FIRST_BIN_SPANS,
                            MAX_DEFERRED_SPANS / (deferred->allocated + 1));
    if (bin->capacity < capacity || bin->capacity > capacity + capacity / 4) {
        resize_bin(deferred, bin, 0);
        while (deferred->capacity + capacity > MAX_DEFERRED_SPANS + MAX_DEFERRED_SPANS / 4)
            evict_bin(statistics);
        resize_bin(deferred, bin, capacity);
    }

    bin->place = place;
    if (bin->spans)
        bin->end = bin->spans + capacity - random_below(&deferred->seed, capacity / 3);
    return bin->spans;
}

/* Returns a bin that belongs to no lane, evicting one if need be, or NULL. */
static struct bin *spare_bin(struct statistics *statistics)
{
    struct deferred *deferred = statistics->deferred;
    if (deferred->bins.count == MAX_BINS) {
        struct bin *bin = evict_bin(statistics);
        struct sparse *bins = vector_at(&deferred->bins_by_track, struct sparse, bin->track);
        if (sparse_get(bins, bin->first_site / BIN_SITES) == bin)
            sparse_set(bins, bin->first_site / BIN_SITES, NULL);
        return bin;
    }

    struct bin *bin =
        vector_reserve(&deferred->bins, struct bin *, 1) ? calloc(1, sizeof *bin) : NULL;
    if (bin)
        *vector_at(&deferred->bins, struct bin *, deferred->bins.count++) = bin;
    return bin;
}

static struct bin *add_empty_bin(struct statistics *statistics, struct sparse *bins, uint32_t track,
                                 uint32_t site)
{
    struct bin *bin = spare_bin(statistics);
    if (!bin)
        return NULL;

    bin->track = track;
    bin->first_site = site / BIN_SITES * BIN_SITES;
    sparse_set(bins, site / BIN_SITES, bin);
    return sparse_get(bins, site / BIN_SITES);
}

/* Returns the site's bin, with room for a span of the batch, or NULL. */
ALWAYS_INLINE struct bin *bin_for(struct statistics *statistics, struct sparse *bins,
                                  const struct batch *batch, uint32_t site)
{
    struct bin *bin = sparse_get(bins, site / BIN_SITES);
    if (UNLIKELY(!bin) && !(bin = add_empty_bin(statistics, bins, batch->track, site)))
        return NULL;

    bool has_room = bin->next != bin->end && place_is_same(bin->place, batch->place);
    return LIKELY(has_room) || renew_bin(statistics, bin, batch->place) ? bin : NULL;
}

/* A kernel that visits its sites in order will next fill one span for each site of the next bin. */
ALWAYS_INLINE void prefetch_next_bin(const struct sparse *bins, uint32_t site)
{
    const struct bin *bin = sparse_get(bins, site / BIN_SITES + 1);
    for (size_t i = 0; bin && bin->next && i <= BIN_SITES; i += 64 / sizeof *bin->next)
        PREFETCH(bin->next + i, 1);
    PREFETCH(sparse_get(bins, site / BIN_SITES + 2));
}

ALWAYS_INLINE bool can_defer(struct event event)
{
    return event.kind == EVENT_SPAN && event.duration_ns < DEFERRED_LIMIT_NS && !event.nested_ns &&
           !event.bytes &&
           !(event.flags & (EVENT_HAS_VALUE | EVENT_FAILED | EVENT_ACCUMULATED | EVENT_HAS_FLOPS));
}

/* Returns how many events could not be deferred. Neighbours mostly go into the same bin. */
ALWAYS_INLINE size_t fill_bins(struct statistics *statistics, struct sparse *bins,
                               const struct batch *batch, bool in_columns)
{
    const struct columns *columns = batch->columns;
    size_t left = 0;
    for (size_t i = 0, count = batch->count; i < count;) {
        struct event event = in_columns ? columns_event(columns, i) : batch->events[i];
        struct bin *bin = can_defer(event) ? bin_for(statistics, bins, batch, event.site) : NULL;
        if (UNLIKELY(!bin)) {
            batch_copy_event(batch, i++, &statistics->deferred->rest[left++]);
            continue;
        }

        uint32_t range = event.site / BIN_SITES;
        struct deferred_span *next = bin->next;
        const struct deferred_span *end = bin->end;
        PREFETCH(next + 8, 1);
        if (event.site % BIN_SITES == 0)
            prefetch_next_bin(bins, event.site);

        do {
            *next++ = (struct deferred_span){
                event.time_ns, (uint32_t)event.duration_ns * BIN_SITES + event.site % BIN_SITES};
            if (++i == count)
                break;
            event = in_columns ? columns_event(columns, i) : batch->events[i];
        } while (event.site / BIN_SITES == range && can_defer(event) && next != end);
        bin->next = next;
    }
    return left;
}

struct batch deferred_add(struct statistics *statistics, const struct batch *batch)
{
    if (!statistics->deferred && !(statistics->deferred = calloc(1, sizeof *statistics->deferred)))
        return *batch;
    struct sparse *bins =
        vector_reach(&statistics->deferred->bins_by_track, struct sparse, batch->track);
    if (!bins)
        return *batch;

    size_t left = batch->columns ? fill_bins(statistics, bins, batch, true)
                                 : fill_bins(statistics, bins, batch, false);
    return (struct batch){.events = statistics->deferred->rest,
                          .count = left,
                          .track = batch->track,
                          .place = batch->place};
}

/* A bin that has had no span since the last flush frees its memory. */
bool deferred_flush_some(struct statistics *statistics, size_t *next)
{
    size_t count = statistics->deferred ? statistics->deferred->bins.count : 0;
    for (size_t work = 0; *next < count && work < FLUSH_SPANS; ++*next) {
        struct bin *bin = *vector_at(&statistics->deferred->bins, struct bin *, *next);
        if (bin->next == bin->spans) {
            resize_bin(statistics->deferred, bin, 0);
        } else {
            work += (size_t)(bin->next - bin->spans);
            work += flush_bin(statistics, bin) * RUN_COST_SPANS;
        }
    }
    return *next < count;
}

void deferred_free(struct statistics *statistics)
{
    struct deferred *deferred = statistics->deferred;
    if (!deferred)
        return;

    vector_each (&deferred->bins, struct bin *, bin) {
        free((*bin)->spans);
        free(*bin);
    }
    vector_free(&deferred->bins);
    vector_each (&deferred->bins_by_track, struct sparse, bins)
        sparse_free(bins);
    vector_free(&deferred->bins_by_track);
    free(deferred);
    statistics->deferred = NULL;
}
