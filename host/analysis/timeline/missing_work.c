/* Finds the launches whose GPU work the trace lacks, and the holes: the times in which the GPU
 * seems idle, but may have been running that work. */
#include "analysis/timeline/call_work.h"

/* Work that has not shown up this long after the usual delay was not merely still in the queue. */
static const int64_t OVERDUE_NS = NS_PER_MS;

struct search {
    struct timeline *timeline;
    const struct call_works *works;
    struct vector lacking; /* uint32_t: the launches that have no work, in order */
    struct vector strays;  /* struct slice: the kernels that have no launch, in order */
    int64_t longest_delay_ns;
    int64_t last_ns;
    struct extent recorded; /* the starts of the launches that have their work */
};

/* A launch that is being captured in a graph runs nothing. A trace may begin during a capture. */
static int captures_at_start(const struct timeline *timeline)
{
    vector_each (&timeline->calls, const struct slice, call) {
        enum site_kind kind = timeline_kind(timeline, call->site);
        if (kind == SITE_BEGIN_CAPTURE || kind == SITE_END_CAPTURE)
            return kind == SITE_END_CAPTURE;
    }
    return 0;
}

/* A driver's launch inside the runtime's is the same launch, and either may have the work's id. */
static bool shares_launch(const struct search *search, uint32_t index)
{
    enum { NEIGHBOURS = 4 };
    const struct slice *call = timeline_call(search->timeline, index);
    for (uint32_t other = index - MIN(index, NEIGHBOURS); other <= index + NEIGHBOURS; other++) {
        const struct slice *near = timeline_call(search->timeline, other);
        if (near && other != index && near->track == call->track && near->start_ns < call->end_ns &&
            call->start_ns < near->end_ns &&
            site_kind_is_launch(timeline_kind(search->timeline, near->site)) &&
            (other < index || call_work_of_call(search->works, other)))
            return true;
    }
    return false;
}

static void list_lacking(struct search *search, struct missing_work *missing)
{
    struct timeline *timeline = search->timeline;
    int captures = captures_at_start(timeline);

    for (uint32_t index = 0; index < timeline->calls.count; index++) {
        const struct slice *call = vector_at(&timeline->calls, struct slice, index);
        const struct call_work *work = call_work_of_call(search->works, index);
        enum site_kind kind = timeline_kind(timeline, call->site);
        captures = MAX(captures + (kind == SITE_BEGIN_CAPTURE) - (kind == SITE_END_CAPTURE), 0);
        search->last_ns = MAX(search->last_ns, call->end_ns);
        if (!site_kind_is_launch(kind))
            continue;

        if (work && work->call == call)
            search->longest_delay_ns =
                MAX(search->longest_delay_ns, work->all.start_ns - call->start_ns);
        if (work) {
            extent_add(&search->recorded, call->start_ns, call->start_ns);
            missing->of_launches += work->call == call || work->is_ambiguous;
        } else if (call->id && !captures && !shares_launch(search, index)) {
            timeline_append(timeline, &search->lacking, index);
        }
    }
}

static void list_strays(struct search *search)
{
    vector_each (&search->timeline->works, const struct work, work) {
        const struct call_work *of_call = call_work_of_id(search->works, work->slice.id);
        search->last_ns = MAX(search->last_ns, work->slice.end_ns);
        if (work->activity != ACTIVITY_MEMORY && (!of_call || !of_call->call))
            timeline_append(search->timeline, &search->strays, work->slice);
    }
}

/* Some profilers record a graph's kernels under ids that match no launch. */
static bool may_be_stray(const struct search *search, const struct slice *call, int64_t until_ns)
{
    size_t before = slices_before(&search->strays, sizeof *call, call->start_ns);
    const struct slice *stray = vector_get(&search->strays, struct slice, before);
    return stray && stray->start_ns <= until_ns;
}

/* What a thread went on to do after a launch. */
struct sequel {
    const struct call_work *next_work;
    const struct slice *next_wait;
};

