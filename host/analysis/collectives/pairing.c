/* All ranks end a collective such as an all-reduce together. So two calls are partners only if they
 * have the same size, overlap in time and end together. Their positions prove nothing, since a
 * trace may start anywhere and may lack calls. */
#include "analysis/collectives/pairing.h"

#include <math.h>
#include <stdlib.h>

#include "base/compare.h"

/* Other offsets than the clocks' are tried at up to NEARBY calls from each likely place, on the
 * calls within WINDOW of the middle. With fewer than MIN_PAIRS pairs, ends may agree by chance. */
enum { NEARBY = 32, WINDOW = 128, MIN_PAIRS = 8, MAX_CYCLES = 1 << 10 };

/* How far apart two ends may be: a time, and a share of the shorter call. More is asked where only
 * the times show that the ranks belong together, since a job's groups often run nearly in step. */
static const struct slack {
    double ns;
    double of_duration;
} in_one_group = {50e3, 0.25}, in_any_groups = {20e3, 0.1};

/* Where calls follow one another closely, any two would be within that. So the slack is at most
 * this share of the time to the next end. */
static const double SLACK_OF_SPACING = 0.25;

static const double NOISE_NS = 5e3;
static const double MAX_DRIFT = 100e-6;

/* An offset fits if at least this share of the calls find partners. */
static const double MIN_PAIRED = 0.8;

/* Durations within this share of one another give the same waits, however they are paired. */
static const double STEADY = 0.1;

/* The calls of one profiling cycle. No number is missing among them. */
struct cycle {
    const struct history *history;
    int64_t first;
    int64_t last;
};

struct search {
    const struct pairing *pairing;
    const struct cycle *own;
    const struct cycle *reference;
};

/* A candidate: an offset that is right at own's call `at`, and how well it pairs the calls. */
struct fit {
    int64_t at;
    double offset_ns;
    int64_t tried;
    int64_t pairs;
    double scatter_ns; /* the mean change, from pair to pair, in how far apart the ends are */
};

static const struct history_entry *entry_at(const struct cycle *cycle, int64_t number)
{
    return history_find(cycle->history, (uint64_t)number);
}

/* Returns how long after own's call the reference's ended, each by its own clock. */
static double apart_ns(const struct search *search, int64_t own, int64_t reference)
{
    return (double)((int128)entry_at(search->reference, reference)->end_ns -
                    entry_at(search->own, own)->end_ns);
}

static double between_ns(const struct cycle *cycle, int64_t a, int64_t b)
{
    return fabs((double)((int128)entry_at(cycle, a)->end_ns - entry_at(cycle, b)->end_ns));
}

static double spacing_ns(const struct cycle *cycle, int64_t number)
{
    return fmin(number > cycle->first ? between_ns(cycle, number, number - 1) : INFINITY,
                number < cycle->last ? between_ns(cycle, number, number + 1) : INFINITY);
}

/* Returns the reference's call that ends nearest to own's. */
static int64_t nearest(const struct search *search, int64_t own, double offset_ns)
{
    int64_t low = search->reference->first;
    int64_t high = search->reference->last;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(apart_ns(search, own, middle) < offset_ns ? &low : &high) = middle;
    }
    return offset_ns - apart_ns(search, own, low) <= apart_ns(search, own, high) - offset_ns ? low
                                                                                             : high;
}

static bool sizes_agree(const struct table *signatures, const struct history_entry *a,
                        const struct history_entry *b)
{
    const struct signature *left = signatures ? table_row(signatures, a->signature) : NULL;
    const struct signature *right = signatures ? table_row(signatures, b->signature) : NULL;
    return !left || !right || !left->datatype || !right->datatype || left == right;
}

/* `later_ns` is how long after own's call the reference's ended, on one clock. */
static bool are_partners(const struct search *search, int64_t own, int64_t reference,
                         double later_ns)
{
    const struct history_entry *a = entry_at(search->own, own);
    const struct history_entry *b = entry_at(search->reference, reference);
    struct slack slack = search->pairing->is_one_group ? in_one_group : in_any_groups;
    double spacing = fmin(spacing_ns(search->own, own), spacing_ns(search->reference, reference));
    return fabs(later_ns) <= slack.ns + slack.of_duration * fminf(a->duration_ns, b->duration_ns) &&
           fabs(later_ns) <= SLACK_OF_SPACING * spacing &&
           fabs(later_ns) <= (later_ns > 0 ? b : a)->duration_ns + NOISE_NS &&
           sizes_agree(search->pairing->signatures, a, b);
}

