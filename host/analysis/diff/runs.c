/* Assigns each span and collective of a run to a row of the comparison, and passes on those that
 * the end-to-end times are made from. */
#include "analysis/diff/runs.h"

#include "event/words.h"

enum { MAX_UNSORTED = 1 << 20 };

/* A span of an imported trace. These arrive in any order, and blocks need them in time order. */
struct unsorted {
    struct samples *samples;
    int64_t time_ns;
    int64_t duration_ns;
    uint32_t process;
};

static struct diff_runs *runs_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct diff_runs, sink);
}

/* Returns the series of the run that is being read, or NULL if memory ran out. */
static struct diff_series *series_of(struct diff_runs *runs, struct samples *samples)
{
    struct diff_series *series = samples_reach(samples, runs->side, runs->finished[runs->side]);
    runs->failed |= !series;
    return series;
}

static void add_duration(struct diff_runs *runs, struct samples *samples, int64_t ns,
                         uint64_t turns)
{
    struct diff_series *series = series_of(runs, samples);
    runs->failed |= !series || !diff_series_add(series, ns, turns);
}

static void add_summary(struct diff_runs *runs, struct samples *samples,
                        const struct summary *summary)
{
    struct diff_series *series = series_of(runs, samples);
    runs->failed |= !series || !diff_series_add_digest(series, summary);
}

static void count_process(const struct diff_runs *runs, struct diff_row *row, uint32_t process)
{
    row->processes[runs->side] += row->process_plus_one != process + 1;
    row->process_plus_one = process + 1;
}

static void extend(struct diff_runs *runs, uint32_t process, int64_t first_ns, int64_t last_ns)
{
    struct extent *extent = vector_reach(&runs->extents, struct extent, process);
    runs->failed |= !extent;
    if (extent)
        extent_add(extent, first_ns, last_ns);
}

static void add_to_whole(struct diff_runs *runs, uint32_t number, double self_ns)
{
    const struct site *site = catalog_site(runs->catalog, number);
    if (site->origin == ORIGIN_DEVICE)
        runs->whole_ns[runs->side][DIFF_DEVICE] += self_ns;
    else if (site->activity != ACTIVITY_NONE)
        runs->whole_ns[runs->side][DIFF_KERNEL] += self_ns;
}

static int by_process_and_time(const void *left, const void *right)
{
    const struct unsorted *a = left;
    const struct unsorted *b = right;
    return a->process != b->process ? COMPARE(a->process, b->process)
                                    : COMPARE(a->time_ns, b->time_ns);
}

static void add_in_order(struct diff_runs *runs)
{
    vector_sort(&runs->unsorted, struct unsorted, by_process_and_time);
    vector_each (&runs->unsorted, const struct unsorted, span)
        add_duration(runs, span->samples, span->duration_ns, 1);
    runs->unsorted.count = 0;
}

static void add_later(struct diff_runs *runs, struct unsorted span)
{
    if (runs->unsorted.count == MAX_UNSORTED)
        add_in_order(runs);

    runs->failed |= !vector_append(&runs->unsorted, &span);
}

static bool is_of_a_lane(const struct site *site)
{
    return site->origin == ORIGIN_DEVICE && (site->kind == EVENT_SPAN || site->kind == EVENT_CLAIM);
}

/* `row` is NULL for a claim, and for a span that no row has. */
static void add_end_to_end(struct diff_runs *runs, uint32_t track, const struct event *event,
                           struct diff_row *row)
{
    const struct site *site = catalog_site(runs->catalog, event->site);
    bool is_step = row && row->is_step;
    if (is_of_a_lane(site)) {
        wall_times_add(&runs->wall_times, runs->catalog, track, event,
                       row && !row->waits ? row : NULL);
        runs->counts[runs->side].lane_spans += row != NULL;
    } else if (site->kind == EVENT_SPAN) {
        step_times_add(&runs->step_times, runs->catalog,
                       catalog_track(runs->catalog, track)->process, event, is_step);
    }
    if (is_step)
        add_duration(runs, &runs->step_spans, event->duration_ns, 1);
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct diff_runs *runs = runs_of(sink);
    uint32_t process = catalog_track(runs->catalog, batch->track)->process;
    bool imported = catalog_process(runs->catalog, process)->import.rank_source != NOT_IMPORTED;
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = INT64_MIN;

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        /* An imported collective's kernel is skipped here, since take_operation also gets it. */
        bool recurs = imported &&
                      catalog_site(runs->catalog, event->site)->activity == ACTIVITY_COMMUNICATION;
        struct diff_row *row = recurs ? NULL : diff_row_of_site(runs, event->site);
        add_end_to_end(runs, batch->track, event, row);
        if (!row)
            continue;

        count_process(runs, row, process);
        if (imported && !event_is_accumulated(event))
            add_later(runs, (struct unsorted){&row->durations, event->time_ns, event->duration_ns,
                                              process});
        else
            add_duration(runs, &row->durations, event->duration_ns, event_turns(event));
        add_to_whole(runs, event->site, (double)(event->duration_ns - event->nested_ns));
        first_ns = MIN(first_ns, event->time_ns);
        last_ns = MAX(last_ns, event->time_ns + event->duration_ns);
    }

    if (first_ns <= last_ns)
        extend(runs, process, first_ns, last_ns);
}

