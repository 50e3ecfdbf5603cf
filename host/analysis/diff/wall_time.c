/* Finds when each traced kernel was running.
 *
 * A lane runs from its claim to the end of its last span, whether or not spans cover that time,
 * except during its idle spans. The kernel runs while any of its lanes does. So neither the time
 * between launches nor a server's wait for requests counts as the kernel's. */
#include "analysis/diff/wall_time.h"

struct lane_time {
    struct kernel_time *kernel; /* NULL before the lane's first event */
    struct extent stretch;      /* the time that it has run since its claim or its last idle span */
    bool follows_idle;
    uint64_t claims;
};

static struct kernel_time *kernel_of(struct wall_times *times, const struct site *site,
                                     uint32_t process)
{
    struct kernel_time_key key = {site->group, process};
    struct kernel_time *kernel = table_put(&times->kernels, &key, struct kernel_time);
    times->failed |= !kernel;
    return kernel;
}

static void end_stretch(struct lane_time *lane)
{
    if (lane->stretch.last_ns > lane->stretch.first_ns)
        intervals_add(&lane->kernel->running, lane->stretch.first_ns, lane->stretch.last_ns);
    lane->stretch = (struct extent){0};
    lane->follows_idle = false;
}

static struct lane_time *lane_of(struct wall_times *times, const struct catalog *catalog,
                                 uint32_t track, const struct site *site)
{
    struct lane_time *lane = vector_reach(&times->lanes, struct lane_time, track);
    times->failed |= !lane;
    if (!lane || (lane->kernel && lane->kernel->key.name == site->group))
        return lane;

    end_stretch(lane);
    lane->kernel = kernel_of(times, site, catalog_track(catalog, track)->process);
    if (!lane->kernel)
        return NULL;
    lane->kernel->lanes++;
    return lane;
}

static struct progress *progress_of(struct wall_times *times, uint32_t site,
                                    struct progress_key key)
{
    struct progress **last = vector_reach(&times->by_site, struct progress *, site);
    if (last && (!*last || (*last)->key.kernel != key.kernel))
        *last = table_put(&times->progresses, &key, struct progress);
    return last ? *last : NULL;
}

static void count_claims(struct lane_time *lane, uint64_t count)
{
    lane->claims += count;
    lane->kernel->has_breaks |= lane->claims > 1;
}

/* Spans arrive in the order of their ends, so a span around an idle one must not reach back. */
static void add_span(struct lane_time *lane, const struct event *event, bool is_idle)
{
    int64_t end_ns = event->time_ns + event->duration_ns;
    int64_t start_ns =
        lane->follows_idle ? MAX(event->time_ns, lane->stretch.first_ns) : event->time_ns;
    extent_add(&lane->stretch, start_ns, is_idle ? start_ns : end_ns);
    if (!is_idle)
        return;

    end_stretch(lane);
    extent_add(&lane->stretch, end_ns, end_ns);
    lane->follows_idle = lane->kernel->has_breaks = true;
}

void wall_times_add(struct wall_times *times, const struct catalog *catalog, uint32_t track,
                    const struct event *event, void *row)
{
    const struct site *site = catalog_site(catalog, event->site);
    struct lane_time *lane = lane_of(times, catalog, track, site);
    if (!lane)
        return;

    if (site->kind == EVENT_CLAIM) {
        end_stretch(lane);
        extent_add(&lane->stretch, event->time_ns, event->time_ns);
        count_claims(lane, 1);
        return;
    }

    add_span(lane, event, site->site_class == GT_SITE_IDLE);
    if (row) {
        struct progress *progress =
            progress_of(times, event->site, (struct progress_key){lane->kernel, row});
        times->failed |= !progress || !progress_add(progress, event);
    }
}

void wall_times_add_digest(struct wall_times *times, const struct catalog *catalog,
                           uint32_t process, const struct digest *digest, void *row)
{
    const struct site *site = catalog_site(catalog, digest->key.site);
    const struct moments *moments = &digest->summary->moments;
    if (digest->key.scope == SCOPE_LANE && digest->key.value < table_count(&catalog->tracks)) {
        struct lane_time *lane = lane_of(times, catalog, (uint32_t)digest->key.value, site);
        if (lane && site->kind == EVENT_CLAIM)
            count_claims(lane, moments->count);
    }

    struct kernel_time *kernel =
        digest->key.scope == SCOPE_SITE ? kernel_of(times, site, process) : NULL;
    if (!kernel || moments->first_ns > moments->last_ns)
        return;

    kernel->has_digests = true;
    kernel->has_breaks |= site->site_class == GT_SITE_IDLE;
    intervals_add(&kernel->running, moments->first_ns, moments->last_ns);
    if (row) {
        struct progress *progress =
            progress_of(times, digest->key.site, (struct progress_key){kernel, row});
        times->failed |= !progress || !progress_add_digest(progress, moments);
    }
}

void wall_times_finish(struct wall_times *times)
{
    vector_each (&times->lanes, struct lane_time, lane)
        end_stretch(lane);

    table_each (&times->kernels, struct kernel_time, kernel) {
        struct intervals *running = &kernel->running;
        intervals_merge(running);

        /* A kernel without breaks also ran between its digests. */
        if (kernel->has_digests && !kernel->has_breaks && running->items.count > 1) {
            const struct interval *items = running->items.items;
            intervals_add(running, items[0].start_ns, items[running->items.count - 1].end_ns);
            intervals_merge(running);
        }
        times->failed |= running->failed;
    }
}

void wall_times_free(struct wall_times *times)
{
    table_each (&times->kernels, struct kernel_time, kernel)
        intervals_free(&kernel->running);
    table_each (&times->progresses, struct progress, progress) {
        vector_free(&progress->spans.items);
        vector_free(&progress->digests.items);
    }
    table_free(&times->kernels);
    table_free(&times->progresses);
    vector_free(&times->lanes);
    vector_free(&times->by_site);
    *times = (struct wall_times){0};
}
