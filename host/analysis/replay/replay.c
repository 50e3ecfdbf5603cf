/* Replays a kernel as it ran, and then with each change that may matter. */
#include "analysis/replay/replay.h"

#include "analysis/replay/trial.h"

/* A stage is large if it has this share of the work, or of the critical path. */
static const double LARGE = 0.05;

/* Off the critical path, nothing can be gained, so that is not simulated. */
static const double NEGLIGIBLE = 0.005;

/* A replay with no change may be this much longer than the run was. */
static const double MAX_ERROR = 0.1;

enum { MAX_DOUBLINGS = 3 };

struct replayer {
    const struct selection *selection;
    struct profile *profile;
    struct vector models;
    struct simulation simulation;
    struct trial trial;
    struct trial base; /* with no change, and no time for the waits of unknown cause */
    struct replay_row row;
    struct vector sites; /* struct site_sum, by site */
    struct table waits;  /* struct wait_sum */
};

struct site_sum {
    double self_ns;
    unsigned causes; /* a bit for each gt_wait_cause */
};

struct wait_sum {
    struct wait_key {
        uint32_t group;
        uint32_t site;
        uint32_t cause;
        uint32_t for_group;
        uint32_t for_site;
    } key;
    struct replay_wait row;
};

static const struct selection_site *site_at(const struct replayer *replayer, uint32_t site)
{
    static const struct selection_site none;
    return site == NONE ? &none
                        : vector_at(&replayer->selection->sites, struct selection_site, site);
}

static struct lane_name lane_name_of(const struct model *model, const struct segment *segment)
{
    uint32_t lane = model_lane(model, segment->lane)->in_selection;
    return vector_at(&model->selection->lanes, struct selection_lane, lane)->name;
}

/* A wait that found its needs met is left out, since it waited for nobody. */
static void add_wait(struct replayer *replayer, const struct model *model, uint32_t index)
{
    const struct outcome *outcome = simulation_outcome(&replayer->simulation, index);
    const struct segment *wait = model_segment(model, index);
    const struct need *need = outcome->before == NONE || wait->is_unexplained
                                  ? NULL
                                  : vector_get(&model->needs, struct need, outcome->need);
    if (!need && !wait->is_unexplained)
        return;

    const struct segment *signal = need ? model_segment(model, outcome->before) : wait;
    struct wait_key key = {model_lane(model, wait->lane)->group, wait->site,
                           need                                              ? need->cause
                           : wait->message_count && wait->first_need == NONE ? GT_WAIT_INPUT
                                                                             : GT_WAIT_UNKNOWN,
                           model_lane(model, signal->lane)->group,
                           need ? stage_of_signal(model, signal) : NONE};
    struct wait_sum *sum = table_put(&replayer->waits, &key, struct wait_sum);
    replayer->profile->failed |= !sum;
    if (sum && !sum->row.site)
        sum->row = (struct replay_wait){replayer->selection->kernel,
                                        site_at(replayer, key.site)->name,
                                        site_at(replayer, key.for_site)->name,
                                        key.cause,
                                        lane_name_of(model, wait),
                                        lane_name_of(model, signal),
                                        need ? need->depth : 0,
                                        site_at(replayer, wait->context)->name,
                                        0};
    if (sum)
        sum->row.ns += segment_ns(wait);
    vector_at(&replayer->sites, struct site_sum, wait->site)->causes |= 1U << key.cause;
}

static void add_segments(struct replayer *replayer, const struct model *model)
{
    for (uint32_t index = 0; index < model->segments.count; index++) {
        const struct segment *segment = model_segment(model, index);
        vector_at(&replayer->sites, struct site_sum, segment->site)->self_ns += segment_ns(segment);
        if (segment->is_wait)
            add_wait(replayer, model, index);
    }

    vector_each (&model->copies, const struct copy, copy) {
        if (copy->was_awaited) {
            replayer->row.awaited_copies++;
            replayer->row.flight_ns +=
                copy->arrived_by_ns - model_segment(model, copy->issue)->end_ns;
            replayer->row.latency_ns += copy->latency_ns + copy->bytes * model->copy_ns_per_byte;
        }
    }
}

