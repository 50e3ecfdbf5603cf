/* What the CUPTI and HIP sources write to their thread's ring: calls, and the work that the calls
 * gave the GPU. Categories and keys are those of PyTorch's profiler, so one analysis reads both. */
#ifndef SOURCE_GPU_WORK_H
#define SOURCE_GPU_WORK_H

#include "base/status.h"
#include "event/calls.h"
#include "event/details.h"
#include "source/source.h"
#include "source/thread/ring.h"

/* Begins a host span that is linked to the work with this id. End it with gt_span_end. */
gt_span gpu_call_begin(const char *name, const char *category, gt_operation_type type, uint64_t id);
void gpu_call_fail(gt_span span, const char *name, int result);

/* Lists a kernel as open from its launch until its work is written or cancelled. Here and below,
 * its name may be mangled. Returns a lasting copy of the name, or NULL if it is not traced.
 *
 * A vendor reports the launches of one `queue` in turn, unless it is 0. Those behind the oldest may
 * have ended, and so are not listed. */
const char *gpu_work_launched(uint64_t id, const char *kernel, uint64_t queue);
void gpu_work_cancel(uint64_t id);

/* Says that a launch is reported only together with some later ones, so that it may be one of those
 * that is open. */
void gpu_work_grouped(uint64_t id);

enum gpu_work_kind {
    GPU_KERNEL,
    GPU_COPY,
    GPU_FILL,
    GPU_WAIT,   /* what a synchronising call waited for */
    GPU_MEMORY, /* an instant: an allocation, a release, or a module's arrival */
    GPU_START,  /* the last four are the driver's own work, on the host */
    GPU_LOAD,
    GPU_COMPILE,
    GPU_OVERHEAD,
    GPU_WORK_KINDS
};

enum { GPU_WORK_DETAILS = 12 };

/* Kinds of copy and of memory, with CUPTI's numbers. Those that HIP lacks have no name here. */
enum { GPU_H_TO_D = 1, GPU_D_TO_H, GPU_D_TO_D = 8, GPU_H_TO_H, GPU_PEER, GPU_COPY_KINDS };
enum gpu_memory { GPU_PAGEABLE = 1, GPU_PINNED, GPU_DEVICE, GPU_MANAGED = 5 };
const char *gpu_memory_name(unsigned memory);

struct gpu_work {
    enum gpu_work_kind kind;
    const char *name; /* a copy or a fill has none, and is named after `copy`, `from` and `to` */
    uint64_t id;      /* of the call that caused it, or 0 */
    uint32_t device;
    uint32_t stream; /* or NONE */
    int64_t start_ns;
    int64_t end_ns; /* 0 for a kernel that had not ended, whose start may be 0 too */
    uint64_t bytes;
    uint8_t copy, from, to; /* the kind of copy, and the kinds of memory */
    uint64_t launch_number; /* the kernel's grid id, which its lanes also record, or 0 */
    bool is_part;           /* it is one node of a graph, whose launch stays open */
    bool awaits_all;        /* a wait for all earlier work on its stream, or else on its device */

    /* The list ends at the first entry without a key. */
    struct {
        const char *key;
        uint64_t value;
    } details[GPU_WORK_DETAILS];
};

/* It may wait for room in the ring, so do not call it on the job's hot path. */
void gpu_work_write(const struct gpu_work *work);

/* Says that all work that ended by this time has been written, as far as the vendor allows. */
void gpu_work_collected_until(int64_t time_ns);

/* Counts work that the vendor dropped. */
void gpu_work_lost(uint64_t count);

/* Counts work that was not timed. `id` is its launch's, or 0. Unlike a loss, this leaves the other
 * kernels open. Unlike a cancellation, it may come from any thread. With a count of 0, it only
 * ends the launch. */
void gpu_work_untimed(uint64_t id, uint64_t count);

/* Counts what the vendor gave no times for, or was not asked about. With an `id`, it is the work of
 * that call, whose launch ends and leaves a gap. */
void gpu_work_ignored(uint64_t id, uint64_t count);

/* Says that the launches so far will not be seen to end, so that none is listed as open. */
void gpu_work_abandon(void);

/* Why work on the GPU may be missing. The functions above record GAP_UNTIMED themselves. */
enum gpu_gap { GAP_UNTIMED, GAP_PAUSE, GAP_PROFILER, GAP_NO_CUPTI, GAP_CAUSES };
void gpu_work_gap(enum gpu_gap cause, int64_t from_ns, int64_t until_ns);

/* streams.c turns the records into events. A record's `small` is a gpu_work_step. */
extern const struct record_handler gpu_work_handler;

enum { GPU_WORK_RECORD = HOST_HANDLER_TYPE(0) };

enum gpu_work_step {
    WORK_LAUNCHED, /* `amount` is the queue, or 0 */
    WORK_GROUPED,
    WORK_CANCELLED,
    WORK_DONE,
    WORK_COLLECTED,
    WORK_LOST,
    WORK_UNTIMED,
    WORK_IGNORED,
    WORK_ABANDONED,
    WORK_GAP /* `id` is the cause, and `amount` the length */
};

/* This follows a WORK_DONE record, and packed details follow it. */
struct gpu_work_done {
    int64_t end_ns;
    uint64_t launch_number;
    uint32_t device;
    uint32_t stream;
    uint32_t is_part;
    uint32_t awaits_all;
};

/* Returns whether a full ring has dropped a record since the last call. */
bool gpu_work_take_drops(void);

/* The collecting thread asks CUPTI and HIP for the work that has ended, since the polling thread
 * must not call a driver. Waits for it time out, so a stuck driver cannot block an exit. */
typedef void collector(enum flush_depth depth);

/* Has the thread call `collect` until the process ends. Adding a function twice does nothing. */
gt_status collectors_add(collector *collect);

/* Runs every collector on the thread, and waits. It is safe in a signal handler. */
void collectors_run(enum flush_depth depth);

/* Whether a wait has timed out, and the thread has not finished a round since. */
bool collectors_are_stuck(void);

/* Has the collectors run soon, without waiting. At least one must have been added. */
void collectors_wake(void);

/* Resets the state in a forked child, which has no collecting thread. */
void collectors_forget(void);

#endif