static void add_pair(struct vector *shifts, int64_t own, int64_t reference)
{
    struct sequence_shift *last = vector_get(shifts, struct sequence_shift, shifts->count - 1);
    if (last && last->by == reference - own && own >= last->first - 1 && own <= last->last + 1)
        *last = (struct sequence_shift){MIN(last->first, own), MAX(last->last, own), last->by};
    else
        vector_append(shifts, (&(struct sequence_shift){own, own, reference - own}));
}

/* Pairs the calls from `from` to `to`, in either direction, following the clocks as they drift. */
static void walk(const struct search *search, int64_t from, int64_t to, struct fit *fit,
                 struct vector *shifts)
{
    double offset_ns = fit->offset_ns;
    double latest_ns = NAN;
    for (int64_t own = from;; own += from < to ? 1 : -1) {
        int64_t other = nearest(search, own, offset_ns);
        double ns = apart_ns(search, own, other);
        bool is_outside =
            ns > offset_ns ? other == search->reference->first : other == search->reference->last;
        bool is_paired = are_partners(search, own, other, ns - offset_ns);
        fit->tried += is_paired || !is_outside;
        if (is_paired) {
            double drift_ns = MAX_DRIFT * between_ns(search->own, own, fit->at);
            offset_ns = CLAMP(offset_ns + (ns - offset_ns) / 4, fit->offset_ns - drift_ns,
                              fit->offset_ns + drift_ns);
            fit->pairs++;
            fit->scatter_ns += isnan(latest_ns) ? 0 : fabs(ns - latest_ns);
            latest_ns = ns;
        }
        if (is_paired && shifts)
            add_pair(shifts, own, other);
        if (own == to)
            return;
    }
}

/* Tries an offset on the calls within `reach` of `at`. The scatter is infinite unless it fits. */
static struct fit try_offset(const struct search *search, int64_t at, double offset_ns,
                             int64_t reach, struct vector *shifts)
{
    struct fit fit = {at, offset_ns, .tried = 0};
    walk(search, at, MIN(at + reach, search->own->last), &fit, shifts);
    if (at > search->own->first)
        walk(search, at - 1, MAX(at - reach, search->own->first), &fit, shifts);

    bool fits = fit.pairs && (double)fit.pairs >= MIN_PAIRED * (double)fit.tried;
    fit.scatter_ns = fits ? fit.scatter_ns / (double)fit.pairs : INFINITY;
    return fit;
}

static int64_t length_of(const struct cycle *cycle)
{
    return cycle->last - cycle->first + 1;
}

/* The best of the offsets that make own's call `at` end with one of the reference's. */
struct contest {
    struct fit best;
    double second_scatter_ns;
    struct fit nearest; /* of those that fit, the one that is nearest to the clocks' */
};

/* It looks where the clocks suggest, and where the cycles' starts or their ends are in line. */
static struct contest hold_contest(const struct search *search, int64_t at)
{
    const struct cycle *own = search->own;
    const struct cycle *reference = search->reference;
    double clock_ns = search->pairing->offset_ns;
    int64_t places[] = {nearest(search, at, clock_ns), reference->first + at - own->first,
                        reference->last + at - own->last};
    int64_t min_pairs = MAX(MIN_PAIRS, MIN(MIN(length_of(own), length_of(reference)), WINDOW) / 2);

    struct fit none = {.offset_ns = INFINITY, .scatter_ns = INFINITY};
    struct contest contest = {none, INFINITY, none};
    for (int64_t other = reference->first; other <= reference->last; other++) {
        if (llabs(other - places[0]) > NEARBY && llabs(other - places[1]) > NEARBY &&
            llabs(other - places[2]) > NEARBY)
            continue;

        struct fit fit = try_offset(search, at, apart_ns(search, at, other), WINDOW, NULL);
        if (fit.pairs < min_pairs || isinf(fit.scatter_ns))
            continue;
        contest.second_scatter_ns =
            fmin(contest.second_scatter_ns, fmax(fit.scatter_ns, contest.best.scatter_ns));
        contest.best = fit.scatter_ns < contest.best.scatter_ns ? fit : contest.best;
        if (fabs(fit.offset_ns - clock_ns) < fabs(contest.nearest.offset_ns - clock_ns))
            contest.nearest = fit;
    }
    return contest;
}

