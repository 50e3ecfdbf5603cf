/* Links each piece of GPU work to the call that launched it, to the work that it waited for, and to
 * the host call that waited for it. */
#include <string.h>

#include "analysis/timeline/call_work.h"
#include "analysis/timeline/host_spans.h"
#include "base/clock.h"
#include "base/id_map.h"
#include "event/calls.h"

/* A profiler's GPU and host times can disagree by this much. */
static const int64_t SKEW_NS = 5 * NS_PER_US;

/* If the trace does not record waits between streams, they are inferred. Work waited for another
 * stream if it was ready for MIN_READY_NS, and started within HANDOVER_NS of that stream's end. */
static const int64_t MIN_READY_NS = 50 * NS_PER_US;
static const int64_t HANDOVER_NS = 25 * NS_PER_US;

enum { MAX_CANDIDATES = 64 };

struct links {
    struct timeline *timeline;
    struct vector by_end; /* struct slice, with the end as its start and the work as its id */
    struct vector by_id;  /* struct stream_entry */
    struct id_map waits;  /* struct stream_wait, by call id */
    struct id_map works;  /* the last work that each call launched, by call id */
};

struct stream_entry {
    uint64_t stream; /* the GPU in the high 32 bits, and the stream's number in the low */
    uint64_t id;
    uint32_t work;
};

static uint64_t stream_of(const struct timeline *timeline, uint32_t track, uint64_t number)
{
    return (uint64_t)catalog_track(timeline->catalog, track)->gpu_plus_one << 32 | (uint32_t)number;
}

static uint64_t own_stream(const struct timeline *timeline, uint32_t track)
{
    return stream_of(timeline, track, catalog_track(timeline->catalog, track)->number);
}

static int by_stream_and_id(const void *left, const void *right)
{
    const struct stream_entry *a = left;
    const struct stream_entry *b = right;
    if (a->stream != b->stream)
        return COMPARE(a->stream, b->stream);
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->work, b->work);
}

/* Returns the stream's last work launched before a call or, with `after`, its first after it. */
static uint32_t next_to(const struct links *links, uint64_t stream, uint64_t call, bool after)
{
    struct stream_entry key = {stream, call, 0};
    size_t low = vector_count_before(&links->by_id, struct stream_entry, &key, by_stream_and_id);

    const struct stream_entry *found = vector_get(&links->by_id, struct stream_entry, low - !after);
    return found && found->stream == stream ? found->work : NONE;
}

static void put(struct timeline *timeline, struct id_map *map, uint64_t id, void *value)
{
    if (id) {
        id_map_take(map, id);
        timeline->failed |= !id_map_add(map, id, value);
    }
}

/* Matches work with its launching call. Both are scanned in time order, since call ids wrap. */
static void link_launches(struct links *links)
{
    struct timeline *timeline = links->timeline;
    struct id_map calls = {0};
    struct vector latest = {0}; /* by track: the index + 1 of its latest work */
    struct slice *first_call = timeline->calls.items;
    size_t taken = 0;

    for (uint32_t index = 0; index < timeline->works.count; index++) {
        struct work *work = timeline_work(timeline, index);
        for (; taken < timeline->calls.count &&
               first_call[taken].start_ns - NS_PER_S <= work->slice.start_ns;
             taken++)
            put(timeline, &calls, first_call[taken].id, &first_call[taken]);

        const struct slice *call = id_map_find(&calls, work->slice.id);
        uint32_t *previous = vector_reach(&latest, uint32_t, work->slice.track);
        timeline->failed |= !previous;
        if (!previous)
            break;

        work->call = call ? (uint32_t)(call - first_call) : NONE;
        work->previous = *previous - 1;
        work->awaited = work->waiter = NONE;
        *previous = index + 1;
        struct slice end = {.start_ns = work->slice.end_ns, .id = index};
        struct stream_entry stream_entry = {own_stream(timeline, work->slice.track), work->slice.id,
                                            index};
        timeline_append(timeline, &links->by_end, end);
        timeline_append(timeline, &links->by_id, stream_entry);
        put(timeline, &links->works, work->slice.id, work);
    }

    slices_sort(&links->by_end);
    vector_sort(&links->by_id, struct stream_entry, by_stream_and_id);
    vector_free(&latest);
    id_map_free(&calls);
}

/* Returns the work after which the event that a wait names was recorded, or NONE. */
static uint32_t recorded_work(const struct links *links, const struct stream_wait *wait)
{
    return wait->on_call
               ? next_to(links, stream_of(links->timeline, wait->slice.track, wait->on_stream),
                         wait->on_call, false)
               : NONE;
}

/* Returns whether any wait of one stream for another names its event. */
static bool link_stream_waits(struct links *links)
{
    struct timeline *timeline = links->timeline;
    bool any = false;

    vector_each (&timeline->waits, struct stream_wait, wait) {
        put(timeline, &links->waits, wait->slice.id, wait);
        if (!strstr(timeline_name(timeline, wait->slice.site), "Stream Wait"))
            continue;

        any |= wait->on_call != 0;
        uint32_t awaited = recorded_work(links, wait);
        uint32_t index =
            next_to(links, own_stream(timeline, wait->slice.track), wait->slice.id, true);
        struct work *work = timeline_work(timeline, index);
        if (!work || awaited >= index)
            continue;

        const struct work *known = timeline_work(timeline, work->awaited);
        if (!known || known->slice.end_ns < timeline_work(timeline, awaited)->slice.end_ns)
            work->awaited = awaited;
    }
    return any;
}

/* Returns the last work to end between two times, of that launched before the call and not on
 * `not_on`. */
