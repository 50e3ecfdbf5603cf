/* Finds one process's part of the critical path. snapshot/critical_path.c joins the parts.
 *
 * Each start and end of a call, a piece of GPU work or a collective is a node, which points to the
 * latest node that it had to wait for. Only what leads to the last node or to a collective is kept,
 * and each chain that does not branch becomes one link. */
#include <stdlib.h>

#include "analysis/timeline/host_spans.h"

/* The time from the node `before` to this node is charged to this node's site and part. */
struct node {
    int64_t time_ns;
    uint32_t before;
    uint32_t site;       /* or NONE */
    uint32_t sync_point; /* the index + 1 of the collective that it ends, or 0 */
    uint32_t link;       /* the index + 1 of the link that it ends, or 0 */
    uint8_t part;
    uint8_t followers; /* how many reached nodes point to it; 2 stands for 2 or more */
    bool reached;
    bool starts_cycle; /* the time before it was not traced */
};

/* The works' nodes come first, two for each, then the calls', then the other collectives'. */
struct graph {
    struct timeline *timeline;
    struct node *nodes;
    uint32_t count;

    /* The host's time in the link that is being built, which comes in very many small parts. */
    struct vector host_times; /* by site */
    struct vector host_sites; /* uint32_t: those that have any */
    int64_t unnamed_host_ns;
};

static uint32_t work_end(uint32_t work)
{
    return 2 * work + 1;
}

static uint32_t call_start(const struct graph *graph, uint32_t call)
{
    return 2 * ((uint32_t)graph->timeline->works.count + call);
}

static void add_node(struct graph *graph, int64_t time_ns, uint32_t before, gt_path_part part,
                     uint32_t site)
{
    graph->nodes[graph->count++] =
        (struct node){.time_ns = time_ns, .before = before, .site = site, .part = (uint8_t)part};
}

static void add_work(struct graph *graph, const struct work *work)
{
    static const gt_path_part parts[ACTIVITIES] = {[ACTIVITY_COMPUTE] = GT_PATH_COMPUTE,
                                                   [ACTIVITY_COMMUNICATION] = GT_PATH_COMMUNICATION,
                                                   [ACTIVITY_MEMORY] = GT_PATH_MEMORY};
    const struct timeline *timeline = graph->timeline;
    const struct slice *call = timeline_call(timeline, work->call);
    const struct work *previous = timeline_work(timeline, work->previous);
    const struct work *awaited = timeline_work(timeline, work->awaited);

    uint32_t gpu = previous ? work->previous : NONE;
    if (awaited && (!previous || awaited->slice.end_ns > previous->slice.end_ns))
        gpu = work->awaited;
    int64_t freed_ns = gpu != NONE ? timeline_work(timeline, gpu)->slice.end_ns : INT64_MIN;

    /* A call that blocks for its own work handed it over at its start. */
    int64_t launched_ns = work_launched_ns(timeline, work);
    if (call && call->end_ns > work->slice.start_ns)
        launched_ns = call->start_ns;

    int64_t start_ns = CLAMP(freed_ns, work->slice.start_ns, work->slice.end_ns);

    /* Work that starts long after its launch has returned was held up by something else. If no
     * work came before it, that is most likely work from before the trace. */
    bool is_first = work == timeline->works.items ||
                    timeline_cycle_end_ns(timeline, work[-1].slice.start_ns) < work->slice.start_ns;
    gt_path_part held = is_first ? GT_PATH_UNTRACED : GT_PATH_GAPS;
    if (call && launched_ns > freed_ns && call->start_ns <= start_ns)
        add_node(graph, start_ns, call_start(graph, work->call),
                 start_ns - call->end_ns > SHORT_GAP_NS ? held : GT_PATH_LAUNCH, NONE);
    else
        add_node(graph, start_ns, gpu != NONE ? work_end(gpu) : NONE,
                 call ? GT_PATH_GAPS : GT_PATH_UNTRACED, NONE);
    add_node(graph, work->slice.end_ns, graph->count - 1, parts[work->activity], work->slice.site);
}

/* All launching threads are treated as one host thread. A call inside another is skipped. */
static void add_calls(struct graph *graph)
{
    const struct timeline *timeline = graph->timeline;
    uint32_t latest = NONE; /* the node of the latest end of a call */
    size_t polls = 0;

    for (uint32_t index = 0; index < timeline->calls.count; index++) {
        const struct slice *call = timeline_call(timeline, index);
        uint32_t blocker = *vector_at(&timeline->blockers, uint32_t, index);
        bool overlaps = latest != NONE && graph->nodes[latest].time_ns > call->start_ns;

        const struct poll *poll = vector_get(&timeline->polls, struct poll, polls);
        if (poll && poll->call == index) {
            add_node(graph, call->start_ns, work_end(poll->work), GT_PATH_SYNCHRONIZATION, NONE);
            polls++;
        } else {
            add_node(graph, call->start_ns, latest - overlaps, GT_PATH_HOST, NONE);
        }
        if (blocker != NONE)
            add_node(graph, call->end_ns, work_end(blocker), GT_PATH_SYNCHRONIZATION, call->site);
        else
            add_node(graph, call->end_ns, graph->count - 1, GT_PATH_HOST, call->site);

        if (!overlaps || graph->nodes[latest].time_ns < call->end_ns)
            latest = graph->count - 1;
    }
}

