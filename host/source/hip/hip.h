/* The HIP source, which records calls as host spans. It times their work with pairs of events, or
 * leaves that to rocprofiler-sdk if that has started. */
#ifndef SOURCE_HIP_HIP_H
#define SOURCE_HIP_HIP_H

#include "source/gpu/work.h"
#include "source/hip/call.h"

/* These run before and after the real call. A device reset must be seen even with no trace. */
void hip_call_enter(struct hip_call *call, bool is_tracing);
void hip_call_leave(struct hip_call *call, int result);

/* Warns if the process has HIP, but its calls do not reach the preloaded wrappers. */
void hip_warn_if_not_wrapped(void);

/* Returns the struct sdk_tool for the rocprofiler-sdk that has this address, or NULL. */
const void *hip_sdk_tool(uint32_t version, const void *caller);

/* runtime.c: gputap's own calls, which leave the thread's last error and device as they are. */

/* Returns whether a thread of the job's may call the functions below at this moment. */
bool hip_runtime_is_usable(void *library);

/* Stops all further use of HIP. It is called at exit, and in a forked child. */
void hip_runtime_disable(void);
bool hip_runtime_is_disabled(void);

/* The first two return -1 if they cannot tell. */
int hip_current_device(void);
int hip_stream_device(void *stream);
bool hip_stream_is_captured(void *stream);
enum gpu_memory hip_memory_at(const void *address);
void hip_kernel_load(const void *stub, int device);
const char *hip_kernel_name(const struct hip_call *call);

/* These return a default tap's address on the current device, or 0 if there is no such variable. */
uint64_t hip_default_tap_at(const void *variable);
uint64_t hip_default_tap_in(void *module);

/* What follows is for the source's own files. */

void *hip_event_create(void);
bool hip_event_record(void *event, void *stream);

/* Only the collecting thread calls this. */
enum hip_reading { HIP_READ, HIP_NOT_YET, HIP_UNREADABLE };
enum hip_reading hip_events_apart(void *first, void *second, int64_t *apart_ns);

/* pool.c */
enum { HIP_MAX_DEVICES = 64 };

struct hip_stream {
    struct hip_stream_key {
        uint64_t handle;
        uint32_t device;
        uint32_t thread; /* set only for a thread's own default stream */
    } key;
    uint32_t number;

    /* The pool's lock guards these. */
    unsigned calls_in_progress;
    uint64_t calls_begun;

    /* Only the collecting thread uses these. */
    uint64_t stuck_in_round;
    int64_t last_end_on_device_ns; /* the earliest that it can have been */
    int64_t last_end_ns;
};

/* A pair of events around one piece of work. It passes from the pool to a thread of the job's, then
 * to the collecting thread, and back to the pool. */
struct hip_timing {
    struct gpu_work work;
    void *start;
    void *end;
    int device;
    uint64_t generation; /* how often the device had been reset when the events were made */
    TAILQ_ENTRY(hip_timing) link;

    void *stream_handle;
    struct hip_stream *stream;
    int64_t called_ns;
    uint64_t call_number; /* among the stream's, from 1; 0 once the call has returned */
    bool is_interleaved;  /* another thread's work may lie between its events */
    bool follows_wait;
    bool only_ends_launch; /* the work is a graph, whose nodes the SDK reports */

    /* The collecting thread fills in the fields below. */
    enum hip_progress { HIP_QUEUED, HIP_STARTED, HIP_ENDED, HIP_LOST } progress;
    int64_t start_on_device_ns;
    int64_t duration_ns;
    bool is_written;
};

TAILQ_HEAD(hip_timings, hip_timing);

void hip_pool_start(void);
/* Returns the number that the stream has in the trace, or NONE. */
uint32_t hip_stream_number(void *stream, int device);
/* Takes a pair from the pool and records its first event. Returns NULL if it cannot. */
struct hip_timing *hip_timing_begin(void *stream, int device);
/* Records the second event, and hands the pair to the collecting thread. */
void hip_timing_submit(struct hip_timing *pair);
/* Appends the submitted pairs to `pending`, oldest first. Returns the device's generation. */
uint64_t hip_pool_take_submitted(int device, struct hip_timings *pending);
/* Puts the pair back, or frees it if it is lost or from before a reset. */
void hip_pool_return(struct hip_timing *pair);

void hip_timings_count_untimed(void);
uint64_t hip_pool_take_untimed(void);

/* Notes that the job has waited for the GPU, which is then likely to be idle. */
void hip_timings_note_wait(void);

/* Writes the work that has ended, and forgets the events of this device, or of all with -1. */
void hip_timings_reset(int device);

/* collect.c: starts collecting, once. Returns whether that succeeded. */
bool hip_collect_start(void);

/* sdk.c: what a thread's current call says of the work that it starts. */
union hip_sdk_tag {
    uint64_t bits;
    __extension__ struct {
        uint64_t id : 40;
        uint64_t stream_plus_one : 14; /* 0 if it is not known, like the next */
        uint64_t device_plus_one : 8;
        uint64_t is_part : 1;
        uint64_t is_timed_by_events : 1;
    };
};

bool hip_sdk_is_timing(void);
void hip_sdk_flush(bool is_last);

/* These go around a call. The second returns whether it gave the SDK any work. */
void hip_sdk_begin_call(union hip_sdk_tag tag);
bool hip_sdk_end_call(void);

/* sdk_records.c: a kernel that is retired keeps its name until its records have been flushed. */
struct sdk_header;
void hip_sdk_take_record(const struct sdk_header *header, int64_t offset_ns);
void hip_sdk_expect_copy(uint64_t id, const struct gpu_work *work);
void hip_sdk_name_kernel(uint64_t kernel, const char *symbol);
void hip_sdk_retire_kernel(uint64_t kernel);
size_t hip_sdk_count_retired(void);
void hip_sdk_free_retired(size_t count);

#endif
