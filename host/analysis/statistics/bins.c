/* Holding a lane's spans in bins, and sorting a bin into runs. */
#include "analysis/statistics/bins.h"

#include <stdlib.h>

#include "analysis/statistics/runs.h"
#include "base/random.h"

enum {
    BIN_SITES = 128,
    MAX_BINS = 1 << 12,
    MAX_HELD_SPANS = 1 << 24, /* shared among the bins, which may go a quarter over */
    FIRST_BIN_SPANS = 128,
    PILE_SPANS = 208, /* an odd number of cache lines, so that piles use every set */
    GROUP_RUNS = 8,
    SETTLE_SPANS = 1 << 17, /* about a millisecond's work */
    SPANS_LIKE_A_RUN = 48   /* in the time that they take */
};

/* 33 ms. Longer spans are few, and are not held. */
#define HELD_LIMIT_NS (UINT32_MAX / BIN_SITES)

struct __attribute__((packed)) held_span {
    int64_t time_ns;
    uint32_t duration_and_site; /* the site, within the bin, is the remainder by BIN_SITES */
};

_Static_assert(HELD_LIMIT_NS <= DURATIONS_LIMIT_NS, "a pile is a run");

struct bin {
    struct held_span *next;
    struct held_span *end; /* it is added when it gets here */
    struct place place;
    struct held_span *spans;
    uint32_t capacity;
    uint32_t track;
    uint32_t first_site;
};

/* One site's durations, while a bin is being sorted. */
struct pile {
    int64_t first_ns;
    int64_t last_ns;
    int64_t slowest_floor_ns;
    size_t count;
};

struct held {
    struct vector bins_by_track; /* struct sparse, by site / BIN_SITES */
    struct vector bins;          /* struct bin * */
    size_t roomy_count;          /* of the bins with room for spans */
    size_t capacity;             /* of them all */
    size_t next_evicted;
    uint64_t seed;

    struct pile piles[BIN_SITES];
    uint32_t durations_ns[BIN_SITES][PILE_SPANS];
    struct event rest[BATCH_EVENTS];
};

/* Empties those piles. Returns how many had anything. */
static size_t add_piles(const struct adding *adding, const struct bin *bin, uint32_t first,
                        uint32_t end)
{
    struct held *held = adding->statistics->held;
    struct run runs[GROUP_RUNS];
    struct run *next = runs;
    for (uint32_t number = first; number < end; number++) {
        struct pile *pile = &held->piles[number];
        if (!pile->count)
            continue;

        next->site = bin->first_site + number;
        next->kind = EVENT_SPAN;
        next->counts = NULL;
        next->durations =
            (struct durations){.ns = held->durations_ns[number], .count = pile->count};
        next->first_ns = pile->first_ns;
        next->last_ns = pile->last_ns;
        run_aim(adding, next++);
        pile->count = 0;
    }

    for (struct run *run = runs; run < next; run++)
        run_sum(adding, run);
    for (const struct run *run = runs; run < next; run++)
        run_finish(adding, run);
    return (size_t)(next - runs);
}

/* Returns the site's floor after that. */
static int64_t offer_slowest(const struct adding *adding, const struct bin *bin,
                             struct held_span span)
{
    struct instance instance = {.time_ns = span.time_ns,
                                .duration_ns = span.duration_and_site / BIN_SITES,
                                .place = bin->place,
                                .site = bin->first_site + span.duration_and_site % BIN_SITES,
                                .track = bin->track};
    struct site_statistics *site = statistics_site(adding->statistics, instance.site);
    if (site)
        statistics_offer_slowest(site, &instance);
    return site ? site->slowest_floor_ns : INT64_MAX;
}

