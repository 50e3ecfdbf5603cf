/* Unions of the intervals in which kernels and copies ran. */
#include "analysis/gpu_time.h"

struct interval {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t site;
    uint8_t activity;
};

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct gpu_time *gpu_time = CONTAINER_OF(sink, struct gpu_time, sink);
    const struct track *track = catalog_track(gpu_time->catalog, batch->track);
    if (track->origin != ORIGIN_GPU)
        return;

    struct vector *intervals = vector_reach(&gpu_time->processes, struct vector, track->process);
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        uint8_t activity = catalog_site(gpu_time->catalog, event->site)->activity;
        if (activity == ACTIVITY_NONE)
            continue;

        struct interval *interval = intervals ? vector_push(intervals, struct interval) : NULL;
        if (interval)
            *interval = (struct interval){event->time_ns, event->time_ns + event->duration_ns,
                                          event->site, activity};
        gpu_time->failed |= !interval;
    }
}

void gpu_time_init(struct gpu_time *gpu_time, const struct catalog *catalog)
{
    *gpu_time = (struct gpu_time){.sink.events = take_events, .catalog = catalog};
}

void gpu_time_free(struct gpu_time *gpu_time)
{
    vector_each (&gpu_time->processes, struct vector, intervals)
        vector_free(intervals);
    vector_free(&gpu_time->processes);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct interval *)a)->start_ns, ((const struct interval *)b)->start_ns);
}

/* The union of the intervals of those activities, and of that site unless it is NONE. */
static int64_t union_ns(const struct vector *sorted, unsigned activities, uint32_t site)
{
    int64_t total_ns = 0;
    int64_t reached_ns = INT64_MIN;
    vector_each (sorted, const struct interval, interval) {
        bool wanted =
            (activities >> interval->activity & 1) && (site == NONE || site == interval->site);
        if (wanted && interval->end_ns > reached_ns) {
            total_ns += interval->end_ns - MAX(interval->start_ns, reached_ns);
            reached_ns = interval->end_ns;
        }
    }
    return total_ns;
}

static uint32_t find_top_site(const struct vector *intervals)
{
    struct vector totals = {0};
    uint32_t top = NONE;
    double top_ns = 0;

    vector_each (intervals, const struct interval, interval) {
        double *total_ns = vector_reach(&totals, double, interval->site);
        if (!total_ns || interval->activity != ACTIVITY_COMPUTE)
            continue;

        *total_ns += (double)(interval->end_ns - interval->start_ns);
        if (*total_ns > top_ns) {
            top_ns = *total_ns;
            top = interval->site;
        }
    }

    vector_free(&totals);
    return top;
}

bool gpu_time_breakdown(struct gpu_time *gpu_time, uint32_t process, struct gpu_breakdown *out)
{
    enum {
        COMPUTE = 1 << ACTIVITY_COMPUTE,
        COMMUNICATION = 1 << ACTIVITY_COMMUNICATION,
        MEMORY = 1 << ACTIVITY_MEMORY
    };

    *out = (struct gpu_breakdown){.top_site = NONE};
    struct vector *intervals = vector_get(&gpu_time->processes, struct vector, process);
    if (!intervals || intervals->count == 0)
        return !gpu_time->failed;

    vector_sort(intervals, struct interval, by_start);
    int64_t first_ns = vector_at(intervals, struct interval, 0)->start_ns;
    vector_each (intervals, const struct interval, interval) {
        out->kernels += interval->activity != ACTIVITY_MEMORY;
        out->span_ns = MAX(out->span_ns, interval->end_ns - first_ns);
    }

    out->busy_ns = union_ns(intervals, COMPUTE | COMMUNICATION | MEMORY, NONE);
    out->idle_ns = out->span_ns - out->busy_ns;
    out->compute_ns = union_ns(intervals, COMPUTE, NONE);
    out->communication_ns = union_ns(intervals, COMMUNICATION, NONE);
    out->memory_ns = union_ns(intervals, MEMORY, NONE);
    out->exposed_communication_ns =
        union_ns(intervals, COMPUTE | COMMUNICATION, NONE) - out->compute_ns;
    out->top_site = find_top_site(intervals);
    out->top_site_ns = union_ns(intervals, COMPUTE, out->top_site);
    return !gpu_time->failed;
}