static uint32_t last_ended(const struct links *links, int64_t after_ns, int64_t until_ns,
                           const struct slice *call, uint32_t not_on)
{
    const struct slice *ends = links->by_end.items;
    size_t above = slices_before(&links->by_end, sizeof *ends, until_ns + 1);

    for (int left = MAX_CANDIDATES; left > 0 && above > 0 && ends[above - 1].start_ns > after_ns;
         left--) {
        uint32_t index = (uint32_t)ends[--above].id;
        const struct work *work = timeline_work(links->timeline, index);
        if (work->slice.track != not_on && work_precedes_call(links->timeline, work, call))
            return index;
    }
    return NONE;
}

static void infer_stream_waits(const struct links *links)
{
    struct timeline *timeline = links->timeline;
    for (uint32_t index = 0; index < timeline->works.count; index++) {
        struct work *work = timeline_work(timeline, index);
        const struct work *previous = timeline_work(timeline, work->previous);
        int64_t launched_ns = work_launched_ns(timeline, work);
        int64_t free_ns = MAX(launched_ns, previous ? previous->slice.end_ns : INT64_MIN);
        int64_t start_ns = work->slice.start_ns;
        if (free_ns == INT64_MIN || free_ns > start_ns - MIN_READY_NS)
            continue;

        struct slice launch = {.start_ns = work->call == NONE ? start_ns : launched_ns};
        uint32_t awaited =
            last_ended(links, start_ns - HANDOVER_NS, start_ns, &launch, work->slice.track);
        work->awaited = awaited < index ? awaited : NONE;
    }
}

/* Returns the work that a host call may have blocked for, or NONE. */
static uint32_t find_blocker(const struct links *links, const struct slice *call)
{
    const struct timeline *timeline = links->timeline;
    const char *name = timeline_name(timeline, call->site);
    const struct stream_wait *wait = id_map_find(&links->waits, call->id);
    const struct work *own = id_map_find(&links->works, call->id);

    if (own)
        return call_may_block(name, timeline_name(timeline, own->slice.site))
                   ? (uint32_t)(own - timeline_work(timeline, 0))
                   : NONE;
    if (!call_may_block(name, NULL))
        return NONE;
    if (wait && wait->on_call)
        return recorded_work(links, wait);
    if (wait && strstr(timeline_name(timeline, wait->slice.site), "Stream Sync"))
        return next_to(links, own_stream(timeline, wait->slice.track), call->id, false);
    return last_ended(links, call->start_ns, call->end_ns + SKEW_NS, call, NONE);
}

/* Drops the calls of threads that launch nothing, since those cannot delay the GPU. */
static void keep_launching_threads(struct timeline *timeline, const struct call_works *works)
{
    struct vector launches = {0}; /* bool, by track */
    for (size_t index = 0; index < timeline->calls.count; index++) {
        uint32_t track = vector_at(&timeline->calls, struct slice, index)->track;
        bool *any = vector_reach(&launches, bool, track);
        timeline->failed |= !any;
        if (any && !*any && (*any = call_work_of_call(works, index)))
            timeline_append(timeline, &timeline->launchers, track);
    }

    timeline_find_bystander(timeline, &launches);
    size_t kept = 0;
    vector_each (&timeline->calls, const struct slice, call) {
        const bool *any = vector_get(&launches, bool, call->track);
        if (any && *any)
            *vector_at(&timeline->calls, struct slice, kept++) = *call;
    }
    timeline->calls.count = kept;
    vector_free(&launches);
}

/* Finds what is wrong with the trace, before anything rests on it. */
static void check_launches(struct timeline *timeline, struct profile *profile)
{
    struct call_works works;
    call_works_make(&works, timeline);
    if (!timeline->failed)
        timeline_correct_clocks(timeline, &works, profile);
    if (!timeline->failed && profile->figures.has_gpu)
        timeline_find_missing(timeline, &works, profile);
    keep_launching_threads(timeline, &works);
    call_works_free(&works);
}

/* A call does not count as blocking the host if another thread went on making calls meanwhile. */
static void link_blocked_calls(const struct links *links)
{
    struct timeline *timeline = links->timeline;
    for (uint32_t index = 0; index < timeline->calls.count && !timeline->failed; index++) {
        const struct slice *call = vector_at(&timeline->calls, struct slice, index);
        const struct slice *next = timeline_call(timeline, index + 1);
        bool alone = !next || next->start_ns >= call->end_ns || next->track == call->track;
        uint32_t blocker = alone ? find_blocker(links, call) : NONE;
        struct work *work = timeline_work(timeline, blocker);
        if (work && work->slice.end_ns > call->start_ns &&
            work->slice.end_ns <= call->end_ns + SKEW_NS)
            work->waiter = index;
        else
            blocker = NONE;
        timeline_append(timeline, &timeline->blockers, blocker);
    }
}

bool timeline_link(struct timeline *timeline, struct profile *profile)
{
    struct links links = {.timeline = timeline};
    vector_sort(&timeline->works, struct work, slices_by_start);
    timeline_mark_communication(timeline);
    slices_keep_outermost(&timeline->steps);
    check_launches(timeline, profile);

    link_launches(&links);
    timeline_find_gpus(timeline);
    if (!timeline->failed && !gpu_clock_is_unusable(&profile->figures.clock))
        timeline_find_partial_graphs(timeline, &profile->figures.missing);
    if (!timeline->failed && !link_stream_waits(&links))
        infer_stream_waits(&links);
    link_blocked_calls(&links);

    vector_free(&links.by_end);
    vector_free(&links.by_id);
    id_map_free(&links.waits);
    id_map_free(&links.works);
    return !timeline->failed;
}
