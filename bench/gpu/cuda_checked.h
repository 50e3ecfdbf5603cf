/* CUDA's runtime for the benchmarks that are written in C, where an error ends the process. */
#ifndef BENCH_GPU_CUDA_CHECKED_H
#define BENCH_GPU_CUDA_CHECKED_H

#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "base/status.h"

#define CUDA_CHECK(call) cuda_check(call, #call)

static inline void cuda_check(cudaError_t error, const char *call)
{
    if (error != cudaSuccess) {
        log_warning("%s: %s", call, cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

#endif
