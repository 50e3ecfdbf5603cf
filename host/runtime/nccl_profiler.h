/* What the NCCL plugin's library takes from libgputap, so that the process has one runtime. It is
 * private: the two are built and installed together. */
#ifndef RUNTIME_NCCL_PROFILER_H
#define RUNTIME_NCCL_PROFILER_H

#include <gputap/host/types.h>

#include "source/nccl/interface.h"

GT_API void gt_private_nccl_profiler(struct nccl_profiler *profiler, int version);

#define NCCL_MASK_VARIABLE "NCCL_PROFILE_EVENT_MASK"

#endif
