/* NCCL's calls into the profiler, and the records that they write to the calling thread's ring.
 *
 * The calls keep no state about events. A handle is a number that is never reused or dereferenced,
 * so a stale or foreign one is only a key that the polling thread does not find. */
#ifndef SOURCE_NCCL_CALLS_H
#define SOURCE_NCCL_CALLS_H

#include "source/nccl/interface.h"
#include "source/thread/ring.h"

enum { NCCL_RECORD = HOST_HANDLER_TYPE(1) };

/* Fills in `start`, `stop` and `state`. */
void nccl_calls_fill(struct nccl_profiler *profiler, int version);

/* The mask of the event types that are recorded, among those that NCCL sends. It is atomic. */
extern int nccl_recorded_types INTERNAL;

/* A handle is a span's id whose low bits are its type + 1, or 0 if nothing is recorded of it. */
enum { NCCL_HANDLE_TYPES = 16 };

/* The handle of an API call has these flags above its type, and its tasks' handles inherit them. So
 * they reach a graph's replays, however long after the call those come. */
enum {
    NCCL_CAPTURED = NCCL_HANDLE_TYPES,    /* the call was captured in a graph, to be run later */
    NCCL_UNTIMED = 2 * NCCL_HANDLE_TYPES, /* no event will give its times on the GPU */
    NCCL_FLAGS = NCCL_CAPTURED | NCCL_UNTIMED,
    NCCL_FLAGGED_STEP = 4 * NCCL_HANDLE_TYPES
};

static inline bool nccl_same_thread(uint64_t handle, uint64_t other)
{
    return handle >> HOST_ID_RING_SHIFT == other >> HOST_ID_RING_SHIFT;
}

static inline enum nccl_type nccl_type_of(uint64_t handle)
{
    return (enum nccl_type)((handle - 1) % NCCL_HANDLE_TYPES);
}

/* An NCCL_RECORD's `id` is the handle. `small` has the nccl_step, and above it a channel or state.
 *
 *             parent    amount                     follows
 *   start     handle    context, or GPU ticks      the struct for its type, if any
 *   state               ticks, bytes or a count
 *   stop
 *
 * The start of a channel or of a network step need not have a time. */
enum nccl_step { NCCL_START, NCCL_STATE, NCCL_STOP };
enum { NCCL_STEP_BITS = 8 };

/* The states of a copy-engine collective, which copies.c writes. The record's time is when the
 * collective started on the GPU, and its amount is the duration. */
enum nccl_copy_state { COPY_RUNNING, COPY_ENDED, COPY_UNREADABLE };

struct nccl_function {
    char name[24];
};

/* Describes a collective, a send or a receive. */
struct nccl_task {
    struct nccl_function function;
    char datatype[24];
    char algorithm[16];
    char protocol[8];
    uint64_t comm_hash; /* only up to version 3, as is the rank */
    uint64_t sequence;
    uint64_t count;
    int32_t rank;
    int32_t peer;
    uint8_t channels;
    bool is_symmetric;
};

struct nccl_net_work {
    int64_t plugin;
    uint64_t bytes;
};

#endif
