/* The CUPTI source, which gets CUDA's calls from callbacks and GPU work from activity records. */
#ifndef SOURCE_CUPTI_CUPTI_H
#define SOURCE_CUPTI_CUPTI_H

#include "base/status.h"
#include "source/cupti/api.h"

/* Each does nothing if it has been done already. cupti_start may be called from inside cuInit. */
gt_status cupti_start(void);
void cupti_stop(void);

/* For `gputap doctor`: the first finds the library, and the second starts and stops it. */
gt_status cupti_load(void);
gt_status cupti_try(void);
extern uint32_t cupti_version; /* set by cupti_load */

/* Returns 12080 for a driver of CUDA 12.8, or 0 if none is loaded or it does not say. */
int cupti_driver_version(void);

/* Keeps CUPTI from being called in a forked child, in which CUDA cannot be used. */
void cupti_forget(void);

/* What follows is for the source's own files. */

/* cupti.c: takes the buffers whose work has all ended or, if forced, every buffer. */
void cupti_flush(bool forced);

/* calls.c */
cupti_callback cupti_take_callback;
void cupti_calls_start(void);
bool cupti_calls_want(int domain, uint32_t which, const char *name);

/* Returns the id of the outermost call that was under way during the call with this id. */
uint32_t cupti_outer_call(uint32_t id);

/* records.c */
void cupti_take_record(const void *record);

enum { CUPTI_MAX_CALLS = 2048 }; /* the limit on callback ids in one domain */

#endif
