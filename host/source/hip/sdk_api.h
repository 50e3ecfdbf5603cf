/* Declares the part of rocprofiler-sdk 1.x, from ROCm 7, that gputap uses, so that building needs
 * no ROCm. Each struct is the start of the SDK's own. An id, which the SDK wraps in a struct of one
 * member, is passed as the number itself. */
#ifndef SOURCE_HIP_SDK_API_H
#define SOURCE_HIP_SDK_API_H

#include <stddef.h>
#include <stdint.h>

#include "source/hip/call.h"

enum {
    SDK_MAJOR_VERSION = 1,
    SDK_VERSIONS_PER_MAJOR = 10000,

    SDK_CODE_OBJECTS = 10,
    SDK_KERNEL_SYMBOL = 2,
    SDK_LOADED = 1,

    SDK_DISCARD = 1,
    SDK_TRACING_RECORD = 1,
    SDK_COPY = 10,
    SDK_KERNEL = 11,
    SDK_H_TO_H = 1,
    SDK_H_TO_D = 2,
    SDK_D_TO_H = 3,
    SDK_D_TO_D = 4
};

struct sdk_tool {
    size_t size;
    int (*initialize)(void *finalize_tool, void *data);
    void (*finalize)(void *data);
    void *data;
};

/* This one is whole, since it is passed by value. */
struct sdk_notice {
    uint64_t context, thread, ids[3];
    int kind, operation, phase;
    void *payload;
};

struct sdk_symbol {
    uint64_t size, kernel, code_object;
    const char *name;
};

struct sdk_header {
    uint32_t category, kind;
    void *payload;
};

/* How the records of kernels and of copies both start. */
struct sdk_work {
    uint64_t size;
    int kind, operation;
    uint64_t sdk_id, tag, thread, start_ns, end_ns;
};

struct sdk_kernel {
    struct sdk_work work;
    uint64_t size, agent, queue, kernel, dispatch;
    uint32_t private_bytes, shared_bytes;
    struct hip_dim3 block, grid; /* the grid is in threads */
};

struct sdk_copy {
    struct sdk_work work;
    uint64_t to_agent, from_agent, bytes;
};

typedef void sdk_notice_callback(struct sdk_notice notice, void *scratch, void *data);
typedef void sdk_buffer_callback(uint64_t context, uint64_t buffer, struct sdk_header **headers,
                                 size_t count, void *data, uint64_t dropped);
typedef int sdk_tag_callback(uint64_t thread, uint64_t context, int kind, int operation,
                             uint64_t sdk_id, uint64_t *tag, void *data);

/* Each returns a rocprofiler_status_t, 0 for success. */
#define SDK_TRACING_FUNCTIONS(X)                                                               \
    X(rocprofiler_configure_callback_tracing_service, uint64_t context, int kind,              \
      const int *operations, size_t count, sdk_notice_callback *callback, void *data)          \
    X(rocprofiler_create_buffer, uint64_t context, size_t bytes, size_t watermark, int policy, \
      sdk_buffer_callback *callback, void *data, uint64_t *buffer)                             \
    X(rocprofiler_configure_buffer_tracing_service, uint64_t context, int kind,                \
      const int *operations, size_t count, uint64_t buffer)                                    \
    X(rocprofiler_flush_buffer, uint64_t buffer)

#define SDK_CONTEXT_FUNCTIONS(X)                                                       \
    X(rocprofiler_create_context, uint64_t *context)                                   \
    X(rocprofiler_start_context, uint64_t context)                                     \
    X(rocprofiler_configure_external_correlation_id_request_service, uint64_t context, \
      const int *kinds, size_t count, sdk_tag_callback *callback, void *data)          \
    X(rocprofiler_get_timestamp, uint64_t *time_ns)

#endif
