/* Checks each GPU's times against the host's, and moves them if they contradict each other.
 *
 * Work cannot start before its launch, which gives the least that must be added to its times. It
 * cannot end after a wait for it has returned, which gives the most. */
#include <stdlib.h>

#include "analysis/timeline/call_work.h"
#include "event/calls.h"

static const int64_t TOLERANCE_NS = 10 * NS_PER_US;
static const int64_t USUAL_DELAY_NS = 10 * NS_PER_US; /* from a launch's start to its work's */
static const int64_t BLOCKED_NS = 50 * NS_PER_US;     /* a longer wait had something to wait for */
static const int64_t UNBOUNDED_NS = INT64_MAX / 4;

/* Contradictions are taken for faulty records if so many times as many others agree. */
enum { OUTVOTED = 10 };

/* A correction is not believed if the delays that it may have made fill this share of the time. */
static const double MAX_DOUBTFUL_SHARE = 0.05;

/* What one kind of evidence says: how far the GPU's times are off, at worst, in one direction. */
struct bound {
    bool any;
    int64_t worst_ns;
    uint64_t contradictions;
    uint64_t agreements;
};

struct gpu_clock {
    uint32_t gpu_plus_one;
    struct bound early;        /* from launches */
    struct bound late;         /* from waits */
    struct bound late_blocked; /* from the waits that blocked */
    bool was_drained;
    bool launched_when_idle;
    int64_t shift_ns;
    int64_t error_ns;

    struct extent seen;
    int64_t doubtful_ns;
};

/* The work that a thread has launched. */
struct thread_state {
    const struct call_work *last_to_end; /* since its last wait for the whole GPU */
    const struct call_work *copy;        /* to the host, if that was its latest call */
    const struct call_work *latest;
    const struct slice *vague_wait; /* since `latest`, for a stream or event that is not known */
    bool uses_several_gpus;
};

struct clock_check {
    struct timeline *timeline;
    const struct call_works *works;
    struct table clocks;
    struct vector threads; /* by track */
    bool has_one_stream;
};

static struct gpu_clock *clock_of(struct clock_check *check, const struct slice *work)
{
    uint32_t key = catalog_track(check->timeline->catalog, work->track)->gpu_plus_one;
    struct gpu_clock *clock = table_put(&check->clocks, &key, struct gpu_clock);
    check->timeline->failed |= !clock;
    return clock;
}

static void bound_add(struct bound *bound, int64_t off_ns, bool agrees)
{
    off_ns = CLAMP(off_ns, -UNBOUNDED_NS, UNBOUNDED_NS);
    bound->worst_ns = bound->any ? MAX(bound->worst_ns, off_ns) : off_ns;
    bound->any = true;
    bound->contradictions += off_ns > TOLERANCE_NS;
    bound->agreements += off_ns <= TOLERANCE_NS && agrees;
}

static int64_t bound_ns(const struct bound *bound)
{
    if (!bound->any)
        return -UNBOUNDED_NS;
    return bound->contradictions * OUTVOTED <= bound->agreements ? MIN(bound->worst_ns, 0)
                                                                 : bound->worst_ns;
}

static void add_wait(struct clock_check *check, const struct slice *call,
                     const struct call_work *work)
{
    struct gpu_clock *clock = clock_of(check, &work->all);
    if (!clock)
        return;

    bound_add(&clock->late, work->all.end_ns - call->end_ns, true);
    if (call->end_ns - call->start_ns >= BLOCKED_NS)
        bound_add(&clock->late_blocked, work->all.end_ns - call->end_ns, true);
    clock->was_drained = true;
}

/* If a stream pauses for as long as the host does between a wait and its next launch, that wait was
 * for the stream. Work that had been queued would have followed at once. */
static bool drained_stream(const struct thread_state *thread, const struct call_work *next)
{
    if (!thread->vague_wait || !thread->latest || thread->latest->all.track != next->all.track)
        return false;

    int64_t host_ns = next->call->start_ns - thread->vague_wait->end_ns;
    int64_t gpu_ns = next->all.start_ns - thread->latest->all.end_ns;
    return gpu_ns > TOLERANCE_NS && gpu_ns >= host_ns && (int128)gpu_ns - host_ns <= BLOCKED_NS;
}

