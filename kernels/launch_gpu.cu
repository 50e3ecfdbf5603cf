/* A launch through CUDA's or HIP's runtime. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu_runtime.h"
#include "launch.h"
#include "portable.h"

struct launch {
    struct workload_run *run;
    void *memory;
    size_t memory_bytes;
    void *device_memory;
    gt_u64 *request;
    GPU(Event_t) before;
    GPU(Event_t) after;
};

static bool succeeded(struct launch *launch, GPU(Error_t) error, const char *step)
{
    if (error != GPU(Success))
        snprintf(launch->run->error, sizeof launch->run->error, "%s: %s", step,
                 GPU(GetErrorString)(error));
    return error == GPU(Success);
}

static void free_launch(struct launch *launch)
{
    (void)GPU(Free)(launch->device_memory);
    if (launch->request)
        (void)gpu_free_mapped(launch->request);
    if (launch->before)
        (void)GPU(EventDestroy)(launch->before);
    if (launch->after)
        (void)GPU(EventDestroy)(launch->after);
    free(launch);
}

static bool start(struct launch *launch, const struct workload *workload)
{
    void *device_request = nullptr;
    int warp_threads = 0;
    if (!succeeded(launch, GPU(DeviceGetAttribute)(&warp_threads, GPU_ATTRIBUTE_WARP_SIZE, 0),
                   "asking for the size of a warp") ||
        !succeeded(launch, GPU(Malloc)(&launch->device_memory, launch->memory_bytes),
                   "allocating") ||
        !succeeded(launch, gpu_allocate_mapped(&launch->request, sizeof(gt_u64)), "allocating") ||
        !succeeded(launch, GPU(EventCreate)(&launch->before), "making an event") ||
        !succeeded(launch, GPU(EventCreate)(&launch->after), "making an event") ||
        !succeeded(launch, gpu_load((const void *)workload->kernel), "loading the kernel") ||
        !succeeded(launch, GPU(HostGetDevicePointer)(&device_request, launch->request, 0),
                   "mapping") ||
        !succeeded(launch,
                   GPU(Memcpy)(launch->device_memory, launch->memory, launch->memory_bytes,
                               GPU(MemcpyHostToDevice)),
                   "copying to the GPU"))
        return false;

    struct shape shape = ((const struct control *)launch->memory)->shape;
    unsigned threads = shape.lanes_per_block > 1 ? shape.lanes_per_block * (unsigned)warp_threads
                                                 : (unsigned)BLOCK_THREADS;

    launch_request(launch, REQUEST_NONE);
    void *arguments[] = {&launch->run->tap, (void *)&launch->device_memory,
                         (void *)&device_request};
    return succeeded(launch, GPU(EventRecord)(launch->before, nullptr), "launching") &&
           succeeded(launch,
                     GPU(LaunchKernel)((const void *)workload->kernel, dim3(shape.blocks),
                                       dim3(threads), arguments, 0, nullptr),
                     "launching") &&
           succeeded(launch, GPU(EventRecord)(launch->after, nullptr), "launching");
}

uint32_t launch_cores()
{
    return ANY_CORES;
}

double launch_ticks_per_second()
{
    return gpu_ticks_per_second();
}

struct launch *launch_start(const struct workload *workload, struct workload_run *run, void *memory)
{
    struct launch *launch = (struct launch *)calloc(1, sizeof *launch);
    if (!launch) {
        snprintf(run->error, sizeof run->error, "out of memory");
        return nullptr;
    }

    *launch = {run, memory, workload->memory_bytes, nullptr, nullptr, nullptr, nullptr};
    if (start(launch, workload))
        return launch;
    free_launch(launch);
    return nullptr;
}

bool launch_is_running(struct launch *launch)
{
    (void)launch;
    return GPU(StreamQuery)(nullptr) == GPU(ErrorNotReady);
}

void launch_request(struct launch *launch, enum request request)
{
    __atomic_store_n(launch->request, request, __ATOMIC_RELAXED);
}

bool launch_finish(struct launch *launch)
{
    float ms = 0;
    bool done =
        succeeded(launch, GPU(StreamSynchronize)(nullptr), "running") &&
        succeeded(launch, GPU(EventElapsedTime)(&ms, launch->before, launch->after), "timing") &&
        succeeded(launch,
                  GPU(Memcpy)(launch->memory, launch->device_memory, launch->memory_bytes,
                              GPU(MemcpyDeviceToHost)),
                  "copying from the GPU");
    launch->run->gpu_seconds = ms / 1e3;
    free_launch(launch);
    return done;
}
