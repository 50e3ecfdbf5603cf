/* The kernels of profiled_job.c. */
#include <cuda_runtime.h>
#include <gputap/device.h>

#include <initializer_list>

#include "profiled_kernels.h"

extern "C" __global__ void before()
{
}
extern "C" __global__ void during()
{
}
extern "C" __global__ void after()
{
}

extern "C" __global__ void persists(gt_u64 *stop)
{
    while (!gt_load_acquire(stop))
        gt_nap();
}

static cudaStream_t streams[2];
static gt_u64 *stop;

void start_cuda(void)
{
    for (auto &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaHostAlloc((void **)&stop, sizeof *stop, cudaHostAllocMapped);
    *stop = 0;

    for (const void *kernel : {(const void *)before, (const void *)during, (const void *)after,
                               (const void *)persists}) {
        cudaFuncAttributes attributes;
        cudaFuncGetAttributes(&attributes, kernel);
    }
}

static void run(void (*kernel)())
{
    kernel<<<1, 1, 0, streams[0]>>>();
    cudaStreamSynchronize(streams[0]);
}

void run_before(void)
{
    run(before);
}

void run_during(void)
{
    run(during);
}

void run_after(void)
{
    run(after);
}

void start_persistent_kernel(void)
{
    gt_u64 *mapped;
    cudaHostGetDevicePointer((void **)&mapped, stop, 0);
    persists<<<1, 1, 0, streams[1]>>>(mapped);
}

void wait_for_device(void)
{
    __atomic_store_n(stop, 1, __ATOMIC_RELEASE);
    cudaDeviceSynchronize();
}
