/* Finds which collective a rank is blocked in, for the rules on hangs and mismatches. */
#ifndef ANALYSIS_HANG_WAITS_H
#define ANALYSIS_HANG_WAITS_H

#include "analysis/collectives/ranks.h"

/* One rank's wait in one collective, send or receive. */
struct rank_wait {
    const struct rank *rank; /* NULL if there is none */
    const struct collective_sequence *calls;
    const struct history_entry *entry;
};

/* Returns the rank's longest wait, if that is long enough to be a hang. */
struct rank_wait longest_wait_of(const struct ranks *ranks, const struct communicator *communicator,
                                 const struct rank *rank);

/* Returns the sequence's last call, if that was a long wait which only an abort can have ended. */
struct rank_wait wait_ended_by_abort(const struct ranks *ranks,
                                     const struct communicator *communicator,
                                     const struct rank *rank,
                                     const struct collective_sequence *calls);

/* Returns the longest wait in the collective that most ranks wait in, and how many ranks do. */
struct rank_wait commonest_wait(const struct ranks *ranks, const struct communicator *communicator,
                                size_t *count);

/* Whether `other` takes part: all ranks do in a collective, and the peer in a send or receive. */
bool wait_involves(struct rank_wait wait, const struct rank *other);

/* The other rank's entry for the same operation, or NULL. */
const struct history_entry *wait_entry_on(const struct ranks *ranks, struct rank_wait wait,
                                          const struct rank *other);
bool wait_was_entered_by(const struct ranks *ranks, struct rank_wait wait,
                         const struct rank *other);

/* How far another rank has got with the same operation. */
enum presence { PRESENCE_NONE, PRESENCE_QUEUED, PRESENCE_INSIDE, PRESENCE_PAST };

enum presence wait_presence(const struct ranks *ranks, struct rank_wait wait,
                            const struct rank *other);

/* Gives a name such as "AllReduce number 7". */
struct phrase operation_name(const struct collective_sequence *calls, uint64_t sequence);

#endif
