/* Adds the branches of a join that never held it up.
 *
 * A wait for several results shows only the one that came last. A role that nobody seems to wait
 * for may be another branch, which would come last if the slow one were faster. It is taken for one
 * if each of its results was ready before the wait with the same number ended. */
#include <math.h>

#include "analysis/replay/fit.h"

struct branch {
    uint32_t group;
    uint32_t last_stage; /* the index of its first lane's last segment of work */
    bool is_awaited;
};

static void list_branches(struct model *model, struct table *branches)
{
    vector_each (&model->lanes, const struct model_lane, lane) {
        uint32_t known = table_count(branches);
        struct branch *branch = table_put(branches, &lane->group, struct branch);
        model->failed |= !branch;
        if (!branch)
            return;

        bool is_new = known < table_count(branches);
        branch->last_stage = is_new ? NONE : branch->last_stage;
        for (uint32_t index = lane->first; index < lane->end; index++) {
            const struct segment *segment = model_segment(model, index);
            branch->is_awaited |= segment->first_signal != NONE;
            if (is_new && !segment->is_wait && !segment->is_send && !segment->is_part)
                branch->last_stage = index;
        }
    }
}

/* Returns the mean time from a result to the end of its wait, or HUGE_VAL if some came after it. */
static double mean_slack_ns(const struct line *line)
{
    double slack_ns = 0;
    size_t count = line->waits->moments.count;
    if (line->step != 1 || line_need(line, count - 1) > (int64_t)line->signals->moments.count)
        return HUGE_VAL;

    for (size_t k = 0; k < count; k++) {
        double ns = series_at(line->waits, k)->ns -
                    series_at(line->signals, (size_t)line_need(line, k) - 1)->ns;
        if (ns < 0)
            return HUGE_VAL;
        slack_ns += ns;
    }
    return slack_ns / (double)count;
}

static void join_branch(struct fitter *fitter, const struct branch *branch)
{
    struct series_key key = {SCOPE_OF_ALL, branch->group,
                             model_segment(fitter->model, branch->last_stage)->site, ANY};
    struct line best = {0};
    double best_ns = HUGE_VAL;
    table_each (&fitter->classes, const struct wait_class, class) {
        const struct line *known = vector_get(&class->lines, struct line, 0);
        if (!class->is_fitted || !known || known->cause != GT_WAIT_RESULT ||
            known->waits->key.scope != SCOPE_OF_ALL || class->key.group == branch->group)
            continue;

        struct line line = line_in_order(known->waits, fitter_series(fitter, key));
        double slack_ns = line.period == known->period ? mean_slack_ns(&line) : HUGE_VAL;
        best = slack_ns < best_ns ? line : best;
        best_ns = MIN(best_ns, slack_ns);
    }

    best.cause = GT_WAIT_RESULT;
    if (best.waits)
        line_add_needs(fitter, &best);
}

void fit_joins(struct fitter *fitter)
{
    struct table branches = {0};
    if (fitter->model->has_start && !fitter->has_shared_blocks)
        list_branches(fitter->model, &branches);

    table_each (&branches, const struct branch, branch)
        if (!branch->is_awaited && branch->last_stage != NONE && !fitter->model->failed)
            join_branch(fitter, branch);
    table_free(&branches);
}
