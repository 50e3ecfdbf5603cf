/* Lets several polling threads pass batches down the chain of sinks at once.
 *
 * Nearly all of a batch's time goes into the statistics, so each extra thread adds to a shard of
 * its own. Each other sink says what locking it needs for a batch, and the strictest wins. */
#ifndef RUNTIME_SHARED_CHAIN_H
#define RUNTIME_SHARED_CHAIN_H

#include "analysis/statistics/statistics.h"
#include "source/crew.h"

struct shared_chain {
    struct crew *crew;
    struct sink *first;
    struct statistics *statistics; /* the main statistics, which are one of the chain's sinks */
    pthread_mutex_t lock;

    struct chain_entry {
        struct sink sink;
        struct shared_chain *chain;
        struct statistics *statistics; /* NULL until it has a shard */
    } entries[CREW_MAX_THREADS];
};

/* Gives the crew its sinks. */
void shared_chain_init(struct shared_chain *chain, struct crew *crew, struct sink *first,
                       struct statistics *statistics);
void shared_chain_free(struct shared_chain *chain);

#endif
