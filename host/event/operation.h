/* An operation: a collective or a transfer, joined with everything that was done for it. Unlike
 * events, operations are never sampled, since ranks are matched by them. */
#ifndef EVENT_OPERATION_H
#define EVENT_OPERATION_H

#include "event/batch.h"

/* Whose clock gave an operation's duration. Traces store these numbers. */
enum timing {
    TIMING_NONE, /* of an open operation: it is queued, but has not started */
    TIMING_HOST,
    TIMING_PROXY, /* NCCL's thread, as it saw the GPU start and end */
    TIMING_DEVICE,
    TIMINGS
};

enum wait { WAIT_GPU, WAIT_PEER, WAIT_NETWORK, WAITS };

enum { OPERATION_MAX_PARTS = 4096 };

/* The sum of an operation's spans of one site on one channel. */
struct part {
    uint32_t channel;
    uint32_t site; /* NONE for the channel's own time, from its first start to its last end */
    uint64_t count;
    int64_t total_ns;
    int64_t stall_ns; /* of waits for a transfer: the time that they overlapped it */
};

struct operation {
    uint32_t site;
    uint32_t process;
    uint32_t member; /* NONE for a transfer */
    int32_t peer;    /* the other rank of a pair, or the root, or -1 */
    uint64_t id;
    uint64_t sequence; /* its number in its communicator + 1; 0 if it cannot be matched */

    const char *datatype; /* interned in the catalog, or NULL */
    uint64_t count;
    uint64_t bytes; /* the size of this rank's own data */

    bool failed; /* traces do not store this */
    enum timing timing;
    int64_t start_ns;
    int64_t duration_ns; /* of an open one, its age */

    /* These are -1 where they were not measured. */
    int64_t queued_ns;
    int64_t launch_ns;
    int64_t waits_ns[WAITS];
    uint64_t network_steps;

    /* Operations of one function that ran at once in a kernel are a batch, and divide its time. */
    uint64_t batch_place; /* from 1, or 0 if it ran alone */
    int64_t share_ns;

    const struct part *parts;
    size_t part_count;
};

#define OPERATION_UNMEASURED .queued_ns = -1, .launch_ns = -1, .waits_ns = {-1, -1, -1}

/* Returns the time that an operation adds to a total. */
static inline int64_t operation_counted_ns(const struct operation *operation)
{
    return operation->batch_place ? operation->share_ns : operation->duration_ns;
}

/* What is known of a collective function, such as AllReduce, from its name. */
struct function {
    const char *name;
    const char *counterpart; /* of one end of a pair: the other's name */
    bool synchronizes;       /* no rank can finish before all have started */
    bool from_each_rank;     /* the whole size is one rank's bytes times the ranks */

    /* Bytes on a rank's link for each byte of the whole, as nccl-tests reckons them, are
     * `bus_whole` + `bus_shares` * (ranks - 1) / ranks. */
    uint8_t bus_whole;
    uint8_t bus_shares;
};

/* Ignores case. For an unknown name, returns a row whose fields are all zero. */
const struct function *function_named(const char *name);

static inline uint64_t operation_whole_bytes(const struct operation *operation,
                                             const struct function *function, uint32_t ranks)
{
    return operation->bytes * (function->from_each_rank ? ranks : 1);
}

/* Keeps an operation's end within EVENT_TIME_LIMIT_NS, even if its duration was kept as a float. */
#define OPERATION_LIMIT_NS (EVENT_TIME_LIMIT_NS / 2)

static inline bool operation_is_in_range(const struct operation *operation)
{
    return operation->start_ns >= -OPERATION_LIMIT_NS &&
           operation->start_ns <= OPERATION_LIMIT_NS &&
           operation->duration_ns <= OPERATION_LIMIT_NS;
}

/* Functions' names, to search for within other names, so each comes before any that it contains.
 * NCCL names its kernels after the first KERNEL_FUNCTION_WORDS. */
enum { KERNEL_FUNCTION_WORDS = 7, FUNCTION_WORDS = 12 };
extern const char *const function_words[FUNCTION_WORDS];

#endif
