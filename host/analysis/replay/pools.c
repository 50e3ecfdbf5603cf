/* Finds the lanes that take tasks from a shared queue. A change moves tasks between such lanes. */
#include <math.h>

#include "analysis/replay/fit.h"
#include "analysis/replay/simulate.h"

/* Lanes are no pool if a replay that treats them as one is this much shorter than the run. */
static const double MAX_ERROR = 0.03;

enum { TASKS_FOR_SLOWNESS = 16 };

/* The site of the wait with which a group's tasks begin. */
struct head {
    uint32_t group;
    uint32_t site;
};

struct site_mean {
    double total_ns;
    double count;
};

static void find_heads(const struct fitter *fitter, struct table *heads)
{
    table_each (&fitter->classes, const struct wait_class, class) {
        uint32_t known = table_count(heads);
        struct head *head = table_put(heads, &class->key.group, struct head);
        fitter->model->failed |= !head;
        if (head && known < table_count(heads))
            head->site = class->key.site;
    }
}

/* Lanes that take tasks strictly in turn, or that all get equally many in an uneven order, were
 * probably given them beforehand. */
static bool takes_turns(const struct fitter *fitter, const struct series *waits, size_t lanes)
{
    const struct model *model = fitter->model;
    for (size_t k = lanes; k < waits->moments.count; k++)
        if (model_segment(model, series_at(waits, k)->segment)->lane !=
            model_segment(model, series_at(waits, k - lanes)->segment)->lane)
            return false;
    return true;
}

static bool have_equal_shares(struct fitter *fitter, const struct series *waits, size_t *lanes)
{
    uint32_t *tasks = fitter->counts;
    memset(tasks, 0, fitter->model->lanes.count * sizeof *tasks);
    vector_each (&waits->moments, const struct moment, moment)
        tasks[model_segment(fitter->model, moment->segment)->lane]++;

    uint32_t fewest = UINT32_MAX;
    uint32_t most = 0;
    for (size_t lane = 0; lane < fitter->model->lanes.count; lane++) {
        *lanes += tasks[lane] > 0;
        fewest = tasks[lane] ? MIN(fewest, tasks[lane]) : fewest;
        most = MAX(most, tasks[lane]);
    }
    return most - fewest <= 1;
}

static void add_pool(struct fitter *fitter, const struct wait_class *class, uint32_t scope)
{
    struct model *model = fitter->model;
    const struct series *waits = fitter_series(
        fitter, (struct series_key){scope, class->key.group, class->key.site, BEFORE_WORK});
    size_t lanes = 0;
    if (have_equal_shares(fitter, waits, &lanes) || lanes < 2 || takes_turns(fitter, waits, lanes))
        return;

    struct pool pool = {.first = (uint32_t)model->tasks.count};
    vector_each (&waits->moments, const struct moment, moment) {
        struct segment *wait = model_segment(model, moment->segment);
        struct model_lane *lane = model_lane(model, wait->lane);
        lane->pool = (uint32_t)model->pools.count;
        wait->starts_task = moment->segment != lane->first;
        if (wait->starts_task)
            model_append(model, &model->tasks, moment->segment);
    }
    pool.end = (uint32_t)model->tasks.count;
    model_append(model, &model->pools, pool);
}

/* A lane's slowness is its time for its spans, over what the same spans take on average. */
static void measure_slowness(struct model *model)
{
    struct vector means = {0};
    if (!vector_reach(&means, struct site_mean, model->selection->sites.count)) {
        model->failed = true;
        return;
    }

    vector_each (&model->segments, const struct segment, segment) {
        vector_at(&means, struct site_mean, segment->site)->total_ns += segment_ns(segment);
        vector_at(&means, struct site_mean, segment->site)->count++;
    }
    vector_each (&model->lanes, struct model_lane, lane) {
        double own_ns = 0;
        double usual_ns = 0;
        size_t tasks = 0;
        for (uint32_t index = lane->first; lane->pool != NONE && index < lane->end; index++) {
            const struct segment *segment = model_segment(model, index);
            const struct site_mean *mean = vector_at(&means, struct site_mean, segment->site);
            tasks += segment->starts_task;
            own_ns += segment->is_wait ? 0 : segment_ns(segment);
            usual_ns += segment->is_wait ? 0 : mean->total_ns / mean->count;
        }
        if (tasks >= TASKS_FOR_SLOWNESS && own_ns > 0 && usual_ns > 0)
            lane->slowness = own_ns / usual_ns;
    }
    vector_free(&means);
}

static void check_pools(struct model *model)
{
    struct simulation simulation = {0};
    model->failed |=
        !model_simulate(model, (struct scenario){NONE, .keeps_unexplained = true}, &simulation);
    model->is_dynamic =
        fabs(simulation.end_ns - model->last_ns) <= MAX_ERROR * (model->last_ns - model->first_ns);
    simulation_free(&simulation);
}

void fit_pools(struct fitter *fitter, struct table *known_heads)
{
    struct model *model = fitter->model;
    find_heads(fitter, known_heads);
    table_each (&fitter->classes, const struct wait_class, class) {
        const struct head *head = table_get(known_heads, &class->key.group);
        if (!head || head->site != class->key.site || !class->is_fitted || !class->may_be_pool)
            continue;

        const struct line *line = vector_get(&class->lines, struct line, 0);
        if (!line || line->waits->key.scope == SCOPE_OF_ALL || !fitter->has_shared_blocks)
            add_pool(fitter, class, SCOPE_OF_ALL);
        else
            for (uint32_t block = 0; block < model->selection->block_count; block++)
                add_pool(fitter, class, scope_of_block(block));
    }

    model->is_dynamic = model->pools.count > 0;
    vector_each (&model->needs, const struct need, need)
        model->is_dynamic |= need->tickets_plus_one != 0;
    if (model->is_dynamic && !model->failed) {
        measure_slowness(model);
        check_pools(model);
    }
}
