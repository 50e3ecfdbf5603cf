/* A stand-in for libamdhip64.so, with what the HIP back end calls and a 100 MHz timer. The vendor's
 * header gives the functions their types. */
#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#pragma GCC visibility pop
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

#if HIP_VERSION_MAJOR < 6
#define hipDeviceAttributeWallClockRate 10017
#endif

#define ENTER(waits_for_kernels)                         \
    do {                                                 \
        if (stand_in_enter(__func__, waits_for_kernels)) \
            return hipErrorOutOfMemory;                  \
    } while (0)

hipError_t hipGetLastError(void)
{
    return hipSuccess;
}

const char *hipGetErrorString(hipError_t hipError)
{
    return hipError == hipErrorOutOfMemory ? "out of memory" : "invalid";
}

hipError_t hipGetDeviceCount(int *count)
{
    ENTER(false);
    *count = STAND_IN_DEVICES;
    return hipSuccess;
}

hipError_t hipGetDevice(int *deviceId)
{
    ENTER(false);
    *deviceId = stand_in.device;
    return hipSuccess;
}

hipError_t hipSetDevice(int deviceId)
{
    stand_in_enter_undo(__func__, false);
    REQUIRE(deviceId >= 0 && deviceId < STAND_IN_DEVICES);
    stand_in.device = deviceId;
    return hipSuccess;
}

hipError_t hipDeviceGetName(char *name, int len, hipDevice_t device)
{
    ENTER(false);
    snprintf(name, (size_t)len, "Stand-in %d", device);
    return hipSuccess;
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device)
{
    ENTER(false);
    memset(uuid, 0xa0 + device, sizeof *uuid);
    return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    ENTER(false);
    snprintf(pciBusId, (size_t)len, "0000:0%d:00.0", device);
    return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *pi, hipDeviceAttribute_t attr, int deviceId)
{
    ENTER(false);
    REQUIRE(deviceId >= 0 && deviceId < STAND_IN_DEVICES);
    if (attr == hipDeviceAttributeMultiprocessorCount)
        *pi = STAND_IN_SMS;
    else if (attr == hipDeviceAttributeMaxThreadsPerMultiProcessor)
        *pi = STAND_IN_THREADS_PER_SM;
    else if (attr == hipDeviceAttributeWarpSize)
        *pi = 64;
    else if (attr == hipDeviceAttributeWallClockRate)
        *pi = 100000;
    else
        return hipErrorInvalidValue;
    return hipSuccess;
}

static void *allocate(size_t size, int device)
{
    void *bytes = NULL;
    REQUIRE(posix_memalign(&bytes, 4096, size) == 0);
    stand_in_add(memset(bytes, 0x55, size), size, device);
    return bytes;
}

static hipError_t release(void *bytes, bool on_host)
{
    stand_in_enter_undo(__func__, true);
    struct stand_in_block *block = stand_in_find(bytes, 0);
    REQUIRE(block && (block->device < 0) == on_host);
    free(block->bytes);
    block->bytes = NULL;
    return hipSuccess;
}

hipError_t hipHostMalloc(void **ptr, size_t size, unsigned flags)
{
    ENTER(true);
    REQUIRE(flags == (hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent));
    *ptr = allocate(size, -1);
    return hipSuccess;
}

hipError_t hipHostGetDevicePointer(void **devPtr, void *hstPtr, unsigned flags)
{
    ENTER(false);
    REQUIRE(flags == 0 && stand_in_find(hstPtr, 0));
    *devPtr = hstPtr;
    return hipSuccess;
}

hipError_t hipHostFree(void *ptr)
{
    return release(ptr, true);
}

hipError_t hipMalloc(void **ptr, size_t size)
{
    ENTER(true);
    *ptr = allocate(size, stand_in.device);
    return hipSuccess;
}

hipError_t hipFree(void *ptr)
{
    return release(ptr, false);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    ENTER(false);
    REQUIRE(flags == hipStreamNonBlocking);
    stand_in.references++;
    *stream = (hipStream_t)&stand_in;
    return hipSuccess;
}

/* ROCm 7 made the source const. */
#if HIP_VERSION_MAJOR < 7
typedef void *copy_source;
#else
typedef const void *copy_source;
#endif

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t dst, copy_source src, size_t sizeBytes,
                              hipStream_t stream)
{
    ENTER(!stream);
    stand_in_queue_copy(dst, src, sizeBytes);
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    stand_in_finish_copy();
    ENTER(!stream);
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    stand_in_enter_undo(__func__, false);
    REQUIRE(stream);
    stand_in.references--;
    return hipSuccess;
}
