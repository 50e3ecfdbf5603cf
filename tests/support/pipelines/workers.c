/* Builds the workloads whose lanes all run the same code: phases, and graphs of tasks. */
#include "support/pipelines/families.h"

static const char *const stage_names[MAX_KINDS] = {"qkv", "attention", "project", "mlp", "norm"};

struct worker_sites {
    uint32_t stages[MAX_KINDS];
    uint32_t waits[MAX_KINDS];
};

/* All stages share the wait named `one_wait`, unless it is NULL. */
static struct worker_sites add_sites(struct workload *workload, uint32_t count,
                                     const char *one_wait, const char *wait_prefix)
{
    struct worker_sites sites = {0};
    uint32_t shared = one_wait ? add_site(workload, SIM_WAIT, "", one_wait) : NONE;
    for (uint32_t i = 0; i < count && i < MAX_KINDS; i++) {
        sites.stages[i] = add_site(workload, SIM_STAGE, "", stage_names[i]);
        sites.waits[i] =
            one_wait ? shared : add_site(workload, SIM_WAIT, wait_prefix, stage_names[i]);
    }
    return sites;
}

static void add_workers(struct workload *workload, const char *outer, uint32_t outer_jobs,
                        bool dynamic, uint32_t lanes, const double *extra_slowness)
{
    struct sim_group *group = add_group(workload, "worker", dynamic);
    if (workload->nested) {
        group->outer_site = add_site(workload, SIM_OUTER, "", outer);
        group->outer_jobs = outer_jobs;
    }
    for (uint32_t lane = 0; lane < lanes; lane++)
        add_lane(workload, lane, 1 + extra_slowness[lane]);
}

/* Adds one lane's part in one round. */
static void add_round(struct workload *workload, const struct phases_plan *plan,
                      const struct worker_sites *sites, uint32_t barriers, uint32_t item)
{
    uint32_t lane = item % plan->lanes;
    uint32_t arrivals = (item / plan->lanes + 1) * plan->lanes;
    add_job(workload);
    for (uint32_t i = 0; i < plan->phase_count; i++) {
        const struct phase_plan *phase = &plan->phases[i];
        if (lane < phase->lanes)
            add_work(workload, sites->stages[i], item,
                     phase->ns * (1 + phase->skew * lane / MAX(phase->lanes - 1, 1)));
        if (!phase->has_barrier)
            continue;

        add_signal(workload, barriers + i);
        add_wait(workload, STEP_WAIT, sites->waits[i],
                 (struct step){
                     .counter = barriers + i, .amount = arrivals, .item = item * MAX_KINDS + i});
    }
}

void build_phases(struct workload *workload, const struct phases_plan *plan)
{
    workload->family = FAMILY_PHASES;
    struct worker_sites sites =
        add_sites(workload, plan->phase_count, plan->one_barrier_site ? "barrier" : NULL, "sync_");
    uint32_t barriers = add_counters(workload, plan->phase_count);
    add_workers(workload, "round", workload->accumulated ? 8 : 1, false, plan->lanes,
                plan->extra_slowness);
    for (uint32_t item = 0; item < plan->rounds * plan->lanes; item++)
        add_round(workload, plan, &sites, barriers, item);

    workload_describe(workload, "  %u lanes, %u rounds\n", plan->lanes, plan->rounds);
    for (uint32_t i = 0; i < plan->phase_count; i++)
        workload_describe(workload, "  %s: %.0f ns on %u lanes, skew %.2f%s\n",
                          workload_site(workload, sites.stages[i])->name, plan->phases[i].ns,
                          plan->phases[i].lanes, plan->phases[i].skew,
                          plan->phases[i].has_barrier ? ", then a barrier" : "");
}

struct graph {
    struct workload *workload;
    const struct graph_plan *plan;
    struct worker_sites sites;
    uint32_t message_site;
};

static const struct kind_plan *kind_of(const struct graph *graph, uint32_t layer)
{
    return &graph->plan->kinds[layer % graph->plan->kind_count];
}

/* A task reads a run of neighbours in the layer before. It reads enough for every one to be read.
 */
static uint32_t input_count(const struct graph *graph, uint32_t layer)
{
    const struct kind_plan *kind = kind_of(graph, layer);
    uint32_t before = kind_of(graph, layer - 1)->width;
    uint32_t least = (before + kind->width - 1) / kind->width;
    return kind->fan_in ? CLAMP(kind->fan_in, least, before) : before;
}

static bool reads(const struct graph *graph, uint32_t layer, uint32_t task, uint32_t input)
{
    uint32_t before = kind_of(graph, layer - 1)->width;
    uint32_t first = task * before / kind_of(graph, layer)->width;
    return (input + before - first) % before < input_count(graph, layer);
}

/* `ready` is the counter of the layer's first task. Those of the next layer follow the layer's. */
static void add_task(const struct graph *graph, uint32_t layer, uint32_t task, uint32_t ready)
{
    struct workload *workload = graph->workload;
    const struct kind_plan *kind = kind_of(graph, layer);
    size_t number = (size_t)(kind - graph->plan->kinds);
    uint32_t inputs = layer ? input_count(graph, layer) : 0;

    add_job(workload);
    add_wait(workload, STEP_WAIT, graph->sites.waits[number],
             (struct step){.counter = ready + task, .amount = inputs, .item = ready + task});
    for (uint32_t i = 0; i < inputs; i++)
        add_message(workload, STEP_RECEIVE, graph->message_site, ready + task);
    add_work(workload, graph->sites.stages[number], ready + task, kind->ns);

    uint32_t readers = layer + 1 < graph->plan->layers ? kind_of(graph, layer + 1)->width : 0;
    for (uint32_t reader = 0; reader < readers; reader++) {
        if (!reads(graph, layer + 1, reader, task))
            continue;
        add_message(workload, STEP_SEND, graph->message_site, ready + kind->width + reader);
        add_signal(workload, ready + kind->width + reader);
    }
}

void build_graph(struct workload *workload, const struct graph_plan *plan)
{
    workload->family = FAMILY_GRAPH;
    struct graph graph = {.workload = workload, .plan = plan};
    graph.sites =
        add_sites(workload, plan->kind_count, plan->one_wait_site ? "wait_inputs" : NULL, "wait_");
    graph.message_site = add_site(workload, SIM_MESSAGE, "pass_", "output");
    add_workers(workload, "task", workload->accumulated ? 16 : 1, plan->dynamic, plan->lanes,
                plan->extra_slowness);

    for (uint32_t layer = 0; layer < plan->layers; layer++) {
        uint32_t ready = add_counters(workload, kind_of(&graph, layer)->width);
        for (uint32_t task = 0; task < kind_of(&graph, layer)->width; task++)
            add_task(&graph, layer, task, ready);
    }

    workload_describe(workload, "  %u lanes, %u layers, tasks %s\n", plan->lanes, plan->layers,
                      plan->dynamic ? "claimed by free lanes" : "dealt out in turn");
    for (uint32_t i = 0; i < plan->kind_count; i++)
        workload_describe(workload, "  %s: %u tasks of %.0f ns, each with %u inputs\n",
                          workload_site(workload, graph.sites.stages[i])->name,
                          plan->kinds[i].width, plan->kinds[i].ns,
                          input_count(&graph, i + plan->kind_count));
}
