/* HIP's calls as host spans, and their work named as PyTorch's profiler names it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "event/calls.h"
#include "source/hip/api.h"
#include "source/hip/hip.h"

/* CUPTI's ids have 32 bits, and a process may use both. */
static const uint64_t FIRST_ID = UINT64_C(1) << 32;

static const char *const memory_words[] = {
    [HIP_PAGEABLE] = "Pageable",
    [HIP_PINNED] = "Pinned",
    [HIP_DEVICE] = "Device",
    [HIP_MANAGED] = "Managed",
};

static const struct way {
    const char *name;
    gt_direction direction;
} ways[] = {
    [HIP_H_TO_H] = {"HtoH", GT_HOST_TO_HOST},   [HIP_H_TO_D] = {"HtoD", GT_HOST_TO_DEVICE},
    [HIP_D_TO_H] = {"DtoH", GT_DEVICE_TO_HOST}, [HIP_D_TO_D] = {"DtoD", GT_DEVICE_TO_DEVICE},
    [HIP_PEER] = {"PtoP", GT_PEER_TO_PEER},
};

static bool is_kernel(const struct hip_call *call)
{
    return call->action == HIP_LAUNCHES || call->action == HIP_LAUNCHES_MODULE;
}

static bool has_work(const struct hip_call *call)
{
    return is_kernel(call) || call->action == HIP_LAUNCHES_GRAPH ||
           ((call->action == HIP_COPIES || call->action == HIP_FILLS) && call->bytes);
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

/* HIP goes by the addresses, whatever way the call names. */
static void describe_copy(const struct hip_call *call, struct hip_timing *timing)
{
    enum hip_memory from = hip_memory_at(call->from);
    enum hip_memory to = hip_memory_at(call->to);
    int way = (from >= HIP_DEVICE ? HIP_D_TO_H : 0) + (to >= HIP_DEVICE ? HIP_H_TO_D : 0);
    bool is_stated = call->way >= HIP_H_TO_H && call->way <= HIP_D_TO_D;
    if (call->way == HIP_PEER || (is_stated && (from == HIP_MANAGED || to == HIP_MANAGED)))
        way = call->way;

    snprintf(timing->name, sizeof timing->name, "Memcpy %s (%s -> %s)", ways[way].name,
             memory_words[from], memory_words[to]);
    timing->work.kind = GPU_COPY;
    timing->work.direction = ways[way].direction;
}

static void describe_memory(const struct hip_call *call, struct hip_timing *timing)
{
    timing->work = (struct gpu_work){.kind = GPU_FILL, .name = timing->name, .bytes = call->bytes};
    if (call->action == HIP_COPIES)
        describe_copy(call, timing);
    else
        snprintf(timing->name, sizeof timing->name, "Memset (%s)",
                 memory_words[hip_memory_at(call->to)]);
}

static uint64_t blocks(const struct hip_call *call, uint64_t grid, uint64_t block)
{
    return call->grid_in_threads && block ? (grid + block - 1) / block : grid;
}

static struct gpu_work describe_kernel(const struct hip_call *call)
{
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

/* An event would hold back a launch that may overtake others. */
static void begin_timing(struct hip_call *call)
{
    if (!hip_runtime_is_usable(call->library))
        return;

    void *stream = stream_of(call);
    int device = hip_stream_device(stream);
    call->is_captured = device >= 0 && hip_stream_is_captured(stream);
    if (device < 0 || call->is_captured || call->any_order)
        return;

    if (call->action == HIP_LAUNCHES)
        hip_kernel_load(call->kernel, device);

    /* Before the first event, so as to stay out of the work's time. */
    struct hip_timing described = {.work = describe_kernel(call)};
    if (call->action == HIP_COPIES || call->action == HIP_FILLS)
        describe_memory(call, &described);

    call->timing = hip_timing_begin(stream, device);
    if (call->timing) {
        *call->timing = described;
        call->timing->work.name = call->timing->name;
        call->timing->work.id = call->id;
    }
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

/* With no work on the timeline, the call says what it asked for. */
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

    struct gpu_work work = describe_kernel(call);
    for (size_t i = 0; work.details[i].key; i++)
        gt_span_set_uint(call->span, work.details[i].key, work.details[i].value);
}

static void submit(const struct hip_call *call)
{
    struct gpu_work *work = &call->timing->work;
    if (work->kind == GPU_KERNEL)
        work->name =
            gpu_work_launched(call->id, is_kernel(call) ? hip_kernel_name(call) : "HIP graph");

    if (work->name)
        hip_timing_submit(call->timing);
    else
        hip_timing_abandon(call->timing);
}

/* After a failure no call is made that could overwrite the job's error. */
void hip_call_leave(struct hip_call *call, int result)
{
    if (call->timing && result == 0)
        submit(call);
    else if (call->timing)
        hip_timing_abandon(call->timing);

    if (result == 0 && call->action == HIP_PLAIN && call->bytes)
        gt_span_set_bytes(call->span, call->bytes);
    else if (result != 0 || (has_work(call) && !call->timing))
        describe_on_call(call, result != 0);

    if (result != 0) {
        gt_span_set_int(call->span, "result", result);
        gt_span_fail(call->span, NULL);
    } else if (call->action == HIP_WAITS) {
        hip_timings_note_wait();
    } else if (call->id && has_work(call) && !call->timing && !call->is_captured) {
        hip_timings_count_untimed();
    }
    gt_span_end(call->span);
}
