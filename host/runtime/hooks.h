/* The sources that the program's own calls drive, NVTX, HIP and MPI, and whether each is on. */
#ifndef RUNTIME_HOOKS_H
#define RUNTIME_HOOKS_H

#include "runtime/sources.h"
#include "source/hip/call.h"
#include "source/nvtx/api.h"

/* For sources_start and sources_stop. */
void hooks_start(unsigned sources);
void hooks_stop(void);

/* What the injected and preloaded libraries call. None of them starts a trace. */

/* Whether `gputap run` or gt_init asked for the source. */
GT_API bool gt_private_wants(enum source_id source);

GT_API bool gt_private_start_nvtx(nvtx_get_exports *get_exports);

/* NULL if the caller's struct hip_call is of another version. */
GT_API const struct hip_tracer *gt_private_hip_tracer(size_t call_size);

#endif
