/* Exports the profiler plugin's symbols, which NCCL and RCCL look for. */
#include "runtime/hooks.h"

GT_API struct nccl_profiler ncclProfiler_v1, ncclProfiler_v2, ncclProfiler_v3, ncclProfiler_v4,
    ncclProfiler_v5, ncclProfiler_v6, ncclProfiler_v7, ncclProfiler_v8;

__attribute__((constructor)) static void fill(void)
{
    struct nccl_profiler *const profilers[NCCL_NEWEST_VERSION] = {
        &ncclProfiler_v1, &ncclProfiler_v2, &ncclProfiler_v3, &ncclProfiler_v4,
        &ncclProfiler_v5, &ncclProfiler_v6, &ncclProfiler_v7, &ncclProfiler_v8};

    for (int version = 1; version <= NCCL_NEWEST_VERSION; version++)
        gt_private_nccl_profiler(profilers[version - 1], version);
}
