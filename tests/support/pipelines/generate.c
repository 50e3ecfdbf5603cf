/* Draws a workload's family and parameters from a seed. */
#include "support/pipelines/generate.h"

#include <math.h>

#include "base/random.h"
#include "support/pipelines/families.h"

struct dice {
    uint64_t state;
    double unit_ns; /* about the time for one item in the slowest part */
    double spans;   /* about how many the workload should write */
};

static double uniform(struct dice *dice, double low, double high)
{
    return low + (high - low) * (double)(random_next(&dice->state) >> 11) * 0x1p-53;
}

static double log_uniform(struct dice *dice, double low, double high)
{
    return exp(uniform(dice, log(low), log(high)));
}

static uint32_t between(struct dice *dice, uint32_t low, uint32_t high)
{
    return low + (uint32_t)random_below(&dice->state, high - low + 1);
}

/* Like between, but small numbers are the more likely. */
static uint32_t mostly_few(struct dice *dice, uint32_t low, uint32_t high)
{
    return (uint32_t)log_uniform(dice, low, high + 1);
}

static bool chance(struct dice *dice, double probability)
{
    return uniform(dice, 0, 1) < probability;
}

/* Lanes are even, or all a little uneven, or one of them lags. */
static void draw_slowness(struct dice *dice, double *extra, uint32_t lanes)
{
    double kind = uniform(dice, 0, 1);
    if (kind < 0.25)
        for (uint32_t i = 0; i < lanes; i++)
            extra[i] = uniform(dice, -0.2, 0.3);
    if (kind > 0.85 && lanes > 1) {
        uint32_t lane = between(dice, 0, lanes - 1);
        extra[lane] = uniform(dice, 0.3, 1);
    }
}

static const struct role_names {
    const char *role, *stage, *second, *item, *slot, *turn;
} role_names[MAX_ROLES] = {
    {"loader", "load", "index", "tile", "tile_slot", "index"},
    {"decoder", "decode", "lookup", "block", "block_slot", "lookup"},
    {"consumer", "mma", "fixup", "result", "result_slot", "fixup"},
    {"reducer", "reduce", "merge", "sum", "sum_slot", "merge"},
    {"packer", "pack", "append", "packet", "packet_slot", "append"},
    {"storer", "store", "commit", "done", "done_slot", "commit"},
};

static void draw_role(struct dice *dice, struct role_plan *role, const struct role_names *names)
{
    *role = (struct role_plan){.name = names->role, .stage = names->stage, .turn = names->turn};
    role->out = (struct queue_plan){.item = names->item, .slot = names->slot};
    role->lanes = mostly_few(dice, 1, MAX_ROLE_LANES);
    draw_slowness(dice, role->extra_slowness, role->lanes);
    role->stage_ns = dice->unit_ns * role->lanes * log_uniform(dice, 0.2, 1);

    if (chance(dice, 0.15)) {
        role->burst = between(dice, 4, 16);
        role->burst_share = uniform(dice, 0.5, 0.95);
    }
    if (role->lanes > 1 && chance(dice, 0.3)) {
        role->second = names->second;
        role->second_kind = chance(dice, 0.5) ? SECOND_MUTEX : SECOND_IN_ORDER;
        role->second_ns = dice->unit_ns * uniform(dice, 0.2, 1.4);
    } else if (chance(dice, 0.2)) {
        role->second = names->second;
        role->second_ns = role->stage_ns * uniform(dice, 0.1, 0.7);
        role->stage_ns -= role->second_ns;
    }
}

static void draw_queue(struct dice *dice, struct role_plan *from, const struct role_plan *to,
                       bool shallow)
{
    struct queue_plan *queue = &from->out;
    queue->mailboxes = chance(dice, shallow ? 0.2 : 0.4);
    queue->has_end = chance(dice, 0.5);
    queue->freed_late = chance(dice, shallow ? 0.8 : 0.5);

    /* A lane that held a slot while it waited for its turn could starve the lane whose turn it is.
     */
    queue->slot_first = chance(dice, shallow ? 0.8 : 0.5) && from->second_kind != SECOND_IN_ORDER;

    uint32_t holders = (queue->slot_first ? from->lanes : 0) + (queue->freed_late ? to->lanes : 0);
    double slots =
        MAX(holders, 1) * (shallow ? uniform(dice, 0.15, 0.55) : log_uniform(dice, 1, 4));
    queue->depth = (uint32_t)ceil(slots / (queue->mailboxes ? to->lanes : 1));
}

