/* The HIP source: calls as host spans, and their work timed by a pair of events around each. */
#ifndef SOURCE_HIP_HIP_H
#define SOURCE_HIP_HIP_H

#include "source/gpu/work.h"
#include "source/hip/call.h"

/* Around the real call. A reset has to be seen even when there is no trace. */
void hip_call_enter(struct hip_call *call, bool is_tracing);
void hip_call_leave(struct hip_call *call, int result);

/* Warns if the process has HIP, but its calls do not reach the preloaded wrappers. */
void hip_warn_if_not_wrapped(void);

/* The rest is for the source's own files. */

/* runtime.c: gputap's own calls, which leave the thread's last error and device as they are. */

/* Whether the others may be called now, on a thread of the job's. */
bool hip_runtime_is_usable(void *library);

/* For good: at exit, and in a forked child. */
void hip_runtime_leave(void);

enum hip_memory { HIP_PAGEABLE, HIP_PINNED, HIP_DEVICE, HIP_MANAGED };

/* Each of the first two is -1 if it cannot tell. */
int hip_current_device(void);
int hip_stream_device(void *stream);
bool hip_stream_is_captured(void *stream);
enum hip_memory hip_memory_at(const void *address);
void hip_kernel_load(const void *stub, int device);
const char *hip_kernel_name(const struct hip_call *call);
void *hip_event_create(void);
bool hip_event_record(void *event, void *stream);

/* For the collecting thread. */
enum hip_reading { HIP_READ, HIP_NOT_YET, HIP_UNREADABLE };
enum hip_reading hip_events_apart(void *first, void *second, int64_t *apart_ns);

/* pool.c */

/* What a call fills in. */
struct hip_timing {
    struct gpu_work work;
    char name[48];
};

/* Records the first event. NULL if the work cannot be timed. */
struct hip_timing *hip_timing_begin(void *stream, int device);

/* Either records the second event and hands the work to the collecting thread, or gives it up. */
void hip_timing_submit(struct hip_timing *timing);
void hip_timing_abandon(struct hip_timing *timing);

void hip_timings_count_untimed(void);

/* The job has waited for the GPU, which is likely to be idle. */
void hip_timings_note_wait(void);

/* Writes what has ended, and forgets the events of this device, or with -1 of all. */
void hip_timings_reset(int device);

#endif
