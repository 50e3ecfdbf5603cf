/* A discrete-event simulation of a model. Lanes run ahead on their own, and meet the other lanes in
 * order of time only where they raise a counter or take a task from a pool. */
#include "analysis/replay/simulate.h"

#include <math.h>

/* The state of one lane. */
struct runner {
    double now_ns;
    double work_ns;
    uint32_t segment; /* the one that it is in; NONE once it has finished */
    uint32_t previous;
    uint32_t need; /* the next to check, of a wait that it has arrived at */
    uint32_t ticket;
    uint32_t next_parked; /* at the same slot */
    bool has_arrived;
    bool is_parked;
};

/* One raising of a counter. */
struct slot {
    double time_ns;
    uint32_t segment;
    uint32_t parked; /* a runner + 1, or 0 */
};

struct due {
    double time_ns;
    uint32_t runner;
};

struct run {
    const struct model *model;
    struct scenario scenario;
    struct simulation *result;
    struct runner *runners;
    struct slot *slots;
    uint32_t *raised;     /* by counter */
    uint32_t *next_tasks; /* by pool: how many have been taken */
    struct due *heap;
    size_t due_count;
    double bandwidth_free_ns;
};

static void heap_push(struct run *run, struct due due)
{
    size_t place = run->due_count++;
    for (; place > 0 && run->heap[(place - 1) / 2].time_ns > due.time_ns; place = (place - 1) / 2)
        run->heap[place] = run->heap[(place - 1) / 2];
    run->heap[place] = due;
}

static uint32_t heap_pop(struct run *run)
{
    uint32_t runner = run->heap[0].runner;
    struct due moved = run->heap[--run->due_count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < run->due_count; place = child) {
        child +=
            child + 1 < run->due_count && run->heap[child + 1].time_ns < run->heap[child].time_ns;
        if (run->heap[child].time_ns >= moved.time_ns)
            break;
        run->heap[place] = run->heap[child];
    }
    run->heap[place] = moved;
    return runner;
}

static double factor_of(const struct run *run, gt_change change)
{
    return run->scenario.site != NONE && run->scenario.change == change ? run->scenario.factor : 1;
}

static double send_copy(struct run *run, const struct segment *issue, struct outcome *outcome)
{
    const struct copy *copy = vector_at(&run->model->copies, struct copy, issue->copy);
    double ns = copy->bytes * run->model->copy_ns_per_byte / factor_of(run, GT_CHANGE_BANDWIDTH);
    run->result->bandwidth_ns += ns;
    run->bandwidth_free_ns = MAX(run->bandwidth_free_ns, outcome->end_ns) + ns;
    outcome->queued_ns = run->bandwidth_free_ns - outcome->end_ns;
    return run->bandwidth_free_ns + copy->latency_ns / factor_of(run, GT_CHANGE_LATENCY);
}

/* The lanes that were parked for this count go on from the time at which they arrived. */
static void raise_counter(struct run *run, uint32_t number, struct slot raising)
{
    const struct counter *counter = vector_at(&run->model->counters, struct counter, number);
    struct slot *slot = &run->slots[counter->first + run->raised[number]];
    if (run->raised[number]++ && counter->when == RAISED_AT_START &&
        slot[-1].time_ns > raising.time_ns)
        raising = slot[-1];

    for (uint32_t parked = slot->parked; parked; parked = run->runners[parked - 1].next_parked) {
        if (run->runners[parked - 1].is_parked)
            heap_push(run, (struct due){-HUGE_VAL, parked - 1});
        run->runners[parked - 1].is_parked = false;
    }
    *slot = (struct slot){raising.time_ns, raising.segment, 0};
}

static void give_signals(struct run *run, const struct runner *runner, bool at_start)
{
    const struct model *model = run->model;
    const struct segment *segment = model_segment(model, runner->segment);
    double arrival_ns =
        !at_start && segment->copy != NONE
            ? send_copy(run, segment, simulation_outcome(run->result, runner->segment))
            : 0;

    for (uint32_t index = segment->first_signal; index != NONE;) {
        const struct signal *signal = vector_at(&model->signals, struct signal, index);
        unsigned when = vector_at(&model->counters, struct counter, signal->counter)->when;
        if (at_start == (when == RAISED_AT_START))
            raise_counter(run, signal->counter,
                          (struct slot){when == RAISED_BY_COPY ? arrival_ns : runner->now_ns,
                                        at_start ? runner->previous : runner->segment, 0});
        index = signal->next;
    }
}

static bool takes_ticket(const struct run *run, const struct segment *wait)
{
    return wait->first_need != NONE && !run->scenario.ignores_pools &&
           vector_at(&run->model->needs, struct need, wait->first_need)->tickets_plus_one;
}

