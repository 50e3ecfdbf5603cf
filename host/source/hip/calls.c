/* Records each HIP call as a host span, and has the work that it starts timed. */
#include <stdlib.h>

#include "base/demangle.h"
#include "event/calls.h"
#include "source/hip/api.h"
#include "source/hip/hip.h"

/* CUPTI's ids have 32 bits, and a process may use both sources, so these ids start above them. */
static const uint64_t FIRST_ID = UINT64_C(1) << 32;

static bool is_kernel(const struct hip_call *call)
{
    return call->action == HIP_LAUNCHES || call->action == HIP_LAUNCHES_MODULE;
}

static bool is_copy_or_fill(const struct hip_call *call)
{
    return call->action == HIP_COPIES || call->action == HIP_FILLS;
}

static bool has_work(const struct hip_call *call)
{
    return is_kernel(call) || call->action == HIP_LAUNCHES_GRAPH ||
           call->action == HIP_STARTS_OTHER_WORK || (is_copy_or_fill(call) && call->bytes);
}

static gt_operation_type type_of(const struct hip_call *call)
{
    uint32_t known = __atomic_load_n(call->type, __ATOMIC_RELAXED);
    if (!known)
        __atomic_store_n(call->type, known = call_type(call->function) + 1, __ATOMIC_RELAXED);
    return known - 1;
}

static void *stream_of(const struct hip_call *call)
{
    if ((uintptr_t)call->stream > HIP_LEGACY_STREAM)
        return call->stream;
    return call->per_thread ? (void *)HIP_THREAD_STREAM : NULL;
}

/* HIP takes a copy's direction from the addresses, whichever one the call states. */
static struct gpu_work describe_copy(const struct hip_call *call)
{
    static const uint8_t copies[] = {[HIP_H_TO_H] = GPU_H_TO_H,
                                     [HIP_H_TO_D] = GPU_H_TO_D,
                                     [HIP_D_TO_H] = GPU_D_TO_H,
                                     [HIP_D_TO_D] = GPU_D_TO_D,
                                     [HIP_PEER] = GPU_PEER};

    enum gpu_memory from = hip_memory_at(call->from);
    enum gpu_memory to = hip_memory_at(call->to);
    int way = (from >= GPU_DEVICE ? HIP_D_TO_H : 0) + (to >= GPU_DEVICE ? HIP_H_TO_D : 0);
    bool is_stated = call->way >= HIP_H_TO_H && call->way <= HIP_D_TO_D;
    if (call->way == HIP_PEER || (is_stated && (from == GPU_MANAGED || to == GPU_MANAGED)))
        way = call->way;
    return (struct gpu_work){
        .kind = GPU_COPY, .bytes = call->bytes, .copy = copies[way], .from = from, .to = to};
}

static uint64_t blocks(const struct hip_call *call, uint64_t grid, uint64_t block)
{
    return call->grid_in_threads && block ? (grid + block - 1) / block : grid;
}

static struct gpu_work describe_work(const struct hip_call *call)
{
    if (call->action == HIP_COPIES)
        return describe_copy(call);
    if (call->action == HIP_FILLS)
        return (struct gpu_work){
            .kind = GPU_FILL, .bytes = call->bytes, .to = hip_memory_at(call->to)};
    if (!is_kernel(call))
        return (struct gpu_work){.kind = GPU_KERNEL};
    return (struct gpu_work){.kind = GPU_KERNEL,
                             .details = {{"grid_x", blocks(call, call->grid.x, call->block.x)},
                                         {"grid_y", blocks(call, call->grid.y, call->block.y)},
                                         {"grid_z", blocks(call, call->grid.z, call->block.z)},
                                         {"block_x", call->block.x},
                                         {"block_y", call->block.y},
                                         {"block_z", call->block.z},
                                         {"shared_bytes", call->shared_bytes}}};
}

/* A launch that may overtake others gets no events, since one would hold it back. */
static void begin_events(struct hip_call *call, void *stream, int device)
{
    if (device < 0 || call->is_captured || call->any_order || call->action == HIP_STARTS_OTHER_WORK)
        return;

    if (call->action == HIP_LAUNCHES)
        hip_kernel_load(call->kernel, device);

    /* This comes before the first event, so that its cost is not counted as the work's. */
    struct gpu_work work = describe_work(call);
    work.id = call->id;

    call->timing = hip_timing_begin(stream, device);
    if (call->timing) {
        call->timing->work = work;
        call->timing->only_ends_launch = call->is_left_to_sdk;
    }
}

