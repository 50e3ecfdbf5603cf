/* One rank's persistent kernel: a thread and a lane for each channel. */
#ifndef ALLREDUCE_CHANNELS_H
#define ALLREDUCE_CHANNELS_H

#include <pthread.h>

#include "allreduce_ring.h"
#include "options.h"

struct channel {
    struct channels *all;
    struct ring ring;
    pthread_t thread;
    bool right; /* in the latest round */
    float inputs[MAX_RANKS * CHUNK];
    float data[MAX_RANKS * CHUNK];
};

struct channels {
    const struct options *options;
    gt_tap *tap;

    /* The threads and the caller meet here before and after each round, so no lock is needed. */
    pthread_barrier_t barrier;
    struct control control;
    gt_u64 request;

    struct channel each[MAX_CHANNELS];
};

/* `mine` and `next` are this rank's and the next one's endpoints, one for each channel. After a
 * failure, the process must end. */
bool channels_start(struct channels *channels, const struct options *options, int rank, int ranks,
                    struct endpoint *mine, struct endpoint *next);

/* Runs the next all-reduce, with its spans tagged as `operation`. Returns whether each sum is
 * right. */
bool channels_reduce(struct channels *channels, uint64_t operation);

void channels_stop(struct channels *channels);

void sleep_ms(int ms);

#endif
