/* Makes gputap's own calls to the job's HIP runtime. The functions are looked up in that library
 * itself, so the calls do not pass through the preloaded wrappers. */
#include <dlfcn.h>
#include <gputap/device/handle.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "backend/library.h"
#include "base/demangle.h"
#include "source/hip/api.h"
#include "source/hip/hip.h"

enum { LOADED_KERNELS = 4096 };

static struct functions {
    HIP_TIMING_FUNCTIONS(LIBRARY_POINTER)
    HIP_VARIABLE_FUNCTIONS(LIBRARY_POINTER)
    const char *(*hipKernelNameRef)(void *function);
    const char *(*hipKernelNameRefByPtr)(const void *stub, void *stream);
} hip;

static const struct library_symbol symbols[] = {
    HIP_TIMING_FUNCTIONS(LIBRARY_SYMBOL) HIP_VARIABLE_FUNCTIONS(LIBRARY_SYMBOL)
        LIBRARY_SYMBOL(hipKernelNameRef, void) LIBRARY_SYMBOL(hipKernelNameRefByPtr, void)};

/* All of these are atomic. */
static void *chosen; /* the first library that was called */
static void *bound;  /* the same, once `hip` is filled */
static bool is_disabled;

static void *library_with(const char *symbol)
{
    void *address = dlsym(RTLD_DEFAULT, symbol);
    Dl_info about;
    return address && dladdr(address, &about) ? about.dli_fbase : NULL;
}

void hip_warn_if_not_wrapped(void)
{
    void *library = library_with("hipMalloc");
    if (library && library != library_with("gt_private_watch_ending"))
        LOG_WARNING_ONCE(
            "HIP is not traced: link libgputap-preload.so before it, or use gputap run");
}

void hip_runtime_disable(void)
{
    __atomic_store_n(&is_disabled, true, __ATOMIC_RELAXED);
}

bool hip_runtime_is_disabled(void)
{
    return __atomic_load_n(&is_disabled, __ATOMIC_RELAXED);
}

/* Other threads do not wait for this to finish, since it may be waiting for the loader's lock. */
static void bind_to(void *library)
{
    const char *missing = library_bind(library, symbols, COUNT_OF(symbols), &hip);
    if (missing) {
        log_warning("HIP's kernels and copies are not timed: its runtime has no %s", missing);
        return;
    }

    demangle_prepare();
    pthread_atfork(NULL, NULL, hip_runtime_disable);
    __atomic_store_n(&bound, library, __ATOMIC_RELEASE);
}

/* If the job has a pending error, a failure of ours would overwrite it, so HIP is not used then.
 * "Not ready" is exempt: runtimes that store it also overwrite it at the job's next call. */
bool hip_runtime_is_usable(void *library)
{
    void *first = __atomic_load_n(&chosen, __ATOMIC_RELAXED);
    if (!first && __atomic_compare_exchange_n(&chosen, &first, library, false, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED))
        bind_to(library);
    if (first && first != library)
        LOG_WARNING_ONCE("the process has two HIP runtimes: only the first one's work is timed");

    if (__atomic_load_n(&bound, __ATOMIC_ACQUIRE) != library || hip_runtime_is_disabled())
        return false;

    int error = hip.hipPeekAtLastError();
    return error == 0 || error == HIP_NOT_READY;
}

static bool succeeded(int result)
{
    if (result != 0)
        hip.hipGetLastError();
    return result == 0;
}

int hip_current_device(void)
{
    int device;
    return succeeded(hip.hipGetDevice(&device)) ? device : -1;
}

int hip_stream_device(void *stream)
{
    return (uintptr_t)stream <= HIP_THREAD_STREAM ? hip_current_device()
                                                  : hip.hipGetStreamDeviceId(stream);
}

/* The query fails for the default stream while a stream that it would wait for is captured. */
bool hip_stream_is_captured(void *stream)
{
    int status;
    return !succeeded(hip.hipStreamIsCapturing(stream, &status)) || status != HIP_NOT_CAPTURING;
}

enum gpu_memory hip_memory_at(const void *address)
{
    struct hip_pointer with_room_to_grow[4] = {0};
    const struct hip_pointer *pointer = with_room_to_grow;
    if (!address)
        return GPU_DEVICE;
    if (!succeeded(hip.hipPointerGetAttributes(with_room_to_grow, address)))
        return GPU_PAGEABLE;

    if (pointer->is_managed)
        return GPU_MANAGED;
    if (!pointer->on_device)
        return GPU_PAGEABLE;
    return pointer->on_host ? GPU_PINNED : GPU_DEVICE;
}

/* Loads the kernel's code. HIP would do so at the first launch, inside the kernel's time. */
void hip_kernel_load(const void *stub, int device)
{
    static uint64_t loaded[LOADED_KERNELS]; /* atomic */
    uint64_t key = (uintptr_t)stub ^ (uint64_t)device << 56;
    uint64_t *slot = &loaded[hash_bytes(&key, sizeof key) % LOADED_KERNELS];
    if (__atomic_load_n(slot, __ATOMIC_RELAXED) == key || device != hip_current_device())
        return;

    uint64_t attributes[HIP_FUNCTION_ATTRIBUTES_ROOM / sizeof(uint64_t)];
    succeeded(hip.hipFuncGetAttributes(attributes, stub));
    __atomic_store_n(slot, key, __ATOMIC_RELAXED);
}

/* Neither call touches the last error. hipKernelNameRef dereferences its handle unchecked. */
const char *hip_kernel_name(const struct hip_call *call)
{
    if (__atomic_load_n(&bound, __ATOMIC_ACQUIRE) != call->library || !call->kernel ||
        hip_runtime_is_disabled())
        return NULL;
    return call->action == HIP_LAUNCHES_MODULE ? hip.hipKernelNameRef((void *)call->kernel)
                                               : hip.hipKernelNameRefByPtr(call->kernel, NULL);
}

uint64_t hip_default_tap_at(const void *variable)
{
    void *address;
    return succeeded(hip.hipGetSymbolAddress(&address, variable)) ? (uintptr_t)address : 0;
}

uint64_t hip_default_tap_in(void *module)
{
    void *address;
    size_t bytes;
    bool found =
        succeeded(hip.hipModuleGetGlobal(&address, &bytes, module, HIP_DEFAULT_TAP_SYMBOL));
    return found && bytes == sizeof(gt_device) ? (uintptr_t)address : 0;
}

/* Without the flag, which old runtimes refuse, each event writes the GPU's caches back. */
void *hip_event_create(void)
{
    void *event;
    return succeeded(hip.hipEventCreateWithFlags(&event, HIP_EVENT_NO_SYSTEM_FENCE)) ||
                   succeeded(hip.hipEventCreateWithFlags(&event, 0))
               ? event
               : NULL;
}

bool hip_event_record(void *event, void *stream)
{
    return succeeded(hip.hipEventRecord(event, stream));
}

/* This avoids hipEventQuery, which would spoil a capture since begun on the event's stream. */
enum hip_reading hip_events_apart(void *first, void *second, int64_t *apart_ns)
{
    float ms = 0;
    int result = hip.hipEventElapsedTime(&ms, first, second);
    if (result == HIP_NOT_READY)
        return HIP_NOT_YET;
    if (result != 0 || !(fabsf(ms) < 1e11F))
        return HIP_UNREADABLE;

    *apart_ns = llround((double)ms * 1e6);
    return HIP_READ;
}
