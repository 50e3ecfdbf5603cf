/* Works out why each GPU, and each of its streams, was idle. */
#include "analysis/timeline/gap_names.h"
#include "base/clock.h"
#include "event/words.h"

static const int64_t LAUNCH_DELAY_NS = 20 * NS_PER_US;

struct swept_stream {
    struct stream_row row;
    struct sweep busy;
};

struct idle_analysis {
    struct timeline *timeline;
    struct profile_figures *figures;
    struct intervals setup;
    struct intervals long_gaps;
    struct vector waits; /* time by site */
    struct gap_names names;
};

/* Divides a part of the gap before the work among its causes. */
static void split_part(const struct timeline *timeline, const struct work *work, int64_t from_ns,
                       int64_t to_ns, struct gt_idle_time *idle)
{
    const struct work *awaited = timeline_work(timeline, work->awaited);
    int64_t launched_ns = CLAMP(work_launched_ns(timeline, work), from_ns, to_ns);

    /* The delay after the other stream's work ends counts as part of the wait for that stream. */
    bool waited_for_stream = awaited && awaited->slice.end_ns >= launched_ns;
    idle->host_ns += launched_ns - from_ns;
    *(waited_for_stream ? &idle->stream_ns : &idle->gaps_ns) += to_ns - launched_ns;
}

/* Divides the gap from `from_ns` to the work's start among its causes. */
static void split_gap(const struct timeline *timeline, const struct work *work, int64_t from_ns,
                      struct gt_idle_time *idle)
{
    for (int64_t to_ns; from_ns < work->slice.start_ns; from_ns = to_ns) {
        bool in_hole;
        to_ns = intervals_end_of_part(&timeline->holes, from_ns, work->slice.start_ns, &in_hole);
        if (in_hole || work->call == NONE)
            idle->unknown_ns += to_ns - from_ns;
        else
            split_part(timeline, work, from_ns, to_ns, idle);
    }
}

static void add_streams(struct timeline *timeline, struct profile *profile)
{
    struct vector streams = {0};
    vector_each (&timeline->works, const struct work, work) {
        struct swept_stream *stream =
            vector_reach(&streams, struct swept_stream, work->slice.track);
        timeline->failed |= !stream;
        if (!stream)
            break;

        if (stream->busy.any &&
            timeline_was_idle(timeline, stream->busy.reached_ns, work->slice.start_ns))
            split_gap(timeline, work, stream->busy.reached_ns, &stream->row.idle);
        sweep_add(&stream->busy, &work->slice);
        stream->row.operations++;
        stream->row.busy_ns = stream->busy.total_ns;
    }

    double busy_ns = 0;
    for (uint32_t track = 0; track < streams.count; track++) {
        struct stream_row *row = &vector_at(&streams, struct swept_stream, track)->row;
        if (!row->operations)
            continue;
        row->name = profile_add_name(profile, catalog_track(timeline->catalog, track)->name);
        busy_ns += (double)row->busy_ns;
        profile_add(profile, PROFILE_STREAMS, row);
    }

    double capacity_ns = 0;
    const struct timeline_gpu *gpu = timeline->gpus.items;
    vector_each (&profile->tables[PROFILE_GPUS], const struct gpu_row, row)
        capacity_ns += (double)row->time.span_ns * gpu++->streams;
    profile->figures.efficiency = capacity_ns > 0 ? busy_ns / capacity_ns : 0;
    vector_free(&streams);
}

static bool is_setup(const struct timeline *timeline, uint32_t site)
{
    const char *type = catalog_site(timeline->catalog, site)->type;
    return !text_compare(type, operation_words[GT_OPERATION_MODULE_LOAD]) ||
           !text_compare(type, operation_words[GT_OPERATION_MODULE_COMPILE]);
}

/* A launch that is being captured in a graph gives the GPU nothing to do. */
static void add_captures(struct idle_analysis *analysis)
{
    const struct slice *begin = NULL;
    vector_each (&analysis->timeline->calls, const struct slice, call) {
        enum site_kind kind = timeline_kind(analysis->timeline, call->site);
        if (kind == SITE_END_CAPTURE && begin)
            intervals_add(&analysis->setup, begin->start_ns, call->end_ns);
        begin = kind == SITE_BEGIN_CAPTURE ? call : kind == SITE_END_CAPTURE ? NULL : begin;
    }
}

static void add_setup(struct idle_analysis *analysis, const struct vector *slices)
{
    struct vector known = {0}; /* by site: 1 if it is set-up, and -1 if not */
    vector_each (slices, const struct slice, slice) {
        int8_t *answer = vector_reach(&known, int8_t, slice->site);
        analysis->timeline->failed |= !answer;
        if (answer && !*answer)
            *answer = is_setup(analysis->timeline, slice->site) ? 1 : -1;
        if (answer && *answer > 0)
            intervals_add(&analysis->setup, slice->start_ns, slice->end_ns);
    }
    vector_free(&known);
}

