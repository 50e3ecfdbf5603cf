/* Explains waits by a counter that they use up at a steady rate, as those of queues and locks do.
 *
 * The count that a wait needs then grows along a line. The line is put as high as the trace allows,
 * where some wait had only just the signals that it needed. If it is the true one, every long wait
 * ends right after its signal. A wait may have several lines, one for each thing that it awaits. */
#include <math.h>
#include <stdlib.h>

#include "analysis/replay/fit.h"
#include "base/compare.h"

enum {
    VOTERS = 12,    /* long waits that each propose the signals just before their ends */
    PROPOSALS = 3,  /* from each */
    LOOK_BACK = 16, /* segments that a voter looks at */
    MAX_CANDIDATES = 48,
    TRIED_CANDIDATES = 10,
    MAX_LINES = 16, /* of one series of waits */
    MAX_PERIOD = 8, /* of a ratio that is no whole number, nor one over a whole number */
    MIN_EVIDENCE = 8,
    WAITS_FOR_OUTLIER = 50
};

static const double MIN_GAIN_SHARE = 0.02; /* of the long waits, for a further line */
static const double ALL_EXPLAINED = 0.97;
static const double DOUBTFUL = 0.9;

/* A counter that many lanes share is likelier than several that only happen to agree. */
static const double NARROWER_SCOPE = 0.98;

/* One line on which items are dealt is likelier than several, or than one from a single lane. */
static const double NOT_DEALT = 0.9;

struct candidate {
    struct series_key key;
    unsigned votes;
};

struct search {
    struct fitter *fitter;
    struct wait_class *class;
    struct series *waits;
    struct vector open; /* uint32_t: the numbers in `waits` of long waits not yet explained */
    const struct series_key *first_signals; /* of the first line of `waits`, once it has one */
    double slack_ns;
    bool looks_afar; /* for signals from other blocks too */
    size_t candidate_count;
    struct candidate candidates[MAX_CANDIDATES];
};

static void vote(struct search *search, struct series_key key)
{
    size_t place = 0;
    while (place < search->candidate_count &&
           memcmp(&search->candidates[place].key, &key, sizeof key) != 0)
        place++;
    if (place == MAX_CANDIDATES)
        return;

    if (place == search->candidate_count)
        search->candidates[search->candidate_count++] = (struct candidate){key, 0};
    search->candidates[place].votes++;
}

static void propose(struct search *search, const struct segment *signal, const struct segment *wait)
{
    const struct fitter *fitter = search->fitter;
    const struct model_lane *lane = model_lane(fitter->model, signal->lane);
    bool shares_block =
        fitter->has_shared_blocks && lane->block == model_lane(fitter->model, wait->lane)->block;
    const uint32_t scopes[] = {shares_block ? scope_of_block(lane->block) : SCOPE_OF_ALL,
                               scope_of_lane(fitter, signal->lane), SCOPE_OF_ALL};

    for (size_t i = 0; i < 2U + (shares_block && search->waits->key.scope == SCOPE_OF_ALL); i++) {
        if (signal->ends_span)
            vote(search, (struct series_key){scopes[i], lane->group, signal->site, ANY});
        if (signal->is_part && !signal->is_wait)
            vote(search,
                 (struct series_key){scopes[i], lane->group, signal->site, signal->context});
    }
}

/* A span that ends after the wait must have been another role's work, and running then. The moment
 * after a like wait is no signal: that lane was only woken at the same time. */
static bool could_signal(const struct search *search, const struct segment *signal,
                         const struct segment *wait)
{
    if (signal->is_part && signal->context == wait->site &&
        segment_ns(signal) < search->class->long_from_ns)
        return false;
    return signal->end_ns <= wait->end_ns ||
           (!signal->is_wait && signal->start_ns < wait->end_ns - search->slack_ns &&
            model_lane(search->fitter->model, signal->lane)->group != search->class->key.group);
}

static void propose_before(struct search *search, uint32_t scope, const struct segment *wait)
{
    struct vector moments = fitter_moments(search->fitter, scope);
    size_t end = moments_until(&moments, wait->end_ns + search->slack_ns);
    size_t proposed = 0;
    for (size_t back = 1; back <= MIN(end, LOOK_BACK) && proposed < PROPOSALS; back++) {
        const struct segment *signal = model_segment(
            search->fitter->model, vector_at(&moments, struct moment, end - back)->segment);
        if (!ends_wait(search->class, wait, signal->end_ns))
            return;

        if (could_signal(search, signal, wait) && signal->lane != wait->lane &&
            signal->site != wait->site && !signal->is_send) {
            propose(search, signal, wait);
            proposed++;
        }
    }
}

