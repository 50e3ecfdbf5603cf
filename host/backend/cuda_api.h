/* The part of the CUDA driver API that the back end calls, declared here so that building needs no
 * toolkit. Handles are pointers, CUdevice is an int and CUdeviceptr has 64 bits. */
#ifndef BACKEND_CUDA_API_H
#define BACKEND_CUDA_API_H

#include <stddef.h>

enum {
    CUDA_ATTRIBUTE_WARP_SIZE = 10,
    CUDA_ATTRIBUTE_SM_COUNT = 16,
    CUDA_ATTRIBUTE_THREADS_PER_SM = 39,
    CUDA_POINTER_BUFFER_ID = 7,
    CUDA_REGISTER_PORTABLE = 1,
    CUDA_REGISTER_DEVICE_MAP = 2,
    CUDA_STREAM_NON_BLOCKING = 1
};

/* Each returns a CUresult, 0 for success. */
#define CUDA_FUNCTIONS(X)                                                                      \
    X(cuInit, unsigned flags)                                                                  \
    X(cuGetErrorString, int error, const char **text)                                          \
    X(cuDeviceGetCount, int *count)                                                            \
    X(cuDeviceGet, int *device, int ordinal)                                                   \
    X(cuDeviceGetName, char *name, int size, int device)                                       \
    X(cuDeviceGetUuid_v2, unsigned char *uuid, int device)                                     \
    X(cuDeviceGetPCIBusId, char *address, int size, int device)                                \
    X(cuDeviceGetAttribute, int *value, int attribute, int device)                             \
    X(cuDevicePrimaryCtxRetain, void **context, int device)                                    \
    X(cuDevicePrimaryCtxRelease_v2, int device)                                                \
    X(cuCtxGetCurrent, void **context)                                                         \
    X(cuCtxGetDevice, int *device)                                                             \
    X(cuCtxGetApiVersion, void *context, unsigned *version)                                    \
    X(cuCtxPushCurrent_v2, void *context)                                                      \
    X(cuCtxPopCurrent_v2, void **context)                                                      \
    X(cuMemHostRegister_v2, void *memory, size_t bytes, unsigned flags)                        \
    X(cuMemHostUnregister, void *memory)                                                       \
    X(cuMemHostGetDevicePointer_v2, unsigned long long *address, void *memory, unsigned flags) \
    X(cuMemAlloc_v2, unsigned long long *address, size_t bytes)                                \
    X(cuPointerGetAttribute, void *value, int attribute, unsigned long long address)           \
    X(cuMemFree_v2, unsigned long long address)                                                \
    X(cuMemcpyHtoDAsync_v2, unsigned long long address, const void *from, size_t bytes,        \
      void *stream)                                                                            \
    X(cuStreamCreate, void **stream, unsigned flags)                                           \
    X(cuStreamSynchronize, void *stream)                                                       \
    X(cuStreamDestroy_v2, void *stream)

#define CUDA_MODULE_FUNCTIONS(X)                                                      \
    X(cuCtxGetCurrent, void **context)                                                \
    X(cuFuncGetModule, void **module, void *function)                                 \
    X(cuKernelGetFunction, void **function, void *kernel)                             \
    X(cuModuleGetGlobal_v2, unsigned long long *address, size_t *bytes, void *module, \
      const char *name)

#endif
