/* source/cupti/api.h against NVIDIA's header. */
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include "compare.h"
#include "source/cupti/api.h"

#define LIST(...) __VA_ARGS__
#define CHECK_LISTED(name, ...) CHECK_FUNCTION(name, __VA_ARGS__)
#define CHECK_WRAPPED(name, parameters, arguments) CHECK_LISTED(name, LIST parameters)

CUPTI_FUNCTIONS(CHECK_FUNCTION)
CUPTI_SHARED_FUNCTIONS(CHECK_WRAPPED)

#if CUPTI_API_VERSION >= 130200
CUPTI_V2_FUNCTIONS(CHECK_WRAPPED)
#endif

static_assert(CUPTI_API_VERSION >= CUPTI_11_8);
CHECK_CONSTANT(CUPTI_NOT_STARTED, CUPTI_ERROR_NOT_INITIALIZED);
CHECK_CONSTANT(0, CUPTI_SUCCESS);
CHECK_CONSTANT(CUPTI_TAKEN, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
CHECK_CONSTANT(CUPTI_NO_MORE_RECORDS, CUPTI_ERROR_MAX_LIMIT_REACHED);
CHECK_CONSTANT(CUPTI_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
CHECK_CONSTANT(CUPTI_DRIVER_CALLS, CUPTI_CB_DOMAIN_DRIVER_API);
CHECK_CONSTANT(CUPTI_RUNTIME_CALLS, CUPTI_CB_DOMAIN_RUNTIME_API);
CHECK_CONSTANT(CUPTI_RESOURCES, CUPTI_CB_DOMAIN_RESOURCE);
CHECK_CONSTANT(CUPTI_ENTER, CUPTI_API_ENTER);
CHECK_CONSTANT(CUPTI_DRIVER_STARTED, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
CHECK_CONSTANT(CUPTI_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_LOADED);
CHECK_CONSTANT(CUPTI_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
CHECK_CONSTANT(CUPTI_FILL, CUPTI_ACTIVITY_KIND_MEMSET);
CHECK_CONSTANT(CUPTI_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
CHECK_CONSTANT(CUPTI_OVERHEAD, CUPTI_ACTIVITY_KIND_OVERHEAD);
CHECK_CONSTANT(CUPTI_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
CHECK_CONSTANT(CUPTI_EVENT, CUPTI_ACTIVITY_KIND_CUDA_EVENT);
CHECK_CONSTANT(CUPTI_WAIT, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
CHECK_CONSTANT(CUPTI_MEMORY, CUPTI_ACTIVITY_KIND_MEMORY2);
CHECK_CONSTANT(CUPTI_JIT, CUPTI_ACTIVITY_KIND_JIT);
CHECK_CONSTANT(CUPTI_ALLOCATED, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION);
CHECK_CONSTANT(CUPTI_JIT_COMPILE, CUPTI_ACTIVITY_JIT_OPERATION_COMPILE);
CHECK_CONSTANT(CUPTI_COMPILING, CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER);

#if CUPTI_API_VERSION >= 22
CHECK_CONSTANT(CUPTI_LOADING_MODULE, CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING);
CHECK_CONSTANT(CUPTI_LOADING_FUNCTION, CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING);
CHECK_CONSTANT(CUPTI_QUEUE_FULL, CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL);
#endif

/* The orders that source/cupti/records.c has tables for. */
CHECK_CONSTANT(7, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC);
CHECK_CONSTANT(10, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
CHECK_CONSTANT(4, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE);

#define SAME(ours, theirs)                                                                    \
    static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) &&                         \
                      sizeof(((Ours *)nullptr)->ours) == sizeof(((Theirs *)nullptr)->theirs), \
                  #ours " lies elsewhere")

#define TIMES              \
    SAME(start_ns, start); \
    SAME(end_ns, end);     \
    SAME(id, correlationId)
#define STREAM                \
    SAME(context, contextId); \
    SAME(stream, streamId)
#define COPY                \
    TIMES;                  \
    STREAM;                 \
    SAME(device, deviceId); \
    SAME(bytes, bytes);     \
    SAME(way, copyKind);    \
    SAME(from, srcKind);    \
    SAME(to, dstKind)

/* Each checks one of our structs when it is instantiated with a version of NVIDIA's. */
#define LAYOUT(name, ...)                 \
    template <typename Theirs>            \
    struct name##_layout {                \
        using Ours = struct cupti_##name; \
        __VA_ARGS__;                      \
    }

LAYOUT(call, SAME(site, callbackSite); SAME(function, functionName);
       SAME(result, functionReturnValue); SAME(kernel, symbolName); SAME(id, correlationId));
LAYOUT(resource, SAME(descriptor, resourceDescriptor));
LAYOUT(module, SAME(bytes, cubinSize));
LAYOUT(kernel, TIMES; STREAM; SAME(device, deviceId); SAME(registers, registersPerThread);
       SAME(grid[0], gridX); SAME(grid[2], gridZ); SAME(block[0], blockX); SAME(block[2], blockZ);
       SAME(static_shared_bytes, staticSharedMemory);
       SAME(dynamic_shared_bytes, dynamicSharedMemory); SAME(grid_id, gridId); SAME(name, name);
       SAME(graph, graphId));
LAYOUT(copy, COPY);
LAYOUT(peer_copy, COPY; SAME(from_device, srcDeviceId); SAME(to_device, dstDeviceId));
LAYOUT(fill, TIMES; STREAM; SAME(device, deviceId); SAME(bytes, bytes); SAME(memory, memoryKind));
LAYOUT(wait, TIMES; STREAM; SAME(type, type));
namespace from_12_9
{
LAYOUT(wait, SAME(recording, cudaEventSyncId));
LAYOUT(overhead, SAME(id, correlationId));
} // namespace from_12_9
LAYOUT(event, STREAM; SAME(id, correlationId); SAME(device, deviceId);
       SAME(recording, cudaEventSyncId));
LAYOUT(memory, SAME(operation, memoryOperationType); SAME(memory, memoryKind);
       SAME(id, correlationId); SAME(bytes, bytes); SAME(time_ns, timestamp);
       SAME(device, deviceId));
LAYOUT(jit, TIMES; SAME(operation, jitOperationType));
LAYOUT(overhead, SAME(start_ns, start); SAME(end_ns, end); SAME(cause, overheadKind));

template struct call_layout<CUpti_CallbackData>;
template struct resource_layout<CUpti_ResourceData>;
template struct module_layout<CUpti_ModuleResourceData>;
template struct kernel_layout<CUpti_ActivityKernel9>;
template struct copy_layout<CUpti_ActivityMemcpy5>;
template struct peer_copy_layout<CUpti_ActivityMemcpyPtoP4>;
template struct fill_layout<CUpti_ActivityMemset4>;
template struct wait_layout<CUpti_ActivitySynchronization>;
template struct memory_layout<CUpti_ActivityMemory3>;
template struct jit_layout<CUpti_ActivityJit>;
template struct overhead_layout<CUpti_ActivityOverhead>;

#if CUPTI_API_VERSION >= 26
template struct copy_layout<CUpti_ActivityMemcpy6>;
template struct wait_layout<CUpti_ActivitySynchronization2>;
template struct from_12_9::wait_layout<CUpti_ActivitySynchronization2>;
template struct event_layout<CUpti_ActivityCudaEvent2>;
template struct memory_layout<CUpti_ActivityMemory4>;
template struct jit_layout<CUpti_ActivityJit2>;
template struct overhead_layout<CUpti_ActivityOverhead3>;
template struct from_12_9::overhead_layout<CUpti_ActivityOverhead3>;
#endif

#if CUPTI_API_VERSION >= 130000
template struct kernel_layout<CUpti_ActivityKernel10>;
#endif
