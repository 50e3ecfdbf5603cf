/* Finds the collectives in which ranks have waited long, and whether other ranks entered them. */
#include "analysis/hang/waits.h"

#include <inttypes.h>

bool wait_involves(struct rank_wait wait, const struct rank *other)
{
    return other != wait.rank && (!wait.calls->function->counterpart ||
                                  (int64_t)other->member->key.rank == wait.calls->key.peer);
}

const struct history_entry *wait_entry_on(const struct ranks *ranks, struct rank_wait wait,
                                          const struct rank *other)
{
    return sequence_find(rank_match(ranks, other, wait.rank, wait.calls), wait.entry->sequence);
}

/* A rank that has lost count of its sends and receives may have entered any. */
bool wait_was_entered_by(const struct ranks *ranks, struct rank_wait wait, const struct rank *other)
{
    const struct collective_sequence *calls = rank_match(ranks, other, wait.rank, wait.calls);
    return sequence_has_entered(calls, wait.entry->sequence) || (calls && calls->has_unnumbered);
}

enum presence wait_presence(const struct ranks *ranks, struct rank_wait wait,
                            const struct rank *other)
{
    if (!wait_was_entered_by(ranks, wait, other))
        return PRESENCE_NONE;

    const struct collective_sequence *calls = rank_match(ranks, other, wait.rank, wait.calls);
    const struct history_entry *entry = sequence_find(calls, wait.entry->sequence);
    if (!entry || history_find(&calls->history, entry->sequence))
        return PRESENCE_PAST;
    return entry->duration_ns < 0 ? PRESENCE_QUEUED : PRESENCE_INSIDE;
}

/* An aborted operation looks finished, but some rank that it needs never entered it. */
struct rank_wait wait_ended_by_abort(const struct ranks *ranks,
                                     const struct communicator *communicator,
                                     const struct rank *rank,
                                     const struct collective_sequence *calls)
{
    struct rank_wait last = {rank, calls, history_find(&calls->history, calls->history.highest)};
    if (last.entry && last.entry->duration_ns >= ranks->long_wait_ns)
        communicator_each (communicator, other)
            if (wait_involves(last, other) && !wait_was_entered_by(ranks, last, other))
                return last;
    return (struct rank_wait){0};
}

static void keep_longer(const struct ranks *ranks, struct rank_wait *longest, struct rank_wait wait)
{
    float min_ns = longest->rank ? longest->entry->duration_ns : ranks->long_wait_ns;
    if (wait.rank && wait.entry->duration_ns >= min_ns)
        *longest = wait;
}

struct rank_wait longest_wait_of(const struct ranks *ranks, const struct communicator *communicator,
                                 const struct rank *rank)
{
    struct rank_wait longest = {0};

    /* An imported trace ends when its profiler was stopped, which differs from rank to rank. */
    if (rank->member->numbering != NUMBERING_RECORDED)
        return longest;

    rank_each_sequence (rank, calls) {
        keep_longer(ranks, &longest, wait_ended_by_abort(ranks, communicator, rank, calls));
        vector_each (&calls->open, const struct history_entry, entry)
            keep_longer(ranks, &longest, (struct rank_wait){rank, calls, entry});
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
    struct rank_wait longest;
};

struct rank_wait commonest_wait(const struct ranks *ranks, const struct communicator *communicator,
                                size_t *count)
{
    struct table votes = {0};
    struct vote best = {0};

    communicator_each (communicator, rank) {
        struct rank_wait wait = longest_wait_of(ranks, communicator, rank);
        if (!wait.rank)
            continue;

        struct vote_key key = {wait.calls->key.name, wait.entry->sequence, wait.calls->key.peer};
        struct vote *vote = table_put(&votes, &key, struct vote);
        if (vote &&
            (vote->count++ == 0 || wait.entry->duration_ns > vote->longest.entry->duration_ns))
            vote->longest = wait;
        if (vote && (vote->count > best.count ||
                     (vote->count == best.count && vote->key.name == best.key.name)))
            best = *vote;
    }

    table_free(&votes);
    *count = best.count;
    return best.longest;
}

struct phrase operation_name(const struct collective_sequence *calls, uint64_t sequence)
{
    return phrase_of("%.100s number %" PRIu64, calls->key.name, sequence - 1);
}