/* A shallow queue is seldom the limit unless the stages on its two sides are the heavy ones. */
static void stress_queue(struct pipeline_plan *plan, uint32_t queue, double unit_ns)
{
    for (uint32_t i = 0; i < plan->role_count; i++) {
        struct role_plan *role = &plan->roles[i];
        role->second_ns *= 0.6;
        if (i == queue || i == queue + 1)
            role->stage_ns = sqrt(role->stage_ns * unit_ns * role->lanes);
        else
            role->stage_ns *= 0.6;
    }
}

static void draw_pipeline(struct dice *dice, struct workload *workload)
{
    struct pipeline_plan plan = {0};
    plan.role_count = between(dice, 2, MAX_ROLES);
    plan.one_block = chance(dice, 0.5);
    plan.outer_items = chance(dice, 0.5) && !workload->accumulated ? 1 : 8;

    uint32_t last = plan.role_count - 1;
    uint32_t spans = 0;
    for (uint32_t i = 0; i <= last; i++) {
        draw_role(dice, &plan.roles[i], &role_names[i == last ? MAX_ROLES - 1 : i]);
        spans += 1 + (i > 0) + (i < last) + (plan.roles[i].second != NULL) +
                 (plan.roles[i].second_kind != SECOND_PARALLEL);
    }

    uint32_t shallow = chance(dice, 0.4) ? between(dice, 0, last - 1) : NONE;
    for (uint32_t i = 0; i < last; i++)
        draw_queue(dice, &plan.roles[i], &plan.roles[i + 1], i == shallow);
    if (shallow != NONE)
        stress_queue(&plan, shallow, dice->unit_ns);

    plan.items = (uint32_t)ceil(dice->spans / spans);
    build_pipeline(workload, &plan);
}

static void draw_gemm(struct dice *dice, struct workload *workload)
{
    enum { MMA, EPILOGUE, ISSUE, LATENCY, BANDWIDTH, DEPTH } aim = between(dice, MMA, DEPTH);
    double unit_ns = dice->unit_ns;

    struct gemm_plan plan = {.mma_ns = unit_ns};
    plan.blocks = mostly_few(dice, 1, 16);
    plan.k_steps = mostly_few(dice, 4, 32);
    plan.depth = aim == DEPTH ? between(dice, 1, 2) : between(dice, 2, 6);
    plan.consumers = between(dice, 1, 2);
    plan.alternating = plan.consumers == 2 && chance(dice, 0.5);
    plan.ordered = plan.alternating && chance(dice, 0.6);
    draw_slowness(dice, plan.extra_slowness, plan.blocks);

    plan.issue_ns = unit_ns * (aim == ISSUE ? uniform(dice, 1, 2) : uniform(dice, 0.03, 0.25));
    plan.epilogue_ns = unit_ns * plan.k_steps *
                       (aim == EPILOGUE ? uniform(dice, 0.8, 2.5) : uniform(dice, 0.03, 0.4));

    /* Beyond depth - 1 k-steps, the ring no longer hides a copy's latency. */
    double rings = aim == LATENCY ? uniform(dice, 1, 3)
                   : aim == DEPTH ? uniform(dice, 0.5, 1)
                                  : uniform(dice, 0.1, 0.7);
    plan.latency_ns = unit_ns * plan.depth * rings;
    plan.transfer_ns = unit_ns / plan.blocks *
                       (aim == BANDWIDTH ? uniform(dice, 1.2, 3) : uniform(dice, 0.1, 0.8));

    uint32_t spans = plan.blocks * (2 + 2 * (plan.alternating ? 1 : plan.consumers));
    plan.k_steps = (uint32_t)CLAMP(dice->spans / spans / 4, 2, plan.k_steps);
    plan.tiles = (uint32_t)MAX(dice->spans / spans / plan.k_steps, 2);
    build_gemm(workload, &plan);
}

