/* Collects the times of kernels and copies, and charges them to the runs that they overlap. */
#include "monitor/regions/overlap.h"

#include "event/words.h"
#include "monitor/regions/active.h"

/* This limit is reached only if the monitor's thread is held up. */
enum { MAX_INTERVALS = 1 << 18 };

/* A host call that copies may first wait for kernels, so it counts only if the GPU is not
 * traced. */
static bool has_times(const struct catalog *catalog, const struct track *track)
{
    return track->origin == ORIGIN_GPU ||
           (track->origin == ORIGIN_HOST &&
            !catalog_process(catalog, track->process)->has_gpu_activity);
}

static void add_span(struct overlap *overlap, uint32_t site_number, int64_t start_ns,
                     int64_t duration_ns)
{
    const struct site *site = catalog_site(overlap->catalog, site_number);
    bool copies = site->activity == ACTIVITY_MEMORY ||
                  (site->origin == ORIGIN_HOST && site->kind == EVENT_SPAN && site->type &&
                   !text_compare(site->type, operation_words[GT_OPERATION_MEMORY_TRANSFER]));
    if (!copies && site->activity == ACTIVITY_NONE)
        return;

    struct intervals *busy = &overlap->busy[copies ? BUSY_TRANSFER : BUSY_GPU];
    if (busy->items.count < MAX_INTERVALS)
        intervals_add(busy, start_ns, start_ns + duration_ns);
    overlap->incomplete |= busy->failed || busy->items.count >= MAX_INTERVALS;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct overlap *overlap = CONTAINER_OF(sink, struct overlap, sink);
    const struct track *track = catalog_track(overlap->catalog, batch->track);
    if (batch->columns || !active_any_begun() || !has_times(overlap->catalog, track))
        return;

    bool has_gpu = catalog_process(overlap->catalog, track->process)->has_gpu_activity;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (has_gpu && site_is_gap(catalog_site(overlap->catalog, event->site)))
            intervals_add(&overlap->gaps, event->time_ns, event->time_ns + event->duration_ns);
        add_span(overlap, event->site, event->time_ns, event->duration_ns);
    }
}

static enum sharing sharing(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    return batch->columns ? SHARING_FREE : SHARING_LOCKED;
}

void overlap_init(struct overlap *overlap, const struct catalog *catalog)
{
    *overlap =
        (struct overlap){.sink = {.events = take_events, .sharing = sharing, .takes_columns = true},
                         .catalog = catalog};
}

void overlap_free(struct overlap *overlap)
{
    for (int kind = 0; kind < BUSY_KINDS; kind++)
        intervals_free(&overlap->busy[kind]);
    intervals_free(&overlap->gaps);
}

/* Returns all the intervals, and keeps those that the next slice needs too. */
static struct intervals take_until(struct intervals *kept, int64_t until_ns)
{
    struct intervals all = *kept;
    *kept = (struct intervals){0};
    vector_each (&all.items, const struct interval, item)
        if (item->end_ns > until_ns)
            intervals_add(kept, item->start_ns, item->end_ns);
    return all;
}

struct overlap_slice overlap_take(struct overlap *overlap, const struct vector *open_spans,
                                  int64_t until_ns)
{
    vector_each (open_spans, const struct instance, span)
        if (has_times(overlap->catalog, catalog_track(overlap->catalog, span->track)))
            add_span(overlap, span->site, span->time_ns, span->duration_ns);

    struct overlap_slice slice = {.from_ns = overlap->taken_until_ns,
                                  .until_ns = MAX(until_ns, overlap->taken_until_ns),
                                  .incomplete = overlap->incomplete};
    for (int kind = 0; kind < BUSY_KINDS; kind++)
        slice.busy[kind] = take_until(&overlap->busy[kind], slice.until_ns);
    slice.gaps = take_until(&overlap->gaps, slice.until_ns);
    slice.incomplete |= slice.gaps.failed;
    overlap->taken_until_ns = slice.until_ns;
    overlap->incomplete = false;
    return slice;
}

static void charge(const struct overlap_slice *slice, struct sample *sample, int64_t start_ns,
                   int64_t end_ns)
{
    start_ns = MAX(start_ns, slice->from_ns);
    end_ns = MIN(end_ns, slice->until_ns);
    for (int kind = 0; kind < BUSY_KINDS && start_ns < end_ns; kind++) {
        int64_t *ns = &sample->overlaps_ns[kind];
        *ns = slice->incomplete || *ns < 0 || intervals_within_ns(&slice->gaps, start_ns, end_ns)
                  ? -1
                  : *ns + intervals_within_ns(&slice->busy[kind], start_ns, end_ns);
    }
}

/* Fills in the times that the program did not report. A region that has never overlapped such work
 * gets none, since the work may not be traced. */
static void fill_in_times(struct region *region, struct sample *sample)
{
    int64_t *row_ns[BUSY_KINDS] = {&sample->row.gpu_ns, &sample->row.transfer_ns};
    for (int kind = 0; kind < BUSY_KINDS; kind++) {
        region->has_overlaps[kind] |= sample->overlaps_ns[kind] > 0;
        if (*row_ns[kind] < 0 && region->has_overlaps[kind])
            *row_ns[kind] = sample->overlaps_ns[kind];
    }
}

/* Threads add samples slightly out of order, so the search goes back a further 100 ms. */
static void charge_region(const struct overlap_slice *slice, struct region *region)
{
    size_t first = region->history.count;
    while (first > 0 &&
           region_sample(region, first - 1)->row.end_ns > slice->from_ns - 100 * NS_PER_MS)
        first--;

    for (size_t i = first; i < region->history.count; i++) {
        struct sample *sample = region_sample(region, i);
        int64_t end_ns = sample->row.end_ns;
        charge(slice, sample, end_ns - sample->row.duration_ns, end_ns);
        if (end_ns > slice->from_ns && end_ns <= slice->until_ns)
            fill_in_times(region, sample);
    }
}

void overlap_charge(struct overlap_slice *slice)
{
    for (int kind = 0; kind < BUSY_KINDS; kind++)
        intervals_merge(&slice->busy[kind]);
    intervals_merge(&slice->gaps);

    core_lock();
    size_t cursor = 0;
    for (struct active *active; (active = active_next(&cursor));)
        charge(slice, &active->sample, active->row.start_ns, INT64_MAX);
    for (size_t index = 0; region_at(index); index++)
        if (!region_at(index)->traced)
            charge_region(slice, region_at(index));
    core_unlock();

    for (int kind = 0; kind < BUSY_KINDS; kind++)
        intervals_free(&slice->busy[kind]);
    intervals_free(&slice->gaps);
}
