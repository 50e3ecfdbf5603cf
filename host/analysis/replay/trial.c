/* Walks back along the critical path of each simulation, and says what limits the run. */
#include "analysis/replay/trial.h"

/* While no lane works for this share of the run, a queue on the critical path is what limits it. */
static const double SATURATED = 0.85;

enum { MIN_SLOT_WAITS = 4, MAX_LOOK_BACK = 64 };

static const struct selection *selection_of(const struct trial *trial)
{
    return vector_at(trial->models, struct model, 0)->selection;
}

/* Whether the segment is only the moment between two spans, inside a span around both. */
static bool is_between_spans(const struct segment *segment)
{
    return segment->is_part && !segment->is_wait && !segment->is_first && !segment[-1].is_wait &&
           segment_ns(segment) < segment_ns(&segment[-1]);
}

uint32_t stage_of_signal(const struct model *model, const struct segment *signal)
{
    if (signal->is_wait) {
        const struct selection_site *next =
            vector_get(&model->selection->sites, struct selection_site, signal->context);
        return next && next->site_class == GT_SITE_WORK ? signal->context : NONE;
    }

    for (int back = 0; back < MAX_LOOK_BACK; back++, signal--) {
        if (!signal->is_wait && !signal->is_send && !is_between_spans(signal))
            return signal->site;
        if (signal->is_first)
            break;
    }
    return NONE;
}

static void add_wait(struct trial *trial, const struct model *model, const struct outcome *outcome,
                     struct site_on_path *site)
{
    const struct need *need = vector_at(&model->needs, struct need, outcome->need);
    const struct segment *signal = model_segment(model, outcome->before);
    site->slot_waits += need->cause == GT_WAIT_SLOT;
    if (need->cause == GT_WAIT_TURN && stage_of_signal(model, signal) != NONE)
        trial_site(trial, stage_of_signal(model, signal))->is_serial = true;
    if (outcome->own_ns < 0) {
        site->ns -= outcome->own_ns;
        trial_site(trial, signal->site)->ns += outcome->own_ns;
    }
    if (need->cause != GT_WAIT_COPY)
        return;

    double queued_ns = simulation_outcome(trial->simulation, outcome->before)->queued_ns;
    site->ns -= outcome->own_ns;
    site->queued_ns += queued_ns;
    site->latency_ns += outcome->own_ns - queued_ns;
}

static void add_path(struct trial *trial, const struct model *model)
{
    double traced_ns = 0;
    for (uint32_t index = trial->simulation->last; index != NONE;) {
        const struct outcome *outcome = simulation_outcome(trial->simulation, index);
        struct site_on_path *site = trial_site(trial, model_segment(model, index)->site);
        site->ns += outcome->own_ns;
        traced_ns += outcome->own_ns;
        if (outcome->need != NONE && outcome->before != NONE)
            add_wait(trial, model, outcome, site);
        index = outcome->before;
    }
    trial->untraced_ns += MAX(trial->simulation->end_ns - model->first_ns - traced_ns, 0);
}

void trial_start(struct trial *trial)
{
    trial->length_ns = trial->untraced_ns = trial->busiest_ns = trial->bandwidth_ns = 0;
    trial->sites.count = 0;
    trial->failed |=
        !vector_reach(&trial->sites, struct site_on_path, selection_of(trial)->sites.count);
}

void trial_add(struct trial *trial, const struct model *model, struct scenario scenario)
{
    trial->failed = trial->failed || !model_simulate(model, scenario, trial->simulation);
    if (trial->failed)
        return;

    trial->length_ns += trial->simulation->end_ns - model->first_ns;
    trial->busiest_ns += trial->simulation->busiest_ns;
    trial->bandwidth_ns += trial->simulation->bandwidth_ns;
    add_path(trial, model);
}

void trial_run(struct trial *trial, struct scenario scenario)
{
    trial_start(trial);
    vector_each (trial->models, const struct model, model)
        trial_add(trial, model, scenario);
}

uint32_t trial_limit(const struct trial *trial, gt_change *change)
{
    const struct selection *selection = selection_of(trial);
    uint32_t stage = NONE;
    uint32_t queue = NONE;
    uint32_t copies = NONE;
    double stage_ns = 0;
    double copies_ns = 0;
    double slot_waits = MIN_SLOT_WAITS * (double)trial->models->count;

    for (uint32_t number = 0; !trial->failed && number < selection->sites.count; number++) {
        const struct site_on_path *site = trial_site(trial, number);
        bool works = !vector_at(&selection->sites, struct selection_site, number)->site_class;
        stage = works && site->ns > stage_ns ? number : stage;
        stage_ns = MAX(stage_ns, works ? site->ns : 0);
        queue = site->slot_waits > slot_waits ? number : queue;
        slot_waits = MAX(slot_waits, site->slot_waits);
        copies = site->queued_ns + site->latency_ns > copies_ns ? number : copies;
        copies_ns = MAX(copies_ns, site->queued_ns + site->latency_ns);
    }

    *change = GT_CHANGE_SPEED;
    if (MAX(trial->busiest_ns,
            stage != NONE && trial_site(trial, stage)->is_serial ? stage_ns : 0) >=
        SATURATED * trial->length_ns)
        return stage;
    if (trial->bandwidth_ns >= SATURATED * trial->length_ns && copies != NONE) {
        *change = GT_CHANGE_BANDWIDTH;
        return copies;
    }
    if (queue != NONE) {
        *change = GT_CHANGE_DEPTH;
        return queue;
    }
    *change = copies_ns > stage_ns ? GT_CHANGE_LATENCY : GT_CHANGE_SPEED;
    return copies_ns > stage_ns ? copies : stage;
}
