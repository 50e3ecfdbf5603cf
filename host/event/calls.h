/* Classifies CUDA's and HIP's API calls by their names. */
#ifndef EVENT_CALLS_H
#define EVENT_CALLS_H

#include <gputap/host/span.h>

#include "event/catalog.h"

/* A call's id is not 0, and is below this, where host spans' own ids start. */
#define CALL_ID_LIMIT (UINT64_C(1) << 40)

/* The source of the log entry which says that a call has reported a kernel's fault. */
#define GPU_FAULT_SOURCE "gputap.gpu_fault"

/* Returns GT_OPERATION_USER for a call that starts no work and waits for none. */
gt_operation_type call_type(const char *name);

/* Whether a span in this category is a call of a GPU runtime or driver. */
bool is_api_call_category(const char *category);

/* Whether the call can wait for the GPU. `work_name` is the kernel or copy it started, if any. */
bool call_may_block(const char *name, const char *work_name);

#endif