static const struct segment *wait_at(const struct search *search, size_t number)
{
    return model_segment(search->fitter->model, series_at(search->waits, number)->segment);
}

static int by_votes(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return FIRST_OF(COMPARE(b->votes, a->votes), memcmp(&a->key, &b->key, sizeof a->key));
}

static void list_candidates(struct search *search)
{
    const struct fitter *fitter = search->fitter;
    size_t voters = MIN(search->open.count, VOTERS);
    search->candidate_count = 0;
    for (size_t voter = 0; voter < voters; voter++) {
        const struct segment *wait = wait_at(
            search, *vector_at(&search->open, uint32_t, voter * search->open.count / voters));
        if (fitter->has_shared_blocks)
            propose_before(search, scope_of_block(model_lane(fitter->model, wait->lane)->block),
                           wait);
        if (!fitter->has_shared_blocks || search->waits->key.scope == SCOPE_OF_ALL ||
            search->looks_afar)
            propose_before(search, SCOPE_OF_ALL, wait);
    }
    qsort(search->candidates, search->candidate_count, sizeof *search->candidates, by_votes);
}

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
 * evidence only for another role's results, or beside a like line from another lane. */
static bool is_plausible(const struct search *search, const struct line *line)
{
    const struct series_key *key = &line->signals->key;
    if (search->first_signals && search->first_signals->group == key->group &&
        search->first_signals->site == key->site)
        return true;
    if (search->first_signals)
        return line->explained >= MIN_EVIDENCE &&
               line->explained * 10 >= search->waits->moments.count;
    return line->explained >= MIN_EVIDENCE || key->group != search->class->key.group ||
           (!scope_is_lane(search->fitter, key->scope) &&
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

static struct line best_line(struct search *search)
{
    struct fitter *fitter = search->fitter;
    struct line best = {0};
    double best_score = 0;
    list_candidates(search);
    for (size_t i = 0; i < MIN(search->candidate_count, TRIED_CANDIDATES); i++) {
        if (search->candidates[i].votes * 4 < search->candidates[0].votes)
            break;

        struct series *signals = fitter_series(fitter, search->candidates[i].key);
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

/* Tries the candidates that best_line listed. */
static struct line best_dealt(struct search *search)
{
    struct fitter *fitter = search->fitter;
    struct line best = {0};
    double best_score = 0;
    for (size_t i = 0; i < MIN(search->candidate_count, TRIED_CANDIDATES); i++) {
        const struct candidate *candidate = &search->candidates[i];
        if (scope_is_lane(fitter, candidate->key.scope) ||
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

/* Takes the waits that the line explains off the list, and returns their time. */
static double close_explained(struct search *search, const struct line *line)
{
    double explained_ns = 0;
    size_t kept = 0;
    vector_each (&search->open, const uint32_t, number) {
        size_t need = (size_t)line_need(line, *number);
        const struct segment *wait = wait_at(search, *number);
        if (need && need <= line->signals->moments.count &&
            series_at(line->signals, need - 1)->ns <= wait->end_ns + line->slack_ns &&
            ends_wait(search->class, wait, series_at(line->signals, need - 1)->ns))
            explained_ns += segment_ns(wait);
        else
            *vector_at(&search->open, uint32_t, kept++) = *number;
    }
    search->open.count = kept;
    return explained_ns;
}

/* The lines of a class, with its waits divided among the scopes in one way. */
struct solution {
    struct vector lines;
    double gain_ns;
    double explained_ns;
    size_t long_waits;
    size_t explained_waits;
    size_t series;
    size_t explained_firsts;
};

static void solve_scope(struct search *search, uint32_t scope, struct solution *solution)
{
    struct fitter *fitter = search->fitter;
    const struct wait_class_key *key = &search->class->key;
    search->waits =
        fitter_series(fitter, (struct series_key){scope, key->group, key->site, BEFORE_WORK});
    search->open.count = 0;
    search->first_signals = NULL;

    double long_ns = 0;
    for (uint32_t number = 0; number < search->waits->moments.count; number++) {
        if (fitter->waits[series_at(search->waits, number)->segment].is_long) {
            model_append(fitter->model, &search->open, number);
            long_ns += segment_ns(wait_at(search, number));
        }
    }
    if (!search->open.count)
        return;

    uint32_t first = *vector_at(&search->open, uint32_t, 0);
    size_t long_waits = search->open.count;
    double left_ns = long_ns;
    size_t first_line = solution->lines.count;
    double gain_before_ns = solution->gain_ns;
    struct line dealt = {0};
    bool is_simple = false;
    for (size_t lines = 0; lines < MAX_LINES && left_ns > MIN_GAIN_SHARE * long_ns; lines++) {
        struct line line = best_line(search);
        is_simple = lines == 0 && line.gain_ns > 0 && line.step == line.period;
        if (lines == 0 &&
            (!is_simple || (double)line.explained < ALL_EXPLAINED * (double)long_waits))
            dealt = best_dealt(search);
        if (line.gain_ns <= (lines ? MIN_GAIN_SHARE * long_ns : 0))
            break;

        left_ns -= close_explained(search, &line);
        search->first_signals = lines ? search->first_signals : &line.signals->key;
        solution->gain_ns += line.gain_ns;
        model_append(fitter->model, &solution->lines, line);
    }

    double lines_ns = solution->gain_ns - gain_before_ns;
    if (dealt.gain_ns > lines_ns * (is_simple ? 1 / NARROWER_SCOPE : NOT_DEALT)) {
        solution->lines.count = first_line;
        solution->gain_ns = gain_before_ns + MAX(dealt.gain_ns, lines_ns);
        model_append(fitter->model, &solution->lines, dealt);
        left_ns = long_ns - dealt.explained_ns;
        search->open.count = 0;
        long_waits = 0;
    }

    solution->explained_ns += long_ns - left_ns;
    solution->long_waits += long_waits;
    solution->explained_waits += long_waits - search->open.count;
    solution->series++;
    solution->explained_firsts +=
        !search->open.count || *vector_at(&search->open, uint32_t, 0) != first;
}

/* Each further line of a series makes a chance fit likelier, so it counts against a solution. */
static void try_scopes(struct search *search, uint32_t first, size_t count, double *best_ns)
{
    struct wait_class *class = search->class;
    struct solution solution = {0};
    for (uint32_t scope = first; scope < first + count; scope++)
        solve_scope(search, scope, &solution);

    double extra_lines = (double)solution.lines.count / (double)MAX(solution.series, 1) - 1;
    double score_ns = solution.gain_ns * pow(NARROWER_SCOPE, extra_lines);
    if (score_ns * NARROWER_SCOPE <= *best_ns) {
        vector_free(&solution.lines);
        return;
    }

    *best_ns = score_ns;
    vector_free(&class->lines);
    class->lines = solution.lines;
    class->may_be_pool = !scope_is_lane(search->fitter, first) &&
                         vector_at(&class->lines, struct line, 0)->order != BOTH_DEALT;
    class->explains_first = solution.explained_firsts * 4 >= solution.series * 3;
    class->explained = MAX(solution.explained_ns / class->long_ns,
                           (double)solution.explained_waits / (double)MAX(solution.long_waits, 1));
}

/* Whether there is no need to try narrower scopes. */
static bool is_settled(const struct wait_class *class, double gain_ns)
{
    const struct line *line = class->lines.items;
    return gain_ns >= ALL_EXPLAINED * class->long_ns ||
           (class->explained >= ALL_EXPLAINED && class->lines.count == 1 &&
            line->step == line->period);
}

static void try_all_scopes(struct search *search, double *best_ns)
{
    const struct fitter *fitter = search->fitter;
    const struct wait_class *class = search->class;
    if (fitter->has_shared_blocks)
        try_scopes(search, scope_of_block(0), fitter->model->selection->block_count, best_ns);
    if (!is_settled(class, *best_ns))
        try_scopes(search, SCOPE_OF_ALL, 1, best_ns);
    search->looks_afar = class->explained < 0.5;
    if (!is_settled(class, *best_ns) && class->lanes > 1)
        try_scopes(search, scope_of_lane(fitter, 0), fitter->model->lanes.count, best_ns);
}

/* A lane may give its signal just before it ends its span, rather than after. That is tried if the
 * spans do not fit well as they are. */
void fit_queues(struct fitter *fitter, struct wait_class *class)
{
    struct search search = {fitter, class, .looks_afar = false};
    double best_ns = 0;
    try_all_scopes(&search, &best_ns);

    if (class->explained < DOUBTFUL || !class->explains_first) {
        search.slack_ns = class->wake_ns / (double)class->lanes + class->long_from_ns;
        best_ns *= class->explains_first ? 1 : DOUBTFUL;
        try_scopes(&search, fitter->has_shared_blocks ? scope_of_block(0) : SCOPE_OF_ALL,
                   fitter->has_shared_blocks ? fitter->model->selection->block_count : 1, &best_ns);
    }
    vector_free(&search.open);
}
