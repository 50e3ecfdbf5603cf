/* All ranks end a collective such as an all-reduce together. So if two ranks' collectives are
 * paired correctly, their end times differ by a constant, whatever their clocks say. */
#include "analysis/collectives/pairing.h"

#include <math.h>
#include <stdlib.h>

#include "base/compare.h"

/* Shifts within NEARBY of the one that the clocks suggest are tried too. With fewer than MIN_PAIRS
 * pairs, ends may agree by chance, so they do not overrule the clocks. */
enum { SAMPLES = 63, NEARBY = 32, MIN_PAIRS = 8, MAX_CYCLES = 1 << 10 };

/* Two ends count as simultaneous if they differ by no more than the sum of these three slacks. */
static const double SLACK_NS = 50e3;
static const double SLACK_OF_DURATION = 0.25;
static const double SLACK_OF_ELAPSED = 50e-6; /* clocks drift */

/* Where collectives follow one another closely, any two would be within that. So the slack is at
 * most this share of the usual time between them. */
static const double SLACK_OF_SPACING = 0.5;

/* A shift fits if at least this share of the sampled pairs end simultaneously. */
static const double MIN_TOGETHER = 0.8;

/* The collectives of one profiling cycle. No number is missing among them. */
struct cycle {
    struct pairing_side side;
    int64_t first;
    int64_t last;
};

/* A candidate pairing, in which this rank's collective n is the reference rank's n + shift. */
struct fit {
    int64_t shift;
    int64_t pairs;
    double scatter_ns; /* infinite if it does not fit */
};

static const struct history_entry *entry_at(const struct cycle *cycle, int64_t sequence)
{
    return history_find(cycle->side.history, (uint64_t)sequence);
}

static double wall_end_ns(const struct cycle *cycle, int64_t sequence)
{
    return (double)entry_at(cycle, sequence)->end_ns + cycle->side.epoch_offset_ns;
}

static double spacing_ns(const struct cycle *cycle)
{
    return cycle->last > cycle->first
               ? fabs(wall_end_ns(cycle, cycle->last) - wall_end_ns(cycle, cycle->first)) /
                     (double)(cycle->last - cycle->first)
               : INFINITY;
}

static struct fit try_shift(const struct cycle *own, const struct cycle *reference, int64_t shift)
{
    int64_t first = MAX(own->first, reference->first - shift);
    int64_t last = MIN(own->last, reference->last - shift);
    struct fit fit = {shift, last - first + 1, INFINITY};
    if (2 * fit.pairs <= MIN(own->last - own->first, reference->last - reference->first))
        return fit;

    double apart_ns[SAMPLES];
    double sorted_ns[SAMPLES];
    double slack_ns[SAMPLES];
    double middle_ns = (double)entry_at(own, (first + last) / 2)->end_ns;
    double max_slack_ns = SLACK_OF_SPACING * spacing_ns(own);
    size_t count = 0;
    for (int64_t n = first; n <= last; n += (fit.pairs + SAMPLES - 1) / SAMPLES) {
        const struct history_entry *a = entry_at(own, n);
        const struct history_entry *b = entry_at(reference, n + shift);
        sorted_ns[count] = apart_ns[count] = (double)((int128)a->end_ns - b->end_ns);
        slack_ns[count++] = fmin(SLACK_NS, max_slack_ns) +
                            SLACK_OF_DURATION * fmaxf(a->duration_ns, b->duration_ns) +
                            SLACK_OF_ELAPSED * fabs((double)a->end_ns - middle_ns);
    }

    qsort(sorted_ns, count, sizeof *sorted_ns, compare_double);
    double together = 0;
    double scatter_ns = 0;
    for (size_t i = 0; i < count; i++) {
        double off_ns = fabs(apart_ns[i] - sorted_ns[count / 2]);
        together += off_ns <= slack_ns[i];
        scatter_ns += off_ns / (double)count;
    }

    fit.scatter_ns = together >= MIN_TOGETHER * (double)count ? scatter_ns : INFINITY;
    return fit;
}