static bool is_steady(const struct cycle *cycle)
{
    double least_ns = INFINITY;
    double most_ns = 0;
    for (int64_t number = cycle->first; number <= cycle->last; number++) {
        least_ns = fmin(least_ns, entry_at(cycle, number)->duration_ns);
        most_ns = fmax(most_ns, entry_at(cycle, number)->duration_ns);
    }
    return most_ns - least_ns <= STEADY * most_ns;
}

static bool are_simultaneous(const struct search *search)
{
    double offset_ns = search->pairing->offset_ns;
    return apart_ns(search, search->own->last, search->reference->first) <=
               offset_ns + in_one_group.ns &&
           apart_ns(search, search->own->first, search->reference->last) >=
               offset_ns - in_one_group.ns;
}

static bool is_clearly_less(double scatter_ns, double than_ns)
{
    return 2 * scatter_ns + NOISE_NS / 2 < than_ns;
}

/* The clocks are believed unless another offset fits clearly better, and that one only if it also
 * stands out from the rest. In a regular job many fit, which is harmless only if the ranks are
 * known to have run together, and all the offsets give the same waits. */
static struct fit choose_offset(const struct search *search)
{
    const struct pairing *pairing = search->pairing;
    const struct cycle *own = search->own;
    int64_t middle = own->first + length_of(own) / 2;
    struct fit chosen = try_offset(search, middle, pairing->offset_ns, length_of(own), NULL);
    if (!is_clearly_less(0, chosen.scatter_ns) ||
        (isinf(chosen.scatter_ns) && !pairing->may_correct_clocks))
        return chosen;

    /* The middle call may be one that the reference lacks. */
    struct contest contest = hold_contest(search, middle);
    if (isinf(contest.best.scatter_ns) && middle > own->first)
        contest = hold_contest(search, middle - 1);
    if (!is_clearly_less(contest.best.scatter_ns, chosen.scatter_ns))
        return chosen;

    if (is_clearly_less(contest.best.scatter_ns, contest.second_scatter_ns))
        return contest.best;
    if (pairing->is_one_group && are_simultaneous(search) && is_steady(own) &&
        is_steady(search->reference))
        return contest.nearest;
    return (struct fit){.scatter_ns = INFINITY};
}

static void list_cycles(const struct history *history, struct vector *cycles)
{
    struct cycle *cycle = NULL;
    history_each (history, sequence) {
        if (!history_find(history, sequence))
            cycle = NULL;
        else if (cycle)
            cycle->last++;
        else if (cycles->count < MAX_CYCLES)
            cycle = vector_append(cycles,
                                  (&(struct cycle){history, (int64_t)sequence, (int64_t)sequence}));
    }
}

/* Cycles go together by the clocks. If those show nothing, and the ranks have as many, by order. */
static bool find_reference(struct search *search, const struct vector *cycles,
                           const struct vector *references)
{
    vector_each (references, const struct cycle, reference) {
        search->reference = reference;
        if (are_simultaneous(search))
            return true;
    }

    size_t index = (size_t)(search->own - (const struct cycle *)cycles->items);
    search->reference = vector_get(references, struct cycle, index);
    return cycles->count == references->count;
}

static int by_first(const void *left, const void *right)
{
    return COMPARE(((const struct sequence_shift *)left)->first,
                   ((const struct sequence_shift *)right)->first);
}

void pairing_find(struct pairing *pairing, struct vector *shifts)
{
    struct vector cycles = {0};
    struct vector references = {0};
    list_cycles(pairing->own, &cycles);
    list_cycles(pairing->reference, &references);

    vector_each (&cycles, const struct cycle, cycle) {
        struct search search = {pairing, cycle, NULL};
        struct fit fit = {.scatter_ns = INFINITY};
        if (find_reference(&search, &cycles, &references))
            fit = choose_offset(&search);
        if (isinf(fit.scatter_ns)) {
            pairing->unmatched += (uint64_t)length_of(cycle);
            continue;
        }

        fit = try_offset(&search, fit.at, fit.offset_ns, length_of(cycle), shifts);
        pairing->unmatched += (uint64_t)(fit.tried - fit.pairs);
        pairing->offset_ns = fit.offset_ns;
    }

    vector_sort(shifts, struct sequence_shift, by_first);
    vector_free(&cycles);
    vector_free(&references);
}
