/* The copier: it follows a kernel's beat by copying device memory out, as a poller would have to if
 * the pool lay there. It runs in a thread, in a thread with a context of its own, or in a process.
 */
#ifndef BENCH_GPU_COPIER_COPIER_H
#define BENCH_GPU_COPIER_COPIER_H

#include <cuda_runtime_api.h>
#include <stdatomic.h>

#include "kernels.h"

enum copier_place { IN_THREAD, IN_CONTEXT, IN_PROCESS, COPIER_PLACES };
enum copier_order { ORDER_NONE, ORDER_REST, ORDER_FOLLOW, ORDER_TIME_TRANSFER };
enum transfer_kind { TRANSFER_OUT, TRANSFER_IN, TRANSFER_CLEAR };

enum { COPIER_RUNS = 64, TRANSFER_SAMPLES = 7, TRANSFER_MAX_BYTES = 16 << 20 };

struct transfer {
    enum transfer_kind kind;
    size_t bytes;
};

/* In memory that the program shares with the copier. The plain fields pass from one to the other
 * with an order, or with its being obeyed. */
struct copier {
    enum copier_place place;
    struct pulse *pulse; /* the program's address for it */
    cudaIpcMemHandle_t handle;
    struct transfer transfer;
    int64_t transfer_ns[TRANSFER_SAMPLES];

    _Atomic enum copier_order order;
    _Atomic enum copier_order obeyed;
    _Atomic gt_u64 newest_beat;
    _Atomic gt_u64 longest_gap_ns[COPIER_RUNS]; /* between two beats that it saw */
    _Atomic cudaError_t error;                  /* the latest */
};

/* Call it before any other use of CUDA, since it may fork. The copier starts at rest, and ends with
 * the program. */
struct copier *copier_start(enum copier_place place);

/* Returns once the copier has acted on the order, which must differ from the one before. A copier
 * that does not answer ends the process. */
void copier_order(struct copier *copier, enum copier_order order);

/* Waits up to `limit_ns` for the copier to see that beat or a later one, and says whether it did.
 */
bool copier_await(const struct copier *copier, gt_u64 beat, int64_t limit_ns);

#endif