/* Returns the communication kernel in which a collective ran, or NONE. */
static uint32_t kernel_of(const struct graph *graph, const struct slice *sync_point)
{
    const struct timeline *timeline = graph->timeline;
    int64_t middle_ns = sync_point->start_ns + (sync_point->end_ns - sync_point->start_ns) / 2;
    size_t above = slices_before(&timeline->works, sizeof(struct work), middle_ns + 1);
    size_t first = slices_before(&timeline->works, sizeof(struct work), sync_point->start_ns);
    uint32_t exact = NONE;
    uint32_t found = NONE;

    /* An imported collective has exactly its kernel's times, as another GPU's may too. NCCL's own
     * times are a little later. */
    for (size_t index = first - MIN(first, 16); index < MIN(above, first + 16); index++) {
        const struct work *work = timeline_work(timeline, (uint32_t)index);
        if (work->activity != ACTIVITY_COMMUNICATION || work->slice.end_ns < middle_ns)
            continue;
        if (work->slice.start_ns == sync_point->start_ns &&
            work->slice.end_ns == sync_point->end_ns &&
            !graph->nodes[work_end((uint32_t)index)].sync_point) {
            if (work->slice.id == sync_point->id)
                return (uint32_t)index;
            exact = MIN(exact, (uint32_t)index);
        }
        found = index <= first || found == NONE ? (uint32_t)index : found;
    }
    return exact != NONE ? exact : found;
}

/* Where the GPU's work was not traced, collectives follow one another with the host in between. */
static void add_sync_points(struct graph *graph)
{
    struct timeline *timeline = graph->timeline;
    vector_sort(&timeline->sync_points, struct sync_point, slices_by_start);

    for (uint32_t index = 0; index < timeline->sync_points.count; index++) {
        const struct slice *slice =
            &vector_at(&timeline->sync_points, struct sync_point, index)->slice;
        uint32_t kernel = kernel_of(graph, slice);
        if (kernel != NONE && !graph->nodes[work_end(kernel)].sync_point)
            graph->nodes[work_end(kernel)].sync_point = index + 1;
        if (timeline->works.count ||
            (graph->count && graph->nodes[graph->count - 1].time_ns > slice->start_ns))
            continue;

        add_node(graph, slice->start_ns, graph->count - 1, GT_PATH_UNTRACED, NONE);
        add_node(graph, slice->end_ns, graph->count - 1, GT_PATH_COMMUNICATION, slice->site);
        graph->nodes[graph->count - 1].sync_point = index + 1;
    }
}

static void measure_exposure(const struct graph *graph, const struct timeline_gpu *gpu)
{
    struct timeline *timeline = graph->timeline;
    struct intervals compute = {0};
    gpu_each_work (timeline, gpu, work)
        if (work->activity == ACTIVITY_COMPUTE)
            intervals_add(&compute, work->slice.start_ns, work->slice.end_ns);
    intervals_merge(&compute);

    gpu_each_work (timeline, gpu, work) {
        uint32_t index = (uint32_t)(work - timeline_work(timeline, 0));
        struct sync_point *point = vector_get(&timeline->sync_points, struct sync_point,
                                              graph->nodes[work_end(index)].sync_point - 1);
        if (point)
            point->exposed_ns =
                work->slice.end_ns - work->slice.start_ns -
                intervals_within_ns(&compute, work->slice.start_ns, work->slice.end_ns);
    }
    timeline->failed |= compute.failed;
    intervals_free(&compute);
}

/* Each profiling cycle follows the last node of the cycle before it, with no time between them. */
static void join_cycles(struct graph *graph)
{
    const struct vector *breaks = &graph->timeline->breaks.items;
    vector_each (breaks, const struct interval, gap) {
        uint32_t last = NONE;
        for (uint32_t index = 0; index < graph->count; index++)
            if (graph->nodes[index].time_ns <= gap->start_ns &&
                (last == NONE || graph->nodes[index].time_ns >= graph->nodes[last].time_ns))
                last = index;

        for (struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
            bool follows_gap =
                node->before == NONE || graph->nodes[node->before].time_ns <= gap->start_ns;
            if (node->time_ns > gap->start_ns && follows_gap) {
                node->before = last;
                node->starts_cycle = true;
            }
        }
    }
}

/* Marks the nodes that lead to `root`, and makes `root` the end of a link. */
static void reach(struct graph *graph, uint32_t root)
{
    graph->nodes[root].followers = 2;
    for (struct node *node = &graph->nodes[root]; !node->reached;) {
        node->reached = true;
        if (node->before == NONE)
            break;
        node = &graph->nodes[node->before];
        node->followers = MIN(node->followers + 1, 2);
    }
}

