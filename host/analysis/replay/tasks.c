/* Explains the waits of a task graph, which need their counts at no steady rate.
 *
 * A long wait is taken to have been released by the last work to end before it. It then needs all
 * the spans of that site that had ended. The waits between two such waits, if they lead to the same
 * stage, need a count between theirs. */
#include "analysis/replay/fit.h"

enum { LOOK_BACK = 256, MAX_PAIRS = 256, SAMPLED_WAITS = 64 };

/* Waits must end at least this much sooner after other work does than their middles come. */
static const double MAX_LAG_OVER_CHANCE = 0.5;

/* The waits that lead to one stage, and one site that released some of them. */
struct pair {
    uint32_t next_stage;
    uint32_t releasing_site;
};

/* Returns the last span of work that another lane ended by that time, or NULL. */
static const struct segment *last_work(const struct fitter *fitter, const struct segment *wait,
                                       double time_ns)
{
    struct vector moments = fitter_moments(fitter, SCOPE_OF_ALL);
    size_t end = moments_until(&moments, time_ns);
    for (size_t back = 1; back <= MIN(end, LOOK_BACK); back++) {
        const struct segment *work =
            model_segment(fitter->model, fitter->in_order[end - back].segment);
        if (!work->is_wait && !work->is_send && work->ends_span && work->lane != wait->lane)
            return work;
    }
    return NULL;
}

static double lag_ns(const struct fitter *fitter, const struct segment *wait, double time_ns)
{
    const struct segment *work = last_work(fitter, wait, time_ns);
    return time_ns - MAX(work ? work->end_ns : wait->start_ns, wait->start_ns);
}

/* Where work ends all the time, some has always just ended, whatever the wait was for. */
static bool is_beyond_chance(struct fitter *fitter, const struct wait_class *class,
                             const struct series *waits)
{
    struct vector at_ends = {0};
    struct vector in_middles = {0};
    double passed_ns = 0;
    int64_t sampled = 0;
    vector_each (&waits->moments, const struct moment, moment) {
        const struct segment *wait = model_segment(fitter->model, moment->segment);
        if (!fitter->waits[moment->segment].is_long)
            continue;

        passed_ns += segment_ns(wait);
        for (; sampled < saturate(SAMPLED_WAITS * passed_ns / class->long_ns + 0.99); sampled++) {
            double end_lag_ns = lag_ns(fitter, wait, wait->end_ns);
            double middle_lag_ns = lag_ns(fitter, wait, (wait->start_ns + wait->end_ns) / 2);
            model_append(fitter->model, &at_ends, end_lag_ns);
            model_append(fitter->model, &in_middles, middle_lag_ns);
        }
    }

    bool is_beyond = median_of(&at_ends) <= MAX_LAG_OVER_CHANCE * median_of(&in_middles);
    vector_free(&at_ends);
    vector_free(&in_middles);
    return is_beyond;
}

static uint32_t releasing_site(const struct fitter *fitter, uint32_t index)
{
    const struct segment *wait = model_segment(fitter->model, index);
    const struct segment *work =
        fitter->waits[index].is_long ? last_work(fitter, wait, wait->end_ns) : NULL;
    return work && work->end_ns > wait->start_ns ? work->site : NONE;
}

static size_t next_released(const struct fitter *fitter, const struct series *waits, size_t from,
                            uint32_t site)
{
    while (from < waits->moments.count &&
           fitter->waits[series_at(waits, from)->segment].releasing_site != site)
        from++;
    return from;
}

static void add_needs(struct fitter *fitter, const struct wait_class *class, struct pair pair)
{
    const uint32_t *counts = fitter->counts;
    struct series *waits =
        fitter_series(fitter, (struct series_key){SCOPE_OF_ALL, class->key.group, class->key.site,
                                                  pair.next_stage});
    struct series *signals =
        fitter_series(fitter, (struct series_key){SCOPE_OF_ALL, ANY, pair.releasing_site, ANY});
    struct need need = {.counter = fitter_counter_of(fitter, signals, RAISED_AT_END),
                        .cause = GT_WAIT_RESULT};
    fitter_count_signals(fitter, waits, signals, 0);

    size_t count = waits->moments.count;
    size_t next = next_released(fitter, waits, 0, pair.releasing_site);
    double rate = (double)signals->moments.count / (double)count;
    for (size_t k = 0, previous = SIZE_MAX; k < count; k++) {
        if (k > next) {
            previous = next;
            next = next_released(fitter, waits, k, pair.releasing_site);
        }

        double wanted;
        if (previous == SIZE_MAX)
            wanted = counts[next] - rate * (double)(next - k);
        else if (next == count)
            wanted = counts[previous] + rate * (double)(k - previous);
        else
            wanted = counts[previous] + (double)(counts[next] - counts[previous]) *
                                            (double)(k - previous) / (double)(next - previous);

        need.count = (uint32_t)CLAMP(wanted + 0.999, 0, counts[k]);
        if (need.count)
            fitter_add_need(fitter, series_at(waits, k)->segment, need,
                            series_at(signals, need.count - 1)->ns);
    }
}

bool fit_tasks(struct fitter *fitter, struct wait_class *class)
{
    const struct series *waits = fitter_series(
        fitter, (struct series_key){SCOPE_OF_ALL, class->key.group, class->key.site, BEFORE_WORK});
    if (!is_beyond_chance(fitter, class, waits))
        return false;

    struct table pairs = {0};
    vector_each (&waits->moments, const struct moment, moment) {
        struct pair pair = {model_segment(fitter->model, moment->segment)->context,
                            releasing_site(fitter, moment->segment)};
        fitter->waits[moment->segment].releasing_site = pair.releasing_site;
        if (pair.releasing_site != NONE)
            table_intern_within(&pairs, &pair, sizeof pair, sizeof pair, MAX_PAIRS);
    }

    table_each (&pairs, const struct pair, pair)
        add_needs(fitter, class, *pair);
    table_free(&pairs);
    class->may_be_pool = true;
    return true;
}