/* A digest belongs to the file that is being read, which is the catalog's last process. */
static void take_digest(struct sink *sink, const struct digest *digest)
{
    struct diff_runs *runs = runs_of(sink);
    const struct moments *moments = &digest->summary->moments;
    bool is_of_site = digest->key.scope == SCOPE_SITE && moments->count;
    struct diff_row *row = is_of_site ? diff_row_of_site(runs, digest->key.site) : NULL;
    uint32_t process = table_count(&runs->catalog->processes) - 1;
    if (moments->count && is_of_a_lane(catalog_site(runs->catalog, digest->key.site)))
        wall_times_add_digest(&runs->wall_times, runs->catalog, process, digest,
                              row && !row->waits ? row : NULL);

    runs->counts[runs->side].has_digests = true;
    if (!row)
        return;

    count_process(runs, row, process);
    add_summary(runs, &row->durations, digest->summary);
    if (row->is_step)
        add_summary(runs, &runs->step_spans, digest->summary);
    if (row->key.kind == DIFF_DEVICE)
        runs->counts[runs->side].lane_spans += (double)moments_events(moments);
    runs->steps_are_sampled |= row->key.kind != DIFF_DEVICE;
    add_to_whole(runs, digest->key.site, (double)moments->total - (double)moments->nested);
    extend(runs, process, moments->first_ns, moments->last_ns);
}

static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct diff_runs *runs = runs_of(sink);
    if (operation->member == NONE || operation->timing == TIMING_NONE)
        return;

    const char *name = catalog_site(runs->catalog, operation->site)->name;
    uint32_t ranks = catalog_member(runs->catalog, operation->member)->size;
    uint64_t bytes = operation_whole_bytes(operation, function_named(name), ranks);
    struct diff_row *row =
        diff_row_of(runs, (struct diff_key){.name = text_intern(&runs->names, name),
                                            .up_to_bytes = power_of_two_from(bytes),
                                            .kind = DIFF_COLLECTIVE});
    if (row) {
        count_process(runs, row, operation->process);
        add_duration(runs, &row->durations, operation_counted_ns(operation), 1);
    }
    extend(runs, operation->process, operation->start_ns,
           operation->start_ns + operation->duration_ns);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    struct diff_counts *counts = &runs_of(sink)->counts[runs_of(sink)->side];
    if (counter == COUNTER_DROPPED || counter == COUNTER_INVALID)
        counts->lost += (double)amount;
    else if (counter == COUNTER_PAUSED)
        counts->paused += (double)amount;
    else if (counter == COUNTER_SAMPLED_OUT)
        counts->sampled_out += (double)amount;
    else if (counter == COUNTER_SKIPPED_ITERATIONS)
        counts->skipped_iterations += (double)amount;
    else if (counter == COUNTER_CPU_RUNNING_NS)
        counts->cpu_running_ns += (double)amount;
    else if (counter == COUNTER_CPU_WAITING_NS)
        counts->cpu_waiting_ns += (double)amount;
}

void diff_runs_begin(struct diff_runs *runs, enum side side, const struct catalog *catalog)
{
    runs->sink = (struct sink){.events = take_events,
                               .digest = take_digest,
                               .operation = take_operation,
                               .count = take_count};
    runs->side = side;
    runs->catalog = catalog;
}

static void finish_series(struct diff_runs *runs, struct samples *samples)
{
    size_t run = runs->finished[runs->side];
    struct diff_series *series = vector_get(&samples->runs[runs->side], struct diff_series, run);
    runs->failed |= series && !diff_series_finish(series);
    samples_count_run(samples, runs->side, run);
}

static void finish_end_to_end(struct diff_runs *runs)
{
    wall_times_finish(&runs->wall_times);
    table_each (&runs->wall_times.progresses, struct progress, progress) {
        struct diff_row *row = progress->key.row;
        struct diff_series *pace = series_of(runs, &row->pace);
        runs->failed |= !pace || !progress_add_pace(progress, pace);
        row->has_breaks |= progress->key.kernel->has_breaks;
        row->has_digests |= progress->key.kernel->has_digests;
    }
    runs->failed |= runs->wall_times.failed;
    wall_times_free(&runs->wall_times);

    runs->failed |= !step_times_finish(&runs->step_times, series_of(runs, &runs->steps));
    samples_count_run(&runs->steps, runs->side, runs->finished[runs->side]);
    finish_series(runs, &runs->step_spans);
}

void diff_runs_end(struct diff_runs *runs)
{
    double *whole_ns = runs->whole_ns[runs->side];
    vector_each (&runs->extents, const struct extent, extent)
        whole_ns[DIFF_HOST] += (double)extent->last_ns - (double)extent->first_ns;
    whole_ns[DIFF_COLLECTIVE] = whole_ns[DIFF_HOST];

    add_in_order(runs);
    finish_end_to_end(runs);
    table_each (&runs->rows, struct diff_row, row) {
        finish_series(runs, &row->durations);
        row->process_plus_one = 0;
    }

    vector_free(&runs->by_site);
    vector_free(&runs->unsorted);
    vector_free(&runs->extents);
    runs->processes[runs->side] += table_count(&runs->catalog->processes);
    runs->catalog = NULL;
    runs->finished[runs->side]++;
}

void diff_runs_free(struct diff_runs *runs)
{
    table_each (&runs->rows, struct diff_row, row) {
        samples_free(&row->durations);
        samples_free(&row->pace);
    }
    samples_free(&runs->steps);
    samples_free(&runs->step_spans);
    table_free(&runs->rows);
    table_free(&runs->names);
}
