/* Takes CUPTI's callbacks: each CUDA call becomes a host span, and each launch an open kernel. */
#include <string.h>

#include "backend/backend.h"
#include "base/clock.h"
#include "event/calls.h"
#include "source/cupti/cupti.h"
#include "source/gpu/work.h"

enum { MAX_NESTED = 8, ALIASES = 1 << 14 };

enum role {
    PLAIN,
    LAUNCHES_KERNEL,
    LAUNCHES_GRAPH,
    BEGINS_CAPTURE,
    ENDS_CAPTURE,
    WAITS_FOR_DEVICE
};

/* What each of CUPTI's callback ids stands for. */
static struct call_kind {
    uint8_t type;
    uint8_t role;
} kinds[CUPTI_RUNTIME_CALLS + 1][CUPTI_MAX_CALLS];

struct frame {
    const struct call_kind *kind;
    uint32_t id;
    gt_span span;
};

/* The calls under way on this thread. A runtime call has driver calls nested in it. */
static _Thread_local struct stack {
    unsigned subscription;
    unsigned depth;
    bool has_launched;
    bool is_recorded; /* this and the next two are from the start of the outermost call */
    uint64_t buffer_calls;
    uint64_t unrecorded_work;
    struct frame frames[MAX_NESTED];
} stack;

/* All of these are atomic. */
static unsigned subscriptions;
static int captures;
static int64_t subscribed_ns;
static uint64_t unrecorded_count;
static uint64_t unrecorded_work;    /* changes with each piece, and is 0 once all have ended */
static uint64_t aliases[ALIASES];   /* high half: an inner call's id; low half: the outer call's */
static uint32_t own_calls[ALIASES]; /* the ids of calls whose copies and waits are gputap's */

void cupti_calls_start(void)
{
    __atomic_fetch_add(&subscriptions, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&captures, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&subscribed_ns, clock_now_ns(), __ATOMIC_RELAXED);
}

static enum role role_of(const char *name)
{
    if (strstr(name, "LaunchKernel") || strstr(name, "LaunchCooperativeKernel"))
        return strstr(name, "MultiDevice") ? PLAIN : LAUNCHES_KERNEL;
    if (strstr(name, "GraphLaunch"))
        return LAUNCHES_GRAPH;
    if (strstr(name, "BeginCapture"))
        return BEGINS_CAPTURE;
    if (strstr(name, "DeviceSynchronize") || strstr(name, "CtxSynchronize"))
        return WAITS_FOR_DEVICE;
    return strstr(name, "EndCapture") ? ENDS_CAPTURE : PLAIN;
}

bool cupti_calls_want(int domain, uint32_t which, const char *name)
{
    kinds[domain][which] = (struct call_kind){(uint8_t)call_type(name), (uint8_t)role_of(name)};
    return kinds[domain][which].type != GT_OPERATION_USER;
}

uint32_t cupti_outer_call(uint32_t id)
{
    uint64_t alias = __atomic_load_n(&aliases[id % ALIASES], __ATOMIC_RELAXED);
    return alias >> 32 == id ? (uint32_t)alias : id;
}

bool cupti_is_own_work(uint32_t id)
{
    return id && __atomic_load_n(&own_calls[id % ALIASES], __ATOMIC_RELAXED) == id;
}

void cupti_note_unrecorded_work(void)
{
    __atomic_fetch_add(&unrecorded_work, 1, __ATOMIC_RELAXED);
}

bool cupti_has_unrecorded_work(void)
{
    return __atomic_load_n(&unrecorded_work, __ATOMIC_RELAXED) != 0;
}

uint64_t cupti_take_unrecorded_count(void)
{
    return __atomic_exchange_n(&unrecorded_count, 0, __ATOMIC_RELAXED);
}

/* A captured call does not run. We cannot tell which stream is captured, so all are skipped. */
static bool is_capturing(void)
{
    return __atomic_load_n(&captures, __ATOMIC_RELAXED) > 0;
}

static void note_launch(struct stack *calls, enum role role, const struct cupti_call *call)
{
    const char *name = role == LAUNCHES_KERNEL ? call->kernel : NULL;
    if (role == LAUNCHES_GRAPH)
        name = "CUDA graph";

    if (name && !calls->has_launched && !is_capturing() && calls->is_recorded) {
        gpu_work_launched(calls->frames[0].id, name, (uintptr_t)calls);
        calls->has_launched = true;
    }
}

/* The time that a tap's memory takes is the job's to know of, but not under CUDA's names. A launch
 * may open the default tap, and then shares its id with these calls. */
static gt_span begin_own_call(const struct frame *outermost)
{
    if (outermost->kind->role != LAUNCHES_GRAPH)
        __atomic_store_n(&own_calls[outermost->id % ALIASES], outermost->id, __ATOMIC_RELAXED);
    return gpu_call_begin("gputap's set-up", "cuda_driver", GT_OPERATION_RUNTIME_INIT, 0);
}

