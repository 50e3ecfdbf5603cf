/* A stand-in for libcudart, over the stand-in driver: what nvcc's code for <<<>>> calls, and what
 * the GPU tests and benchmarks do. A program needs -cudart shared and --no-compress, and no change.
 * STAND_IN_TARGET, such as sm_90, picks among a program's PTX; by default its first is run.
 *
 * These calls are the job's own, so they wait for kernels where the real ones do. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fatbinary_section.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in/stand_in.h"
#include "stand_in/tool.h"

enum { MAX_KERNELS = 64 };

struct fat_binary {
    const char *bytes;
    size_t size;
    CUmodule modules[STAND_IN_DEVICES];
};

static struct kernel {
    const void *stub;
    const char *name;
    struct fat_binary *binary;
    CUfunction functions[STAND_IN_DEVICES];
} kernels[MAX_KERNELS];

static _Thread_local struct {
    dim3 grid;
    dim3 block;
    size_t shared_bytes;
    cudaStream_t stream;
} configuration;

static CUcontext primaries[STAND_IN_DEVICES];

static void enter_device(int device)
{
    REQUIRE(device >= 0 && device < STAND_IN_DEVICES);
    CUcontext *primary = &primaries[device];
    if (!*primary)
        REQUIRE(cuInit(0) == CUDA_SUCCESS &&
                cuDevicePrimaryCtxRetain(primary, device) == CUDA_SUCCESS);
    if (stand_in_device != device)
        cuCtxSetCurrent(*primary);
}

static void enter(void)
{
    enter_device(MAX(stand_in_device, 0));
}

cudaError_t cudaSetDevice(int device)
{
    enter_device(device);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = STAND_IN_DEVICES;
    return cudaSuccess;
}

static const char *ptx_of(const struct fat_binary *binary)
{
    const char *target = getenv("STAND_IN_TARGET");
    char line[64];
    snprintf(line, sizeof line, "\n.target %s%s", target ? target : "", target ? "\n" : "");

    const char *found = memmem(binary->bytes, binary->size, line, strlen(line));
    if (!found)
        stand_in_fault("the program has no uncompressed PTX for %s", target ? target : "any GPU");
    return found;
}

static struct kernel *kernel_of(const void *stub)
{
    struct kernel *kernel = kernels;
    for (; kernel->stub != stub; kernel++)
        REQUIRE(kernel->stub);
    return kernel;
}

/* Loading is lazy, and waits for the device. */
static CUfunction load(const void *stub)
{
    enter();
    struct kernel *kernel = kernel_of(stub);
    CUmodule *module = &kernel->binary->modules[stand_in_device];
    CUfunction *function = &kernel->functions[stand_in_device];
    if (!*function)
        streams_wait();
    if (!*module)
        cuModuleLoadData(module, ptx_of(kernel->binary));
    cuModuleGetFunction(function, *module, kernel->name);
    return *function;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    TRACED(RUNTIME, kernel_of(func)->name);
    return (cudaError_t)cuLaunchKernel(load(func), gridDim.x, gridDim.y, gridDim.z, blockDim.x,
                                       blockDim.y, blockDim.z, (unsigned)sharedMem, stream, args,
                                       NULL);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    load(func);
    *attr = (struct cudaFuncAttributes){0};
    return cudaSuccess;
}

/* What nvcc's own code calls. Its header for these is C++, and they are named by the vendor. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* NOLINTBEGIN(bugprone-reserved-identifier) */

/* A fat binary's 16-byte header ends with the size of the rest. */
void **__cudaRegisterFatBinary(const __fatBinC_Wrapper_t *wrapper)
{
    struct fat_binary *binary = calloc(1, sizeof *binary);
    REQUIRE(binary && wrapper->magic == FATBINC_MAGIC);
    binary->bytes = (const char *)(wrapper->data + 2);
    binary->size = wrapper->data[1];
    return (void **)binary;
}

void __cudaRegisterFunction(struct fat_binary *binary, const void *stub, const char *name)
{
    struct kernel *kernel = kernels;
    for (; kernel->stub; kernel++)
        REQUIRE(kernel + 2 < kernels + MAX_KERNELS);
    *kernel = (struct kernel){stub, name, binary, {NULL}};
}

/* The host reaches no variable by name here, and modules last as long as the process. */
void __cudaRegisterVar(void)
{
}

void __cudaRegisterFatBinaryEnd(void) __attribute__((alias("__cudaRegisterVar")));
void __cudaUnregisterFatBinary(void) __attribute__((alias("__cudaRegisterVar")));