/* A pile that fills is added on the way. */
static void sort_into_piles(const struct adding *adding, const struct bin *bin)
{
    struct held *held = adding->statistics->held;
    for (size_t i = 0; i < BIN_SITES; i++)
        held->piles[i] = (struct pile){INT64_MAX, INT64_MIN, .slowest_floor_ns = -1};

    for (const struct held_span *next = bin->spans, *end = bin->next; next < end; next++) {
        PREFETCH(next + 256);
        struct held_span span = *next;
        uint32_t number = span.duration_and_site % BIN_SITES;
        uint32_t duration_ns = span.duration_and_site / BIN_SITES;
        struct pile *pile = &held->piles[number];
        if (UNLIKELY(duration_ns > pile->slowest_floor_ns))
            pile->slowest_floor_ns = offer_slowest(adding, bin, span);
        if (UNLIKELY(pile->count == PILE_SPANS))
            add_piles(adding, bin, number, number + 1);

        held->durations_ns[number][pile->count++] = duration_ns;
        pile->first_ns = MIN(pile->first_ns, span.time_ns);
        pile->last_ns = MAX(pile->last_ns, span.time_ns + duration_ns);
    }
}

/* Returns how many sites it had. */
static size_t add_bin(struct statistics *statistics, struct bin *bin)
{
    if (bin->next == bin->spans)
        return 0;

    struct adding adding;
    adding_start(&adding, statistics, bin->track, bin->place);
    sort_into_piles(&adding, bin);
    bin->next = bin->spans;

    size_t site_count = 0;
    for (uint32_t first = 0; first < BIN_SITES; first += GROUP_RUNS)
        site_count += add_piles(&adding, bin, first, first + GROUP_RUNS);
    return site_count;
}

/* Of an empty bin. With 0, or if memory ran out, it has no room. */
static void resize_bin(struct held *held, struct bin *bin, size_t capacity)
{
    held->roomy_count -= bin->capacity > 0;
    held->capacity -= bin->capacity;
    free(bin->spans);

    bin->next = bin->end = bin->spans = capacity ? malloc(capacity * sizeof *bin->spans) : NULL;
    bin->capacity = bin->spans ? (uint32_t)capacity : 0;
    held->roomy_count += bin->capacity > 0;
    held->capacity += bin->capacity;
}

/* Adds the next bin in turn, which may well be of a lane that has ended, and takes its room. */
static struct bin *evict_bin(struct statistics *statistics)
{
    struct held *held = statistics->held;
    struct bin *bin =
        *vector_at(&held->bins, struct bin *, held->next_evicted++ % held->bins.count);
    add_bin(statistics, bin);
    resize_bin(held, bin, 0);
    return bin;
}

/* Adds what the bin has, and returns whether it then has room for spans from `place`. How many it
 * takes varies, or a loop would fill all its bins in the same turn. */
static bool renew_bin(struct statistics *statistics, struct bin *bin, struct place place)
{
    struct held *held = statistics->held;
    size_t site_count = add_bin(statistics, bin);
    size_t most =
        CLAMP(site_count * PILE_SPANS, FIRST_BIN_SPANS, MAX_HELD_SPANS / (held->roomy_count + 1));
    if (bin->capacity < most || bin->capacity > most + most / 4) {
        resize_bin(held, bin, 0);
        while (held->capacity + most > MAX_HELD_SPANS + MAX_HELD_SPANS / 4)
            evict_bin(statistics);
        resize_bin(held, bin, most);
    }

    bin->place = place;
    if (bin->spans)
        bin->end = bin->spans + most - random_below(&held->seed, most / 3);
    return bin->spans;
}

/* One that is no lane's, or NULL. */
static struct bin *spare_bin(struct statistics *statistics)
{
    struct held *held = statistics->held;
    if (held->bins.count == MAX_BINS) {
        struct bin *bin = evict_bin(statistics);
        struct sparse *bins = vector_at(&held->bins_by_track, struct sparse, bin->track);
        if (sparse_get(bins, bin->first_site / BIN_SITES) == bin)
            sparse_set(bins, bin->first_site / BIN_SITES, NULL);
        return bin;
    }

