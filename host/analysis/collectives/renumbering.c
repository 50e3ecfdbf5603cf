/* Renumbers imported ranks' collectives, so that equal numbers mean the same collective.
 *
 * All ranks end a collective such as an all-reduce together. So if two ranks' collectives are
 * paired correctly, their end times differ by a constant, whatever their clocks say. */
#include "analysis/collectives/ranks.h"

#include <math.h>
#include <stdlib.h>

#include "base/compare.h"
#include "base/status.h"

enum { SAMPLES = 63 };

/* Two ends count as simultaneous if they differ by no more than the sum of these three slacks. */
static const double SLACK_NS = 50e3;
static const double SLACK_OF_DURATION = 0.25;
static const double SLACK_OF_ELAPSED = 50e-6; /* clocks drift */

/* A shift fits if at least this share of the sampled pairs end simultaneously. */
static const double MIN_TOGETHER = 0.8;

struct side {
    const struct history *history;
    double epoch_offset_ns;
};

/* A candidate pairing, in which this rank's collective n is the reference rank's n + shift. */
struct fit {
    int64_t shift;
    double scatter_ns; /* infinite if it does not fit */
};

static struct fit try_shift(struct side own, struct side reference, int64_t shift)
{
    struct fit no_fit = {shift, INFINITY};
    int64_t first = MAX(1, 1 - shift);
    int64_t last = MIN((int64_t)own.history->highest, (int64_t)reference.history->highest - shift);
    int64_t shared = last - first + 1;
    if (2 * shared < (int64_t)MIN(own.history->highest, reference.history->highest))
        return no_fit;

    double apart_ns[SAMPLES];
    double sorted_ns[SAMPLES];
    double slack_ns[SAMPLES];
    const struct history_entry *middle = history_find(own.history, (uint64_t)(first + last) / 2);
    size_t count = 0;
    for (int64_t n = first; middle && n <= last; n += (shared + SAMPLES - 1) / SAMPLES) {
        const struct history_entry *a = history_find(own.history, (uint64_t)n);
        const struct history_entry *b = history_find(reference.history, (uint64_t)(n + shift));
        if (!a || !b)
            continue;

        sorted_ns[count] = apart_ns[count] = (double)((int128)a->end_ns - b->end_ns);
        slack_ns[count++] = SLACK_NS + SLACK_OF_DURATION * fmaxf(a->duration_ns, b->duration_ns) +
                            SLACK_OF_ELAPSED * fabs((double)a->end_ns - (double)middle->end_ns);
    }
    if (count == 0)
        return no_fit;

    qsort(sorted_ns, count, sizeof *sorted_ns, compare_double);
    double together = 0;
    double scatter_ns = 0;
    for (size_t i = 0; i < count; i++) {
        double off_ns = fabs(apart_ns[i] - sorted_ns[count / 2]);
        together += off_ns <= slack_ns[i];
        scatter_ns += off_ns / (double)count;
    }
    return together >= MIN_TOGETHER * (double)count ? (struct fit){shift, scatter_ns} : no_fit;
}

/* Returns the shift that pairs our middle collective with the nearest one by the wall clocks. */
static int64_t shift_by_clock(struct side own, struct side reference)
{
    const struct history_entry *middle = history_find(own.history, (own.history->highest + 1) / 2);
    double nearest_ns = INFINITY;
    int64_t shift = 0;

    history_each (reference.history, sequence) {
        const struct history_entry *entry = history_find(reference.history, sequence);
        if (!entry || !middle)
            continue;

        double apart_ns = fabs((double)((int128)entry->end_ns - middle->end_ns) +
                               (reference.epoch_offset_ns - own.epoch_offset_ns));
        if (apart_ns < nearest_ns) {
            nearest_ns = apart_ns;
            shift = (int64_t)sequence - (int64_t)middle->sequence;
        }
    }
    return shift;
}

/* The clocks may be far apart, so it also tries lining up the traces' starts, and their ends. In a
 * regular job many shifts fit, so only a clearly better one overrules the clocks. */
static struct fit best_fit(struct side own, struct side reference)
{
    struct fit best = try_shift(own, reference, shift_by_clock(own, reference));
    int64_t others[] = {0, (int64_t)reference.history->highest - (int64_t)own.history->highest};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct fit fit = try_shift(own, reference, others[i]);
        best = fit.scatter_ns < best.scatter_ns / 2 ? fit : best;
    }
    return best;
}

static void apply(struct collective_sequence *calls, struct fit fit, size_t history_length)
{
    if (fit.shift == 0 && isfinite(fit.scatter_ns))
        return;

    struct history renumbered = {0};
    history_each (&calls->history, sequence) {
        const struct history_entry *found = history_find(&calls->history, sequence);
        if (found && isfinite(fit.scatter_ns) && (int64_t)sequence + fit.shift > 0) {
            struct history_entry entry = *found;
            entry.sequence += (uint64_t)fit.shift;
            history_add(&renumbered, entry, history_length);
        }
    }
    history_free(&calls->history);
    calls->history = renumbered;
    calls->shift = fit.shift;
    calls->has_unnumbered = true;
}

/* Returns false if no shift fits. The profiler's own sequence numbers have gaps, so a rank that has
 * them cannot be matched with one whose collectives were counted from the start of its trace. */
static bool renumber_sequence(const struct ranks *ranks, const struct rank *rank,
                              const struct rank *first, const struct collective_sequence *calls)
{
    const struct collective_sequence *known = rank_match(ranks, first, rank, calls);
    bool by_order = rank->member->numbering == NUMBERING_BY_ORDER;
    bool alike = rank->member->numbering == first->member->numbering;
    if (!calls->history.added || (alike && !by_order))
        return true;

    struct fit fit = {0, INFINITY};
    if (alike && known && known->history.added)
        fit = best_fit((struct side){&calls->history, (double)rank->process->epoch_offset_ns},
                       (struct side){&known->history, (double)first->process->epoch_offset_ns});
    apply((struct collective_sequence *)calls, fit, ranks->operations->history_length);
    return isfinite(fit.scatter_ns) || !known;
}

void renumber_imported(const struct ranks *ranks)
{
    const struct collective_sequence *no_fit = NULL;
    const struct rank *no_fit_rank = NULL;

    vector_each (&ranks->communicators, const struct communicator, communicator) {
        communicator_each (communicator, rank) {
            if (rank == communicator->ranks || communicator->repeats_a_rank ||
                rank->member->numbering == NUMBERING_RECORDED)
                continue;

            rank_each_sequence (rank, calls) {
                if (!renumber_sequence(ranks, rank, communicator->ranks, calls) && !no_fit) {
                    no_fit = calls;
                    no_fit_rank = rank;
                }
            }
        }
    }

    if (no_fit)
        log_warning(
            "%s: its %s kernels do not end together with the other ranks', so no straggler is "
            "looked for in them",
            no_fit_rank->process->file, no_fit->key.name);
}
