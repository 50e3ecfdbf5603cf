/* Names each gap after its cause, and keeps gaps from overlapping. */
#include "source/gpu/gaps.h"

static const char *const names[GAP_CAUSES] = {
    [GAP_UNTIMED] = "Gap: some work was dropped or not timed",
    [GAP_PAUSE] = "Gap: tracing was disabled",
    [GAP_PROFILER] = "Gap: another profiler had CUPTI",
    [GAP_NO_CUPTI] = "Gap: CUPTI did not start",
};

static void add_span(struct gaps *gaps, uint32_t track, enum gpu_gap cause, int64_t from_ns,
                     int64_t until_ns)
{
    if (until_ns <= from_ns)
        return;

    struct site site = {.name = names[cause],
                        .group = GAP_CATEGORY,
                        .kind = EVENT_SPAN,
                        .origin = ORIGIN_GPU,
                        .level = GT_LEVEL_INFO};
    struct event event = {.time_ns = from_ns,
                          .duration_ns = until_ns - from_ns,
                          .site = catalog_add_site(gaps->catalog, site),
                          .kind = EVENT_SPAN};
    track_batches_add(gaps->batches, track, &event, &(struct buffer){0});
}

void gaps_add(struct gaps *gaps, uint32_t track, enum gpu_gap cause, int64_t from_ns,
              int64_t until_ns)
{
    from_ns = MAX(from_ns, gaps->trace_from_ns);
    if (from_ns > gaps->until_ns)
        gaps->from_ns = gaps->until_ns = from_ns;

    add_span(gaps, track, cause, from_ns, MIN(until_ns, gaps->from_ns));
    add_span(gaps, track, cause, MAX(from_ns, gaps->until_ns), until_ns);
    if (until_ns >= gaps->from_ns)
        gaps->from_ns = MIN(gaps->from_ns, from_ns);
    gaps->until_ns = MAX(gaps->until_ns, until_ns);
}
