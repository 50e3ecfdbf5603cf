/* Reads the pairs of HIP events on the collecting thread, and writes the work that has ended. */
#include <pthread.h>

#include "base/clock.h"
#include "base/status.h"
#include "source/gpu/work.h"
#include "source/hip/clock.h"
#include "source/hip/hip.h"

/* HIP gives the time between two events as a float, which is good to 8 ns over this interval. */
static const int64_t ANCHOR_SPACING_NS = 100 * NS_PER_MS;

/* An anchor is a recent pair that others are measured from. Device times count from the first. */
static struct timeline {
    struct hip_timings pending;
    struct hip_timing *anchor;
    struct hip_clock clock;
} timelines[HIP_MAX_DEVICES];

static uint64_t rounds;
static bool is_collecting;

static void set_anchor(struct timeline *timeline, struct hip_timing *pair)
{
    if (timeline->anchor && timeline->anchor->is_written)
        hip_pool_return(timeline->anchor);
    timeline->anchor = pair;
}

/* The first pair has no anchor to be measured from, so its start is read only once it has ended. */
static enum hip_reading read_start(struct timeline *timeline, struct hip_timing *pair)
{
    const struct hip_timing *anchor = timeline->anchor;
    int64_t apart_ns = 0;
    enum hip_reading reading = anchor ? hip_events_apart(anchor->start, pair->start, &apart_ns)
                                      : hip_events_apart(pair->start, pair->end, &apart_ns);
    if (reading != HIP_READ)
        return reading;

    pair->progress = HIP_STARTED;
    pair->start_on_device_ns = anchor ? anchor->start_on_device_ns + apart_ns : 0;
    hip_clock_see_start(&timeline->clock, pair->start_on_device_ns, pair->called_ns,
                        pair->follows_wait);
    if (!anchor || apart_ns > ANCHOR_SPACING_NS)
        set_anchor(timeline, pair);
    return HIP_READ;
}

static enum hip_reading read_end(struct timeline *timeline, struct hip_timing *pair)
{
    enum hip_reading reading = hip_events_apart(pair->start, pair->end, &pair->duration_ns);
    if (reading != HIP_READ)
        return reading;

    pair->progress = HIP_ENDED;
    pair->duration_ns = MAX(pair->duration_ns, 0);
    hip_clock_see_end(&timeline->clock, pair->start_on_device_ns + pair->duration_ns,
                      clock_now_ns());
    return HIP_READ;
}

/* Work that is queued behind unfinished work in the same stream is not queried. */
static void read_pair(struct timeline *timeline, struct hip_timing *pair)
{
    if (pair->progress == HIP_LOST || pair->stream->stuck_in_round == rounds)
        return;

    enum hip_reading reading = pair->progress == HIP_QUEUED ? read_start(timeline, pair) : HIP_READ;
    if (reading == HIP_READ)
        reading = read_end(timeline, pair);

    if (reading == HIP_NOT_YET && pair->stream->number != NONE)
        pair->stream->stuck_in_round = rounds;
    if (reading == HIP_UNREADABLE)
        pair->progress = HIP_LOST;
}

/* Returns the most that the float's rounding can have moved the end of work this long. */
static int64_t rounding_ns(int64_t duration_ns)
{
    return NS_PER_US + (duration_ns >> 22);
}

/* Neither rounding nor a change of the offset may make work overlap the work before it. */
static void place_start(const struct timeline *timeline, struct hip_timing *pair)
{
    const struct hip_stream *stream = pair->stream;
    int64_t start_ns = MAX(pair->start_on_device_ns + timeline->clock.offset_ns, pair->called_ns);
    bool follows = pair->start_on_device_ns >= stream->last_end_on_device_ns;
    pair->work.start_ns = follows ? MAX(start_ns, stream->last_end_ns) : start_ns;
}

static void write_work(struct hip_timing *pair)
{
    struct gpu_work *work = &pair->work;
    work->device = (uint32_t)pair->device;
    work->stream = pair->stream->number;

    if (pair->progress == HIP_ENDED) {
        work->end_ns = work->start_ns + pair->duration_ns;
        pair->stream->last_end_ns = work->end_ns;
        pair->stream->last_end_on_device_ns =
            pair->start_on_device_ns + pair->duration_ns - rounding_ns(pair->duration_ns);
    }

    if (pair->only_ends_launch && pair->progress >= HIP_ENDED)
        gpu_work_untimed(work->id, 0);
    else if (pair->progress == HIP_ENDED ? !pair->is_interleaved
                                         : pair->progress != HIP_LOST && work->kind == GPU_KERNEL)
        gpu_work_write(work);
    else
        gpu_work_untimed(work->id, 1);
    pair->is_written = true;
}

static void write_finished(struct timeline *timeline, bool is_last)
{
    for (struct hip_timing *pair = TAILQ_FIRST(&timeline->pending), *next; pair; pair = next) {
        next = TAILQ_NEXT(pair, link);
        bool has_started = pair->progress == HIP_STARTED || pair->progress == HIP_ENDED;
        if (has_started && !pair->work.start_ns)
            place_start(timeline, pair);
        if (pair->progress < HIP_ENDED && !is_last)
            continue;

        TAILQ_REMOVE(&timeline->pending, pair, link);
        write_work(pair);
        if (pair != timeline->anchor)
            hip_pool_return(pair);
    }
}

static void collect_device(int device, bool is_last)
{
    struct timeline *timeline = &timelines[device];
    uint64_t generation = hip_pool_take_submitted(device, &timeline->pending);
    if (timeline->anchor && timeline->anchor->generation != generation) {
        set_anchor(timeline, NULL);
        timeline->clock = (struct hip_clock){0};
    }

    for (struct hip_timing *pair = TAILQ_FIRST(&timeline->pending); pair;
         pair = TAILQ_NEXT(pair, link)) {
        if (pair->generation != generation)
            pair->progress = HIP_LOST;
        read_pair(timeline, pair);
    }
    hip_clock_update(&timeline->clock, clock_now_ns());
    write_finished(timeline, is_last);
}

static void collect(enum flush_depth depth)
{
    int64_t began_ns = clock_now_ns();
    if (depth == FLUSH_LAST)
        hip_runtime_disable();

    hip_sdk_flush(depth != FLUSH_ENDED);

    rounds++;
    for (int device = 0; device < HIP_MAX_DEVICES; device++)
        collect_device(device, depth == FLUSH_LAST);

    gpu_work_untimed(0, hip_pool_take_untimed());
    gpu_work_collected_until(began_ns);
}

static void start(void)
{
    for (int device = 0; device < HIP_MAX_DEVICES; device++)
        TAILQ_INIT(&timelines[device].pending);
    hip_pool_start();
    is_collecting = collectors_add(collect) == GT_OK;
    if (!is_collecting)
        log_warning("HIP's kernels and copies are not timed: %s", gt_last_error());
}

bool hip_collect_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return is_collecting;
}
