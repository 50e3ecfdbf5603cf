/* The pipeline is one session of tracing: its sources, its sinks and the polling thread. */
#ifndef RUNTIME_PIPELINE_H
#define RUNTIME_PIPELINE_H

#include <gputap/gputap.h>

#include "analysis/collectives/operations.h"
#include "analysis/join/joins.h"
#include "analysis/join/messages.h"
#include "analysis/passes/passes.h"
#include "analysis/timeline/type_time.h"
#include "export/nccl_dump/nccl_dump.h"
#include "gtap/recorder.h"
#include "monitor/health/state.h"
#include "monitor/regions/overlap.h"
#include "monitor/watchdog.h"
#include "source/crew.h"
#include "source/poller.h"
#include "source/thread/threads.h"

/* Lets several polling threads pass batches down the chain of sinks at once.
 *
 * Nearly all of a batch's time goes into the statistics, so each extra thread adds to a shard of
 * its own. Each other sink says what locking it needs for a batch, and the strictest wins. */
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

/* Once it runs, only the polling thread may touch it: use poller_call. */
struct pipeline {
    struct poller poller;
    struct crew crew;
    struct shared_chain shared_chain;
    struct catalog catalog;
    uint32_t process;
    struct process identity; /* a copy as it was at the start, which any thread may read */
    bool paused;
    uint64_t clears; /* calls of gt_clear */

    struct host_threads host_threads;

    /* The chain of sinks, in order. */
    struct messages messages;
    struct joins joins;
    struct recorder recorder;
    struct operations operations;
    struct traffic traffic;
    struct excerpts excerpts;
    struct type_time type_time;
    struct overlap overlap;
    struct watchdog watchdog;
    struct statistics statistics;
    struct nccl_dump *nccl_dump; /* or NULL */
    bool recording;
    bool watching;

    struct vector open_spans;
    struct vector open_operations;
    struct vector left_open; /* spans that were open when their taps closed, with their ages then */
    int64_t next_checkpoint_ns;
    int64_t next_count_of_threads_ns;
};

gt_status pipeline_start(const struct gt_config *settings, const char *settings_text,
                         struct pipeline **out);

/* The taps must have been closed. */
void pipeline_stop(struct pipeline *pipeline);

/* Like poller_call, for a function that reads the statistics. Spans that the statistics have
 * buffered are added first, a few at a time, so that the lanes are drained in between. */
void pipeline_call_flushed(struct pipeline *pipeline, void (*call)(void *), void *argument);

/* The functions below run on the polling thread. The first emits ended operations at once, without
 * waiting for their late spans. */
void pipeline_finish_joins(struct pipeline *pipeline);
void pipeline_list_open(struct pipeline *pipeline);
void pipeline_dump(struct pipeline *pipeline, const char *reason);
void pipeline_checkpoint(struct pipeline *pipeline, bool whole);
/* Emits everything that is still waiting for more records, and writes a checkpoint. */
void pipeline_conclude(struct pipeline *pipeline);

/* Like snapshot_copy, and also copies all of `parts` except the cells. */
gt_snapshot *pipeline_copy(struct pipeline *pipeline, const struct thresholds *thresholds,
                           unsigned parts);

#endif
