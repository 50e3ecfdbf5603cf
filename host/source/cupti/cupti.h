/* The CUPTI source: CUDA's calls from callbacks, and the GPU's work from activity records. */
#ifndef SOURCE_CUPTI_CUPTI_H
#define SOURCE_CUPTI_CUPTI_H

#include "base/status.h"
#include "source/cupti/api.h"

/* Both do nothing if it is so already. Starting may be called from inside cuInit. */
gt_status cupti_start(void);
void cupti_stop(void);

/* For `gputap doctor`: finding the library, and then starting and stopping with no trace. */
gt_status cupti_load(uint32_t *found_version);
gt_status cupti_try(void);

/* For a forked child, in which CUDA cannot be used. */
void cupti_forget(void);

/* The rest is for the source's own files. */

/* cupti.c: hands over the buffers whose work has all ended. */
void cupti_flush(void);

/* calls.c */
cupti_callback cupti_take_callback;
void cupti_calls_start(void);
bool cupti_calls_want(int domain, uint32_t which, const char *name);

/* The id of the outermost call that was under way during this one. */
uint32_t cupti_outer_call(uint32_t id);

/* records.c */
void cupti_take_record(const void *record, uint32_t version);

enum { CUPTI_MAX_CALLS = 2048 }; /* in a domain */

#endif