    struct bin *bin = vector_reserve(&held->bins, struct bin *, 1) ? calloc(1, sizeof *bin) : NULL;
    if (bin)
        *vector_at(&held->bins, struct bin *, held->bins.count++) = bin;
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

/* The site's bin, with room for a span of the batch; or NULL. */
ALWAYS_INLINE struct bin *bin_for(struct statistics *statistics, struct sparse *bins,
                                  const struct batch *batch, uint32_t site)
{
    struct bin *bin = sparse_get(bins, site / BIN_SITES);
    if (UNLIKELY(!bin) && !(bin = add_empty_bin(statistics, bins, batch->track, site)))
        return NULL;

    bool has_room = bin->next != bin->end && place_is_same(bin->place, batch->place);
    return LIKELY(has_room) || renew_bin(statistics, bin, batch->place) ? bin : NULL;
}

/* A loop goes on to the next bin, and gives it a span for each site. */
ALWAYS_INLINE void prefetch_next_bin(const struct sparse *bins, uint32_t site)
{
    const struct bin *bin = sparse_get(bins, site / BIN_SITES + 1);
    for (size_t i = 0; bin && bin->next && i <= BIN_SITES; i += 64 / sizeof *bin->next)
        PREFETCH(bin->next + i, 1);
    PREFETCH(sparse_get(bins, site / BIN_SITES + 2));
}

ALWAYS_INLINE bool can_hold(struct event event)
{
    return event.kind == EVENT_SPAN && event.duration_ns < HELD_LIMIT_NS && !event.nested_ns &&
           !event.bytes && !(event.flags & (EVENT_HAS_VALUE | EVENT_FAILED | EVENT_ACCUMULATED));
}

/* Returns how many events are left. Those next to each other mostly go into the same bin. */
ALWAYS_INLINE size_t fill_bins(struct statistics *statistics, struct sparse *bins,
                               const struct batch *batch, bool in_columns)
{
    const struct columns *columns = batch->columns;
    size_t left = 0;
    for (size_t i = 0, count = batch->count; i < count;) {
        struct event event = in_columns ? columns_event(columns, i) : batch->events[i];
        struct bin *bin = can_hold(event) ? bin_for(statistics, bins, batch, event.site) : NULL;
        if (UNLIKELY(!bin)) {
            batch_copy_event(batch, i++, &statistics->held->rest[left++]);
            continue;
        }

        uint32_t range = event.site / BIN_SITES;
        struct held_span *next = bin->next;
        const struct held_span *end = bin->end;
        PREFETCH(next + 8, 1);
        if (event.site % BIN_SITES == 0)
            prefetch_next_bin(bins, event.site);

        do {
            *next++ = (struct held_span){event.time_ns, (uint32_t)event.duration_ns * BIN_SITES +
                                                            event.site % BIN_SITES};
            if (++i == count)
                break;
            event = in_columns ? columns_event(columns, i) : batch->events[i];
        } while (event.site / BIN_SITES == range && can_hold(event) && next != end);
        bin->next = next;
    }
    return left;
}

struct batch held_add(struct statistics *statistics, const struct batch *batch)
{
    if (!statistics->held && !(statistics->held = calloc(1, sizeof *statistics->held)))
        return *batch;
    struct sparse *bins =
        vector_reach(&statistics->held->bins_by_track, struct sparse, batch->track);
    if (!bins)
        return *batch;

    size_t left = batch->columns ? fill_bins(statistics, bins, batch, true)
                                 : fill_bins(statistics, bins, batch, false);
    return (struct batch){.events = statistics->held->rest,
                          .count = left,
                          .track = batch->track,
                          .place = batch->place};
}

/* A bin that got nothing since the last time gives its memory back. */
bool held_settle_some(struct statistics *statistics, size_t *next)
{
    size_t count = statistics->held ? statistics->held->bins.count : 0;
    for (size_t work = 0; *next < count && work < SETTLE_SPANS; ++*next) {
        struct bin *bin = *vector_at(&statistics->held->bins, struct bin *, *next);
        if (bin->next == bin->spans) {
            resize_bin(statistics->held, bin, 0);
        } else {
            work += (size_t)(bin->next - bin->spans);
            work += add_bin(statistics, bin) * SPANS_LIKE_A_RUN;
        }
    }
    return *next < count;
}

void held_free(struct statistics *statistics)
{
    struct held *held = statistics->held;
    if (!held)
        return;

    vector_each (&held->bins, struct bin *, bin) {
        free((*bin)->spans);
        free(*bin);
    }
    vector_free(&held->bins);
    vector_each (&held->bins_by_track, struct sparse, bins)
        sparse_free(bins);
    vector_free(&held->bins_by_track);
    free(held);
    statistics->held = NULL;
}
