/* source/hip/sdk_api.h against AMD's headers, as far as those that Triton ships go. */
#include <rocprofiler-sdk/buffer.h>
#include <rocprofiler-sdk/buffer_tracing.h>
#include <rocprofiler-sdk/callback_tracing.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/version.h>

#include "compare.h"
#include "source/hip/sdk_api.h"

#define STANDS_FOR(function, Ours, Theirs)     \
    template <>                                \
    constexpr bool function<Ours, Theirs>()    \
    {                                          \
        return sizeof(Ours) == sizeof(Theirs); \
    }

STANDS_FOR(passes_as, uint64_t, rocprofiler_context_id_t)
STANDS_FOR(passes_as, uint64_t, rocprofiler_buffer_id_t)
STANDS_FOR(passes_as, sdk_notice, rocprofiler_callback_tracing_record_t)
STANDS_FOR(points_as, uint64_t, rocprofiler_buffer_id_t)
STANDS_FOR(points_as, sdk_header, rocprofiler_record_header_t)

template <>
constexpr bool points_as<void, rocprofiler_user_data_t>()
{
    return true;
}

SDK_TRACING_FUNCTIONS(CHECK_FUNCTION)

CHECK_CONSTANT(0, ROCPROFILER_STATUS_SUCCESS);
CHECK_CONSTANT(SDK_MAJOR_VERSION, ROCPROFILER_VERSION / SDK_VERSIONS_PER_MAJOR);
CHECK_CONSTANT(SDK_CODE_OBJECTS, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT);
CHECK_CONSTANT(SDK_KERNEL_SYMBOL, ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER);
CHECK_CONSTANT(SDK_LOADED, ROCPROFILER_CALLBACK_PHASE_LOAD);
CHECK_CONSTANT(SDK_DISCARD, ROCPROFILER_BUFFER_POLICY_DISCARD);
CHECK_CONSTANT(SDK_TRACING_RECORD, ROCPROFILER_BUFFER_CATEGORY_TRACING);
CHECK_CONSTANT(SDK_COPY, ROCPROFILER_BUFFER_TRACING_MEMORY_COPY);
CHECK_CONSTANT(SDK_KERNEL, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH);
CHECK_CONSTANT(SDK_H_TO_H, ROCPROFILER_MEMORY_COPY_HOST_TO_HOST);
CHECK_CONSTANT(SDK_H_TO_D, ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE);
CHECK_CONSTANT(SDK_D_TO_H, ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST);
CHECK_CONSTANT(SDK_D_TO_D, ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE);

#define SAME(Ours, ours, Theirs, theirs)                                                      \
    static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) &&                         \
                      sizeof(((Ours *)nullptr)->ours) == sizeof(((Theirs *)nullptr)->theirs), \
                  #ours " lies elsewhere")

using Tool = rocprofiler_tool_configure_result_t;
static_assert(sizeof(sdk_tool) == sizeof(Tool));
SAME(sdk_tool, initialize, Tool, initialize);
SAME(sdk_tool, finalize, Tool, finalize);

using Notice = rocprofiler_callback_tracing_record_t;
SAME(sdk_notice, kind, Notice, kind);
SAME(sdk_notice, operation, Notice, operation);
SAME(sdk_notice, phase, Notice, phase);
SAME(sdk_notice, payload, Notice, payload);

using Symbol = rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;
SAME(sdk_symbol, kernel, Symbol, kernel_id);
SAME(sdk_symbol, name, Symbol, kernel_name);

SAME(sdk_header, category, rocprofiler_record_header_t, category);
SAME(sdk_header, kind, rocprofiler_record_header_t, kind);
SAME(sdk_header, payload, rocprofiler_record_header_t, payload);

using Kernel = rocprofiler_buffer_tracing_kernel_dispatch_record_t;
SAME(sdk_kernel, work.operation, Kernel, operation);
SAME(sdk_kernel, work.tag, Kernel, correlation_id.external);
SAME(sdk_kernel, work.start_ns, Kernel, start_timestamp);
SAME(sdk_kernel, work.end_ns, Kernel, end_timestamp);
SAME(sdk_kernel, agent, Kernel, dispatch_info.agent_id);
SAME(sdk_kernel, kernel, Kernel, dispatch_info.kernel_id);
SAME(sdk_kernel, shared_bytes, Kernel, dispatch_info.group_segment_size);
SAME(sdk_kernel, block, Kernel, dispatch_info.workgroup_size);
SAME(sdk_kernel, grid, Kernel, dispatch_info.grid_size);