static double count_needed(const struct run *run, const struct runner *runner,
                           const struct need *need)
{
    const struct segment *wait = model_segment(run->model, runner->segment);
    double count = need->tickets_plus_one && takes_ticket(run, wait)
                       ? (double)need->first_ticket + runner->ticket
                       : need->count;
    if (wait->site == run->scenario.site)
        count = ceil(count - need->queue_counts * (factor_of(run, GT_CHANGE_DEPTH) - 1));
    return MIN(count, vector_at(&run->model->counters, struct counter, need->counter)->size);
}

/* The part of a span that follows its signal changes with the rest of the span. */
static double lead_ns(const struct run *run, const struct need *need, const struct slot *slot)
{
    if (need->lead_ns == 0 || model_segment(run->model, slot->segment)->site != run->scenario.site)
        return need->lead_ns;
    return need->lead_ns / factor_of(run, GT_CHANGE_SPEED);
}

/* Returns false if the lane has been parked until a counter is raised. */
static bool meet_needs(struct run *run, struct runner *runner)
{
    struct outcome *outcome = simulation_outcome(run->result, runner->segment);
    for (const struct need *need; runner->need != NONE; runner->need = need->next) {
        need = vector_at(&run->model->needs, struct need, runner->need);
        double count = count_needed(run, runner, need);
        if (count < 1)
            continue;

        struct slot *slot =
            &run->slots[vector_at(&run->model->counters, struct counter, need->counter)->first +
                        (uint32_t)count - 1];
        if (run->raised[need->counter] < count) {
            runner->next_parked = slot->parked;
            runner->is_parked = true;
            slot->parked = (uint32_t)(runner - run->runners) + 1;
            return false;
        }

        double end_ns = slot->time_ns - lead_ns(run, need, slot) + need->lag_ns;
        if (end_ns > outcome->end_ns) {
            double since_ns = slot->segment == NONE
                                  ? slot->time_ns
                                  : simulation_outcome(run->result, slot->segment)->end_ns;
            *outcome = (struct outcome){end_ns, end_ns - since_ns, 0, slot->segment, runner->need};
        }
    }
    return true;
}

static double own_length_ns(const struct run *run, const struct runner *runner,
                            const struct segment *segment)
{
    if (segment->is_wait)
        return run->scenario.keeps_unexplained && segment->is_unexplained ? segment_ns(segment)
                                                                          : segment->pass_ns;

    double ns = segment_ns(segment);
    uint32_t lane = (uint32_t)(runner - run->runners);
    if (lane != segment->lane)
        ns *= model_lane(run->model, lane)->slowness /
              model_lane(run->model, segment->lane)->slowness;
    return segment->site == run->scenario.site ? ns / factor_of(run, GT_CHANGE_SPEED) : ns;
}

static bool lets_others_catch_up(struct run *run, const struct runner *runner)
{
    bool is_ahead = run->due_count && run->heap[0].time_ns < runner->now_ns;
    if (is_ahead)
        heap_push(run, (struct due){runner->now_ns, (uint32_t)(runner - run->runners)});
    return is_ahead;
}

/* Takes the lane to the end of its segment. Returns false if it has to stop on the way. */
static bool run_segment(struct run *run, struct runner *runner)
{
    const struct segment *segment = model_segment(run->model, runner->segment);
    struct outcome *outcome = simulation_outcome(run->result, runner->segment);
    if (!runner->has_arrived && takes_ticket(run, segment)) {
        if (lets_others_catch_up(run, runner))
            return false;
        const struct need *need = vector_at(&run->model->needs, struct need, segment->first_need);
        runner->ticket = run->raised[need->tickets_plus_one - 1]++;
    }
    if (!runner->has_arrived) {
        double own_ns = own_length_ns(run, runner, segment);
        runner->now_ns += segment_gap_ns(segment);
        runner->work_ns += segment->is_wait ? 0 : own_ns;
        runner->has_arrived = true;
        runner->need = segment->first_need;
        *outcome = (struct outcome){runner->now_ns + own_ns, own_ns, 0, runner->previous, NONE};
        if (segment->is_wait && segment->first_signal != NONE)
            give_signals(run, runner, true);
    }
    if (runner->need != NONE && !meet_needs(run, runner))
        return false;

    runner->now_ns = outcome->end_ns;
    return true;
}

static bool is_last_of_task(const struct run *run, uint32_t index)
{
    const struct segment *segment = model_segment(run->model, index);
    return segment->is_last || (segment[1].starts_task && !run->scenario.ignores_pools);
}

