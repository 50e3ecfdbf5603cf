/* Builds a pipeline: roles in a row, joined by queues. */
#include "support/pipelines/families.h"

/* A shared queue has one counter of each kind, and mailboxes have one for each item. */
struct queue {
    const struct queue_plan *plan;
    uint32_t takers;
    uint32_t item_site;
    uint32_t slot_site;
    uint32_t message_site;
    uint32_t filled;
    uint32_t freed;
};

struct role {
    const struct role_plan *plan;
    const struct queue *in; /* NULL for the first role, as `out` is for the last */
    const struct queue *out;
    uint32_t stage_site;
    uint32_t second_site;
    uint32_t turn_site;
    uint32_t turns;
};

static struct queue add_queue(struct workload *workload, const struct queue_plan *plan,
                              uint32_t takers, uint32_t items)
{
    struct queue queue = {.plan = plan, .takers = takers};
    queue.item_site = add_site(workload, SIM_WAIT, "wait_", plan->item);
    queue.message_site = add_site(workload, SIM_MESSAGE, "pass_", plan->item);
    queue.filled = add_counters(workload, plan->mailboxes ? items : 1);
    queue.freed = add_counters(workload, plan->mailboxes ? items : 1);
    if (plan->depth) {
        queue.slot_site = add_site(workload, SIM_WAIT_SLOT, "wait_", plan->slot);
        workload_site(workload, queue.slot_site)->depth = plan->depth;
    }
    return queue;
}

static uint32_t counter_of(const struct queue *queue, uint32_t first, uint32_t item)
{
    return first + (queue->plan->mailboxes ? item : 0);
}

static void take_item(struct workload *workload, const struct queue *queue, uint32_t item)
{
    uint32_t filled = counter_of(queue, queue->filled, item);
    add_wait(workload, queue->plan->mailboxes ? STEP_WAIT : STEP_TAKE, queue->item_site,
             (struct step){.counter = filled, .amount = 1, .item = item});
    add_message(workload, STEP_RECEIVE, queue->message_site, filled);
}

static void take_slot(struct workload *workload, const struct queue *queue, uint32_t item)
{
    if (queue->plan->depth)
        add_wait(workload, queue->plan->mailboxes ? STEP_REUSE : STEP_TAKE, queue->slot_site,
                 (struct step){.counter = counter_of(queue, queue->freed, item),
                               .amount = 1,
                               .item = item,
                               .stride = (uint8_t)queue->takers});
}

static double stage_ns(const struct role_plan *plan, uint32_t item)
{
    if (!plan->burst)
        return plan->stage_ns;
    double burst_ns = item % plan->burst ? 0 : plan->stage_ns * plan->burst;
    return plan->burst_share * burst_ns + (1 - plan->burst_share) * plan->stage_ns;
}

static void add_second_stage(struct workload *workload, const struct role *role, uint32_t item)
{
    const struct role_plan *plan = role->plan;
    if (plan->second_kind != SECOND_PARALLEL)
        add_wait(workload, plan->second_kind == SECOND_MUTEX ? STEP_TAKE : STEP_WAIT,
                 role->turn_site,
                 (struct step){.counter = role->turns, .amount = item, .item = item});
    add_work(workload, role->second_site, item, plan->second_ns);
    if (plan->second_kind != SECOND_PARALLEL)
        add_signal(workload, role->turns);
}

static void add_item(struct workload *workload, const struct role *role, uint32_t item)
{
    const struct queue *in = role->in;
    const struct queue *out = role->out;
    add_job(workload);
    if (in)
        take_item(workload, in, item);
    if (in && !in->plan->freed_late)
        add_signal(workload, counter_of(in, in->freed, item));
    if (out && out->plan->slot_first)
        take_slot(workload, out, item);

    add_work(workload, role->stage_site, item, stage_ns(role->plan, item));
    if (in && in->plan->freed_late)
        add_signal(workload, counter_of(in, in->freed, item));
    if (role->plan->second)
        add_second_stage(workload, role, item);
    if (!out)
        return;

    if (!out->plan->slot_first)
        take_slot(workload, out, item);
    add_message(workload, STEP_SEND, out->message_site, counter_of(out, out->filled, item));
    add_signal(workload, counter_of(out, out->filled, item));
}

static void add_endings(struct workload *workload, const struct queue *queue, uint32_t items)
{
    for (uint32_t lane = 0; lane < queue->takers; lane++) {
        add_job(workload);
        add_wait(workload, STEP_WAIT, queue->item_site,
                 (struct step){.counter = queue->filled, .amount = items, .item = items + lane});
        add_step(workload, (struct step){.kind = STEP_EXIT});
    }
}

static void add_role(struct workload *workload, const struct pipeline_plan *pipeline,
                     struct role *role)
{
    const struct role_plan *plan = role->plan;
    role->stage_site = add_site(workload, SIM_STAGE, "", plan->stage);
    if (plan->second)
        role->second_site = add_site(workload, SIM_STAGE, "", plan->second);
    if (plan->second && plan->second_kind != SECOND_PARALLEL) {
        role->turn_site = add_site(workload, SIM_WAIT, "wait_", plan->turn);
        workload_site(workload, role->turn_site)->depth = 1;
        role->turns = add_counters(workload, 1);
    }

    bool shares_queue = role->in && !role->in->plan->mailboxes;
    struct sim_group *group = add_group(workload, plan->name, shares_queue);
    if (workload->nested) {
        group->outer_site = add_site(workload, SIM_OUTER, "tile_", plan->name);
        group->outer_jobs = pipeline->outer_items;
    }
    for (uint32_t lane = 0; lane < plan->lanes; lane++)
        add_lane(workload, pipeline->one_block ? 0 : (uint32_t)workload->lanes.count,
                 1 + plan->extra_slowness[lane]);

    for (uint32_t item = 0; item < pipeline->items; item++)
        add_item(workload, role, item);
    if (shares_queue && role->in->plan->has_end)
        add_endings(workload, role->in, pipeline->items);
}

static void describe_role(struct workload *workload, const struct role *role)
{
    static const char *const kinds[] = {"", " under a mutex", " in order"};
    const struct role_plan *plan = role->plan;
    workload_describe(workload, "  %u x %s: %s %.0f ns", plan->lanes, plan->name, plan->stage,
                      plan->stage_ns);
    if (plan->burst)
        workload_describe(workload, " in bursts of %u", plan->burst);
    if (plan->second)
        workload_describe(workload, ", %s %.0f ns%s", plan->second, plan->second_ns,
                          kinds[plan->second_kind]);
    if (role->out)
        workload_describe(workload, "; %s of depth %u, taken %s, freed %s",
                          plan->out.mailboxes ? "mailboxes" : "queue", plan->out.depth,
                          plan->out.slot_first ? "first" : "last",
                          plan->out.freed_late ? "late" : "at once");
    workload_describe(workload, "\n");
}

void build_pipeline(struct workload *workload, const struct pipeline_plan *plan)
{
    workload->family = FAMILY_PIPELINE;
    workload_describe(workload, "  %u items\n", plan->items);

    struct queue queues[MAX_ROLES];
    for (uint32_t i = 0; i < plan->role_count; i++) {
        struct role role = {.plan = &plan->roles[i], .in = i ? &queues[i - 1] : NULL};
        if (i + 1 < plan->role_count) {
            queues[i] = add_queue(workload, &role.plan->out, plan->roles[i + 1].lanes, plan->items);
            role.out = &queues[i];
        }
        add_role(workload, plan, &role);
        describe_role(workload, &role);
    }
}
