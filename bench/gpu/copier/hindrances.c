/* The hindrances, and the memory and streams that they use. */
#include "hindrances.h"

#include "../cuda_checked.h"
#include "base/clock.h"
#include "base/macros.h"
#include "kernels.h"

/* There are more streams than a device has queues, and more launches than a queue holds. */
enum { SMALL_BYTES = 1 << 20, LARGE_BYTES = 256 << 20, LARGE_COPIES = 16 };
enum { STREAMS = 40, MANY_LAUNCHES = 5000, CAPTURE_MS = 100 };

static void *on_device;
static void *pinned;
static void *spare_on_device;
static void *spare_pinned;
static cudaStream_t blocking_streams[STREAMS]; /* their work waits for the default stream's */
static cudaStream_t independent_stream;

void hindrances_prepare(void)
{
    CUDA_CHECK(cudaMalloc(&on_device, LARGE_BYTES));
    CUDA_CHECK(cudaHostAlloc(&pinned, LARGE_BYTES, cudaHostAllocDefault));
    CUDA_CHECK(cudaMalloc(&spare_on_device, LARGE_BYTES));
    CUDA_CHECK(cudaHostAlloc(&spare_pinned, SMALL_BYTES, cudaHostAllocDefault));

    for (int i = 0; i < STREAMS; i++)
        CUDA_CHECK(cudaStreamCreate(&blocking_streams[i]));
    CUDA_CHECK(cudaStreamCreateWithFlags(&independent_stream, cudaStreamNonBlocking));

    launch_empty();
    CUDA_CHECK(cudaDeviceSynchronize());
}

static void do_nothing(void)
{
}

static void synchronize(void)
{
    CUDA_CHECK(cudaDeviceSynchronize());
}

static void copy_to_pageable(void)
{
    static char pageable[SMALL_BYTES];
    CUDA_CHECK(cudaMemcpy(pageable, on_device, sizeof pageable, cudaMemcpyDeviceToHost));
}

static void queue_copy_out(void)
{
    CUDA_CHECK(cudaMemcpyAsync(pinned, on_device, SMALL_BYTES, cudaMemcpyDeviceToHost, NULL));
}

static void queue_copy_in(void)
{
    CUDA_CHECK(cudaMemcpyAsync(on_device, pinned, SMALL_BYTES, cudaMemcpyHostToDevice, NULL));
}

static void queue_copies_on_many_streams(void)
{
    for (int i = 0; i < STREAMS; i++)
        CUDA_CHECK(cudaMemcpyAsync(pinned, on_device, SMALL_BYTES, cudaMemcpyDeviceToHost,
                                   blocking_streams[i]));
}

static void queue_many_kernels(void)
{
    for (int i = 0; i < MANY_LAUNCHES; i++)
        launch_empty();
}

static void free_on_device(void)
{
    CUDA_CHECK(cudaFree(spare_on_device));
}

static void free_pinned(void)
{
    CUDA_CHECK(cudaFreeHost(spare_pinned));
}

static void allocate_on_device(void)
{
    CUDA_CHECK(cudaMalloc(&spare_on_device, LARGE_BYTES));
}

static void allocate_pinned(void)
{
    CUDA_CHECK(cudaHostAlloc(&spare_pinned, SMALL_BYTES, cudaHostAllocDefault));
}

static void copy_much_out(void)
{
    for (int i = 0; i < LARGE_COPIES; i++)
        CUDA_CHECK(cudaMemcpyAsync(pinned, on_device, LARGE_BYTES, cudaMemcpyDeviceToHost,
                                   independent_stream));
}

static void capture_graph(void)
{
    cudaGraph_t graph;
    CUDA_CHECK(cudaStreamBeginCapture(independent_stream, cudaStreamCaptureModeGlobal));
    clock_sleep_ns(CAPTURE_MS * NS_PER_MS);

    if (cudaStreamEndCapture(independent_stream, &graph) == cudaSuccess)
        CUDA_CHECK(cudaGraphDestroy(graph));
    else
        log_warning("the copier spoiled a graph's capture: %s",
                    cudaGetErrorString(cudaGetLastError()));
}

const struct hindrance hindrances[] = {
    {"sleeps", do_nothing},
    {"loads a kernel", launch_unloaded},
    {"waits for the device", synchronize},
    {"copies to pageable memory", copy_to_pageable},
    {"queues a copy out", queue_copy_out},
    {"queues a copy in", queue_copy_in},
    {"queues 40 streams' copies", queue_copies_on_many_streams},
    {"queues a kernel", launch_empty},
    {"queues 5,000 kernels", queue_many_kernels},
    {"frees device memory", free_on_device},
    {"frees pinned memory", free_pinned},
    {"allocates device memory", allocate_on_device},
    {"allocates pinned memory", allocate_pinned},
    {"copies 4 GiB out", copy_much_out},
    {"captures a graph", capture_graph},
};

const size_t hindrance_count = COUNT_OF(hindrances);