static uint32_t take_task(struct run *run, const struct runner *runner)
{
    uint32_t number = model_lane(run->model, (uint32_t)(runner - run->runners))->pool;
    if (number == NONE || run->scenario.ignores_pools)
        return NONE;

    const struct pool *pool = vector_at(&run->model->pools, struct pool, number);
    uint32_t task = pool->first + run->next_tasks[number]++;
    return task < pool->end ? *vector_at(&run->model->tasks, uint32_t, task) : NONE;
}

static void leave_segment(struct run *run, struct runner *runner)
{
    if (model_segment(run->model, runner->segment)->first_signal != NONE)
        give_signals(run, runner, false);
    if (runner->now_ns >= run->result->end_ns) {
        run->result->end_ns = runner->now_ns;
        run->result->last = runner->segment;
    }

    run->result->busiest_ns = MAX(run->result->busiest_ns, runner->work_ns);
    runner->previous = runner->segment;
    runner->segment =
        is_last_of_task(run, runner->segment) ? take_task(run, runner) : runner->segment + 1;
    runner->has_arrived = false;
}

/* Runs the lane until it must let the other lanes catch up. */
static void advance(struct run *run, struct runner *runner)
{
    while (runner->segment != NONE && run_segment(run, runner)) {
        bool meets_others = model_segment(run->model, runner->segment)->first_signal != NONE ||
                            is_last_of_task(run, runner->segment);
        if (meets_others && lets_others_catch_up(run, runner))
            return;
        leave_segment(run, runner);
    }
}

/* Dependencies that were inferred can form a circle. The wait that really ended first then gives
 * up its need. Returns false if no lane is parked. */
static bool break_circle(struct run *run)
{
    struct runner *first = NULL;
    for (struct runner *runner = run->runners; runner < run->runners + run->model->lanes.count;
         runner++)
        if (runner->is_parked && (!first || model_segment(run->model, runner->segment)->end_ns <
                                                model_segment(run->model, first->segment)->end_ns))
            first = runner;
    if (!first)
        return false;

    const struct need *need = vector_at(&run->model->needs, struct need, first->need);
    uint32_t count = (uint32_t)count_needed(run, first, need);
    uint32_t *link =
        &run->slots[vector_at(&run->model->counters, struct counter, need->counter)->first + count -
                    1]
             .parked;
    while (&run->runners[*link - 1] != first)
        link = &run->runners[*link - 1].next_parked;
    *link = first->next_parked;

    first->is_parked = false;
    first->need = need->next;
    heap_push(run, (struct due){-HUGE_VAL, (uint32_t)(first - run->runners)});
    return true;
}

static void *zeroed(struct vector *vector, size_t count, size_t item_size)
{
    vector->count = 0;
    return vector_reach_sized(vector, count, item_size) ? vector->items : NULL;
}

static void start_lanes(struct run *run)
{
    for (uint32_t number = 0; number < run->model->lanes.count; number++) {
        uint32_t first = model_lane(run->model, number)->first;
        double start_ns = model_segment(run->model, first)->start_ns;
        run->runners[number] = (struct runner){start_ns, 0, first, NONE, .need = NONE};
        heap_push(run, (struct due){start_ns, number});
    }
}

bool model_simulate(const struct model *model, struct scenario scenario,
                    struct simulation *simulation)
{
    size_t lanes = model->lanes.count;
    scenario.ignores_pools |= !model->is_dynamic;
    struct run run = {
        model,
        scenario,
        simulation,
        zeroed(&simulation->runners, lanes, sizeof(struct runner)),
        zeroed(&simulation->slots, model->signals.count, sizeof(struct slot)),
        zeroed(&simulation->raised, model->counters.count, sizeof(uint32_t)),
        zeroed(&simulation->next_tasks, model->pools.count, sizeof(uint32_t)),
        zeroed(&simulation->heap, lanes, sizeof(struct due)),
        .bandwidth_free_ns = -HUGE_VAL,
    };
    if (!run.runners || !run.slots || !run.raised || !run.next_tasks || !run.heap ||
        !vector_reach(&simulation->outcomes, struct outcome, model->segments.count))
        return false;

    simulation->end_ns = -HUGE_VAL;
    simulation->busiest_ns = simulation->bandwidth_ns = 0;
    start_lanes(&run);
    while (run.due_count || break_circle(&run))
        advance(&run, &run.runners[heap_pop(&run)]);
    return true;
}

void simulation_free(struct simulation *simulation)
{
    struct vector *const lists[] = {&simulation->outcomes, &simulation->runners,
                                    &simulation->heap,     &simulation->slots,
                                    &simulation->raised,   &simulation->next_tasks};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vector_free(lists[i]);
}