static void add_to_site(struct graph *graph, uint32_t site, int64_t ns)
{
    const int64_t *sum = vector_get(&graph->host_times, int64_t, site);
    if (!sum || !*sum)
        timeline_append(graph->timeline, &graph->host_sites, site);
    timeline_add_time(graph->timeline, &graph->host_times, site, ns);
}

static void add_host_time(void *data, const struct stretch *stretch, int64_t ns)
{
    struct graph *graph = data;
    if (stretch)
        add_to_site(graph, stretch->site, ns);
    else
        graph->unnamed_host_ns += ns;
}

static void move_host_times(struct graph *graph, struct link_builder *builder)
{
    vector_each (&graph->host_sites, const uint32_t, site) {
        int64_t *sum = vector_get(&graph->host_times, int64_t, *site);
        if (!sum)
            continue;
        link_add_time(builder, timeline_name(graph->timeline, *site), GT_PATH_HOST, *sum);
        *sum = 0;
    }
    link_add_time(builder, NULL, GT_PATH_HOST, graph->unnamed_host_ns);
    graph->host_sites.count = 0;
    graph->unnamed_host_ns = 0;
}

/* Adds the time from `from_ns` to the node. Between calls, the host's spans give the names. */
static void add_time(struct graph *graph, struct link_builder *builder, const struct node *node,
                     int64_t from_ns)
{
    const struct timeline *timeline = graph->timeline;
    bool is_work = node->part == GT_PATH_COMPUTE || node->part == GT_PATH_COMMUNICATION ||
                   node->part == GT_PATH_MEMORY;

    for (int64_t to_ns; from_ns < node->time_ns; from_ns = to_ns) {
        bool in_hole = false;
        to_ns = is_work ? node->time_ns
                        : intervals_end_of_part(&timeline->holes, from_ns, node->time_ns, &in_hole);
        if (in_hole) {
            link_add_time(builder, NULL, GT_PATH_UNTRACED, to_ns - from_ns);
        } else if (node->part == GT_PATH_HOST && node->site != NONE) {
            add_to_site(graph, node->site, to_ns - from_ns);
        } else if (node->part == GT_PATH_HOST) {
            uint32_t call = ((uint32_t)(node - graph->nodes) - call_start(graph, 0)) / 2;
            host_divide_time(timeline, timeline_call(timeline, call)->track, from_ns, to_ns,
                             (struct host_visitor){add_host_time, graph});
        } else {
            link_add_time(builder, node->site != NONE ? timeline_name(timeline, node->site) : NULL,
                          node->part, to_ns - from_ns);
        }
    }
}

static void add_link(struct graph *graph, struct link_builder *builder, const struct node *node)
{
    const struct timeline *timeline = graph->timeline;
    const struct sync_point *sync_point =
        vector_get(&timeline->sync_points, struct sync_point, node->sync_point - 1);
    struct path_link link = {.before = NONE};
    if (sync_point) {
        link.function =
            profile_add_name(builder->profile, timeline_name(timeline, sync_point->slice.site));
        link.communicator = sync_point->communicator;
        link.sequence = sync_point->sequence;
        link.exposed_ns = sync_point->exposed_ns;
        link.start_ns = sync_point->slice.start_ns;
    }

    while (node->before != NONE && link.before == NONE) {
        const struct node *before = &graph->nodes[node->before];
        if (!node->starts_cycle)
            add_time(graph, builder, node, before->time_ns);
        link.before = before->link - 1;
        node = before;
    }
    move_host_times(graph, builder);
    link_finish(builder, link);
}

static void add_links(struct graph *graph, struct profile *profile)
{
    uint32_t last = 0;
    for (uint32_t index = 0; index < graph->count; index++) {
        last = graph->nodes[index].time_ns >= graph->nodes[last].time_ns ? index : last;
        if (graph->nodes[index].sync_point) {
            reach(graph, index);
            reach(graph, index - 1);
        }
    }
    reach(graph, last);

    uint32_t links = 0;
    for (struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        node->link = node->followers > 1 ? ++links : 0;

    struct link_builder builder = {.profile = profile};
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->link)
            add_link(graph, &builder, node);
    profile->figures.last_link = graph->nodes[last].link;
    table_free(&builder.positions);
}

void timeline_path(struct timeline *timeline, struct profile *profile)
{
    size_t max_steps =
        2 * (timeline->works.count + timeline->calls.count + timeline->sync_points.count);
    struct graph graph = {timeline, max_steps ? calloc(max_steps, sizeof(struct node)) : NULL,
                          .count = 0};
    timeline->failed |= max_steps && !graph.nodes;
    if (!graph.nodes)
        return;

    vector_each (&timeline->works, const struct work, work)
        add_work(&graph, work);
    add_calls(&graph);
    add_sync_points(&graph);
    join_cycles(&graph);
    vector_each (&timeline->gpus, const struct timeline_gpu, gpu)
        if (timeline->sync_points.count)
            measure_exposure(&graph, gpu);
    if (graph.count)
        add_links(&graph, profile);
    free(graph.nodes);
    vector_free(&graph.host_times);
    vector_free(&graph.host_sites);
}
