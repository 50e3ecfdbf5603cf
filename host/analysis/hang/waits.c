/* Finding the operations that ranks have waited long in. */
#include "analysis/hang/waits.h"

#include <inttypes.h>

bool stuck_needs(struct stuck stuck, const struct rank *other)
{
    return other != stuck.rank && (!stuck.strand->function->counterpart ||
                                   (int64_t)other->member->key.rank == stuck.strand->key.peer);
}

const struct history_entry *stuck_entry_on(const struct ranks *ranks, struct stuck stuck,
                                           const struct rank *other)
{
    return strand_find(rank_match(ranks, other, stuck.rank, stuck.strand), stuck.entry->sequence);
}

/* A rank that has lost count of its sends and receives may have entered any. */
bool stuck_was_entered_by(const struct ranks *ranks, struct stuck stuck, const struct rank *other)
{
    const struct strand *strand = rank_match(ranks, other, stuck.rank, stuck.strand);
    return strand_has_entered(strand, stuck.entry->sequence) || (strand && strand->has_unnumbered);
}

enum presence stuck_presence(const struct ranks *ranks, struct stuck stuck,
                             const struct rank *other)
{
    if (!stuck_was_entered_by(ranks, stuck, other))
        return PRESENCE_NONE;

    const struct strand *strand = rank_match(ranks, other, stuck.rank, stuck.strand);
    const struct history_entry *entry = strand_find(strand, stuck.entry->sequence);
    if (!entry || history_find(&strand->history, entry->sequence))
        return PRESENCE_PAST;
    return entry->duration_ns < 0 ? PRESENCE_QUEUED : PRESENCE_INSIDE;
}

/* It looks finished, though some rank never entered it. */
struct stuck stuck_until_abort(const struct ranks *ranks, const struct communicator *communicator,
                               const struct rank *rank, const struct strand *strand)
{
    struct stuck last = {rank, strand, history_find(&strand->history, strand->history.highest)};
    if (last.entry && last.entry->duration_ns >= ranks->long_wait_ns)
        communicator_each (communicator, other)
            if (stuck_needs(last, other) && !stuck_was_entered_by(ranks, last, other))
                return last;
    return (struct stuck){0};
}

struct stuck stuck_on_rank(const struct ranks *ranks, const struct communicator *communicator,
                           const struct rank *rank)
{
    struct stuck longest = {0};
    float longest_ns = ranks->long_wait_ns;

    /* An imported trace ends when its profiler was stopped, which differs from rank to rank. */
    if (rank->member->numbering != NUMBERING_RECORDED)
        return longest;

    rank_each_sequence (rank, strand) {
        struct stuck last = stuck_until_abort(ranks, communicator, rank, strand);
        if (last.rank && last.entry->duration_ns >= longest_ns) {
            longest = last;
            longest_ns = last.entry->duration_ns;
        }

        vector_each (&strand->open, const struct history_entry, entry) {
            if (entry->duration_ns >= longest_ns) {
                longest = (struct stuck){rank, strand, entry};
                longest_ns = entry->duration_ns;
            }
        }
    }
    return longest;
}

struct vote {
    struct vote_key {
        const char *name;
        uint64_t sequence;
        int64_t peer;
    } key;
    size_t count;
    struct stuck longest;
};

struct stuck stuck_on_most(const struct ranks *ranks, const struct communicator *communicator,
                           size_t *count)
{
    struct table votes = {0};
    struct vote best = {0};

    communicator_each (communicator, rank) {
        struct stuck stuck = stuck_on_rank(ranks, communicator, rank);
        if (!stuck.rank)
            continue;

        struct vote_key key = {stuck.strand->key.name, stuck.entry->sequence,
                               stuck.strand->key.peer};
        struct vote *vote = table_row(&votes, table_intern(&votes, &key, sizeof key, sizeof *vote));
        if (vote &&
            (vote->count++ == 0 || stuck.entry->duration_ns > vote->longest.entry->duration_ns))
            vote->longest = stuck;
        if (vote && (vote->count > best.count ||
                     (vote->count == best.count && vote->key.name == best.key.name)))
            best = *vote;
    }

    table_free(&votes);
    *count = best.count;
    return best.longest;
}

struct phrase operation_name(const struct strand *strand, uint64_t sequence)
{
    return phrase_of("%.100s number %" PRIu64, strand->key.name, sequence - 1);
}
