/* As much of the CUDA runtime as libnccl calls outside graphs, on host memory. STAND_IN_GPUS is the
 * number of GPUs, 2 by default. What is not here fails in libnccl, which logs the line. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "real_nccl/kernel.h"
#include "stand_in/stand_in.h"

/* Most of these have no use for most of their arguments, whose names are the vendor's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */

#define SUCCEEDS(function, ...)       \
    cudaError_t function(__VA_ARGS__) \
    {                                 \
        return cudaSuccess;           \
    }

#define GIVES(function, value, ...)   \
    cudaError_t function(__VA_ARGS__) \
    {                                 \
        *out = value;                 \
        return cudaSuccess;           \
    }

/* A PCI domain that no real device is in. */
#define BUS_ID "abcd:%02x:00.0"

_Thread_local int stand_in_device;

static max_align_t handle;

/* The stand-in kernel knows only rings, and a test stays off the machine's networks and ports. */
__attribute__((constructor)) static void confine_nccl(void)
{
    setenv("NCCL_ALGO", "Ring", true);
    setenv("NCCL_NET", "Socket", true);
    setenv("NCCL_NET_PLUGIN", "none", true);
    setenv("NCCL_IB_DISABLE", "1", true);
    setenv("NCCL_SOCKET_IFNAME", "lo", true);
    setenv("NCCL_RAS_ENABLE", "0", true);
}

static int gpus(void)
{
    const char *text = getenv("STAND_IN_GPUS");
    return text ? (int)strtol(text, NULL, 10) : STAND_IN_DEVICES;
}

SUCCEEDS(cudaGetLastError, void)
SUCCEEDS(cudaDeviceSetLimit, enum cudaLimit limit, size_t value)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode, enum cudaStreamCaptureMode *mode)
SUCCEEDS(cudaFuncGetAttributes, struct cudaFuncAttributes *attributes, const void *function)
SUCCEEDS(cudaFuncSetAttribute, const void *function, enum cudaFuncAttribute which, int value)
SUCCEEDS(cudaStreamDestroy, cudaStream_t stream)
SUCCEEDS(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned flags)
SUCCEEDS(cudaEventRecord, cudaEvent_t event, cudaStream_t stream)
SUCCEEDS(cudaEventQuery, cudaEvent_t event)
SUCCEEDS(cudaEventSynchronize, cudaEvent_t event)
SUCCEEDS(cudaEventDestroy, cudaEvent_t event)
SUCCEEDS(cudaMemPoolSetAttribute, cudaMemPool_t pool, enum cudaMemPoolAttr which, void *value)
SUCCEEDS(cudaMemPoolDestroy, cudaMemPool_t pool)
SUCCEEDS(cudaHostRegister, void *bytes, size_t size, unsigned flags)
SUCCEEDS(cudaHostUnregister, void *bytes)

GIVES(cudaDriverGetVersion, CUDART_VERSION, int *out)
GIVES(cudaGetDeviceCount, gpus(), int *out)
GIVES(cudaGetDevice, stand_in_device, int *out)
GIVES(cudaDeviceCanAccessPeer, false, int *out, int device, int peer)
GIVES(cudaGetFuncBySymbol, (void *)&handle, cudaFunction_t *out, const void *symbol)
GIVES(cudaStreamCreateWithFlags, (void *)&handle, cudaStream_t *out, unsigned flags)
GIVES(cudaEventCreateWithFlags, (void *)&handle, cudaEvent_t *out, unsigned flags)
GIVES(cudaMemPoolCreate, (void *)&handle, cudaMemPool_t *out, const struct cudaMemPoolProps *how)
GIVES(cudaHostGetDevicePointer, bytes, void **out, void *bytes, unsigned flags)

const char *cudaGetErrorString(cudaError_t error)
{
    return "the stand-in runtime cannot do this";
}

cudaError_t cudaSetDevice(int device)
{
    REQUIRE(device >= 0 && device < gpus());
    stand_in_device = device;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device)
{
    snprintf(text, (size_t)size, BUS_ID, device);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties = (struct cudaDeviceProp){.name = STAND_IN_NAME, .major = 9};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr which, int device)
{
    *value = which == cudaDevAttrComputeCapabilityMajor         ? 9
             : which == cudaDevAttrMaxSharedMemoryPerBlockOptin ? 227 << 10
                                                                : 0;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **bytes, size_t size)
{
    return posix_memalign(bytes, 4096, size) == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaHostAlloc(void **bytes, size_t size, unsigned flags)
{
    return cudaMalloc(bytes, size);
}

cudaError_t cudaFree(void *bytes)
{
    free(bytes);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *bytes)
{
    return cudaFree(bytes);
}

cudaError_t cudaMemsetAsync(void *bytes, int value, size_t size, cudaStream_t stream)
{
    memset(bytes, value, size);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    memcpy(to, from, size);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    kernels_run();
    return cudaSuccess;
}

static CUresult get_context(CUcontext *context)
{
    *context = (void *)&handle;
    return CUDA_SUCCESS;
}

/* Of the driver, libnccl asks only about its own device, and for features that it can do without.
 */
static CUresult get_device(CUdevice *device)
{
    *device = stand_in_device;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(int *value)
{
    *value = 0;
    return CUDA_SUCCESS;
}

static CUresult get_error_text(CUresult error, const char **text)
{
    *text = "the stand-in driver cannot do this";
    return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *result)
{
    const struct {
        const char *name;
        uintptr_t function;
    } driver[] = {
        {"cuLaunchKernelEx", (uintptr_t)kernel_launch},
        {"cuCtxGetCurrent", (uintptr_t)get_context},
        {"cuCtxGetDevice", (uintptr_t)get_device},
        {"cuDeviceGet", (uintptr_t)get_device},
        {"cuDeviceGetAttribute", (uintptr_t)get_attribute},
        {"cuGetErrorName", (uintptr_t)get_error_text},
        {"cuGetErrorString", (uintptr_t)get_error_text},
    };

    *function = NULL;
    for (size_t i = 0; i < COUNT_OF(driver); i++)
        if (strcmp(name, driver[i].name) == 0)
            *function = (void *)driver[i].function;
    *result = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
}

/* NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */
