/* Finds what each of a model's waits depends on, trying the surest kinds of cause first. */
#include "analysis/replay/fit.h"

/* These are shares of a lane's mean time from one wait of a class to the next. */
static const double LONG_SHARE = 0.03;
static const double WAKE_SHARE = 0.08;

/* The shares of a class's long waits that its lines must explain, to be beyond doubt or of use. */
static const double SURE = 0.9;
static const double FAIR = 0.7;

enum { MAX_CLASSES = 64, LAGS_FOR_MEDIAN = 63 };

/* Loops over the waits that are in a class, with each one's segment and state. */
#define EACH_WAIT(fitter, wait, state)                                       \
    vector_each (&(fitter)->model->segments, struct segment, wait)           \
        for (struct wait_state *state =                                      \
                 &(fitter)->waits[wait - model_segment((fitter)->model, 0)]; \
             state && state->class; state = NULL)

static void list_classes(struct fitter *fitter)
{
    struct model *model = fitter->model;
    struct wait_class *class = NULL;
    for (uint32_t index = 0; index < model->segments.count; index++) {
        struct segment *wait = model_segment(model, index);
        struct wait_class_key key = {model_lane(model, wait->lane)->group, wait->site};
        if (!wait->is_wait)
            continue;

        if (!class || class->key.site != key.site || class->key.group != key.group)
            class =
                table_row(&fitter->classes, table_intern_within(&fitter->classes, &key, sizeof key,
                                                                sizeof *class, MAX_CLASSES));
        if (!class)
            continue;

        class->next_stage = class->count ? class->next_stage : wait->context;
        class->lanes += !class->count || class->latest_lane != wait->lane;
        class->pass_ns = class->count++ ? MIN(class->pass_ns, segment_ns(wait)) : segment_ns(wait);
        class->latest_lane = wait->lane;
        class->with_messages += wait->message_count > 0;
        class->leads_to_several |= !wait->is_final && wait->context != class->next_stage;
        fitter->waits[index].class = class;
    }
}

static void find_long_waits(struct fitter *fitter)
{
    const struct model *model = fitter->model;
    double error_ns = 2 * model->selection->timer_step_ns;
    table_each (&fitter->classes, struct wait_class, class) {
        double period_ns =
            (model->last_ns - model->first_ns) * (double)class->lanes / (double)class->count;
        class->long_from_ns = LONG_SHARE * period_ns + error_ns;
        class->wake_ns = WAKE_SHARE * period_ns + error_ns;
        class->pass_ns = class->pass_ns > class->long_from_ns ? 0 : class->pass_ns;
    }

    EACH_WAIT (fitter, wait, state) {
        bool is_long = segment_ns(wait) > state->class->long_from_ns;
        state->is_long = is_long && !wait->is_final;
        state->class->long_ns += state->is_long ? segment_ns(wait) : 0;
        wait->pass_ns = is_long ? state->class->pass_ns : segment_ns(wait);
    }
}

static bool was_released(const struct segment *wait, const struct wait_state *state)
{
    return wait->first_need != NONE && state->signal_ns > wait->start_ns;
}

static double typical_lag_ns(struct fitter *fitter, const struct wait_class *class)
{
    struct vector lags = {0};
    EACH_WAIT (fitter, wait, state) {
        double lag_ns = wait->end_ns - state->signal_ns;
        if (state->class == class && lags.count < LAGS_FOR_MEDIAN && was_released(wait, state))
            model_append(fitter->model, &lags, lag_ns);
    }

    double median_ns = median_of(&lags);
    vector_free(&lags);
    return median_ns;
}

/* The signal that released a wait keeps its own lag, so that a replay with no change takes as long
 * as the run did. The lags of the other needs were never seen, and are taken to be typical. */
static void settle_lags(struct fitter *fitter)
{
    struct model *model = fitter->model;
    table_each (&fitter->classes, struct wait_class, class)
        class->lag_ns = class->is_fitted ? typical_lag_ns(fitter, class) : 0;

    EACH_WAIT (fitter, wait, state) {
        const struct need *latest =
            wait->first_need == NONE ? NULL : vector_at(&model->needs, struct need, state->need);
        bool awaits_copy = latest && latest->cause == GT_WAIT_COPY;
        wait->is_unexplained = state->is_long && !awaits_copy &&
                               !(latest && (latest->cause == GT_WAIT_BARRIER ||
                                            ends_wait(state->class, wait, state->signal_ns)));
        bool keeps_lag = was_released(wait, state) && !wait->is_final && !wait->is_unexplained;

        for (uint32_t number = wait->first_need; number != NONE;) {
            struct need *need = vector_at(&model->needs, struct need, number);
            if (need->cause == GT_WAIT_COPY)
                need->lag_ns = 0;
            else if (need != latest || !keeps_lag)
                need->lag_ns = MIN(need->lag_ns, state->class->lag_ns);
            number = need->next;
        }

        if (was_released(wait, state))
            wait->pass_ns = state->class->pass_ns;
        else if (latest && !awaits_copy && !wait->is_final && !wait->is_unexplained)
            wait->pass_ns = segment_ns(wait);
    }
}

static bool take_lines(struct fitter *fitter, struct wait_class *class, double min_explained)
{
    if (class->explained < min_explained)
        return false;

    vector_each (&class->lines, const struct line, line)
        line_add_needs(fitter, line);
    return true;
}

/* Lanes that wait for each other before several kinds of work are running a task graph. */
static bool is_task_graph(const struct wait_class *class)
{
    const struct line *line = vector_get(&class->lines, struct line, 0);
    return class->leads_to_several && line && line->signals->key.group == class->key.group;
}

static void fit_barriers(struct fitter *fitter, bool allows_slow)
{
    table_each (&fitter->classes, struct wait_class, class)
        if (!class->is_fitted && class->long_ns > 0)
            fit_barrier(fitter, class->key.site, allows_slow);
}

static bool crosses_blocks(const struct fitter *fitter, const struct line *line)
{
    return fitter->has_shared_blocks && line->signals->key.scope == SCOPE_OF_ALL;
}

/* Whether another role waits for this one, which in turn waits for no role that is known. */
static bool has_unseen_supplier(const struct fitter *fitter, uint32_t group)
{
    bool is_awaited = false;
    table_each (&fitter->classes, const struct wait_class, class) {
        const struct line *line = vector_get(&class->lines, struct line, 0);
        bool is_across =
            line && class->explained > FAIR && line->signals->key.group != class->key.group;
        if (class->key.group == group &&
            ((is_across && !crosses_blocks(fitter, line)) || class->with_messages))
            return false;
        is_awaited |=
            is_across && line->signals->key.group == group && !crosses_blocks(fitter, line);
    }
    return is_awaited;
}

/* Input that comes at a steady rate keeps a role's lanes in step, so that each seems to wait for
 * another. That shows in the first wait of a launch, or in the role's having no other supplier. */
static bool is_in_step_by_chance(const struct fitter *fitter, const struct wait_class *class)
{
    const struct line *line = vector_get(&class->lines, struct line, 0);
    if (line && crosses_blocks(fitter, line) && has_unseen_supplier(fitter, class->key.group))
        return true;
    if (class->leads_to_several || (line && line->signals->key.group != class->key.group))
        return false;
    if (fitter->model->has_start)
        return line && !class->explains_first && line->step == line->period;
    return (!line || line->cause != GT_WAIT_TURN) && has_unseen_supplier(fitter, class->key.group);
}

/* In a steady loop, a copy's arrival can seem to follow some unrelated event. The first wait of a
 * launch comes before the loop is steady, so lines are doubted unless they explain it too. */
static bool settle_class(struct fitter *fitter, struct wait_class *class)
{
    if (is_task_graph(class) && fit_tasks(fitter, class))
        return true;
    if ((class->explains_first && !is_in_step_by_chance(fitter, class) &&
         take_lines(fitter, class, SURE)) ||
        fit_copies(fitter, class))
        return true;
    return !is_in_step_by_chance(fitter, class) &&
           (take_lines(fitter, class, SURE) || fit_tasks(fitter, class) ||
            take_lines(fitter, class, FAIR));
}

static void fit_classes(struct fitter *fitter)
{
    table_each (&fitter->classes, struct wait_class, class)
        class->is_fitted = fit_messages(fitter, class);
    fit_barriers(fitter, false);

    table_each (&fitter->classes, struct wait_class, class)
        if (!class->is_fitted && class->long_ns > 0)
            fit_queues(fitter, class);
    name_queues(fitter);

    table_each (&fitter->classes, struct wait_class, class)
        if (!class->is_fitted && class->long_ns > 0)
            class->is_fitted = settle_class(fitter, class);
    fit_barriers(fitter, true);
    fit_joins(fitter);
}

static bool fit_model(struct model *model, struct table *known_queues, struct table *known_heads)
{
    struct fitter fitter;
    if (fitter_open(&fitter, model)) {
        fitter.known_queues = known_queues;
        list_classes(&fitter);
        find_long_waits(&fitter);
        fit_classes(&fitter);
    }
    if (!model->failed) {
        settle_lags(&fitter);
        fit_bandwidth(model);
    }
    if (!model->failed)
        fit_pools(&fitter, known_heads);
    fitter_close(&fitter);
    return !model->failed;
}

static void drop_models_without_start(struct vector *models)
{
    size_t kept = 0;
    vector_each (models, struct model, model) {
        if (model->has_start)
            *vector_at(models, struct model, kept++) = *model;
        else
            model_free(model);
    }
    models->count = kept;
}

bool models_fit(struct vector *models)
{
    struct table known_queues = {0};
    struct table known_heads = {0};
    bool ok = true;
    bool needs_start = false;
    vector_each (models, struct model, model) {
        ok = ok && (!model->has_start || fit_model(model, &known_queues, &known_heads));
        needs_start |= model->needs_start;
    }

    if (needs_start)
        drop_models_without_start(models);
    vector_each (models, struct model, model)
        ok = ok && (model->has_start || fit_model(model, &known_queues, &known_heads));

    table_free(&known_queues);
    table_free(&known_heads);
    return ok;
}
