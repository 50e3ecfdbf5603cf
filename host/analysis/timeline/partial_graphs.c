/* Finds the launches of graphs of which only some kernels were recorded. Such a replay leaves time
 * in which the GPU seems idle although it had work to do, or the host was waiting for it. That time
 * is a hole if another replay has the kernels that fit into it, or if waits usually end late. */
#include "analysis/timeline/timeline.h"
#include "base/clock.h"
#include "base/compare.h"

/* A shorter time may be a launch's usual delay, or a thread's in waking up. */
static const int64_t MIN_HOLE_NS = 50 * NS_PER_US;
static const int64_t LATE_NS = 200 * NS_PER_US;

enum { MAX_CALLS_TO_WAIT = 64, MAX_FULLER_TRIED = 64 };

/* One launch of a graph, on one GPU. */
struct replay {
    uint64_t call;
    uint64_t graph;        /* 0 if the trace does not say */
    uint64_t contents;     /* a hash of its kernels' names, in any order */
    struct vector sites;   /* uint32_t: of its kernels, in ascending order */
    int64_t work_ns;       /* their durations, added up */
    int64_t inner_gaps_ns; /* the idle time between them */
    int64_t end_ns;
    int64_t next_work_ns;  /* when the GPU's next work began */
    struct intervals held; /* when the GPU seems idle, but cannot have run out of work */
    bool is_awaited;
    bool is_awaited_late;
    bool is_partial;
};

struct search {
    struct timeline *timeline;
    struct table graph_ids; /* struct graph_id */
    struct table replays;   /* struct replay */
    struct vector
        fullest; /* struct replay *: one for each content, those with most kernels first */
};

/* Returns NULL for work that no graph launched. */
static struct replay *replay_of(struct search *search, const struct work *work)
{
    const struct slice *call = work ? timeline_call(search->timeline, work->call) : NULL;
    if (!call || timeline_kind(search->timeline, call->site) != SITE_GRAPH_LAUNCH)
        return NULL;

    uint64_t key = work->call;
    struct replay *replay = table_put(&search->replays, &key, struct replay);
    search->timeline->failed |= !replay;
    return replay;
}

static void add_kernel(struct search *search, struct replay *replay, const struct slice *kernel)
{
    if (!replay->sites.count) {
        const struct graph_id *id = table_get(&search->graph_ids, &kernel->id);
        replay->graph = id ? id->graph : 0;
        replay->end_ns = kernel->end_ns;
    }

    timeline_append(search->timeline, &replay->sites, kernel->site);
    replay->contents += hash_bytes(&kernel->site, sizeof kernel->site);
    replay->work_ns = sum_ns(replay->work_ns, kernel->end_ns - kernel->start_ns);
    replay->end_ns = MAX(replay->end_ns, kernel->end_ns);
    replay->next_work_ns = replay->end_ns;
}

/* Returns the wait for the GPU that the launching thread was in when the replay seemed to end. */
static const struct slice *wait_after(const struct timeline *timeline, const struct replay *replay)
{
    const struct slice *launch = timeline_call(timeline, (uint32_t)replay->call);
    for (uint32_t step = 1; step <= MAX_CALLS_TO_WAIT; step++) {
        const struct slice *call = timeline_call(timeline, (uint32_t)replay->call + step);
        if (!call || call->start_ns > MAX(replay->end_ns, launch->end_ns) + LATE_NS)
            break;

        enum site_kind kind = timeline_kind(timeline, call->site);
        if (call->track == launch->track && call->end_ns >= replay->end_ns &&
            call->end_ns < timeline->cut_at_ns &&
            (kind == SITE_DEVICE_SYNC || kind == SITE_STREAM_SYNC || kind == SITE_EVENT_SYNC))
            return call;
    }
    return NULL;
}

static void add_held(struct replay *replay, int64_t from_ns, int64_t until_ns)
{
    if (until_ns > from_ns)
        intervals_add(&replay->held, from_ns, until_ns);
}

/* `after` is the work that ends the gap after the replay, or NULL if the GPU has no more. */
static void take_end(struct timeline *timeline, struct replay *replay, const struct work *after)
{
    const struct slice *wait = wait_after(timeline, replay);
    int64_t next_ns = after ? after->slice.start_ns : INT64_MAX;
    bool is_queued =
        after && after->call != NONE && next_ns - work_launched_ns(timeline, after) > MIN_HOLE_NS;
    replay->next_work_ns = after ? next_ns : replay->end_ns;
    add_held(replay, replay->end_ns,
             is_queued ? next_ns
             : wait    ? MIN(wait->end_ns, next_ns)
                       : replay->end_ns);

    replay->is_awaited = wait && wait->end_ns <= next_ns;
    replay->is_awaited_late =
        replay->is_awaited && wait->end_ns - MAX(replay->end_ns, wait->start_ns) > LATE_NS;
}

