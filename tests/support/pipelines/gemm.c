/* Builds a warp-specialised GEMM, whose producers only issue copies. */
#include <math.h>

#include "support/pipelines/families.h"

struct gemm {
    struct workload *workload;
    const struct gemm_plan *plan;
    uint32_t wait_slot, issue, wait_tile, mma, wait_turn, epilogue, message;
    uint32_t producer_outer, consumer_outer;

    /* These are of the block being built. `full` and `empty` have a counter for each k-step. */
    uint32_t block;
    uint32_t full, empty, turns, messages;
};

/* Numbers the k-steps of all blocks and consumers, so that each has draws of its own. */
static uint32_t draw_item(const struct gemm *gemm, uint32_t consumer, uint32_t step)
{
    return (step * gemm->plan->blocks + gemm->block) * 2 + consumer;
}

static void add_warps(const struct gemm *gemm, const char *role, uint32_t outer_site)
{
    struct sim_group *group = add_group(gemm->workload, role, false);
    group->outer_site = outer_site;
    group->outer_jobs = gemm->workload->nested;
    add_lane(gemm->workload, gemm->block, 1 + gemm->plan->extra_slowness[gemm->block]);
}

static bool reads_tile(const struct gemm_plan *plan, uint32_t consumer, uint32_t tile)
{
    return !plan->alternating || tile % plan->consumers == consumer;
}

static void add_load(const struct gemm *gemm, uint32_t step)
{
    struct workload *workload = gemm->workload;
    const struct gemm_plan *plan = gemm->plan;
    uint32_t item = draw_item(gemm, 0, step);
    add_wait(workload, STEP_REUSE, gemm->wait_slot,
             (struct step){.counter = gemm->empty + step,
                           .amount = plan->alternating ? 1 : plan->consumers,
                           .item = step,
                           .stride = 1});
    add_work(workload, gemm->issue, item, plan->issue_ns);

    for (uint32_t consumer = 0; consumer < plan->consumers; consumer++)
        if (reads_tile(plan, consumer, step / plan->k_steps))
            add_message(workload, STEP_SEND, gemm->message, gemm->messages + consumer);

    double spread = workload->jitter * (2 * workload_draw(workload, NONE - 1, item) - 1);
    add_step(workload, (struct step){.kind = STEP_COPY,
                                     .site = (uint16_t)gemm->wait_tile,
                                     .counter = gemm->full + step,
                                     .amount = (uint32_t)lround(plan->transfer_ns),
                                     .ns = (uint32_t)lround(plan->latency_ns * (1 + spread))});
}

static void add_tile(const struct gemm *gemm, uint32_t consumer, uint32_t tile)
{
    struct workload *workload = gemm->workload;
    const struct gemm_plan *plan = gemm->plan;
    add_job(workload);
    if (plan->ordered)
        add_wait(workload, STEP_WAIT, gemm->wait_turn,
                 (struct step){.counter = gemm->turns,
                               .amount = tile,
                               .item = draw_item(gemm, consumer, tile)});

    for (uint32_t step = tile * plan->k_steps; step < (tile + 1) * plan->k_steps; step++) {
        uint32_t item = draw_item(gemm, consumer, step);
        add_wait(workload, STEP_WAIT, gemm->wait_tile,
                 (struct step){.counter = gemm->full + step, .amount = 1, .item = item});
        add_message(workload, STEP_RECEIVE, gemm->message, gemm->messages + consumer);
        add_work(workload, gemm->mma, item, plan->mma_ns);
        add_signal(workload, gemm->empty + step);
    }

    if (plan->ordered)
        add_signal(workload, gemm->turns);
    add_work(workload, gemm->epilogue, draw_item(gemm, consumer, tile), plan->epilogue_ns);
}

static void add_block(struct gemm *gemm)
{
    struct workload *workload = gemm->workload;
    const struct gemm_plan *plan = gemm->plan;
    uint32_t steps = plan->tiles * plan->k_steps;
    gemm->full = add_counters(workload, steps);
    gemm->empty = add_counters(workload, steps);
    gemm->turns = add_counters(workload, 1);
    gemm->messages = add_counters(workload, plan->consumers);

    add_warps(gemm, "producer", gemm->producer_outer);
    for (uint32_t step = 0; step < steps; step++) {
        if (step % plan->k_steps == 0)
            add_job(workload);
        add_load(gemm, step);
    }

    for (uint32_t consumer = 0; consumer < plan->consumers; consumer++) {
        add_warps(gemm, "consumer", gemm->consumer_outer);
        for (uint32_t tile = 0; tile < plan->tiles; tile++)
            if (reads_tile(plan, consumer, tile))
                add_tile(gemm, consumer, tile);
    }
}

void build_gemm(struct workload *workload, const struct gemm_plan *plan)
{
    workload->family = FAMILY_GEMM;
    struct gemm gemm = {.workload = workload, .plan = plan};
    gemm.wait_slot = add_site(workload, SIM_WAIT_SLOT, "wait_", "slot");
    gemm.issue = add_site(workload, SIM_STAGE, "", "load");
    gemm.wait_tile = add_site(workload, SIM_WAIT_COPY, "wait_", "tile");
    gemm.mma = add_site(workload, SIM_STAGE, "", "mma");
    gemm.wait_turn = add_site(workload, SIM_WAIT, "wait_", "turn");
    gemm.epilogue = add_site(workload, SIM_STAGE, "", "epilogue");
    gemm.message = add_site(workload, SIM_MESSAGE, "pass_", "tile");
    gemm.producer_outer = add_site(workload, SIM_OUTER, "tile_", "producer");
    gemm.consumer_outer = add_site(workload, SIM_OUTER, "tile_", "consumer");
    workload_site(workload, gemm.wait_slot)->depth = plan->depth;
    workload_site(workload, gemm.wait_turn)->summed = false;
    workload_site(workload, gemm.epilogue)->summed = false;

    for (; gemm.block < plan->blocks; gemm.block++)
        add_block(&gemm);

    workload_describe(workload,
                      "  %u blocks of %u tiles of %u k-steps; depth %u; %u consumers%s%s\n"
                      "  load %.0f ns, mma %.0f ns, epilogue %.0f ns\n"
                      "  a copy has a latency of %.0f ns, and holds the link for %.0f ns\n",
                      plan->blocks, plan->tiles, plan->k_steps, plan->depth, plan->consumers,
                      plan->alternating ? ", alternating" : "", plan->ordered ? " in order" : "",
                      plan->issue_ns, plan->mma_ns, plan->epilogue_ns, plan->latency_ns,
                      plan->transfer_ns);
}