char __cudaInitModule(void)
{
    stand_in_fault("there is no managed memory");
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes, cudaStream_t stream)
{
    configuration.grid = grid;
    configuration.block = block;
    configuration.shared_bytes = bytes;
    configuration.stream = stream;
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *bytes, cudaStream_t *stream)
{
    *grid = configuration.grid;
    *block = configuration.block;
    *bytes = configuration.shared_bytes;
    *stream = configuration.stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **kernel, const void *stub)
{
    *kernel = stub;
    return cudaSuccess;
}

__typeof__(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

/* NOLINTEND(bugprone-reserved-identifier) */

/* Whatever would have set an error has ended the process. */
cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *text;
    cuGetErrorString((CUresult)error, &text);
    return text;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    enter();
    return (cudaError_t)cuDeviceGetAttribute(value, (CUdevice_attribute)attr, device);
}

static void wait_for_device(void)
{
    enter();
    streams_wait();
}

cudaError_t cudaDeviceSynchronize(void)
{
    TRACED(RUNTIME, NULL);
    wait_for_device();
    return cudaSuccess;
}

cudaError_t cudaDeviceReset(void)
{
    TRACED(RUNTIME, NULL);
    wait_for_device();
    for (struct kernel *kernel = kernels; kernel->stub; kernel++) {
        kernel->functions[stand_in_device] = NULL;
        kernel->binary->modules[stand_in_device] = NULL;
    }
    primaries[stand_in_device] = NULL;
    return (cudaError_t)cuDevicePrimaryCtxReset(stand_in_device);
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    TRACED(RUNTIME, NULL);
    wait_for_device();
    return (cudaError_t)cuMemAlloc((CUdeviceptr *)devPtr, size);
}

cudaError_t cudaFree(void *devPtr)
{
    TRACED(RUNTIME, NULL);
    wait_for_device();
    return devPtr ? (cudaError_t)cuMemFree((CUdeviceptr)devPtr) : cudaSuccess;
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    TRACED(RUNTIME, NULL);
    REQUIRE(flags == cudaHostAllocMapped);
    wait_for_device();
    *pHost = stand_in_allocate(size, STAND_IN_HOST)->bytes;
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    return (cudaError_t)cuMemHostGetDevicePointer((CUdeviceptr *)pDevice, pHost, flags);
}

cudaError_t cudaFreeHost(void *ptr)
{
    TRACED(RUNTIME, NULL);
    REQUIRE(stand_in_find_on_host(ptr));
    wait_for_device();
    stand_in_free(stand_in_find_on_host(ptr));
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    TRACED(RUNTIME, NULL);
    if (kind == cudaMemcpyDeviceToHost)
        return (cudaError_t)cuMemcpyDtoH(dst, (CUdeviceptr)src, count);

    REQUIRE(kind == cudaMemcpyHostToDevice);
    stream_add(NULL, &(struct work){.to = stand_in_device_bytes((uintptr_t)dst, count),
                                    .from = src,
                                    .size = count});
    stream_wait(NULL);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    TRACED(RUNTIME, NULL);
    REQUIRE(kind == cudaMemcpyHostToDevice);
    return (cudaError_t)cuMemcpyHtoDAsync((CUdeviceptr)dst, src, count, stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    enter();
    return (cudaError_t)cuStreamCreate(pStream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return (cudaError_t)cuStreamDestroy(stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return stream_is_busy((struct stream *)stream) ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    TRACED(RUNTIME, NULL);
    stream_wait((struct stream *)stream);
    return cudaSuccess;
}

struct CUevent_st {
    uint64_t ticks;
};

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    *event = calloc(1, sizeof **event);
    return *event ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    TRACED(RUNTIME, NULL);
    event->ticks = 0;
    stream_add((struct stream *)stream, &(struct work){.ticks = &event->ticks});
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    *ms = (float)((double)(end->ticks - start->ticks) / 1e6);
    return start->ticks && end->ticks ? cudaSuccess : cudaErrorNotReady;
}

/* A graph is a vector of struct work, and its executable form is the same one. */
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    TRACED(RUNTIME, NULL);
    REQUIRE(mode == cudaStreamCaptureModeGlobal);
    stream_capture((struct stream *)stream, calloc(1, sizeof(struct vector)));
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    TRACED(RUNTIME, NULL);
    *pGraph = (cudaGraph_t)stream_capture((struct stream *)stream, NULL);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags)
{
    TRACED(RUNTIME, NULL);
    REQUIRE(flags == 0);
    *pGraphExec = (cudaGraphExec_t)graph;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    TRACED(RUNTIME, NULL);
    vector_each ((struct vector *)graphExec, struct work, work)
        stream_add((struct stream *)stream, work);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    vector_free((struct vector *)graphExec);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    free(graph);
    return cudaSuccess;
}