static void take_gap(struct search *search, const struct work *before, const struct work *after)
{
    struct timeline *timeline = search->timeline;
    struct replay *ended = replay_of(search, before);
    struct replay *started = replay_of(search, after);
    if (after && !timeline_was_idle(timeline, before->slice.end_ns, after->slice.start_ns))
        return;

    if (started)
        add_held(started, MAX(before->slice.end_ns, work_launched_ns(timeline, after)),
                 after->slice.start_ns);
    if (ended && ended == started)
        ended->inner_gaps_ns += MAX(after->slice.start_ns - before->slice.end_ns, 0);
    if (ended && ended != started && ended->end_ns == before->slice.end_ns)
        take_end(timeline, ended, after);
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void list_replays(struct search *search, const struct timeline_gpu *gpu)
{
    gpu_each_work (search->timeline, gpu, work) {
        struct replay *replay = replay_of(search, work);
        if (replay)
            add_kernel(search, replay, &work->slice);
    }
    if (!table_count(&search->replays))
        return;

    const struct work *latest = timeline_work(search->timeline, gpu->first_work);
    gpu_each_work (search->timeline, gpu, work) {
        take_gap(search, latest, work);
        latest = work->slice.end_ns >= latest->slice.end_ns ? work : latest;
    }
    take_gap(search, latest, NULL);

    table_each (&search->replays, struct replay, replay) {
        vector_sort(&replay->sites, uint32_t, by_number);
        intervals_merge(&replay->held);
    }
}

static int by_most_kernels(const void *left, const void *right)
{
    const struct replay *a = *(const struct replay *const *)left;
    const struct replay *b = *(const struct replay *const *)right;
    return FIRST_OF(COMPARE(b->sites.count, a->sites.count), COMPARE(a->call, b->call));
}

static void list_fullest(struct search *search)
{
    struct table seen = {0};
    table_each (&search->replays, struct replay, replay) {
        uint64_t key = replay->contents + replay->graph;
        if (!table_get(&seen, &key) && table_put(&seen, &key, uint64_t))
            vector_append_sized(&search->fullest, (const void *)&replay, sizeof(void *));
    }
    vector_sort(&search->fullest, struct replay *, by_most_kernels);
    table_free(&seen);
}

/* Without ids, two replays may be of one graph if the fuller has all the other's kernels. */
static bool may_be_part_of(const struct replay *part, const struct replay *whole)
{
    if (part->graph && whole->graph)
        return part->graph == whole->graph;

    size_t found = 0;
    vector_each (&whole->sites, const uint32_t, site)
        found += found < part->sites.count && *vector_at(&part->sites, uint32_t, found) == *site;
    return found == part->sites.count;
}

/* A smaller graph, or a branch that was not taken, leaves no room for the other's kernels. Where
 * nothing shows when a replay ended, only the same id says that it must have gone on. */
static bool lacks_kernels_of(struct replay *replay, const struct replay *whole)
{
    int64_t lacking_ns = whole->work_ns - replay->work_ns;
    int64_t held_ns = intervals_total_ns(&replay->held);
    bool may_go_on = replay->graph && replay->graph == whole->graph && !replay->is_awaited;
    int64_t more_ns =
        may_go_on ? MIN(lacking_ns - held_ns, replay->next_work_ns - replay->end_ns) : 0;
    double room_ns = (double)held_ns + (double)MAX(more_ns, 0) - (double)whole->inner_gaps_ns;
    if (lacking_ns < MIN_HOLE_NS || room_ns < (double)lacking_ns / 2 ||
        room_ns > 4 * (double)lacking_ns + (double)LATE_NS || !may_be_part_of(replay, whole))
        return false;

    add_held(replay, replay->end_ns, replay->end_ns + more_ns);
    return true;
}

static bool has_fuller_replay(const struct search *search, struct replay *replay)
{
    for (size_t i = 0; i < MIN(search->fullest.count, MAX_FULLER_TRIED); i++) {
        const struct replay *whole = *vector_at(&search->fullest, struct replay *, i);
        if (whole->sites.count > replay->sites.count && lacks_kernels_of(replay, whole))
            return true;
    }
    return false;
}

/* One late wait may be a thread that was not scheduled, and any may be for another GPU. */
static bool do_waits_end_late(const struct search *search)
{
    size_t awaited = 0;
    size_t late = 0;
    table_each (&search->replays, const struct replay, replay) {
        awaited += replay->is_awaited;
        late += replay->is_awaited_late;
    }
    return search->timeline->gpus.count == 1 && late >= 2 && 2 * late > awaited;
}

static void judge(struct search *search, struct missing_work *missing)
{
    bool waits_end_late = do_waits_end_late(search);
    size_t partial = 0;
    table_each (&search->replays, struct replay, replay) {
        replay->is_partial =
            has_fuller_replay(search, replay) || (waits_end_late && replay->is_awaited_late);
        partial += replay->is_partial;
    }

    /* A profiler that loses the kernels of several replays may have left no whole one. */
    table_each (&search->replays, const struct replay, replay) {
        bool has_room = replay->inner_gaps_ns > MAX(replay->work_ns / 4, MIN_HOLE_NS) ||
                        replay->is_awaited_late;
        if (!replay->is_partial && !(partial >= 2 && has_room))
            continue;

        vector_each (&replay->held.items, const struct interval, held)
            intervals_add(&search->timeline->holes, held->start_ns, held->end_ns);
        missing->launches++;
        missing->graph_launches++;
        missing->partial_graphs++;
    }
}

void timeline_find_partial_graphs(struct timeline *timeline, struct missing_work *missing)
{
    struct search search = {.timeline = timeline};
    vector_each (&timeline->graph_ids, const struct graph_id, id) {
        struct graph_id *row = table_put(&search.graph_ids, &id->launch, struct graph_id);
        if (row)
            *row = *id;
    }

    vector_each (&timeline->gpus, const struct timeline_gpu, gpu) {
        list_replays(&search, gpu);
        list_fullest(&search);
        judge(&search, missing);

        table_each (&search.replays, struct replay, replay) {
            timeline->failed |= replay->held.failed;
            vector_free(&replay->sites);
            intervals_free(&replay->held);
        }
        table_free(&search.replays);
        vector_free(&search.fullest);
    }

    intervals_merge(&timeline->holes);
    timeline->failed |= timeline->holes.failed;
    table_free(&search.graph_ids);
}