static void add_launch(struct clock_check *check, struct thread_state *thread,
                       const struct call_work *work)
{
    const struct timeline *timeline = check->timeline;
    struct gpu_clock *clock = clock_of(check, &work->all);
    if (!clock)
        return;

    if (drained_stream(thread, work))
        add_wait(check, thread->vague_wait, thread->latest);
    thread->vague_wait = NULL;
    thread->latest = work;

    bound_add(&clock->early, work->call->start_ns - work->all.start_ns,
              work->all.start_ns - work->call->end_ns <= SHORT_GAP_NS);
    clock->launched_when_idle |= clock->was_drained;

    const struct call_work *last = thread->last_to_end;
    thread->uses_several_gpus |=
        last && last->all.track != work->all.track && clock_of(check, &last->all) != clock;
    thread->last_to_end = last && last->all.end_ns > work->all.end_ns ? last : work;

    /* Other copies may return before they have ended. */
    const struct site *site = catalog_site(timeline->catalog, work->all.site);
    if (site->direction != GT_DEVICE_TO_HOST || site->activity != ACTIVITY_MEMORY)
        return;
    thread->copy = work;
    if (call_may_block(timeline_name(timeline, work->call->site), site->name))
        add_wait(check, work->call, work);
}

/* A trace seldom says which stream or event a call waited for. */
static void gather_evidence(struct clock_check *check)
{
    struct timeline *timeline = check->timeline;
    for (uint32_t index = 0; index < timeline->calls.count; index++) {
        const struct slice *call = vector_at(&timeline->calls, struct slice, index);
        const struct call_work *work = call_work_of_call(check->works, index);
        struct thread_state *thread =
            vector_reach(&check->threads, struct thread_state, call->track);
        timeline->failed |= !thread;
        if (!thread)
            return;

        enum site_kind kind = timeline_kind(timeline, call->site);
        const struct call_work *copy = thread->copy;
        thread->copy = NULL;
        if (work && work->call == call && !work->is_ambiguous) {
            add_launch(check, thread, work);
        } else if (call->end_ns >= timeline->cut_at_ns) {
            continue;
        } else if (kind == SITE_DEVICE_SYNC ||
                   (kind == SITE_STREAM_SYNC && check->has_one_stream)) {
            if (thread->last_to_end && !thread->uses_several_gpus)
                add_wait(check, call, thread->last_to_end);
            thread->last_to_end = NULL;
        } else if (kind == SITE_STREAM_SYNC && copy) {
            add_wait(check, call, copy);
        } else if ((kind == SITE_STREAM_SYNC || kind == SITE_EVENT_SYNC) &&
                   call->end_ns - call->start_ns >= BLOCKED_NS) {
            thread->vague_wait = call;
        }
    }
}

/* Work that is launched on an idle GPU starts soon, so the least shift is near the truth if there
 * was any such work. A wait that did not block may have been for some other GPU. */
static void choose_shift(struct gpu_clock *clock)
{
    int64_t least_ns = bound_ns(&clock->early);
    int64_t most_ns = -bound_ns(&clock->late);
    if (least_ns > most_ns + TOLERANCE_NS)
        most_ns = -bound_ns(&clock->late_blocked);
    if (least_ns <= TOLERANCE_NS && most_ns >= -TOLERANCE_NS)
        return;

    clock->error_ns = MAX(least_ns - most_ns, 0) / 2;
    if (least_ns > TOLERANCE_NS || clock->launched_when_idle || clock->error_ns)
        clock->shift_ns = least_ns + MIN((most_ns - least_ns) / 2, USUAL_DELAY_NS);
    else
        clock->shift_ns = most_ns;
}

