/* The HIP stand-in's launches, copies, captures and events.
 *
 * A kernel's handle is its name, and its first argument is how many nanoseconds it takes. It is a
 * fault to use an event in a capture, after a reset, in a forked child or once exit has got to the
 * runtime. STAND_IN_OLD_HIP gives ROCm 5's ways in place of ROCm 7's. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "stand_in/hip_timeline.h"
#include "stand_in/hsa.h"
#include "stand_in/stand_in.h"

enum { MAX_KERNELS = 16, MAX_EVENTS = 1 << 15, NO_SYSTEM_FENCE = 0x20000000 };

struct ihipEvent_t {
    int device;
    int resets;
    int64_t at_ns; /* 0 until it is recorded */
};

static struct ihipEvent_t events[MAX_EVENTS];
static int event_count; /* atomic */
static int resets[STAND_IN_DEVICES];
static const void *loaded[MAX_KERNELS];
static bool is_old;
static pid_t process; /* 0 once it is torn down */
static hsa_submitter *submit_to_hsa;

/* The work of the latest capture, which is what any graph holds. */
static struct hsa_work nodes[MAX_KERNELS];
static size_t node_count;

static void tear_down(void)
{
    process = 0;
}

static void set_up(void)
{
    is_old = getenv("STAND_IN_OLD_HIP");
    process = getpid();

    const char *hsa_path = getenv("STAND_IN_HSA");
    if (hsa_path) {
        void *hsa = dlopen(hsa_path, RTLD_NOW);
        __typeof__(hsa_init) *start;
        *(void **)&start = dlsym(hsa, "hsa_init");
        *(void **)&submit_to_hsa = dlsym(hsa, "stand_in_hsa_submit");
        REQUIRE(hsa && start() == 0);
    }
    atexit(tear_down);
}

static hipError_t result(hipError_t error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    if (is_old || (error != hipSuccess && error != hipErrorNotReady))
        last_error = error;
    return error;
}

hipError_t hipPeekAtLastError(void)
{
    return result(last_error);
}

int hipGetStreamDeviceId(hipStream_t stream)
{
    return timeline_of(stream) ? timeline_of(stream)->device : -1;
}

const char *hipKernelNameRef(hipFunction_t f)
{
    return (const char *)f;
}

const char *hipKernelNameRefByPtr(const void *hostFunction, hipStream_t stream)
{
    (void)stream;
    return hostFunction;
}

static void load(const void *kernel)
{
    size_t index = 0;
    for (; loaded[index] && loaded[index] != kernel; index++)
        REQUIRE(index + 1 < MAX_KERNELS);
    if (!loaded[index] && strstr(kernel, "large"))
        clock_sleep_ns(STAND_IN_LOAD_MS * NS_PER_MS);
    loaded[index] = kernel;
}

hipError_t hipFuncGetAttributes(struct hipFuncAttributes *attr, const void *func)
{
    load(func);
    *attr = (struct hipFuncAttributes){0};
    return result(hipSuccess);
}

static hipError_t run(hipStream_t stream, struct hsa_work work)
{
    struct timeline *timeline = timeline_of(stream);
    if (result(timeline ? hipSuccess : hipErrorInvalidHandle) != hipSuccess || !timeline)
        return hipErrorInvalidHandle;

    work.device = timeline->device;
    work.start_ns = timeline_run(timeline, work.duration_ns) - work.duration_ns;
    if (timeline->is_captured && node_count < MAX_KERNELS)
        nodes[node_count++] = work;
    if (!timeline->is_captured && submit_to_hsa)
        submit_to_hsa(&work);
    return hipSuccess;
}

static hipError_t launch(const void *kernel, dim3 grid, dim3 block, void **values,
                         hipStream_t stream)
{
    load(kernel);
    if (!grid.x || !grid.y || !grid.z)
        return result(hipErrorInvalidConfiguration);
    return run(stream, (struct hsa_work){.kernel = kernel,
                                         .duration_ns = *(int64_t *)values[0],
                                         .blocks = {grid.x, grid.y, grid.z},
                                         .block = {block.x, block.y, block.z}});
}

hipError_t hipLaunchKernel(const void *function_address, dim3 numBlocks, dim3 dimBlocks,
                           void **args, size_t sharedMemBytes, hipStream_t stream)
{
    (void)sharedMemBytes;
    return launch(function_address, numBlocks, dimBlocks, args, stream);
}

/* Only a program that is built for them has these declared. */
__typeof__(hipLaunchKernel) hipLaunchKernel_spt; /* NOLINT(readability-redundant-declaration) */
hipError_t hipLaunchKernel_spt(const void *function_address, dim3 numBlocks, dim3 dimBlocks,
                               void **args, size_t sharedMemBytes, hipStream_t stream)
{
    /* Through the public name, as old runtimes make some calls. */
    return hipLaunchKernel(function_address, numBlocks, dimBlocks, args, sharedMemBytes,
                           stream ? stream : hipStreamPerThread);
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gridDimX, unsigned gridDimY,
                                 unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,
                                 unsigned blockDimZ, unsigned sharedMemBytes, hipStream_t stream,
                                 void **kernelParams, void **extra)
{
    (void)sharedMemBytes;
    REQUIRE(blockDimX && blockDimY && blockDimZ && !extra);
    return launch(f, (dim3){gridDimX, gridDimY, gridDimZ}, (dim3){blockDimX, blockDimY, blockDimZ},
                  kernelParams, stream);
}

