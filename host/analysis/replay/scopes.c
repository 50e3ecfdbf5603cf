/* Finds the lines of a class of waits: for all its lanes together, for each block, or for each
 * lane. */
#include <math.h>

#include "analysis/replay/line_search.h"

enum { MAX_LINES = 16 }; /* of one series of waits */

static const double MIN_GAIN_SHARE = 0.02; /* of the long waits, for a further line */
static const double ALL_EXPLAINED = 0.97;
static const double DOUBTFUL = 0.9;

/* One line on which items are dealt is likelier than several, or than one from a single lane. */
static const double NOT_DEALT = 0.9;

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
            could_signal(
                search,
                model_segment(search->fitter->model, series_at(line->signals, need - 1)->segment),
                wait) &&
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

/* Lists the long waits in the scope as open, and returns their time. */
static double open_scope(struct search *search, uint32_t scope)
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
    return long_ns;
}

/* Adds the line, and then further lines while they explain more. */
static void add_lines(struct search *search, struct line line, double long_ns,
                      struct solution *solution)
{
    double left_ns = long_ns;
    search->first_signals = &line.signals->key;
    for (size_t lines = 1;; lines++) {
        left_ns -= close_explained(search, &line);
        solution->gain_ns += line.gain_ns;
        model_append(search->fitter->model, &solution->lines, line);
        if (lines == MAX_LINES || left_ns <= MIN_GAIN_SHARE * long_ns)
            break;

        line = best_line(search);
        if (line.gain_ns <= MIN_GAIN_SHARE * long_ns)
            break;
    }
    solution->explained_ns += long_ns - left_ns;
}

static void solve_scope(struct search *search, uint32_t scope, struct solution *solution)
{
    double long_ns = open_scope(search, scope);
    size_t long_waits = search->open.count;
    if (!long_waits)
        return;

    const struct solution before = *solution;
    uint32_t first = *vector_at(&search->open, uint32_t, 0);
    struct line line = best_line(search);
    bool is_simple = line.gain_ns > 0 && line.step == line.period;
    struct line dealt = is_simple && (double)line.explained >= ALL_EXPLAINED * (double)long_waits
                            ? (struct line){0}
                            : best_dealt(search);
    if (line.signals)
        add_lines(search, line, long_ns, solution);

    solution->series++;
    double lines_ns = solution->gain_ns - before.gain_ns;
    is_simple &= solution->lines.count == before.lines.count + 1;
    if (dealt.gain_ns > lines_ns * (is_simple ? 1 / NARROWER_SCOPE : NOT_DEALT)) {
        solution->lines.count = before.lines.count;
        model_append(search->fitter->model, &solution->lines, dealt);
        solution->gain_ns = before.gain_ns + MAX(dealt.gain_ns, lines_ns);
        solution->explained_ns = before.explained_ns + dealt.explained_ns;
        solution->explained_firsts++;
        return;
    }

    solution->long_waits += long_waits;
    solution->explained_waits += long_waits - search->open.count;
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
    const struct line *line = solution.lines.items;
    bool explains_first = solution.explained_firsts * 4 >= solution.series * 3;
    bool is_believed =
        !search->lead_ns || (explains_first && solution.lines.count == solution.series);
    if (!line || !is_believed || score_ns * NARROWER_SCOPE <= *best_ns) {
        vector_free(&solution.lines);
        return;
    }

    *best_ns = score_ns;
    vector_free(&class->lines);
    class->lines = solution.lines;
    class->may_be_pool = !scope_is_lane(search->fitter, first) && line->order != BOTH_DEALT;
    class->explains_first = explains_first;
    class->explained = MAX(solution.explained_ns / class->long_ns,
                           (double)solution.explained_waits / (double)MAX(solution.long_waits, 1));
}

/* Whether there is no need to try narrower scopes. */
static bool is_settled(const struct wait_class *class, double gain_ns)
{
    const struct line *line = class->lines.items;
    return gain_ns >= ALL_EXPLAINED * class->long_ns ||
           (class->explained >= ALL_EXPLAINED && line && class->lines.count == 1 &&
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

static bool is_doubtful(const struct wait_class *class)
{
    return class->explained < DOUBTFUL || !class->explains_first;
}

static void try_widest_scopes(struct search *search, double *best_ns)
{
    const struct fitter *fitter = search->fitter;
    if (fitter->has_shared_blocks)
        try_scopes(search, scope_of_block(0), fitter->model->selection->block_count, best_ns);
    else
        try_scopes(search, SCOPE_OF_ALL, 1, best_ns);
}

/* A lane may give its signal before it ends its span: just before, or somewhere in the middle.
 * Those are tried if the spans do not fit well as they are. In a steady loop, any span would fit
 * with the right lead, so a lead is believed only if it holds from the start. */
void fit_queues(struct fitter *fitter, struct wait_class *class)
{
    struct search search = {.fitter = fitter, .class = class};
    double best_ns = 0;
    try_all_scopes(&search, &best_ns);

    search.slack_ns = class->wake_ns / (double)class->lanes + class->long_from_ns;
    if (is_doubtful(class)) {
        best_ns *= class->explains_first ? 1 : DOUBTFUL;
        try_widest_scopes(&search, &best_ns);
    }

    struct lead leads[MAX_LEADS];
    size_t count = fitter->model->has_start && is_doubtful(class) ? list_leads(&search, leads) : 0;
    for (size_t i = 0; i < count; i++) {
        search.lead_site = leads[i].site;
        search.lead_ns = leads[i].ns;
        try_widest_scopes(&search, &best_ns);
    }
    vector_free(&search.open);
}