static void draw_phases(struct dice *dice, struct workload *workload)
{
    struct phases_plan plan = {0};
    plan.lanes = mostly_few(dice, 2, MAX_WORKERS);
    plan.phase_count = between(dice, 2, MAX_KINDS);
    plan.one_barrier_site = chance(dice, 0.5);
    draw_slowness(dice, plan.extra_slowness, plan.lanes);

    uint32_t spans = 0;
    for (uint32_t i = 0; i < plan.phase_count; i++) {
        struct phase_plan *phase = &plan.phases[i];
        phase->ns = dice->unit_ns * log_uniform(dice, 0.4, 3);
        phase->lanes = i > 0 && chance(dice, 0.35) ? mostly_few(dice, 1, plan.lanes) : plan.lanes;
        phase->skew = chance(dice, 0.3) ? uniform(dice, 0.2, 2) : 0;
        phase->has_barrier = chance(dice, 0.8) || i + 1 == plan.phase_count;
        spans += phase->lanes + phase->has_barrier * plan.lanes;
    }

    plan.rounds = (uint32_t)ceil(dice->spans / spans);
    workload->has_messages = false;
    build_phases(workload, &plan);
}

static void draw_graph(struct dice *dice, struct workload *workload)
{
    struct graph_plan plan = {0};
    plan.lanes = mostly_few(dice, 3, 16);
    plan.kind_count = between(dice, 2, MAX_KINDS);
    plan.dynamic = chance(dice, 0.5);
    plan.one_wait_site = chance(dice, 0.6);
    draw_slowness(dice, plan.extra_slowness, plan.lanes);

    uint32_t spans = 0;
    for (uint32_t i = 0; i < plan.kind_count; i++) {
        struct kind_plan *kind = &plan.kinds[i];
        kind->ns = dice->unit_ns * log_uniform(dice, 0.4, 4);
        kind->width = mostly_few(dice, 1, 3 * plan.lanes);
        kind->fan_in = chance(dice, 0.3) ? 0 : between(dice, 1, 4);
        spans += 2 * kind->width;
    }

    plan.layers = (uint32_t)ceil(dice->spans / spans) * plan.kind_count;
    build_graph(workload, &plan);
}

struct workload generate_workload(uint64_t seed, struct generate_options options)
{
    static void (*const families[])(struct dice *, struct workload *) = {
        draw_pipeline, draw_pipeline, draw_pipeline, draw_pipeline, draw_gemm,
        draw_gemm,     draw_gemm,     draw_phases,   draw_graph,    draw_graph};

    uint64_t state = seed;
    struct dice dice = {.state = random_next(&state)};
    uint32_t family = between(&dice, 0, COUNT_OF(families) - 1);
    dice.unit_ns = log_uniform(&dice, 2000, 100000);
    dice.spans = log_uniform(&dice, 2000, 16000) * (options.scale > 0 ? options.scale : 1);

    struct workload workload = {.seed = seed, .accumulated = options.accumulated};
    workload.has_roles = chance(&dice, 0.6);
    workload.has_messages = chance(&dice, 0.22) && !options.accumulated;
    workload.nested = chance(&dice, 0.25) || options.accumulated;
    workload.jitter = chance(&dice, 0.15) ? 0 : log_uniform(&dice, 0.01, 0.3);
    workload.wake_ns = chance(&dice, 0.15) ? 0 : (uint32_t)(dice.unit_ns * uniform(&dice, 0, 0.05));
    workload.check_ns = (uint32_t)(dice.unit_ns * log_uniform(&dice, 0.001, 0.01));
    workload.gap_ns = chance(&dice, 0.2) ? 0 : (uint32_t)(dice.unit_ns * uniform(&dice, 0, 0.015));

    families[family](&dice, &workload);
    workload_describe(&workload, "  jitter %.2f, wake %u ns, check %u ns, gap %u ns%s%s%s\n",
                      workload.jitter, workload.wake_ns, workload.check_ns, workload.gap_ns,
                      workload.has_roles ? ", roles" : "",
                      workload.has_messages ? ", messages" : "", workload.nested ? ", nested" : "");
    return workload;
}