hipError_t hipLaunchByPtr(const void *func)
{
    return launch(func, (dim3){1, 1, 1}, (dim3){1, 1, 1}, (void *[]){&(int64_t){NS_PER_MS}}, NULL);
}

/* The real one asks dlsym, which gives a wrapper. This one is harder, and gives its own address. */
static __typeof__(hipModuleLaunchKernel) own_module_launch
    __attribute__((alias("hipModuleLaunchKernel")));
hipError_t stand_in_get_address(const char *symbol, void **function, int version, uint64_t flags,
                                int *status) __asm__("hipGetProcAddress");
hipError_t stand_in_get_address(const char *symbol, void **function, int version, uint64_t flags,
                                int *status)
{
    (void)version, (void)flags;
    *status = strcmp(symbol, "hipModuleLaunchKernel") != 0;
    *function = *status ? NULL : __extension__(void *) own_module_launch;
    return result(*status ? hipErrorInvalidValue : hipSuccess);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *ptr)
{
    const struct allocation *allocation = stand_in_find((uintptr_t)ptr);
    memset(attributes, 0, sizeof *attributes);
    if (allocation) {
        attributes->devicePointer = allocation->bytes;
        attributes->hostPointer = allocation->device == STAND_IN_HOST ? allocation->bytes : NULL;
    }
    return result(allocation || !is_old ? hipSuccess : hipErrorInvalidValue);
}

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind,
                          hipStream_t stream)
{
    (void)kind;
    memcpy(dst, src, sizeBytes);
    return run(stream, (struct hsa_work){.duration_ns = (int64_t)sizeBytes * STAND_IN_NS_PER_BYTE,
                                         .bytes = sizeBytes});
}

hipError_t hipMemcpy(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind)
{
    hipError_t error = hipMemcpyAsync(dst, src, sizeBytes, kind, NULL);
    timeline_wait(timeline_of(NULL));
    return error;
}

hipError_t hipMemsetAsync(void *dst, int value, size_t sizeBytes, hipStream_t stream)
{
    memset(dst, value, sizeBytes);
    return run(stream, (struct hsa_work){.kernel = "__amd_rocclr_fillBuffer",
                                         .duration_ns = (int64_t)sizeBytes * STAND_IN_NS_PER_BYTE});
}

hipError_t hipDeviceSynchronize(void)
{
    timelines_wait();
    return result(hipSuccess);
}

hipError_t hipDeviceReset(void)
{
    timelines_reset();
    resets[stand_in_device]++;
    return result(hipSuccess);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *pCaptureStatus)
{
    REQUIRE(timeline_of(stream));
    *pCaptureStatus = timeline_of(stream)->is_captured ? hipStreamCaptureStatusActive
                                                       : hipStreamCaptureStatusNone;
    return result(hipSuccess);
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode)
{
    (void)mode;
    timeline_of(stream)->is_captured = true;
    node_count = 0;
    return result(hipSuccess);
}

/* A graph can be launched as it is. */
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *pGraph)
{
    timeline_of(stream)->is_captured = false;
    *pGraph = (hipGraph_t)nodes;
    return result(hipSuccess);
}

hipError_t hipGraphLaunch(hipGraphExec_t graphExec, hipStream_t stream)
{
    REQUIRE(graphExec == (hipGraphExec_t)nodes);
    hipError_t error = result(hipSuccess);
    for (size_t i = 0; i < node_count && error == hipSuccess; i++)
        error = run(stream, nodes[i]);
    return error;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    if (flags != 0 && (is_old || flags != NO_SYSTEM_FENCE))
        return result(hipErrorInvalidValue);

    int index = __atomic_fetch_add(&event_count, 1, __ATOMIC_RELAXED);
    REQUIRE(index < MAX_EVENTS && process == getpid());
    *event = &events[index];
    **event = (struct ihipEvent_t){stand_in_device, resets[stand_in_device], 0};
    return result(hipSuccess);
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    REQUIRE(process == getpid() && event->resets >= 0);
    event->resets = -1;
    return result(hipSuccess);
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    static _Thread_local hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
    hipStreamCaptureMode before = current;
    REQUIRE(*mode == hipStreamCaptureModeRelaxed || before == hipStreamCaptureModeRelaxed);
    current = *mode;
    *mode = before;
    return result(hipSuccess);
}

static bool is_alive(hipEvent_t event)
{
    return process == getpid() && event->resets == resets[event->device];
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    struct timeline *timeline = timeline_of(stream);
    REQUIRE(is_alive(event) && timeline && timeline->device == event->device);
    REQUIRE(!timeline->is_captured);
    event->at_ns = timeline_run(timeline, 0);
    return result(hipSuccess);
}

hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop)
{
    REQUIRE(is_alive(start) && is_alive(stop) && start->device == stop->device);
    REQUIRE(start != stop && start->at_ns && stop->at_ns);
    if (MAX(start->at_ns, stop->at_ns) > clock_now_ns())
        return result(hipErrorNotReady);

    *ms = (float)(stop->at_ns - start->at_ns) / 1e6F;
    return result(hipSuccess);
}