/* The work would have run before that of the thread's next launch, and before its next wait ended.
 * If the thread did neither, the trace may just have stopped with the work in the queue. */
static void judge(struct search *search, const struct slice *call, const struct sequel *sequel,
                  struct missing_work *missing)
{
    const struct timeline *timeline = search->timeline;
    int64_t last_ns = MIN(search->last_ns, timeline_cycle_end_ns(timeline, call->start_ns));
    const struct slice *wait =
        sequel->next_wait && sequel->next_wait->start_ns <= last_ns ? sequel->next_wait : NULL;
    bool is_overdue =
        (int128)last_ns - call->end_ns > (int128)2 * search->longest_delay_ns + OVERDUE_NS &&
        (sequel->next_work || !timeline->stops_short);
    int64_t until_ns = sequel->next_work ? MIN(sequel->next_work->all.start_ns, last_ns) : last_ns;
    until_ns = wait ? MIN(until_ns, wait->end_ns) : until_ns;
    bool has_no_work = !timeline->works.count && !timeline->stops_short;
    bool may_be_queued = !wait && !is_overdue && !has_no_work;
    search->timeline->ends_with_queued_work |= may_be_queued;
    if (may_be_queued || may_be_stray(search, call, until_ns))
        return;

    if (until_ns > call->start_ns)
        intervals_add(&search->timeline->holes, call->start_ns, until_ns);
    if (wait)
        intervals_add(&search->timeline->holes, wait->start_ns, wait->end_ns);

    missing->launches++;
    missing->graph_launches += timeline_kind(timeline, call->site) == SITE_GRAPH_LAUNCH;
    missing->at_start += search->recorded.any && call->start_ns < search->recorded.first_ns;
    missing->at_end += search->recorded.any && call->start_ns > search->recorded.last_ns;
}

static void judge_all(struct search *search, struct missing_work *missing)
{
    struct timeline *timeline = search->timeline;
    struct vector sequels = {0}; /* by track */
    size_t left = search->lacking.count;

    for (uint32_t index = (uint32_t)timeline->calls.count; left > 0 && index-- > 0;) {
        const struct slice *call = vector_at(&timeline->calls, struct slice, index);
        const struct call_work *work = call_work_of_call(search->works, index);
        struct sequel *sequel = vector_reach(&sequels, struct sequel, call->track);
        enum site_kind kind = timeline_kind(timeline, call->site);
        timeline->failed |= !sequel;
        if (!sequel)
            break;

        if (work && !work->is_ambiguous && site_kind_is_launch(kind)) {
            sequel->next_work = work;
        } else if ((kind == SITE_DEVICE_SYNC || kind == SITE_STREAM_SYNC) &&
                   call->end_ns < timeline->cut_at_ns) {
            sequel->next_wait = call;
        } else if (*vector_at(&search->lacking, uint32_t, left - 1) == index) {
            judge(search, call, sequel, missing);
            left--;
        }
    }
    vector_free(&sequels);
}

/* The holes between pieces of work are measured with the other idle time. */
static int64_t time_outside_work_ns(const struct timeline *timeline)
{
    struct extent all = {0};
    vector_each (&timeline->works, const struct work, work)
        extent_add(&all, work->slice.start_ns, work->slice.end_ns);
    return intervals_total_ns(&timeline->holes) -
           (all.any ? intervals_within_ns(&timeline->holes, all.first_ns, all.last_ns) : 0);
}

void timeline_find_missing(struct timeline *timeline, const struct call_works *works,
                           struct profile *profile)
{
    struct missing_work *missing = &profile->figures.missing;
    struct search search = {.timeline = timeline, .works = works, .last_ns = INT64_MIN};
    list_lacking(&search, missing);
    if (search.lacking.count) {
        list_strays(&search);
        judge_all(&search, missing);
    }

    intervals_merge(&timeline->holes);
    timeline->failed |= timeline->holes.failed;
    missing->of_launches += missing->launches;
    missing->outside_ns = missing->launches ? time_outside_work_ns(timeline) : 0;
    vector_free(&search.lacking);
    vector_free(&search.strays);
}
