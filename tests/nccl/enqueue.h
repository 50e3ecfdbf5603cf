/* The events of the thread that calls NCCL. */
#ifndef TESTS_NCCL_ENQUEUE_H
#define TESTS_NCCL_ENQUEUE_H

#include "nccl/host.h"

enum { MAX_CHANNELS = 256 };

/* Both have NCCL's numbers, which version 1 passes instead of names. */
enum function {
    BROADCAST,
    REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    ALL_REDUCE,
    SEND_RECV,
    SEND,
    RECV,
    FUNCTIONS
};
enum { FLOAT32 = 7, DATATYPES = 10 };

extern const char *const function_names[FUNCTIONS];
extern const char *const datatype_names[DATATYPES];

/* One collective, Send or Recv. */
struct task {
    enum function function;
    uint64_t sequence;
    size_t count;
    int datatype;
    int root_or_peer;
    int channels;
    void *handle;
};

/* Enqueues a group of one or two tasks as one kernel, and sets their handles. */
void enqueue_kernel(struct communicator *communicator, struct task *tasks, int task_count);

/* A collective that runs on the copy engines has no kernel, and nothing for the proxy to do. */
void enqueue_copies(struct communicator *communicator, const struct task *task);

/* Fills in a Coll or a P2p. Before version 5 the group is its parent, and later the call. */
void describe_task(struct descriptor *descriptor, const struct communicator *communicator,
                   const struct task *task, void *call, void *group);

#endif
