/* A stand-in for libcuda.so.1, with what the CUDA back end calls. The vendor's header gives the
 * functions their types and versioned names. */
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

#define ENTER(waits_for_kernels)                         \
    do {                                                 \
        REQUIRE(initialized);                            \
        if (stand_in_enter(__func__, waits_for_kernels)) \
            return CUDA_ERROR_OUT_OF_MEMORY;             \
    } while (0)

static bool initialized;
static char contexts[STAND_IN_DEVICES];
static int pushed_over = -2; /* the device that was current before the one push */

CUresult cuInit(unsigned Flags)
{
    REQUIRE(Flags == 0);
    initialized = true;
    ENTER(false);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "invalid";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(false);
    *count = STAND_IN_DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    stand_in_enter_undo(__func__, false);
    REQUIRE(ordinal >= 0 && ordinal < STAND_IN_DEVICES);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER(false);
    snprintf(name, (size_t)len, "Stand-in %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    ENTER(false);
    memset(uuid, 0xa0 + dev, sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    ENTER(false);
    snprintf(pciBusId, (size_t)len, "0000:0%d:00.0", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER(false);
    REQUIRE(dev >= 0 && dev < STAND_IN_DEVICES);
    if (attrib == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *pi = STAND_IN_SMS;
    else if (attrib == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)
        *pi = STAND_IN_THREADS_PER_SM;
    else if (attrib == CU_DEVICE_ATTRIBUTE_WARP_SIZE)
        *pi = 32;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    ENTER(false);
    stand_in.references++;
    *pctx = (CUcontext)&contexts[dev];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    stand_in_enter_undo(__func__, true);
    REQUIRE(dev < STAND_IN_DEVICES && stand_in.references > 0);
    stand_in.references--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    ENTER(false);
    *pctx = stand_in.device < 0 ? NULL : (CUcontext)&contexts[stand_in.device];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(false);
    REQUIRE(stand_in.device >= 0);
    *device = stand_in.device;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    stand_in_enter_undo(__func__, false);
    REQUIRE(ctx && pushed_over == -2);
    pushed_over = stand_in.device;
    stand_in.device = (int)((char *)ctx - contexts);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    stand_in_enter_undo(__func__, false);
    REQUIRE(pushed_over != -2);
    *pctx = (CUcontext)&contexts[stand_in.device];
    stand_in.device = pushed_over;
    pushed_over = -2;
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    ENTER(true);
    REQUIRE(stand_in.device >= 0 && (uintptr_t)p % 4096 == 0 && bytesize % 4096 == 0);
    REQUIRE(Flags == (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    stand_in_add(p, bytesize, -1);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    stand_in_enter_undo(__func__, true);
    struct stand_in_block *block = stand_in_find(p, 0);
    if (!block)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    block->bytes = NULL;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    ENTER(false);
    REQUIRE(Flags == 0 && stand_in.device >= 0 && stand_in_find(p, 0));
    *pdptr = (CUdeviceptr)p;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    ENTER(true);
    void *bytes = NULL;
    REQUIRE(stand_in.device >= 0 && posix_memalign(&bytes, 256, bytesize) == 0);
    stand_in_add(memset(bytes, 0xcd, bytesize), bytesize, stand_in.device);
    *dptr = (CUdeviceptr)bytes;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    stand_in_enter_undo(__func__, false);
    REQUIRE(attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID);
    const struct stand_in_block *block = stand_in_find((void *)ptr, 0);
    if (!block)
        return CUDA_ERROR_INVALID_VALUE;
    *(unsigned long long *)data = block->id;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    stand_in_enter_undo(__func__, true);
    struct stand_in_block *block = stand_in_find((void *)dptr, 0);
    REQUIRE(block && block->device == stand_in.device);
    free(block->bytes);
    block->bytes = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    ENTER(false);
    REQUIRE(stand_in.device >= 0 && Flags == CU_STREAM_NON_BLOCKING);
    stand_in.references++;
    *phStream = (CUstream)&initialized;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    ENTER(!hStream);
    stand_in_queue_copy((void *)dstDevice, srcHost, ByteCount);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    stand_in_finish_copy();
    ENTER(!hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    stand_in_enter_undo(__func__, false);
    REQUIRE(hStream);
    stand_in.references--;
    return CUDA_SUCCESS;
}
