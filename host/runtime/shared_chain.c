/* Passes batches down the chain of sinks from several polling threads at once. */
#include "runtime/pipeline.h"

#include "analysis/statistics/shards.h"

static enum sharing strictest_sharing(const struct shared_chain *chain, const struct batch *batch)
{
    enum sharing strictest = SHARING_FREE;
    for (struct sink *sink = chain->first; sink; sink = sink->next) {
        if (sink->events && sink != &chain->statistics->sink) {
            enum sharing sharing = sink->sharing ? sink->sharing(sink, batch) : SHARING_LOCKED;
            strictest = MIN(strictest, sharing);
        }
    }
    return strictest;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct chain_entry *entry = CONTAINER_OF(sink, struct chain_entry, sink);
    struct shared_chain *chain = entry->chain;
    enum sharing sharing = strictest_sharing(chain, batch);
    if (!entry->statistics || sharing == SHARING_NONE ||
        !statistics_shard_accepts(entry->statistics, batch)) {
        crew_begin_exclusive(chain->crew);
        if (!entry->statistics)
            entry->statistics = statistics_add_shard(chain->statistics);
        sink_events(chain->first, batch);
        crew_end_exclusive(chain->crew);
        return;
    }

    if (sharing == SHARING_LOCKED)
        pthread_mutex_lock(&chain->lock);
    sink_events_except(chain->first, &chain->statistics->sink, batch);
    if (sharing == SHARING_LOCKED)
        pthread_mutex_unlock(&chain->lock);
    entry->statistics->sink.events(&entry->statistics->sink, batch);
}

void shared_chain_init(struct shared_chain *chain, struct crew *crew, struct sink *first,
                       struct statistics *statistics)
{
    *chain = (struct shared_chain){.crew = crew, .first = first, .statistics = statistics};
    for (size_t thread = 0; thread < CREW_MAX_THREADS; thread++) {
        chain->entries[thread] = (struct chain_entry){
            {.events = take_events, .takes_columns = true}, chain, thread ? NULL : statistics};
        crew->sinks[thread] = &chain->entries[thread].sink;
    }

    /* The lock is held for less time than sleeping takes, so a thread spins for a moment first. */
    pthread_mutexattr_t spins;
    pthread_mutexattr_init(&spins);
    pthread_mutexattr_settype(&spins, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(&chain->lock, &spins);
    pthread_mutexattr_destroy(&spins);
}

void shared_chain_free(struct shared_chain *chain)
{
    pthread_mutex_destroy(&chain->lock);
}