static void replay_as_it_was(struct replayer *replayer)
{
    const struct scenario as_it_was = {NONE, .keeps_unexplained = true, .ignores_pools = true};
    struct trial *trial = &replayer->base;
    trial_start(trial);
    vector_each (&replayer->models, const struct model, model) {
        trial_add(trial, model, as_it_was);
        if (trial->failed)
            return;
        add_segments(replayer, model);
    }

    for (uint32_t number = 0; number < replayer->selection->sites.count; number++) {
        const struct site_on_path *on_path = trial_site(trial, number);
        struct replay_site row = {replayer->selection->kernel,
                                  site_at(replayer, number)->name,
                                  site_at(replayer, number)->site_class,
                                  on_path->is_serial,
                                  vector_at(&replayer->sites, struct site_sum, number)->self_ns,
                                  on_path->ns,
                                  on_path->queued_ns + on_path->latency_ns};
        profile_add(replayer->profile, PROFILE_REPLAY_SITES, &row);
    }
    table_each (&replayer->waits, const struct wait_sum, sum)
        profile_add(replayer->profile, PROFILE_REPLAY_WAITS, &sum->row);
    replayer->row.length_ns = trial->length_ns;
    replayer->row.untraced_ns = trial->untraced_ns;
}

static bool is_on_path(const struct replayer *replayer, struct scenario scenario)
{
    const struct site_on_path *site = trial_site(&replayer->base, scenario.site);
    double ns = scenario.change == GT_CHANGE_SPEED ? site->ns : site->queued_ns + site->latency_ns;
    return scenario.change == GT_CHANGE_DEPTH ? site->slot_waits > 0
                                              : ns > NEGLIGIBLE * replayer->base.length_ns;
}

/* Returns the gain. */
static double estimate(struct replayer *replayer, struct scenario scenario, bool is_requested)
{
    const struct trial *trial = &replayer->base;
    if (scenario.factor < 1 || is_on_path(replayer, scenario)) {
        trial_run(&replayer->trial, scenario);
        trial = &replayer->trial;
    }

    struct replay_gain gain = {replayer->selection->kernel,
                               site_at(replayer, scenario.site)->name,
                               scenario.change,
                               .is_requested = is_requested,
                               .factor = scenario.factor,
                               .gain_ns = replayer->base.length_ns - trial->length_ns};
    gain.next_site = site_at(replayer, trial_limit(trial, &gain.next_change))->name;
    gain.gain_ns = scenario.factor >= 1 ? MAX(gain.gain_ns, 0) : MIN(gain.gain_ns, 0);
    profile_add(replayer->profile, PROFILE_REPLAY_GAINS, &gain);
    return gain.gain_ns;
}

/* A queue that has to absorb bursts gains little until it holds a whole burst, so it is doubled
 * again while that gains more. */
static void estimate_queue(struct replayer *replayer, struct scenario scenario)
{
    double before_ns = 0;
    for (int doublings = 0; doublings < MAX_DOUBLINGS; doublings++, scenario.factor *= 2) {
        double gain_ns = estimate(replayer, scenario, false);
        if (gain_ns - before_ns < 2 * NEGLIGIBLE * replayer->base.length_ns ||
            replayer->trial.failed || !trial_site(&replayer->trial, scenario.site)->slot_waits)
            return;
        before_ns = gain_ns;
    }
}

/* Until copies are seen to queue, the trace cannot divide their flight into latency and transfer.
 * Where a queue has slots, its depth says all that there is to say about latency. */
static bool is_telling(const struct replayer *replayer, struct scenario scenario)
{
    if (scenario.change == GT_CHANGE_BANDWIDTH)
        return replayer->base.bandwidth_ns > 0;

    vector_each (&replayer->sites, const struct site_sum, site)
        if (site->causes >> GT_WAIT_SLOT & 1)
            return false;
    return true;
}

static void estimate_site(struct replayer *replayer, uint32_t site, double factor,
                          bool is_requested)
{
    unsigned causes = vector_at(&replayer->sites, struct site_sum, site)->causes;
    struct scenario scenario = {site, GT_CHANGE_SPEED, .factor = factor};
    if (site_at(replayer, site)->site_class == GT_SITE_WORK && !causes)
        estimate(replayer, scenario, is_requested);

    scenario.change = GT_CHANGE_DEPTH;
    if ((causes >> GT_WAIT_SLOT & 1) && is_requested)
        estimate(replayer, scenario, true);
    else if (causes >> GT_WAIT_SLOT & 1)
        estimate_queue(replayer, scenario);

    for (scenario.change = GT_CHANGE_BANDWIDTH;
         (causes >> GT_WAIT_COPY & 1) && scenario.change <= GT_CHANGE_LATENCY; scenario.change++)
        if (is_requested || (is_on_path(replayer, scenario) && is_telling(replayer, scenario)))
            estimate(replayer, scenario, is_requested);
}

