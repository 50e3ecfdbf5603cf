/* Renumbers imported ranks' collectives, so that equal numbers mean the same collective, and finds
 * which ranks communicate with one another where the traces do not say. */
#include "analysis/collectives/pairing.h"
#include "analysis/collectives/ranks.h"
#include "base/status.h"

/* A rank is compared with this many of the groups found before it, the latest first. */
enum { MAX_GROUPS_TRIED = 16 };

uint64_t sequence_renumbered(const struct collective_sequence *calls, uint64_t sequence)
{
    vector_each (&calls->shifts, const struct sequence_shift, range)
        if ((int64_t)sequence >= range->first && (int64_t)sequence <= range->last)
            return sequence + (uint64_t)range->by;
    return calls->is_renumbered ? 0 : sequence;
}

static void apply(struct collective_sequence *calls, size_t history_length)
{
    struct history renumbered = {0};
    calls->is_renumbered = true;
    history_each (&calls->history, sequence) {
        const struct history_entry *found = history_find(&calls->history, sequence);
        struct history_entry entry = found ? *found : (struct history_entry){0};
        entry.sequence = found ? sequence_renumbered(calls, sequence) : 0;
        calls->has_unnumbered |= found && entry.sequence != sequence;
        if (entry.sequence)
            history_add(&renumbered, entry, history_length);
    }
    history_free(&calls->history);
    calls->history = renumbered;
}

static bool pair_with(const struct ranks *ranks, const struct rank *rank, const struct rank *first,
                      const struct collective_sequence *calls, struct vector *shifts)
{
    const struct collective_sequence *known = rank_match(ranks, first, rank, calls);
    return known && known->history.added &&
           pairing_find(
               (struct pairing_side){&calls->history, (double)rank->process->epoch_offset_ns},
               (struct pairing_side){&known->history, (double)first->process->epoch_offset_ns},
               shifts);
}

/* Returns false if no shift fits. The profiler's own sequence numbers have gaps, so a rank that has
 * them cannot be matched with one whose collectives were counted from the start of its trace. */
static bool renumber_sequence(const struct ranks *ranks, const struct rank *rank,
                              const struct rank *first, struct collective_sequence *calls)
{
    bool by_order = rank->member->numbering == NUMBERING_BY_ORDER;
    bool alike = rank->member->numbering == first->member->numbering;
    if (!calls->history.added || (alike && !by_order))
        return true;

    bool fits = alike && pair_with(ranks, rank, first, calls, &calls->shifts);
    apply(calls, ranks->operations->history_length);
    return fits || !rank_match(ranks, first, rank, calls);
}

static bool run_together(const struct ranks *ranks, const struct rank *rank,
                         const struct rank *first)
{
    const struct collective_sequence *busiest = NULL;
    rank_each_sequence (rank, calls)
        busiest = !busiest || calls->history.added > busiest->history.added ? calls : busiest;

    struct vector shifts = {0};
    if (busiest)
        pair_with(ranks, rank, first, busiest, &shifts);
    bool any = shifts.count;
    vector_free(&shifts);
    return any;
}

/* A rank that fits no other stays in the first group, where its collectives are warned of. */
static void divide(const struct ranks *ranks, const struct communicator *communicator)
{
    struct group {
        const struct rank *first;
        uint32_t number;
    };

    struct vector groups = {0};
    uint32_t numbers = 0;
    communicator_each (communicator, rank) {
        struct group *found = NULL;
        for (size_t i = groups.count; !found && i > 0 && groups.count - i < MAX_GROUPS_TRIED; i--)
            if (run_together(ranks, rank, vector_at(&groups, struct group, i - 1)->first))
                found = vector_at(&groups, struct group, i - 1);
        if (!found) {
            vector_append(&groups, (&(struct group){rank, 0}));
            continue;
        }

        found->number = found->number ? found->number : ++numbers;
        ((struct member *)found->first->member)->group = found->number - 1;
        ((struct member *)rank->member)->group = found->number - 1;
    }
    vector_free(&groups);
}

void divide_imported(const struct ranks *ranks)
{
    vector_each (&ranks->communicators, const struct communicator, communicator)
        if (!communicator->size && communicator->count > 3 && !communicator->repeats_a_rank &&
            !communicator->name && communicator->ranks->member->numbering == NUMBERING_BY_ORDER)
            divide(ranks, communicator);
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
                if (!renumber_sequence(ranks, rank, communicator->ranks,
                                       (struct collective_sequence *)calls) &&
                    !no_fit) {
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
