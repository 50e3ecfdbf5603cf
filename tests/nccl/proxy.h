/* The events of NCCL's proxy thread. The caller decides when each comes. */
#ifndef TESTS_NCCL_PROXY_H
#define TESTS_NCCL_PROXY_H

#include "nccl/enqueue.h"

enum { MAX_OPEN_STEPS = 8, STEP_BYTES = 65536 };

/* A network step begins three waits in turn, and then ends. */
enum { STEP_WAITS = 3, STEP_STAGES = STEP_WAITS + 1 };

/* A ProxyOp: one direction of one channel. */
struct transfer {
    bool is_send;
    void *handle;
    void *steps[MAX_OPEN_STEPS];
    void *requests[MAX_OPEN_STEPS];
};

/* The proxy's control events: it sleeps until there is work, and then appends that work. */
void *proxy_sleep(struct communicator *communicator);
void proxy_wake(struct communicator *communicator, void *sleep, int appended);

void *channel_start(struct communicator *communicator, void *task, int channel, uint64_t timer);
void channel_stop(const struct communicator *communicator, void *handle, uint64_t timer);

struct transfer transfer_start(struct communicator *communicator, void *task,
                               const struct proxy_op *operation);
void transfer_advance(struct communicator *communicator, struct transfer *transfer, int step,
                      int stage);

#endif