/* If a clock drifts, no one shift fits: some work then seems to start late on an idle GPU. */
static void doubt_shifts(struct clock_check *check)
{
    vector_each (&check->timeline->works, const struct work, work) {
        struct gpu_clock *clock = clock_of(check, &work->slice);
        const struct call_work *of_call = call_work_of_id(check->works, work->slice.id);
        if (!clock || !clock->shift_ns)
            continue;

        int64_t gap_ns = clock->seen.any ? work->slice.start_ns - clock->seen.last_ns : 0;
        extent_add(&clock->seen, work->slice.start_ns, work->slice.end_ns);
        if (gap_ns <= 0 || !of_call || !of_call->call ||
            of_call->all.start_ns != work->slice.start_ns)
            continue;

        int128 delay_ns = (int128)work->slice.start_ns + clock->shift_ns - of_call->call->end_ns;
        if (delay_ns > (int128)SHORT_GAP_NS && delay_ns <= llabs(clock->shift_ns) + SHORT_GAP_NS)
            clock->doubtful_ns += MIN(gap_ns, (int64_t)delay_ns);
    }

    table_each (&check->clocks, struct gpu_clock, clock)
        if ((double)clock->doubtful_ns >
            MAX_DOUBTFUL_SHARE * ((double)clock->seen.last_ns - (double)clock->seen.first_ns))
            clock->error_ns = MAX(clock->error_ns, llabs(clock->shift_ns));
}

static void shift_slice(struct clock_check *check, const struct slice *on, struct slice *slice)
{
    const struct gpu_clock *clock = clock_of(check, on);
    int64_t ns = clock ? clock->shift_ns : 0;
    slice->start_ns = CLAMP(slice->start_ns + ns, -EVENT_TIME_LIMIT_NS, EVENT_TIME_LIMIT_NS);
    slice->end_ns = CLAMP(slice->end_ns + ns, -EVENT_TIME_LIMIT_NS, EVENT_TIME_LIMIT_NS);
}

/* An imported collective has its kernel's id and times, and moves with it. */
static void shift_work(struct clock_check *check)
{
    struct timeline *timeline = check->timeline;
    vector_each (&timeline->sync_points, struct sync_point, point) {
        const struct call_work *work = call_work_of_id(check->works, point->slice.id);
        if (work && work->all.start_ns <= point->slice.start_ns &&
            point->slice.end_ns <= work->all.end_ns)
            shift_slice(check, &work->all, &point->slice);
    }
    vector_each (&check->works->rows, struct call_work, work)
        shift_slice(check, &work->all, &work->all);
    vector_each (&timeline->works, struct work, work)
        shift_slice(check, &work->slice, &work->slice);
    vector_sort(&timeline->works, struct work, slices_by_start);
}

/* The run's length was measured on the times as they came. */
static void measure_run_again(const struct timeline *timeline, struct profile *profile)
{
    struct extent run = {0};
    vector_each (&timeline->works, const struct work, work)
        extent_add(&run, work->slice.start_ns, work->slice.end_ns);
    vector_each (&timeline->calls, const struct slice, call)
        extent_add(&run, call->start_ns, call->end_ns);
    vector_each (&timeline->host, const struct slice, span)
        extent_add(&run, span->start_ns, span->end_ns);

    int64_t run_ns = MAX(run.last_ns - run.first_ns - intervals_total_ns(&timeline->breaks), 0);
    if (profile->figures.timeline_ns == profile->figures.wall_ns) {
        profile->figures.first_ns = run.first_ns;
        profile->figures.wall_ns = run_ns;
    }
    profile->figures.timeline_ns = MIN(run_ns, profile->figures.wall_ns);
}

void timeline_correct_clocks(struct timeline *timeline, struct call_works *works,
                             struct profile *profile)
{
    struct clock_check check = {.timeline = timeline, .works = works, .has_one_stream = true};
    vector_each (&timeline->works, const struct work, work)
        check.has_one_stream &= work->slice.track == timeline_work(timeline, 0)->slice.track;
    gather_evidence(&check);

    bool any = false;
    table_each (&check.clocks, struct gpu_clock, clock) {
        choose_shift(clock);
        any |= clock->shift_ns != 0;
    }
    if (any)
        doubt_shifts(&check);

    struct gpu_clock_fit *fit = &profile->figures.clock;
    table_each (&check.clocks, const struct gpu_clock, clock) {
        fit->shift_ns =
            llabs(clock->shift_ns) > llabs(fit->shift_ns) ? clock->shift_ns : fit->shift_ns;
        fit->error_ns = MAX(fit->error_ns, clock->error_ns);
    }
    if (gpu_clock_is_unusable(fit)) {
        fit->shift_ns = 0;
    } else if (any) {
        shift_work(&check);
        measure_run_again(timeline, profile);
    }

    table_free(&check.clocks);
    vector_free(&check.threads);
}