static void estimate_all(struct replayer *replayer, const struct what_if_requests *requests)
{
    uint32_t count = (uint32_t)replayer->selection->sites.count;
    const struct site_sum *sums = replayer->sites.items;
    double work_ns = 0;
    for (uint32_t site = 0; site < count; site++)
        work_ns += site_at(replayer, site)->site_class == GT_SITE_WORK ? sums[site].self_ns : 0;

    for (uint32_t site = 0; site < count; site++) {
        if (sums[site].causes || sums[site].self_ns >= LARGE * work_ns ||
            trial_site(&replayer->base, site)->ns >= LARGE * replayer->base.length_ns)
            estimate_site(replayer, site, WHAT_IF_FACTOR, false);

        if (requests)
            EACH_REQUEST (requests, request)
                if (!text_compare(request->site,
                                  profile_text(replayer->profile, site_at(replayer, site)->name)))
                    estimate_site(replayer, site, request->factor, true);
    }
}

/* Changes are compared with a run in which tasks may move and unexplained waits take no time. */
static bool has_other_base(const struct replayer *replayer)
{
    bool differs = false;
    vector_each (&replayer->models, const struct model, model)
        differs |= model->is_dynamic;
    vector_each (&replayer->sites, const struct site_sum, site)
        differs |= (site->causes & (1U << GT_WAIT_UNKNOWN | 1U << GT_WAIT_INPUT)) != 0;
    return differs;
}

static bool replay_models(struct replayer *replayer, const struct what_if_requests *requests)
{
    if (!vector_reach(&replayer->sites, struct site_sum, replayer->selection->sites.count))
        return false;

    replayer->trial.models = replayer->base.models = &replayer->models;
    replayer->trial.simulation = replayer->base.simulation = &replayer->simulation;
    replay_as_it_was(replayer);
    if (has_other_base(replayer))
        trial_run(&replayer->base, (struct scenario){.site = NONE});
    if (replayer->trial.failed || replayer->base.failed)
        return false;

    double measured_ns = 0;
    vector_each (&replayer->models, const struct model, model)
        measured_ns += model->last_ns - model->first_ns;
    if (MAX(replayer->row.length_ns, replayer->base.length_ns) > (1 + MAX_ERROR) * measured_ns)
        replayer->row.obstacle = REPLAY_INCONSISTENT;

    replayer->row.unexplained_ns = MAX(replayer->row.length_ns - replayer->base.length_ns, 0);
    replayer->row.base_untraced_ns = replayer->base.untraced_ns;
    estimate_all(replayer, requests);
    return !replayer->trial.failed;
}

static void replay_selection(const struct selection *selection,
                             const struct what_if_requests *requests, struct profile *profile)
{
    struct replayer replayer = {.selection = selection,
                                .profile = profile,
                                .row = {.kernel = selection->kernel,
                                        .obstacle = selection->obstacle,
                                        .is_whole = selection->is_whole}};
    if (!selection->obstacle) {
        bool ok = models_make(selection, &replayer.models);
        size_t made = replayer.models.count;
        ok = ok && models_fit(&replayer.models);
        replayer.row.is_whole &= replayer.models.count == made && made < MAX_MODELS;
        if (!replayer.models.count)
            replayer.row.obstacle = REPLAY_UNREPRESENTATIVE;
        profile->failed |= !ok || (replayer.models.count && !replay_models(&replayer, requests));
    }
    profile_add(profile, PROFILE_REPLAYS, &replayer.row);

    models_free(&replayer.models);
    simulation_free(&replayer.simulation);
    vector_free(&replayer.trial.sites);
    vector_free(&replayer.base.sites);
    vector_free(&replayer.sites);
    table_free(&replayer.waits);
}

void replay_selections(const struct vector *selections, const struct what_if_requests *requests,
                       struct profile *profile)
{
    vector_each (selections, const struct selection, selection)
        if (!profile->failed)
            replay_selection(selection, requests, profile);
}

void replay_process(const struct excerpts *excerpts, uint32_t process,
                    const struct what_if_requests *requests, struct profile *profile)
{
    struct vector selections = {0};
    selections_take(excerpts, process, SELECT_FOR_VERDICT, profile, &selections);
    replay_selections(&selections, requests, profile);
    selections_free(&selections);
}