/* A nested call gets a span only if its type differs from that of the call around it. */
static void enter(struct stack *calls, int domain, const struct call_kind *kind,
                  const struct cupti_call *call)
{
    if (calls->depth == MAX_NESTED)
        return;

    struct frame *frame = &calls->frames[calls->depth++];
    *frame = (struct frame){kind, call->id, {0}};
    bool is_inner = frame != calls->frames;
    if (!is_inner) {
        calls->has_launched = false;
        calls->is_recorded = cupti_is_recording();
        calls->buffer_calls = cupti_buffer_calls();
        calls->unrecorded_work = __atomic_load_n(&unrecorded_work, __ATOMIC_RELAXED);
    }

    if (is_inner)
        __atomic_store_n(&aliases[call->id % ALIASES],
                         (uint64_t)call->id << 32 | calls->frames[0].id, __ATOMIC_RELAXED);
    if (cuda_backend_is_calling())
        frame->span = begin_own_call(calls->frames);
    else if (!is_inner || frame[-1].kind->type != kind->type)
        frame->span = gpu_call_begin(call->function,
                                     domain == CUPTI_DRIVER_CALLS ? "cuda_driver" : "cuda_runtime",
                                     kind->type, is_inner ? 0 : call->id);
    note_launch(calls, kind->role, call);

    /* Destroying a context discards its activity records, so they are fetched first. */
    if (!is_inner && kind->type == GT_OPERATION_RUNTIME_SHUTDOWN && calls->is_recorded)
        cupti_activity_flush(false);
}

static void count_capture(enum role role, bool failed)
{
    if (role == BEGINS_CAPTURE && !failed)
        __atomic_fetch_add(&captures, 1, __ATOMIC_RELAXED);
    if (role == ENDS_CAPTURE && __atomic_load_n(&captures, __ATOMIC_RELAXED) > 0)
        __atomic_fetch_sub(&captures, 1, __ATOMIC_RELAXED);
}

/* Follows the work of an outermost call that has succeeded. */
static void account_for(struct stack *calls, const struct call_kind *kind)
{
    bool has_work = !is_capturing() && !cuda_backend_is_calling() &&
                    (kind->role == LAUNCHES_KERNEL || kind->role == LAUNCHES_GRAPH ||
                     kind->type == GT_OPERATION_MEMORY_TRANSFER);
    if (has_work && !calls->is_recorded) {
        __atomic_fetch_add(&unrecorded_count, 1, __ATOMIC_RELAXED);
        cupti_note_unrecorded_work();
    } else if (has_work && kind->role == LAUNCHES_KERNEL) {
        cupti_expect_record(calls->buffer_calls);
    } else if (kind->role == WAITS_FOR_DEVICE) {
        __atomic_compare_exchange_n(&unrecorded_work, &calls->unrecorded_work, 0, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
}

/* A call that was under way before the subscription has no frame. */
static void leave(struct stack *calls, const struct call_kind *kind, const struct cupti_call *call)
{
    struct frame *frame = calls->depth ? &calls->frames[calls->depth - 1] : NULL;
    if (!frame || frame->kind != kind)
        return;

    int result = call->result ? *(const int *)call->result : 0;
    if (result != 0)
        gpu_call_fail(frame->span, call->function, result);
    gt_span_end(frame->span);

    if (--calls->depth > 0)
        return;
    if (result != 0 && calls->has_launched)
        gpu_work_cancel(frame->id);
    if (result == 0 && calls->has_launched && !cupti_has_own_buffer())
        gpu_work_grouped(frame->id);
    if (result == 0)
        account_for(calls, kind);
    count_capture(kind->role, result != 0);
}

/* The driver loads this library from inside cuInit, so cuInit's span starts a little late. */
static void take_resource(struct stack *calls, uint32_t which,
                          const struct cupti_resource *resource)
{
    if (which == CUPTI_DRIVER_STARTED && calls->depth == 0)
        gpu_work_write(&(struct gpu_work){
            .kind = GPU_START,
            .name = "cuInit",
            .start_ns = __atomic_load_n(&subscribed_ns, __ATOMIC_RELAXED),
            .end_ns = clock_now_ns(),
        });

    if (which == CUPTI_MODULE_LOADED && resource && resource->descriptor) {
        int64_t now_ns = clock_now_ns();
        gpu_work_write(&(struct gpu_work){
            .kind = GPU_MEMORY,
            .name = "Module loaded",
            .id = calls->depth ? calls->frames[0].id : 0,
            .device = NONE,
            .stream = NONE,
            .start_ns = now_ns,
            .end_ns = now_ns,
            .bytes = ((const struct cupti_module *)resource->descriptor)->bytes,
        });
    }
}

void cupti_take_callback(void *unused, int domain, uint32_t which, const void *data)
{
    (void)unused;
    struct stack *calls = &stack;
    unsigned subscription = __atomic_load_n(&subscriptions, __ATOMIC_RELAXED);
    if (calls->subscription != subscription)
        *calls = (struct stack){.subscription = subscription};

    if (domain == CUPTI_RESOURCES)
        take_resource(calls, which, data);
    if ((domain != CUPTI_DRIVER_CALLS && domain != CUPTI_RUNTIME_CALLS) || which >= CUPTI_MAX_CALLS)
        return;

    const struct cupti_call *call = data;
    if (call->site == CUPTI_ENTER)
        enter(calls, domain, &kinds[domain][which], call);
    else
        leave(calls, &kinds[domain][which], call);
}
