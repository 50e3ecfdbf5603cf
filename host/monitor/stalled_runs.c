/* Marks the host spans of monitored operations that are hung. */
#include <stdlib.h>

#include "base/compare.h"
#include "monitor/watchdog.h"

static const struct watched_run *run_of(const struct watchdog *watchdog,
                                        const struct instance *span)
{
    return bsearch(&span->time_ns, watchdog->runs.items, watchdog->runs.count,
                   sizeof(struct watched_run), compare_int64);
}

/* A run that has stalled is hung only if its thread has stopped too. An outer run, such as an
 * epoch, often reports no progress while the steps inside it go on. So only a thread's innermost
 * run counts, and any span that the thread begins or ends is progress. */
static void mark_thread(const struct watchdog *watchdog, struct instance *first,
                        struct instance *end)
{
    const struct event *latest =
        lane_watch_latest(vector_get(&watchdog->lanes, struct lane_watch, first->track));
    int64_t moved_ns = MAX(end[-1].time_ns, latest ? latest->time_ns + latest->duration_ns : 0);

    while (end != first) {
        struct instance *span = --end;
        const struct watched_run *run = run_of(watchdog, span);
        if (!run)
            continue;

        int64_t quiet_ns = span->time_ns + span->duration_ns - MAX(moved_ns, run->stalled_since_ns);
        if (run->stalled_since_ns && quiet_ns >= watchdog->timeout_ns)
            span->stuck_ns = quiet_ns;
        return;
    }
}

void watchdog_mark_stalled_runs(const struct watchdog *watchdog, struct vector *spans, size_t first)
{
    for (size_t end = first; watchdog->runs.count && first < spans->count; first = end) {
        uint32_t track = vector_at(spans, struct instance, first)->track;
        while (end < spans->count && vector_at(spans, struct instance, end)->track == track)
            end++;
        if (catalog_track(watchdog->catalog, track)->origin == ORIGIN_HOST)
            mark_thread(watchdog, vector_at(spans, struct instance, first),
                        vector_at(spans, struct instance, end));
    }
}
