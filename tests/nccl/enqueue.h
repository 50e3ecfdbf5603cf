/* The events of the thread that calls NCCL. */
#ifndef TESTS_NCCL_ENQUEUE_H
#define TESTS_NCCL_ENQUEUE_H

#include "nccl/host.h"

enum { MAX_CHANNELS = 256, MAX_GROUP = 16 };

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

/* What a group of calls leaves for its kernel's launch, or for each replay of its graph. */
struct calls {
    bool is_captured, is_symmetric;
    void *stream;
    void *handles[MAX_GROUP];
    int masks[MAX_GROUP]; /* as each call read it */
    void *group;          /* which is still open */
};

/* The two halves of enqueue_kernel. The second sets the tasks' handles. */
void call_group(struct communicator *communicator, const struct task *tasks, int task_count,
                struct calls *calls);
void tell_tasks(struct communicator *communicator, struct task *tasks, int task_count,
                const struct calls *calls);

/* Enqueues a group of tasks as one kernel, and sets their handles. */
void enqueue_kernel(struct communicator *communicator, struct task *tasks, int task_count);

/* A collective that runs on the copy engines has no kernel, and nothing for the proxy to do. `copy`
 * may be NULL, or else gives the stream its work. */
void enqueue_copies(struct communicator *communicator, const struct task *task, struct calls *calls,
                    void (*copy)(void));

#endif
