/* Measures the time in which the host was at work before the GPU's first work, or after its last.
 * That time lies outside the GPU's span, but a step that starts by loading its input is mostly so.
 */
#include "analysis/timeline/host_spans.h"

struct edge_search {
    struct timeline *timeline;
    struct intervals at_work; /* when the host was */
    struct vector by_site;
    int64_t total_ns;
};

static bool launches_work(const struct timeline *timeline, uint32_t track)
{
    vector_each (&timeline->launchers, const uint32_t, launcher)
        if (*launcher == track)
            return true;
    return false;
}

/* A recording covers the whole program, so only its steps count. A profiler is started around the
 * part that matters. */
static void list_host_work(struct edge_search *search, bool is_imported)
{
    const struct timeline *timeline = search->timeline;
    vector_each (&timeline->steps, const struct slice, step)
        intervals_add(&search->at_work, step->start_ns, step->end_ns);

    int64_t reached_ns = INT64_MIN;
    for (size_t i = 0; is_imported && !timeline->steps.count && i < timeline->host.count; i++) {
        const struct slice *span = vector_at(&timeline->host, struct slice, i);
        if (span->end_ns > reached_ns && launches_work(timeline, span->track))
            intervals_add(&search->at_work, span->start_ns, reached_ns = span->end_ns);
    }
    intervals_merge(&search->at_work);
}

static void add_to_site(void *data, const struct stretch *stretch, int64_t ns)
{
    struct edge_search *search = data;
    if (stretch)
        timeline_add_time(search->timeline, &search->by_site, stretch->site, ns);
}

static void add_edge(struct edge_search *search, int64_t from_ns, int64_t until_ns)
{
    for (int64_t to_ns; from_ns < until_ns; from_ns = to_ns) {
        bool is_at_work;
        to_ns = intervals_end_of_part(&search->at_work, from_ns, until_ns, &is_at_work);
        if (!is_at_work)
            continue;
        search->total_ns = sum_ns(search->total_ns, to_ns - from_ns);
        host_divide_time(search->timeline, NONE, from_ns, to_ns,
                         (struct host_visitor){add_to_site, search});
    }
}

/* If the first work had to wait, the GPU was still busy with work from before the trace. */
static void add_start(struct edge_search *search, int64_t from_ns, const struct work *first)
{
    if (work_launched_ns(search->timeline, first) >= first->slice.start_ns - SHORT_GAP_NS)
        add_edge(search, from_ns, first->slice.start_ns);
}

/* What follows the last work is mostly the profiler's own stopping, unless it is in a step. */
static void add_end(struct edge_search *search, int64_t from_ns, int64_t until_ns)
{
    if (search->timeline->steps.count)
        add_edge(search, from_ns, until_ns);
}

void timeline_edges(struct timeline *timeline, bool is_imported, struct profile *profile)
{
    struct profile_figures *figures = &profile->figures;
    if (!timeline->launchers.count || figures->missing.launches || figures->trace_gaps_ns)
        return;

    struct edge_search search = {.timeline = timeline};
    list_host_work(&search, is_imported);

    int64_t reached_ns = -EVENT_TIME_LIMIT_NS;
    int64_t cycle_end_ns = INT64_MIN;
    vector_each (&timeline->works, const struct work, work) {
        if (work->slice.start_ns > cycle_end_ns) {
            add_end(&search, reached_ns, cycle_end_ns);
            add_start(&search, MAX(reached_ns, cycle_end_ns), work);
            cycle_end_ns = timeline_cycle_end_ns(timeline, work->slice.start_ns);
        }
        reached_ns = MAX(reached_ns, work->slice.end_ns);
    }

    if (!timeline->stops_short && !timeline->ends_with_queued_work)
        add_end(&search, reached_ns, EVENT_TIME_LIMIT_NS);

    figures->edges_ns = search.total_ns;
    figures->edges_in_calls_ns = timeline_time_in_calls_ns(timeline, &search.by_site);
    for (int i = 0; i < PROFILE_TOP; i++)
        figures->self_in_edges[i] = timeline_take_top(timeline, &search.by_site, profile);
    timeline->failed |= search.at_work.failed;
    intervals_free(&search.at_work);
    vector_free(&search.by_site);
}
