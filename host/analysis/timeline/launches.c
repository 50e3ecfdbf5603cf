/* Matches each lane with the run of the kernel that claimed (opened) it. */
#include <string.h>

#include "analysis/timeline/timeline.h"
#include "base/clock.h"
#include "base/id_map.h"

enum { MAX_ROWS = 256, MAX_CANDIDATES = 256 };

/* How far a lane's clock may be from that of the vendor's kernel records at a launch. */
static const int64_t CLOCK_SLACK_NS = 2 * NS_PER_MS;

static const int64_t OVERDUE_NS = NS_PER_S;

static int64_t distance_ns(const struct work *work, const struct slice *claim)
{
    return MAX(MAX(work->slice.start_ns - claim->start_ns, claim->start_ns - work->slice.end_ns),
               0);
}

static bool is_named(const struct timeline *timeline, const struct work *work,
                     const struct slice *claim)
{
    const char *kernel = catalog_track(timeline->catalog, claim->track)->name;
    return kernel && strstr(timeline_name(timeline, work->slice.site), kernel);
}

/* Returns the run nearest to the claim among those with the lane's kernel in their name, or the
 * latest of several that contain it. A persistent kernel may have started many runs earlier. */
static struct work *nearest_named(const struct timeline *timeline, const struct vector *runs,
                                  const struct slice *claim)
{
    struct work *best = NULL;
    size_t above = slices_before(runs, sizeof *best, claim->start_ns + CLOCK_SLACK_NS);
    for (int left = MAX_CANDIDATES; left > 0 && above > 0; left--) {
        struct work *work = vector_at(runs, struct work, --above);
        if (work->activity != ACTIVITY_MEMORY && distance_ns(work, claim) <= CLOCK_SLACK_NS &&
            (!best || distance_ns(work, claim) < distance_ns(best, claim)) &&
            is_named(timeline, work, claim))
            best = work;
    }
    return best;
}

static struct work *run_of(const struct timeline *timeline, const struct id_map *numbered,
                           const struct slice *claim)
{
    struct work *work = id_map_find(numbered, claim->id);
    if (work && distance_ns(work, claim) <= CLOCK_SLACK_NS)
        return work;

    return nearest_named(timeline, &timeline->works, claim);
}

static void add_claim(const struct timeline *timeline, struct profile *profile, struct id_map *rows,
                      const struct work *work, const struct slice *claim)
{
    const struct track *lane = catalog_track(timeline->catalog, claim->track);
    struct vector *table = &profile->tables[PROFILE_LAUNCHES];
    size_t number = (size_t)id_map_find(rows, (uintptr_t)work);

    if (!number && table->count < MAX_ROWS &&
        profile_add(
            profile, PROFILE_LAUNCHES,
            &(struct launch_row){
                .name = profile_add_name(profile, timeline_name(timeline, work->slice.site)),
                .stream = profile_add_name(
                    profile, catalog_track(timeline->catalog, work->slice.track)->name),
                .lanes_kernel = profile_add_name(profile, lane->name),
                .open = work->open,
                .id = work->slice.id,
                .start_ns = work->slice.start_ns,
                .duration_ns = work->slice.end_ns - work->slice.start_ns,
                .first_lane = lane->number,
            }))
        id_map_add(rows, (uintptr_t)work, (void *)(number = table->count));

    struct launch_row *row = vector_get(table, struct launch_row, number - 1);
    if (row) {
        row->claims++;
        row->first_lane = MIN(row->first_lane, lane->number);
        row->last_lane = MAX(row->last_lane, lane->number);
    }
}

struct kernel_sum {
    const char *lanes_kernel;
    double duration_ns;
    bool lacks_run;
    struct id_map runs; /* those that are in the sum, by the address of their work */
};

static void add_to_sum(const struct timeline *timeline, struct profile *profile, struct table *sums,
                       struct work *work, const struct slice *claim)
{
    const char *name = catalog_track(timeline->catalog, claim->track)->name;
    struct kernel_sum *kernel =
        table_row(sums, table_intern(sums, (const void *)&name, sizeof name, sizeof *kernel));
    profile->failed |= !kernel;
    if (!kernel)
        return;

    kernel->lacks_run |= !work;
    if (work && !id_map_find(&kernel->runs, (uintptr_t)work)) {
        profile->failed |= !id_map_add(&kernel->runs, (uintptr_t)work, work);
        kernel->duration_ns += (double)(work->slice.end_ns - work->slice.start_ns);
    }
}

/* A launch whose end was never reported may be running or still queued. It is taken to be running
 * if it has claimed a lane, or if it is the oldest and its record is long overdue. */
void timeline_find_running(struct timeline *timeline)
{
    vector_sort(&timeline->launched, struct work, slices_by_start);
    if (timeline->launched.count)
        vector_sort(&timeline->works, struct work, slices_by_start);

    struct id_map claimed = {0};
    vector_each (&timeline->claims, const struct slice, claim) {
        struct work *work = nearest_named(timeline, &timeline->launched, claim);
        const struct work *ended = work ? nearest_named(timeline, &timeline->works, claim) : NULL;
        if (work && (!ended || distance_ns(work, claim) < distance_ns(ended, claim)))
            id_map_add(&claimed, (uintptr_t)work, work);
    }

    vector_each (&timeline->launched, const struct work, work) {
        bool overdue = work == timeline->launched.items &&
                       work->slice.end_ns - work->slice.start_ns > OVERDUE_NS;
        if (overdue || id_map_find(&claimed, (uintptr_t)work))
            timeline_append(timeline, &timeline->works, *work);
    }
    id_map_free(&claimed);
}

/* Adds a row for each run that claimed lanes, the latest first, and one for each kernel's sum. */
void timeline_launches(struct timeline *timeline, struct profile *profile)
{
    if (!timeline->claims.count || !timeline->works.count)
        return;

    struct id_map numbered = {0};
    struct table sums = {0};
    struct id_map rows = {0}; /* a row's number + 1, by the address of its work */
    for (size_t above = timeline->works.count; above > 0; above--) {
        struct work *work = timeline_work(timeline, (uint32_t)above - 1);
        id_map_add(&numbered, work->launch_number, work);
    }
    vector_sort(&timeline->claims, struct slice, slices_by_start);

    for (size_t above = timeline->claims.count; above > 0; above--) {
        const struct slice *claim = vector_at(&timeline->claims, struct slice, above - 1);
        struct work *work = run_of(timeline, &numbered, claim);
        if (work)
            add_claim(timeline, profile, &rows, work, claim);
        add_to_sum(timeline, profile, &sums, work, claim);
    }

    table_each (&sums, struct kernel_sum, kernel) {
        struct launch_sum sum = {profile_add_name(profile, kernel->lanes_kernel),
                                 kernel->duration_ns};
        if (!kernel->lacks_run && !timeline->lacks_claims)
            profile_add(profile, PROFILE_LAUNCH_SUMS, &sum);
        id_map_free(&kernel->runs);
    }
    table_free(&sums);
    id_map_free(&numbered);
    id_map_free(&rows);
}
