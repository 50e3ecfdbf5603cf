/* A launch through CUDA's or HIP's runtime, whose calls differ only in name. */
#include <stdio.h>
#include <stdlib.h>

#include "launch.h"
#include "portable.h"

#ifdef __HIP__
#define GPU(name) hip##name
#define allocate_mapped(word) \
    hipHostMalloc((void **)(word), sizeof(gt_u64), hipHostMallocMapped | hipHostMallocCoherent)
#define free_mapped hipHostFree
#else
#define GPU(name) cuda##name
#define allocate_mapped(word) cudaHostAlloc((void **)(word), sizeof(gt_u64), cudaHostAllocMapped)
#define free_mapped cudaFreeHost
#endif

struct launch {
    struct workload_run *run;
    void *memory;
    size_t memory_bytes;
    void *device_memory;
    gt_u64 *request;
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
    (void)free_mapped(launch->request);
    free(launch);
}

static bool start(struct launch *launch, const struct workload *workload)
{
    void *device_request = nullptr;
    if (!succeeded(launch, GPU(Malloc)(&launch->device_memory, launch->memory_bytes),
                   "allocating") ||
        !succeeded(launch, allocate_mapped(&launch->request), "allocating") ||
        !succeeded(launch, GPU(HostGetDevicePointer)(&device_request, launch->request, 0),
                   "mapping") ||
        !succeeded(launch,
                   GPU(Memcpy)(launch->device_memory, launch->memory, launch->memory_bytes,
                               GPU(MemcpyHostToDevice)),
                   "copying to the GPU"))
        return false;

    launch_request(launch, REQUEST_NONE);
    void *arguments[] = {&launch->run->tap, (void *)&launch->device_memory,
                         (void *)&device_request};
    return succeeded(launch,
                     GPU(LaunchKernel)((const void *)workload->kernel, dim3(workload->blocks),
                                       dim3(BLOCK_THREADS), arguments, 0, nullptr),
                     "launching");
}

struct launch *launch_start(const struct workload *workload, struct workload_run *run, void *memory)
{
    struct launch *launch = (struct launch *)calloc(1, sizeof *launch);
    if (!launch) {
        snprintf(run->error, sizeof run->error, "out of memory");
        return nullptr;
    }

    *launch = {run, memory, workload->memory_bytes, nullptr, nullptr};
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
    bool done = succeeded(launch, GPU(StreamSynchronize)(nullptr), "running") &&
                succeeded(launch,
                          GPU(Memcpy)(launch->memory, launch->device_memory, launch->memory_bytes,
                                      GPU(MemcpyDeviceToHost)),
                          "copying from the GPU");
    free_launch(launch);
    return done;
}