/* Whether work whose launch is missing had been launched by then, as before the trace began. */
static bool was_launched_by(const struct timeline *timeline, const struct work *work,
                            int64_t time_ns)
{
    size_t before = slices_before(&timeline->calls, sizeof(struct slice), time_ns);
    const struct slice *call = timeline_call(timeline, (uint32_t)MAX(before, 1) - 1);
    return call && timeline->launchers.count && work->slice.id && work->slice.id < call->id;
}

/* Returns when the part of a gap that is the host's fault ends. A launch's usual delay is included,
 * since it would have been hidden if the host had been ahead of the GPU. */
static int64_t end_of_hosts_part_ns(const struct timeline *timeline, int64_t from_ns,
                                    const struct work *after)
{
    int64_t launched_ns = work_launched_ns(timeline, after);
    if (after->call == NONE)
        return was_launched_by(timeline, after, from_ns) ? from_ns : after->slice.start_ns;
    if (launched_ns <= from_ns - LAUNCH_DELAY_NS)
        return from_ns;
    return after->slice.start_ns - launched_ns <= SHORT_GAP_NS ? after->slice.start_ns
                                                               : MAX(launched_ns, from_ns);
}

static void add_held(struct idle_analysis *analysis, const struct work *work, int64_t from_ns,
                     int64_t to_ns)
{
    struct profile_figures *figures = analysis->figures;
    const struct work *awaited = timeline_work(analysis->timeline, work->awaited);
    const struct slice *call = timeline_call(analysis->timeline, work->call);
    figures->idle_held_ns += to_ns - from_ns;
    figures->held_gaps++;
    if (awaited && awaited->slice.end_ns - from_ns > (to_ns - from_ns) / 2)
        figures->held_for_streams_ns += to_ns - from_ns;
    else if (call && timeline_kind(analysis->timeline, call->site) == SITE_GRAPH_LAUNCH)
        figures->held_in_graphs_ns += to_ns - from_ns;
}

/* Assigns a part of a gap to what would remove it. A synchronising call is blamed for at most as
 * long as it blocked, since without it the host would have been only that far ahead. */
static void blame_part(struct idle_analysis *analysis, const struct work *before, struct gap part,
                       int64_t to_ns)
{
    struct profile_figures *figures = analysis->figures;
    const struct work *after = part.after;
    int64_t from_ns = part.from_ns;
    int64_t until_ns = MIN(end_of_hosts_part_ns(analysis->timeline, from_ns, after), to_ns);
    figures->idle_queued_ns += to_ns - until_ns;
    figures->queued_gaps += to_ns > until_ns;
    if (to_ns - until_ns > SHORT_GAP_NS)
        add_held(analysis, after, until_ns, to_ns);
    gap_names_add_host_time(&analysis->names, part, until_ns);

    int64_t setup_ns = intervals_within_ns(&analysis->setup, from_ns, until_ns);
    int64_t left_ns = until_ns - from_ns - setup_ns;
    figures->idle_setup_ns += setup_ns;

    const struct slice *wait = timeline_call(analysis->timeline, before->waiter);
    if (wait && from_ns == before->slice.end_ns &&
        work_launched_ns(analysis->timeline, after) >= wait->end_ns) {
        int64_t waited_ns = MIN(left_ns, wait->end_ns - wait->start_ns);
        timeline_add_time(analysis->timeline, &analysis->waits, wait->site, waited_ns);
        figures->idle_after_wait_ns += waited_ns;
        figures->waits++;
        left_ns -= waited_ns;
    }

    if (left_ns > 0 && until_ns - from_ns <= SHORT_GAP_NS) {
        figures->idle_short_ns += left_ns;
        figures->short_gaps++;
    } else if (left_ns > 0) {
        figures->idle_long_ns += left_ns;
        figures->long_gaps++;
        intervals_add(&analysis->long_gaps, until_ns - left_ns, until_ns);
    }
}

/* Nothing is blamed for a hole, in which the GPU may not have been idle at all. */
static void blame_gap(struct idle_analysis *analysis, const struct work *before, struct gap gap)
{
    struct profile_figures *figures = analysis->figures;
    int64_t end_ns = gap.after->slice.start_ns;
    int64_t half_ns = (end_ns - gap.from_ns) / 2;
    int64_t queued_before_ns = figures->idle_queued_ns;
    int64_t hole_ns = 0;

    for (struct gap part = gap; part.from_ns < end_ns;) {
        bool in_hole;
        int64_t to_ns =
            intervals_end_of_part(&analysis->timeline->holes, part.from_ns, end_ns, &in_hole);
        if (in_hole)
            hole_ns += to_ns - part.from_ns;
        else
            blame_part(analysis, before, part, to_ns);
        part.from_ns = to_ns;
    }

    figures->missing.idle_ns += hole_ns;
    gap.cause = hole_ns > half_ns                                      ? IDLE_UNRECORDED
                : figures->idle_queued_ns - queued_before_ns > half_ns ? IDLE_QUEUED
                : gap.after->call == NONE                              ? IDLE_UNKNOWN
                                                                       : IDLE_HOST;
    gap_names_add(&analysis->names, gap);
}

