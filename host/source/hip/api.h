/* Declares the HIP functions that this source itself calls, so that building needs no ROCm. */
#ifndef SOURCE_HIP_API_H
#define SOURCE_HIP_API_H

enum {
    HIP_NOT_READY = 600,
    HIP_NO_SUCH_SYMBOL = 302,
    HIP_NOT_CAPTURING = 0,
    HIP_EVENT_NO_SYSTEM_FENCE = 0x20000000,
    HIP_LEGACY_STREAM = 1,
    HIP_THREAD_STREAM = 2,
    HIP_ANY_ORDER = 1,
    HIP_FUNCTION_ATTRIBUTES_ROOM = 512
};

struct hip_pointer {
    int type; /* ROCm 6 renumbered these, so it is not used */
    int device;
    void *on_device;
    void *on_host;
    int is_managed;
    unsigned flags;
};

#define HIP_TIMING_FUNCTIONS(X)                                       \
    X(hipPeekAtLastError, void)                                       \
    X(hipGetLastError, void)                                          \
    X(hipGetDevice, int *device)                                      \
    X(hipGetStreamDeviceId, void *stream)                             \
    X(hipStreamIsCapturing, void *stream, int *status)                \
    X(hipPointerGetAttributes, void *attributes, const void *address) \
    X(hipFuncGetAttributes, void *attributes, const void *stub)       \
    X(hipEventCreateWithFlags, void **event, unsigned flags)          \
    X(hipEventRecord, void *event, void *stream)                      \
    X(hipEventElapsedTime, float *ms, void *first, void *second)

#define HIP_VARIABLE_FUNCTIONS(X)                                \
    X(hipGetSymbolAddress, void **address, const void *variable) \
    X(hipModuleGetGlobal, void **address, size_t *bytes, void *module, const char *name)

#endif
