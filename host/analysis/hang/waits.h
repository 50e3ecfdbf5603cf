/* Which operation a rank is stuck in, for the rules on hangs and mismatches. */
#ifndef ANALYSIS_HANG_WAITS_H
#define ANALYSIS_HANG_WAITS_H

#include "analysis/collectives/ranks.h"

struct stuck {
    const struct rank *rank; /* NULL if there is none */
    const struct strand *strand;
    const struct history_entry *entry;
};

struct stuck stuck_on_rank(const struct ranks *ranks, const struct communicator *communicator,
                           const struct rank *rank);

/* The strand's last operation, if that was a long wait which only an abort can have ended. */
struct stuck stuck_until_abort(const struct ranks *ranks, const struct communicator *communicator,
                               const struct rank *rank, const struct strand *strand);

/* The operation that most of the communicator's ranks are stuck in, with the longest wait in it. */
struct stuck stuck_on_most(const struct ranks *ranks, const struct communicator *communicator,
                           size_t *count);

/* Whether `other` takes part in the operation: all do, but in a send or receive. */
bool stuck_needs(struct stuck stuck, const struct rank *other);

/* The other rank's entry for the same operation, or NULL. */
const struct history_entry *stuck_entry_on(const struct ranks *ranks, struct stuck stuck,
                                           const struct rank *other);
bool stuck_was_entered_by(const struct ranks *ranks, struct stuck stuck, const struct rank *other);

enum presence { PRESENCE_NONE, PRESENCE_QUEUED, PRESENCE_INSIDE, PRESENCE_PAST };

enum presence stuck_presence(const struct ranks *ranks, struct stuck stuck,
                             const struct rank *other);

/* "AllReduce number 7". */
struct phrase operation_name(const struct strand *strand, uint64_t sequence);

#endif