/* The search for the host spans that ran while the GPU was in a long gap. */
struct suspect_search {
    struct vector launching; /* bool, by track: whether the thread launches GPU work */
    struct vector launches;  /* struct slice: the calls that launched kernels */
    struct vector suspects;  /* struct slice, with its time in long gaps as its id */
};

static void list_launches(struct timeline *timeline, struct suspect_search *search)
{
    vector_each (&timeline->works, const struct work, work) {
        const struct slice *call = timeline_call(timeline, work->call);
        bool *launching = call ? vector_reach(&search->launching, bool, call->track) : NULL;
        if (launching)
            *launching = true;
        if (launching && work->activity != ACTIVITY_MEMORY)
            timeline_append(timeline, &search->launches, *call);
    }
    slices_sort(&search->launches);
}

/* A span that launches kernels, such as a forward pass, is too broad to explain a gap. */
static void find_suspects(const struct idle_analysis *analysis, const struct vector *slices,
                          struct suspect_search *search)
{
    vector_each (slices, const struct slice, slice) {
        const bool *launching = vector_get(&search->launching, bool, slice->track);
        int64_t idle_ns =
            launching && *launching && timeline_kind(analysis->timeline, slice->site) != SITE_STEP
                ? intervals_within_ns(&analysis->long_gaps, slice->start_ns, slice->end_ns)
                : 0;
        if (!idle_ns)
            continue;

        size_t next = slices_before(&search->launches, sizeof *slice, slice->start_ns);
        const struct slice *launch = vector_get(&search->launches, struct slice, next);
        struct slice suspect = *slice;
        suspect.id = (uint64_t)idle_ns;
        if (!launch || launch->start_ns >= slice->end_ns || launch->site == slice->site)
            timeline_append(analysis->timeline, &search->suspects, suspect);
    }
}

/* Finds the host spans with the most time in long gaps. Of nested ones, the outermost counts. */
static void blame_host(struct idle_analysis *analysis, struct profile *profile)
{
    struct timeline *timeline = analysis->timeline;
    struct suspect_search search = {0};
    if (!analysis->long_gaps.items.count)
        return;

    list_launches(timeline, &search);
    find_suspects(analysis, &timeline->host, &search);
    find_suspects(analysis, &timeline->calls, &search);
    vector_sort(&search.suspects, struct slice, slices_by_track);

    struct vector sums = {0};
    const struct slice *outer = NULL;
    vector_each (&search.suspects, const struct slice, span) {
        if (outer && outer->track == span->track && span->start_ns < outer->end_ns)
            continue;
        outer = span;
        timeline_add_time(timeline, &sums, span->site, (int64_t)span->id);
    }

    for (int i = 0; i < PROFILE_TOP; i++)
        analysis->figures->in_long_gaps[i] = timeline_take_top(timeline, &sums, profile);
    vector_free(&sums);
    vector_free(&search.suspects);
    vector_free(&search.launches);
    vector_free(&search.launching);
}

static void explain_gaps(struct idle_analysis *analysis, const struct timeline_gpu *gpu,
                         struct gt_idle_time *idle)
{
    const struct timeline *timeline = analysis->timeline;

    /* This is the work that ends last, of that seen so far. */
    const struct work *latest = timeline_work(timeline, gpu->first_work);
    gpu_each_work (timeline, gpu, work) {
        if (timeline_was_idle(timeline, latest->slice.end_ns, work->slice.start_ns)) {
            split_gap(timeline, work, latest->slice.end_ns, idle);
            blame_gap(analysis, latest,
                      (struct gap){latest->slice.end_ns, work, .ordinal = gpu->ordinal});
        }
        latest = work->slice.end_ns >= latest->slice.end_ns ? work : latest;
    }

    struct gt_idle_time *sum = &analysis->figures->idle;
    *sum = (struct gt_idle_time){
        sum_ns(sum->host_ns, idle->host_ns), sum_ns(sum->stream_ns, idle->stream_ns),
        sum_ns(sum->gaps_ns, idle->gaps_ns), sum_ns(sum->unknown_ns, idle->unknown_ns)};
}

void timeline_idle(struct timeline *timeline, struct profile *profile)
{
    struct idle_analysis analysis = {
        .timeline = timeline, .figures = &profile->figures, .names.timeline = timeline};
    add_setup(&analysis, &timeline->host);
    add_setup(&analysis, &timeline->calls);
    add_captures(&analysis);
    intervals_merge(&analysis.setup);

    const struct timeline_gpu *gpu = timeline->gpus.items;
    vector_each (&profile->tables[PROFILE_GPUS], struct gpu_row, row)
        explain_gaps(&analysis, gpu++, &row->idle);

    profile->figures.wait = timeline_take_top(timeline, &analysis.waits, profile);
    intervals_merge(&analysis.long_gaps);
    blame_host(&analysis, profile);
    gap_names_finish(&analysis.names, profile);
    add_streams(timeline, profile);

    timeline->failed |= analysis.setup.failed || analysis.long_gaps.failed;
    intervals_free(&analysis.setup);
    intervals_free(&analysis.long_gaps);
    vector_free(&analysis.waits);
}
