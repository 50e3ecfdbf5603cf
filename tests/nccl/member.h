/* This rank's part in one communicator: a calling thread, and the proxy thread that it feeds. */
#ifndef TESTS_NCCL_MEMBER_H
#define TESTS_NCCL_MEMBER_H

#include <pthread.h>
#include <semaphore.h>

#include "nccl/ledger.h"
#include "nccl/odd_calls.h"
#include "nccl/options.h"
#include "nccl/simulation.h"

/* How far the calling thread can get ahead of the proxy: with `queue_first`, and otherwise. The
 * second keeps it within the timestamps that a GPU holds, so a late proxy looks like no overrun. */
enum { QUEUED_KERNELS = 512, KERNELS_AHEAD = 28 };

struct kernel {
    struct task tasks[2];
    int task_count; /* 0 ends the proxy */
    bool never_ends;
    int64_t stamps_lag_ns;
    struct timing timing;
};

struct member {
    const struct options *options;
    struct communicator communicator;
    struct simulation simulation;
    struct ledger ledger;
    bool makes_last_call;
    int64_t origin_ns; /* the job's start, on the host's clock */
    pthread_t caller;

    struct kernel queue[QUEUED_KERNELS];
    sem_t filled, vacant;

    /* The calling thread's. */
    uint64_t sequences[FUNCTIONS], kernels, queued;
    int64_t simulated_ns, stamps_lag_ns;

    /* The proxy thread's. */
    void *channels[2][MAX_CHANNELS];
    struct transfer transfers[2 * MAX_CHANNELS];
    struct odd_calls odd_calls;
};

/* The two threads. The first calls init, starts the second, and ends after it. */
void *member_call(void *argument);
void *member_progress(void *argument);

/* Both count from the job's start. */
int64_t member_now_ns(const struct member *member);
void member_wait_until(const struct member *member, int64_t time_ns);

#endif
