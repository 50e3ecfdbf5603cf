/* What a replay did in one communicator: the truth that the tests hold a report against. */
#ifndef TESTS_NCCL_LEDGER_H
#define TESTS_NCCL_LEDGER_H

#include "nccl/proxy.h"

/* A plugin reads the host's clock somewhere inside a callback, so the clock is read on both sides.
 */
struct bracket {
    int64_t before_ns, after_ns;
};

/* All are sums over the function's calls. */
struct account {
    uint64_t count, steps;
    int64_t gpu_ns, gpu_start_ns;
    int64_t channel_ns[MAX_CHANNELS];
    struct bracket enqueue; /* the only field that the calling thread adds to, for a kernel */
    struct bracket first_start, last_stop;
    struct bracket stages[2][STEP_STAGES]; /* by whether it is a send */
};

struct ledger {
    struct account accounts[FUNCTIONS];
    uint64_t init_allocations, caller_allocations, proxy_allocations;
};

/* One line of JSON. */
void ledger_print(const struct ledger *ledger, const struct communicator *communicator,
                  int channels);

#endif