/* Returns the shift that pairs our middle collective with the nearest one by the wall clocks. */
static int64_t shift_by_clock(const struct cycle *own, const struct cycle *reference)
{
    int64_t middle = (own->first + own->last) / 2;
    int64_t nearest = reference->first;
    double middle_ns = wall_end_ns(own, middle);
    for (int64_t n = reference->first; n <= reference->last; n++)
        if (fabs(wall_end_ns(reference, n) - middle_ns) <
            fabs(wall_end_ns(reference, nearest) - middle_ns))
            nearest = n;
    return nearest - middle;
}

/* The clocks may be off, so it also tries lining up the cycles' starts and their ends, and the
 * shifts near the clocks'. In a regular job many shifts fit, so only a clearly better one wins. */
static struct fit best_fit(const struct cycle *own, const struct cycle *reference)
{
    int64_t by_clock = shift_by_clock(own, reference);
    struct fit best = try_shift(own, reference, by_clock);
    int64_t others[] = {reference->first - own->first, reference->last - own->last};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct fit fit = try_shift(own, reference, others[i]);
        best = fit.scatter_ns < best.scatter_ns / 2 ? fit : best;
    }

    for (int64_t step = 2; step < 2 * (int64_t)NEARBY + 2; step++) {
        struct fit fit = try_shift(own, reference, by_clock + (step % 2 ? step : -step) / 2);
        best = fit.pairs >= MIN_PAIRS && fit.scatter_ns < best.scatter_ns / 2 ? fit : best;
    }
    return best;
}

static void list_cycles(struct pairing_side side, struct vector *cycles)
{
    struct cycle *cycle = NULL;
    history_each (side.history, sequence) {
        if (!history_find(side.history, sequence))
            cycle = NULL;
        else if (cycle)
            cycle->last++;
        else if (cycles->count < MAX_CYCLES)
            cycle = vector_append(cycles,
                                  (&(struct cycle){side, (int64_t)sequence, (int64_t)sequence}));
    }
}

static const struct cycle *at_same_time(const struct cycle *own, const struct vector *cycles)
{
    vector_each (cycles, const struct cycle, other)
        if (wall_end_ns(other, other->first) <= wall_end_ns(own, own->last) + SLACK_NS &&
            wall_end_ns(own, own->first) <= wall_end_ns(other, other->last) + SLACK_NS)
            return other;
    return NULL;
}

/* Cycles go together by the clocks. If those show nothing, and the ranks have as many, by order. */
static const struct cycle *partner_of(const struct vector *own, size_t index,
                                      const struct vector *reference, bool by_clock)
{
    if (by_clock)
        return at_same_time(vector_at(own, struct cycle, index), reference);
    return own->count == reference->count ? vector_at(reference, struct cycle, index) : NULL;
}

bool pairing_find(struct pairing_side own, struct pairing_side reference, struct vector *shifts)
{
    struct vector cycles = {0};
    struct vector known = {0};
    list_cycles(own, &cycles);
    list_cycles(reference, &known);

    size_t simultaneous = 0;
    bool in_step = cycles.count == known.count;
    for (size_t i = 0; i < cycles.count; i++) {
        const struct cycle *other = partner_of(&cycles, i, &known, true);
        simultaneous += other != NULL;
        in_step &= !other || other == vector_get(&known, struct cycle, i);
    }

    bool is_whole = true;
    for (size_t i = 0; i < cycles.count; i++) {
        const struct cycle *cycle = vector_at(&cycles, struct cycle, i);
        const struct cycle *other = partner_of(&cycles, i, &known, simultaneous && !in_step);
        struct fit fit = other ? best_fit(cycle, other) : (struct fit){.scatter_ns = INFINITY};
        if (!other || !isfinite(fit.scatter_ns)) {
            is_whole &= !other && simultaneous;
            continue;
        }

        /* What lies past the reference's last cycle may still match other ranks'. */
        bool is_last = other == vector_at(&known, struct cycle, known.count - 1);
        struct sequence_shift shift = {
            MAX(cycle->first, other->first - fit.shift),
            is_last ? cycle->last : MIN(cycle->last, other->last - fit.shift), fit.shift};
        is_whole &= vector_append(shifts, &shift) != NULL;
    }

    vector_free(&cycles);
    vector_free(&known);
    return is_whole;
}
