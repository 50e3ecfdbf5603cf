/* A stand-in for libamdhip64.so, with what the HIP back end calls and a 100 MHz timer. The vendor's
 * header gives the functions their types. It runs no kernel: CPU threads play the device, so the
 * device's addresses are the host's. What a traced program calls is in hip_work.c. */
#include <hip/hip_runtime_api.h>
#include <string.h>

#include "stand_in/hip_timeline.h"
#include "stand_in/stand_in.h"
#include "stand_in/stream.h"

#if HIP_VERSION_MAJOR < 6
#define hipDeviceAttributeWallClockRate 10017
#endif

#define ENTER(waits_for_kernels)                         \
    do {                                                 \
        if (stand_in_enter(__func__, waits_for_kernels)) \
            return last_error = hipErrorOutOfMemory;     \
    } while (0)

_Thread_local int stand_in_device;

_Thread_local hipError_t last_error;

hipError_t hipGetLastError(void)
{
    stand_in_enter_undo(__func__, false);
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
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
    *deviceId = stand_in_device;
    return hipSuccess;
}

hipError_t hipSetDevice(int deviceId)
{
    stand_in_enter_undo(__func__, false);
    REQUIRE(deviceId >= 0 && deviceId < STAND_IN_DEVICES);
    stand_in_device = deviceId;
    return hipSuccess;
}

hipError_t hipDeviceGetName(char *name, int len, hipDevice_t device)
{
    ENTER(false);
    REQUIRE(device >= 0 && device < STAND_IN_DEVICES);
    snprintf(name, (size_t)len, STAND_IN_NAME);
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
        *pi = stand_in_shape().sms;
    else if (attr == hipDeviceAttributeMaxThreadsPerMultiProcessor)
        *pi = stand_in_shape().threads_per_sm;
    else if (attr == hipDeviceAttributeWarpSize)
        *pi = 64;
    else if (attr == hipDeviceAttributeWallClockRate)
        *pi = 100000;
    else
        return last_error = hipErrorInvalidValue;
    return hipSuccess;
}

static void *allocate(size_t size, int device)
{
    struct allocation *allocation = stand_in_allocate(size, device);
    allocation->address = (uintptr_t)allocation->bytes;
    return allocation->bytes;
}

static hipError_t release(void *bytes, bool on_host)
{
    stand_in_enter_undo(__func__, true);
    struct allocation *allocation = stand_in_find((uintptr_t)bytes);
    REQUIRE(allocation && (allocation->device == STAND_IN_HOST) == on_host);
    stand_in_free(allocation);
    return hipSuccess;
}

hipError_t hipHostMalloc(void **ptr, size_t size, unsigned flags)
{
    ENTER(true);
    REQUIRE(flags == (hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent));
    *ptr = allocate(size, STAND_IN_HOST);
    return hipSuccess;
}

hipError_t hipHostGetDevicePointer(void **devPtr, void *hstPtr, unsigned flags)
{
    ENTER(false);
    REQUIRE(flags == 0 && stand_in_find_on_host(hstPtr));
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
    *ptr = allocate(size, stand_in_device);
    return hipSuccess;
}

hipError_t hipFree(void *ptr)
{
    return release(ptr, false);
}

hipError_t hipPointerGetAttribute(void *data, hipPointer_attribute attribute, hipDeviceptr_t ptr)
{
    ENTER(false);
    REQUIRE(attribute == HIP_POINTER_ATTRIBUTE_BUFFER_ID);
    const struct allocation *allocation = stand_in_find((uintptr_t)ptr);
    if (!allocation)
        return last_error = hipErrorInvalidValue;
    *(uint32_t *)data = (uint32_t)allocation->id;
    return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    ENTER(false);
    REQUIRE(flags == hipStreamNonBlocking);
    *stream = (hipStream_t)stream_create();
    timeline_add(*stream);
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
    struct work copy = {
        .to = stand_in_device_bytes((uintptr_t)dst, sizeBytes), .from = src, .size = sizeBytes};
    stream_add((struct stream *)stream, &copy);
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    ENTER(!stream);
    stream_wait((struct stream *)stream);
    timeline_wait(timeline_of(stream));
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    stand_in_enter_undo(__func__, false);
    stream_destroy((struct stream *)stream);
    return hipSuccess;
}
