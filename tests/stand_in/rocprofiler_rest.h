/* The parts of rocprofiler-sdk's interface that the stand-in needs and the headers that Triton
 * ships leave out, or that need C++. */
#ifndef STAND_IN_ROCPROFILER_REST_H
#define STAND_IN_ROCPROFILER_REST_H

#include <rocprofiler-sdk/fwd.h>
#include <rocprofiler-sdk/version.h>

typedef struct {
    uint64_t size;
    rocprofiler_buffer_tracing_kind_t kind;
    rocprofiler_memory_copy_operation_t operation;
    rocprofiler_async_correlation_id_t correlation_id;
    rocprofiler_thread_id_t thread_id;
    rocprofiler_timestamp_t start_timestamp, end_timestamp;
    rocprofiler_agent_id_t dst_agent_id, src_agent_id;
    uint64_t bytes;
} rocprofiler_buffer_tracing_memory_copy_record_t;

typedef struct {
    uint64_t size, kernel_id, code_object_id;
    const char *kernel_name;
} rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;

typedef void (*rocprofiler_callback_tracing_cb_t)(rocprofiler_callback_tracing_record_t record,
                                                  rocprofiler_user_data_t *scratch, void *data);
typedef int (*rocprofiler_external_correlation_id_request_cb_t)(
    rocprofiler_thread_id_t thread, rocprofiler_context_id_t context, int kind,
    rocprofiler_tracing_operation_t operation, uint64_t id, rocprofiler_user_data_t *tag,
    void *data);

rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context_id);
rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context_id);
rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *ts);
rocprofiler_status_t rocprofiler_configure_callback_tracing_service(
    rocprofiler_context_id_t context_id, rocprofiler_callback_tracing_kind_t kind,
    const rocprofiler_tracing_operation_t *operations, size_t operations_count,
    rocprofiler_callback_tracing_cb_t callback, void *callback_args);
rocprofiler_status_t rocprofiler_configure_external_correlation_id_request_service(
    rocprofiler_context_id_t context_id, const int *kinds, size_t kinds_count,
    rocprofiler_external_correlation_id_request_cb_t callback, void *callback_args);

#endif
