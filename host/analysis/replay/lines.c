/* Explains waits by a counter that they use up at a steady rate, as those of queues and locks do.
 *
 * The count that a wait needs then grows along a line. The line is put as high as the trace allows,
 * where some wait had only just the signals that it needed. If it is the true one, every long wait
 * ends right after its signal. A wait may have several lines, one for each thing that it awaits. */
#include <math.h>

#include "analysis/replay/line_search.h"

enum {
    TRIED_CANDIDATES = 10,
    MAX_PERIOD = 8, /* of a ratio that is no whole number, nor one over a whole number */
    MIN_EVIDENCE = 8,
    WAITS_FOR_OUTLIER = 50
};

/* Takes the simplest fraction that is within the error of the ratio. */
static void set_ratio(struct line *line, double ratio, double error)
{
    bool is_inverted = ratio < 1;
    double large = CLAMP(is_inverted ? 1 / MAX(ratio, 1e-6) : ratio, 1, 1e6);
    int64_t small = 1;
    for (int64_t next = 1; next <= MAX_PERIOD; next++) {
        if (fabs(round(large * (double)next) / (large * (double)next) - 1) <= error) {
            small = next;
            break;
        }
    }

    int64_t whole = llround(large * (double)small);
    line->step = is_inverted ? small : whole;
    line->period = is_inverted ? whole : small;
}

struct line line_in_order(struct series *waits, struct series *signals)
{
    struct line line = {.waits = waits, .signals = signals};
    set_ratio(&line, (double)signals->moments.count / (double)MAX(waits->moments.count, 1), 1);
    line.offset = line.step + line.period - 1;
    return line;
}

/* Long waits had no signals to spare, so two that are far apart give the slope. Else the totals do,
 * but those differ by what the queue holds. */
static void find_slope(const struct search *search, struct line *line)
{
    const uint32_t *counts = search->fitter->counts;
    uint32_t first = *vector_at(&search->open, uint32_t, 0);
    uint32_t last = *vector_at(&search->open, uint32_t, search->open.count - 1);
    double waits = last - first;
    double signals = counts[last] - counts[first];
    if (waits >= (double)search->waits->moments.count / 2 && signals > 0)
        set_ratio(line, signals / waits, 0.02 + 8 / MIN(waits, signals));
}

static void measure_gain(const struct search *search, struct line *line)
{
    line->gain_ns = 0;
    line->explained = 0;
    vector_each (&search->open, const uint32_t, number) {
        int64_t need = line_need(line, *number);
        const struct segment *wait = wait_at(search, *number);
        if (need == 0 || need > search->fitter->counts[*number])
            continue;

        const struct moment *signal = series_at(line->signals, (size_t)need - 1);
        if (ends_wait(search->class, wait, signal->ns) &&
            could_signal(search, model_segment(search->fitter->model, signal->segment), wait)) {
            line->gain_ns += gain_of_signal(search->fitter, wait, signal);
            line->explained++;
        }
    }
}

/* A lane may be held up between giving a signal and ending its span, so a few waits may seem to
 * have ended before their signals. */
static struct line fit_line(struct search *search, struct series *signals)
{
    const uint32_t *counts = search->fitter->counts;
    size_t count = search->waits->moments.count;
    struct line line = line_in_order(search->waits, signals);
    line.slack_ns = search->slack_ns;
    fitter_count_signals(search->fitter, search->waits, signals, line.slack_ns);
    find_slope(search, &line);

    int64_t highest = search->fitter->model->has_start ? line.step + line.period - 1 : INT64_MAX;
    int64_t lowest = highest;
    size_t at_lowest = 0;
    for (size_t k = 0; k < count; k++) {
        int64_t offset = line.period * (counts[k] + 1) - 1 - line.step * (int64_t)k;
        at_lowest = offset < lowest ? 1 : at_lowest + (offset == lowest);
        lowest = MIN(lowest, offset);
    }

    line.offset = MIN(lowest, INT32_MAX);
    measure_gain(search, &line);
    if (at_lowest * WAITS_FOR_OUTLIER > count || lowest == highest)
        return line;

    struct line higher = line;
    higher.offset = MIN(lowest + line.period, highest);
    measure_gain(search, &higher);
    return higher.gain_ns > 2 * line.gain_ns ? higher : line;
}

/* A line binds every wait, so one that fits a few by chance does harm. It is taken on little
 * evidence only for another role's results from the start, or beside a like line from another lane.
 */
static bool is_plausible(const struct search *search, const struct line *line)
{
    const struct series_key *key = &line->signals->key;
    if (search->first_signals && search->first_signals->group == key->group &&
        search->first_signals->site == key->site)
        return true;
    if (search->first_signals)
        return line->explained >= MIN_EVIDENCE &&
               line->explained * 10 >= search->waits->moments.count;
    if (line->explained >= MIN_EVIDENCE)
        return true;
    if (key->group != search->class->key.group)
        return (search->fitter->model->has_start && line_depth(line) <= 0) ||
               line->explained * 10 >= search->waits->moments.count;
    return (!scope_is_lane(search->fitter, key->scope) &&
            (line->step == line->period || line->explained == search->open.count));
}

/* A slot that is freed can let a whole chain of lanes go on at once. Each link is then as good a
 * signal as the next, and the nearest is the one with the fewest slots in between. */
static double weight_of(const struct fitter *fitter, const struct line *line)
{
    double slots = fitter->model->has_start ? (double)MAX(line_depth(line), 0) : 0;
    return (scope_is_lane(fitter, line->signals->key.scope) ? NARROWER_SCOPE : 1) *
           (1 - 0.02 * slots / (slots + 2));
}

struct line best_line(struct search *search)
{
    struct fitter *fitter = search->fitter;
    struct line best = {0};
    double best_score = 0;
    list_candidates(search);
    for (size_t i = 0; i < MIN(search->candidate_count, TRIED_CANDIDATES); i++) {
        if (search->candidates[i].votes * 4 < search->candidates[0].votes)
            break;

        struct series *signals =
            fitter_series_with_lead(fitter, search->candidates[i].key, search->lead_ns);
        if (!signals->moments.count)
            continue;

        struct line line = fit_line(search, signals);
        double score = line.gain_ns * weight_of(fitter, &line);
        if (score > best_score && is_plausible(search, &line)) {
            best = line;
            best_score = score;
        }
    }
    return best;
}

struct line best_dealt(struct search *search)
{
    struct fitter *fitter = search->fitter;
    struct line best = {0};
    double best_score = 0;
    for (size_t i = 0; i < MIN(search->candidate_count, TRIED_CANDIDATES); i++) {
        const struct candidate *candidate = &search->candidates[i];
        if (search->lead_ns || scope_is_lane(fitter, candidate->key.scope) ||
            candidate->votes * 2 < search->candidates[0].votes)
            continue;

        struct line line =
            fit_dealt(fitter, search->class, search->waits, fitter_series(fitter, candidate->key));
        if (line.gain_ns > 0 && line.gain_ns * weight_of(fitter, &line) > best_score) {
            best = line;
            best_score = line.gain_ns * weight_of(fitter, &line);
        }
    }
    return best;
}
