/* Renumbers imported ranks' collectives, so that equal numbers mean the same collective, and finds
 * which ranks communicate with one another where the traces do not say. */
#include <string.h>

#include "analysis/collectives/pairing.h"
#include "analysis/collectives/ranks.h"
#include "base/status.h"

/* A rank is compared with this many of the groups found before it, the latest first. */
enum { MAX_GROUPS_TRIED = 16 };

static int ends_before(const void *range, const void *sequence)
{
    return COMPARE(((const struct sequence_shift *)range)->last, *(const int64_t *)sequence);
}

uint64_t sequence_renumbered(const struct collective_sequence *calls, uint64_t sequence)
{
    int64_t number = (int64_t)sequence;
    size_t index = vector_count_before(&calls->shifts, struct sequence_shift, &number, ends_before);
    const struct sequence_shift *range = vector_get(&calls->shifts, struct sequence_shift, index);
    if (range && number >= range->first)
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

/* A rank, and the one whose numbers it is to take. */
struct couple {
    const struct ranks *ranks;
    const struct rank *rank;
    const struct rank *first;
    double offset_ns;
    bool may_correct_clocks;
};

/* Files that state no rank may be of two runs, whose calls some offset might happen to fit. So
 * their clocks are believed, unless they are different hosts' and show no time of day. */
static bool may_clocks_differ(const struct process *a, const struct process *b)
{
    if (a->import.rank_source != RANK_BY_ORDER && b->import.rank_source != RANK_BY_ORDER)
        return true;
    return a->host && b->host && strcmp(a->host, b->host) != 0 && !a->import.has_wall_clock &&
           !b->import.has_wall_clock;
}

static struct couple couple_of(const struct ranks *ranks, const struct rank *rank,
                               const struct rank *first, bool may_correct_clocks)
{
    int128 offset_ns = (int128)rank->process->epoch_offset_ns - first->process->epoch_offset_ns +
                       rank->process->import.gpu_shift_ns - first->process->import.gpu_shift_ns;
    return (struct couple){ranks, rank, first, (double)offset_ns,
                           may_correct_clocks && may_clocks_differ(rank->process, first->process)};
}

static bool is_stated(const struct member *member)
{
    return member->size || member->name;
}

/* Returns how many of the calls should have had a partner, and have none. */
static uint64_t pair(struct couple *couple, const struct collective_sequence *calls,
                     struct vector *shifts)
{
    const struct collective_sequence *known =
        rank_match(couple->ranks, couple->first, couple->rank, calls);
    if (!known || couple->rank->member->numbering != couple->first->member->numbering)
        return calls->history.added;

    bool is_uneven = !strcmp(calls->key.name, "AllToAll");
    struct pairing pairing = {.own = &calls->history,
                              .reference = &known->history,
                              .signatures =
                                  is_uneven ? NULL : &couple->ranks->operations->signatures,
                              .offset_ns = couple->offset_ns,
                              .may_correct_clocks = couple->may_correct_clocks,
                              .is_one_group = is_stated(couple->rank->member)};
    pairing_find(&pairing, shifts);
    couple->offset_ns = pairing.offset_ns;
    return pairing.unmatched;
}

/* Returns NULL if none of the rank's calls has a number. */
static const struct collective_sequence *busiest_function(const struct rank *rank)
{
    const struct collective_sequence *busiest = NULL;
    rank_each_sequence (rank, calls)
        busiest = calls->history.added > (busiest ? busiest->history.added : 0) ? calls : busiest;
    return busiest;
}

/* Pairs the function with the most calls, which shows best how far apart the clocks are. */
static bool run_together(struct couple *couple)
{
    const struct collective_sequence *busiest = busiest_function(couple->rank);
    struct vector shifts = {0};
    if (busiest)
        pair(couple, busiest, &shifts);
    bool any = shifts.count;
    vector_free(&shifts);
    return any;
}

static void count_unmatched(const struct ranks *ranks, const struct rank *rank, uint64_t count)
{
    catalog_process(ranks->operations->catalog, rank->member->key.process)
        ->import.unmatched_collectives += count;
}

struct group {
    const struct rank *first;
    size_t ranks;
};

/* Puts the rank in a group before the `end`th that it ran with. Returns whether there is one. */
static bool join_group(const struct ranks *ranks, const struct rank *rank, struct vector *groups,
                       size_t end, bool may_correct_clocks)
{
    for (size_t i = end; i > 0 && end - i < MAX_GROUPS_TRIED; i--) {
        struct group *group = vector_at(groups, struct group, i - 1);
        struct couple couple = couple_of(ranks, rank, group->first, may_correct_clocks);
        if (group->ranks && run_together(&couple)) {
            ((struct member *)rank->member)->group = (uint32_t)i - 1;
            group->ranks++;
            return true;
        }
    }
    return false;
}

/* Ranks are grouped by the clocks as they are. Only for one that is then alone may they be wrong.
 */
static void divide(const struct ranks *ranks, const struct communicator *communicator)
{
    struct vector groups = {0};
    communicator_each (communicator, rank) {
        if (!busiest_function(rank) || join_group(ranks, rank, &groups, groups.count, false))
            continue;
        ((struct member *)rank->member)->group = (uint32_t)groups.count;
        vector_append(&groups, (&(struct group){rank, 1}));
    }

    for (size_t i = 0; i < groups.count; i++) {
        struct group *group = vector_at(&groups, struct group, i);
        if (group->ranks == 1 && join_group(ranks, group->first, &groups, i, true))
            group->ranks = 0;
    }

    vector_each (&groups, const struct group, group)
        rank_each_sequence (group->first, calls)
            count_unmatched(ranks, group->first, group->ranks == 1 ? calls->history.added : 0);
    vector_free(&groups);
}

void divide_imported(const struct ranks *ranks)
{
    vector_each (&ranks->communicators, const struct communicator, communicator)
        if (!communicator->size && !communicator->name && communicator->count > 1 &&
            !communicator->repeats_a_rank &&
            communicator->ranks->member->numbering == NUMBERING_BY_ORDER)
            divide(ranks, communicator);
}

/* Sequence numbers that were in a trace need no renumbering, but a rank that has them cannot be
 * matched with one whose collectives were counted from the start of its trace. */
static void renumber_rank(const struct ranks *ranks, const struct rank *rank,
                          const struct rank *first)
{
    if (rank->member->numbering == NUMBERING_IMPORTED &&
        first->member->numbering == NUMBERING_IMPORTED)
        return;

    struct couple couple = couple_of(ranks, rank, first, true);
    run_together(&couple);
    rank_each_sequence (rank, each) {
        struct collective_sequence *calls = (struct collective_sequence *)each;
        if (!calls->history.added)
            continue;
        count_unmatched(ranks, rank, pair(&couple, calls, &calls->shifts));
        apply(calls, ranks->operations->history_length);
    }
}

void renumber_imported(const struct ranks *ranks)
{
    vector_each (&ranks->communicators, const struct communicator, communicator)
        communicator_each (communicator, rank)
            if (rank != communicator->ranks && !communicator->repeats_a_rank &&
                rank->member->numbering != NUMBERING_RECORDED)
                renumber_rank(ranks, rank, communicator->ranks);

    vector_each (&ranks->all, const struct rank, rank) {
        if (rank->process->import.unmatched_collectives) {
            log_warning(
                "%s: some of its collectives could not be matched with other ranks' by size "
                "and time, so no straggler or wait is looked for in them",
                rank->process->file);
            return;
        }
    }
}
