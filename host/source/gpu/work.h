/* What the CUPTI and HIP sources write to their thread's ring: calls, and the work that the calls
 * gave the GPU. Categories and keys are those of PyTorch's profiler, so one analysis reads both. */
#ifndef SOURCE_GPU_WORK_H
#define SOURCE_GPU_WORK_H

#include "event/calls.h"
#include "event/details.h"
#include "source/source.h"
#include "source/thread/ring.h"

/* A host span that has the id of the work that it causes. End it with gt_span_end. */
gt_span gpu_call_begin(const char *name, const char *category, gt_operation_type type, uint64_t id);

/* Call this before the launch. The kernel is open from now until its work is written, or it is
 * cancelled. Its name may be mangled, here and below. Returns a copy of the name that lasts, or
 * NULL if kernels are not being traced. */
const char *gpu_work_launched(uint64_t id, const char *kernel);
void gpu_work_cancel(uint64_t id);

enum gpu_work_kind {
    GPU_KERNEL,
    GPU_COPY,
    GPU_FILL,
    GPU_WAIT,   /* what a synchronising call waited for */
    GPU_MEMORY, /* an instant: an allocation, a release, or a module's arrival */
    GPU_START,  /* these four are the driver's, on the host */
    GPU_LOAD,
    GPU_COMPILE,
    GPU_OVERHEAD,
    GPU_WORK_KINDS
};

enum { GPU_WORK_DETAILS = 12 };

struct gpu_work {
    enum gpu_work_kind kind;
    const char *name;
    uint64_t id; /* of the call, or 0 */
    uint32_t device;
    uint32_t stream; /* or NONE */
    int64_t start_ns;
    int64_t end_ns; /* 0 for a kernel that had not ended, whose start may be 0 too */
    uint64_t bytes;
    gt_direction direction;
    uint64_t launch_number; /* as its lanes' claims have it, or 0 */

    /* Up to the first without a key. */
    struct {
        const char *key;
        uint64_t value;
    } details[GPU_WORK_DETAILS];
};

/* It waits a while for room, so it is not for the job's hot path. */
void gpu_work_write(const struct gpu_work *work);

/* All that had ended by this time has been written, as far as the vendor lets it be. */
void gpu_work_collected_until(int64_t time_ns);

/* Work that the vendor dropped. */
void gpu_work_lost(uint64_t count);

/* Work that was not timed, with its id if it was launched, or 0. Unlike a loss, it leaves the other
 * kernels open. Unlike a cancellation, it may come from any thread. */
void gpu_work_untimed(uint64_t id, uint64_t count);

/* streams.c turns the records into events. A record's `small` is a gpu_work_step. */
extern const struct record_handler gpu_work_handler;

enum { GPU_WORK_RECORD = HOST_HANDLER_TYPE(0) };

enum gpu_work_step {
    WORK_LAUNCHED,
    WORK_CANCELLED,
    WORK_DONE,
    WORK_COLLECTED,
    WORK_LOST,
    WORK_UNTIMED
};

/* Follows WORK_DONE, and is followed by packed details. */
struct gpu_work_done {
    int64_t end_ns;
    uint64_t launch_number;
    uint32_t device;
    uint32_t stream;
};

/* Says whether any record was dropped since it was last called. */
bool gpu_work_take_drops(void);

#endif
