/* CUTLASS's persistent, warp-specialised GEMM for Hopper in each way of tracing it, behind C
 * functions. An error ends the process. */
#ifndef BENCH_GPU_GEMM_KERNELS_H
#define BENCH_GPU_GEMM_KERNELS_H

#include <gputap/gputap.h>

#ifdef __cplusplus
extern "C" {
#endif

enum gemm_mode {
    GEMM_UNTRACED,
    GEMM_BY_TILE,
    GEMM_BY_STEP,
    GEMM_ACCUMULATED,
    GEMM_FLOOR_BY_TILE,
    GEMM_FLOOR_BY_STEP,
    GEMM_MODES
};

enum gemm_site {
    GEMM_SITE_LOAD,
    GEMM_SITE_WAIT_FOR_ROOM,
    GEMM_SITE_MULTIPLY,
    GEMM_SITE_WAIT_FOR_OPERANDS,
    GEMM_SITE_EPILOGUE,
    GEMM_SITES
};

enum gemm_role { GEMM_PRODUCER, GEMM_CONSUMER, GEMM_ROLES };

enum { GEMM_TILE_M = 128, GEMM_TILE_N = 256, GEMM_TILE_K = 64 };

/* A block's first warp group is its producer. Each warp group has one writer. */
enum { GEMM_GROUP_THREADS = 128, GEMM_CONSUMERS = 2, GEMM_BLOCK_WRITERS = 1 + GEMM_CONSUMERS };

/* D = A times the transpose of B. All three are square, row-major, bfloat16 and in device memory.
 */
struct gemm_problem {
    int size;
    const uint16_t *a;
    const uint16_t *b;
    uint16_t *d;
    uint32_t sm_count;
};

/* Returns the seconds that one of `launches` products takes. One more goes before them untimed, so
 * that the GPU is busy while they are queued. `target` is a tap, or the floor's buffer. */
double gemm_time(const struct gemm_problem *problem, enum gemm_mode mode, gt_device target,
                 int launches);

#ifdef __cplusplus
}
#endif

#endif