static union hip_sdk_tag tag_of(const struct hip_call *call, void *stream, int device)
{
    if (!call->is_left_to_sdk)
        return (union hip_sdk_tag){.is_timed_by_events = true};

    bool is_placed =
        device >= 0 && device < HIP_MAX_DEVICES && call->action != HIP_STARTS_OTHER_WORK;
    return (union hip_sdk_tag){.id = call->id,
                               .stream_plus_one =
                                   is_placed ? hip_stream_number(stream, device) + 1 : 0,
                               .device_plus_one = is_placed ? (unsigned)device + 1 : 0,
                               .is_part = call->action == HIP_LAUNCHES_GRAPH};
}

/* Even with the SDK, a graph needs events, since nothing else says that its last node has ended. */
static void begin_timing(struct hip_call *call)
{
    void *stream = stream_of(call);
    int device = hip_runtime_is_usable(call->library) ? hip_stream_device(stream) : -1;
    call->is_captured = device >= 0 && hip_stream_is_captured(stream);
    call->is_left_to_sdk = hip_sdk_is_timing() && hip_collect_start();

    if (!call->is_left_to_sdk || call->action == HIP_LAUNCHES_GRAPH)
        begin_events(call, stream, device);
    if (call->is_left_to_sdk && is_copy_or_fill(call) && device >= 0) {
        struct gpu_work work = describe_work(call);
        hip_sdk_expect_copy(call->id, &work);
    }
    hip_sdk_begin_call(tag_of(call, stream, device));
}

void hip_call_enter(struct hip_call *call, bool is_tracing)
{
    static uint64_t calls; /* atomic */

    if (is_tracing) {
        uint64_t number = __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
        call->id = FIRST_ID + number % (CALL_ID_LIMIT - FIRST_ID);
        call->span = gpu_call_begin(call->function, "hip_runtime", type_of(call), call->id);
    }

    if (call->action == HIP_RESETS)
        hip_timings_reset(hip_runtime_is_usable(call->library) ? hip_current_device() : -1);
    if (host_get_state() != HOST_ON)
        call->id = 0;
    if (call->id && has_work(call))
        begin_timing(call);
}

/* When the work will not be on the timeline, the call's own span says what it asked for. */
static void describe_on_call(const struct hip_call *call, bool failed)
{
    if (call->is_captured)
        gt_span_set_bool(call->span, "captured", true);
    if (call->bytes)
        gt_span_set_uint(call->span, "requested_bytes", call->bytes);
    if (!is_kernel(call) || !call->span.site)
        return;

    const char *name = failed && call->action != HIP_LAUNCHES ? NULL : hip_kernel_name(call);
    char *plain = name ? demangle(name) : NULL;
    if (name)
        gt_span_set_string(call->span, "kernel", plain ? plain : name);
    free(plain);

    struct gpu_work work = describe_work(call);
    for (size_t i = 0; work.details[i].key; i++)
        gt_span_set_uint(call->span, work.details[i].key, work.details[i].value);
}

static void submit(const struct hip_call *call)
{
    struct gpu_work *work = &call->timing->work;
    if (work->kind == GPU_KERNEL)
        work->name =
            gpu_work_launched(call->id, is_kernel(call) ? hip_kernel_name(call) : "HIP graph", 0);

    if (work->name || work->kind != GPU_KERNEL)
        hip_timing_submit(call->timing);
    else
        hip_pool_return(call->timing);
}

/* After a failure, this makes no HIP call that could overwrite the job's last error. */
void hip_call_leave(struct hip_call *call, int result)
{
    bool sdk_has_work = call->id && has_work(call) && hip_sdk_end_call();
    bool is_timed = call->timing || call->is_left_to_sdk;
    if (call->timing && result == 0)
        submit(call);
    else if (call->timing)
        hip_pool_return(call->timing);
    else if (call->is_left_to_sdk && sdk_has_work && is_kernel(call) && result == 0)
        gpu_work_launched(call->id, hip_kernel_name(call), 0);

    if (result == 0 && call->action == HIP_PLAIN && call->bytes)
        gt_span_set_bytes(call->span, call->bytes);
    else if (result != 0 || (has_work(call) && !call->timing && !sdk_has_work))
        describe_on_call(call, result != 0);

    if (result != 0) {
        gpu_call_fail(call->span, call->function, result);
    } else if (call->action == HIP_WAITS) {
        hip_timings_note_wait();
    } else if (call->id && has_work(call) && !is_timed && !call->is_captured) {
        hip_timings_count_untimed();
    }
    gt_span_end(call->span);
}
