/* What the plugins and the preloaded library call in libgputap, so that a process has only one
 * runtime. These functions are private: the libraries are built and installed together. */
#ifndef RUNTIME_HOOKS_H
#define RUNTIME_HOOKS_H

#include "source/cupti/api.h"
#include "source/hip/call.h"
#include "source/nccl/interface.h"
#include "source/nvtx/api.h"

/* Whether `gputap run` or gt_init asked for the source of this name. */
GT_API bool gt_private_wants(const char *source);

/* Under `gputap run`, starts the process's trace if it has none. Returns whether tracing is on. */
GT_API bool gt_private_attach(void);

GT_API void gt_private_start_cupti(void);
GT_API bool gt_private_start_nvtx(nvtx_get_exports *get_exports);
GT_API void gt_private_nccl_profiler(struct nccl_profiler *profiler, int version);

/* Precedes each call of the program's to CUPTI. Returns what to call instead, or NULL. */
GT_API const struct cupti_sharing *gt_private_share_cupti(void *library, bool is_alone,
                                                          size_t sharing_size);

/* Gives the default tap to the module of a CUfunction or a CUkernel, if that asks for it. The
 * second is for when the driver may reuse handles, as it does after a module has been unloaded. */
GT_API void gt_private_prepare_function(void *function);
GT_API void gt_private_forget_functions(void);

/* Returns NULL if the caller's struct hip_call is of another version. */
GT_API const struct hip_tracer *gt_private_hip_tracer(size_t call_size);

/* Returns what rocprofiler_configure should. `caller` is an address in the SDK. */
GT_API const void *gt_private_rocprofiler_tool(uint32_t version, const void *caller);

#endif
