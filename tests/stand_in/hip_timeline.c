/* The streams that the HIP stand-in knows. One thread at a time may give a stream work. */
#include "stand_in/hip_timeline.h"

#include "base/clock.h"
#include "stand_in/stand_in.h"

enum { MAX_STREAMS = 16 };

static struct timeline made[MAX_STREAMS];
static struct timeline defaults[STAND_IN_DEVICES];
static _Thread_local struct timeline own_defaults[STAND_IN_DEVICES];

void timeline_add(hipStream_t stream)
{
    struct timeline *timeline = made;
    for (; timeline->handle && timeline->handle != stream; timeline++)
        REQUIRE(timeline + 1 < made + MAX_STREAMS);
    *timeline = (struct timeline){.handle = stream, .device = stand_in_device};
}

struct timeline *timeline_of(hipStream_t stream)
{
    if (!stream || stream == hipStreamPerThread) {
        struct timeline *timeline = &(stream ? own_defaults : defaults)[stand_in_device];
        timeline->device = stand_in_device;
        return timeline;
    }

    for (struct timeline *timeline = made; timeline < made + MAX_STREAMS; timeline++)
        if (timeline->handle == stream)
            return timeline;
    return NULL;
}

int64_t timeline_run(struct timeline *timeline, int64_t duration_ns)
{
    int64_t now_ns = clock_now_ns();
    if (!timeline->is_captured)
        timeline->busy_until_ns = MAX(timeline->busy_until_ns, now_ns) + duration_ns;
    return timeline->busy_until_ns;
}

void timeline_wait(const struct timeline *timeline)
{
    REQUIRE(timeline && !timeline->is_captured);
    int64_t left_ns = timeline->busy_until_ns - clock_now_ns();
    if (left_ns > 0)
        clock_sleep_ns(left_ns);
}

void timelines_wait(void)
{
    timeline_wait(&defaults[stand_in_device]);
    timeline_wait(&own_defaults[stand_in_device]);
    for (const struct timeline *timeline = made; timeline < made + MAX_STREAMS; timeline++)
        if (timeline->handle && timeline->device == stand_in_device)
            timeline_wait(timeline);
}

void timelines_reset(void)
{
    defaults[stand_in_device] = own_defaults[stand_in_device] = (struct timeline){0};
    for (struct timeline *timeline = made; timeline < made + MAX_STREAMS; timeline++)
        if (timeline->device == stand_in_device)
            *timeline = (struct timeline){0};
}
