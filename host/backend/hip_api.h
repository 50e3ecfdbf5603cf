/* The part of the HIP runtime API that the back end calls, declared here so that building needs no
 * ROCm. The numbers are those of ROCm 5 and later. */
#ifndef BACKEND_HIP_API_H
#define BACKEND_HIP_API_H

#include <stddef.h>

enum {
    HIP_ATTRIBUTE_THREADS_PER_SM = 57,
    HIP_ATTRIBUTE_SM_COUNT = 63,
    HIP_ATTRIBUTE_WARP_SIZE = 87,
    HIP_ATTRIBUTE_WALL_CLOCK_KHZ = 10017,
    HIP_HOST_PORTABLE = 1,
    HIP_HOST_MAPPED = 2,
    HIP_HOST_COHERENT = 0x40000000,
    HIP_POINTER_BUFFER_ID = 7,
    HIP_STREAM_NON_BLOCKING = 1
};

/* Each returns a hipError_t, 0 for success. */
#define HIP_FUNCTIONS(X)                                                         \
    X(hipGetDeviceCount, int *count)                                             \
    X(hipGetDevice, int *device)                                                 \
    X(hipSetDevice, int device)                                                  \
    X(hipGetLastError, void)                                                     \
    X(hipDeviceGetName, char *name, int size, int device)                        \
    X(hipDeviceGetUuid, unsigned char *uuid, int device)                         \
    X(hipDeviceGetPCIBusId, char *address, int size, int device)                 \
    X(hipDeviceGetAttribute, int *value, int attribute, int device)              \
    X(hipHostMalloc, void **memory, size_t bytes, unsigned flags)                \
    X(hipHostFree, void *memory)                                                 \
    X(hipHostGetDevicePointer, void **address, void *memory, unsigned flags)     \
    X(hipMalloc, void **address, size_t bytes)                                   \
    X(hipFree, void *address)                                                    \
    X(hipPointerGetAttribute, void *value, int attribute, void *address)         \
    X(hipMemcpyHtoDAsync, void *address, void *from, size_t bytes, void *stream) \
    X(hipStreamCreateWithFlags, void **stream, unsigned flags)                   \
    X(hipStreamSynchronize, void *stream)                                        \
    X(hipStreamDestroy, void *stream)

#endif
