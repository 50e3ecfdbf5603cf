/* A stand-in for rocprofiler-sdk, with the types of AMD's headers. It takes tools as the real one
 * does: once, and before the HSA runtime starts. Only gputap's tool configures any service.
 *
 *   STAND_IN_SDK_VERSION   the version that it gives, in place of its headers'
 *   STAND_IN_SDK_DROPS     this many records are said to have been dropped */
#include <dlfcn.h>
#include <pthread.h>
#include <rocprofiler-sdk/buffer.h>
#include <rocprofiler-sdk/buffer_tracing.h>
#include <rocprofiler-sdk/registration.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "stand_in/hsa.h"
#include "stand_in/rocprofiler_rest.h"
#include "stand_in/stand_in.h"

enum {
    MAX_TOOLS = 2,
    MAX_RECORDS = 64,
    CONTEXT = 7,
    BUFFER = 8,
    FIRST_AGENT = 40,
    HOST_AGENT = 39
};

/* Its clock is not the host's monotonic one. */
static const int64_t AHEAD_NS = 1000 * NS_PER_S;

struct record {
    rocprofiler_record_header_t header; /* the payload is NULL once it has been delivered */
    int64_t end_ns;
    union {
        rocprofiler_buffer_tracing_kernel_dispatch_record_t kernel;
        rocprofiler_buffer_tracing_memory_copy_record_t copy;
    };
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum { NEW, CONFIGURING, READY, FINALIZED } state;
static rocprofiler_tool_configure_result_t *tools[MAX_TOOLS];
static struct record records[MAX_RECORDS];
static size_t record_count;

static bool is_started;
static bool is_traced[ROCPROFILER_BUFFER_TRACING_LAST];
static rocprofiler_callback_tracing_cb_t on_symbol;
static rocprofiler_buffer_tracing_cb_t on_records;
static rocprofiler_external_correlation_id_request_cb_t on_tag;

static void finalize(void)
{
    for (int i = 0; i < MAX_TOOLS; i++)
        if (tools[i] && tools[i]->finalize)
            tools[i]->finalize(tools[i]->tool_data);
    state = FINALIZED;
}

rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure_func)
{
    if (state != NEW)
        return ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;

    state = CONFIGURING;
    setenv("ROCPROFILER_REGISTER_FORCE_LOAD", "1", true);
    atexit(finalize);

    rocprofiler_configure_func_t found[MAX_TOOLS] = {configure_func};
    const char *listed = getenv("ROCP_TOOL_LIBRARIES");
    if (listed)
        *(void **)&found[1] = dlsym(dlopen(listed, RTLD_LAZY), "rocprofiler_configure");
    REQUIRE(!listed || found[1]);

    const char *version = getenv("STAND_IN_SDK_VERSION");
    for (uint32_t i = 0; i < MAX_TOOLS && found[i]; i++)
        tools[i] = found[i](version ? (uint32_t)strtoul(version, NULL, 10) : ROCPROFILER_VERSION,
                            ROCPROFILER_VERSION_STRING, i, &(rocprofiler_client_id_t){0});
    for (int i = 0; i < MAX_TOOLS; i++)
        if (tools[i] && tools[i]->initialize)
            REQUIRE(tools[i]->initialize(NULL, tools[i]->tool_data) == 0);
    state = READY;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context_id)
{
    REQUIRE(state == CONFIGURING);
    context_id->handle = CONTEXT;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context_id)
{
    is_started = context_id.handle == CONTEXT;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_configure_callback_tracing_service(
    rocprofiler_context_id_t context_id, rocprofiler_callback_tracing_kind_t kind,
    const rocprofiler_tracing_operation_t *operations, size_t operations_count,
    rocprofiler_callback_tracing_cb_t callback, void *callback_args)
{
    REQUIRE(context_id.handle == CONTEXT && kind == ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT);
    REQUIRE(operations_count == 1 && !callback_args &&
            *operations == ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER);
    on_symbol = callback;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_context_id_t context, size_t size,
                                               size_t watermark, rocprofiler_buffer_policy_t policy,
                                               rocprofiler_buffer_tracing_cb_t callback,
                                               void *callback_data,
                                               rocprofiler_buffer_id_t *buffer_id)
{
    REQUIRE(context.handle == CONTEXT && watermark < size && !callback_data);
    REQUIRE(policy == ROCPROFILER_BUFFER_POLICY_DISCARD);
    on_records = callback;
    buffer_id->handle = BUFFER;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_configure_buffer_tracing_service(
    rocprofiler_context_id_t context_id, rocprofiler_buffer_tracing_kind_t kind,
    const rocprofiler_tracing_operation_t *operations, size_t operations_count,
    rocprofiler_buffer_id_t buffer_id)
{
    REQUIRE(context_id.handle == CONTEXT && buffer_id.handle == BUFFER);
    is_traced[kind] = !operations && !operations_count;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_configure_external_correlation_id_request_service(
    rocprofiler_context_id_t context_id, const int *kinds, size_t kinds_count,
    rocprofiler_external_correlation_id_request_cb_t callback, void *callback_args)
{
    REQUIRE(context_id.handle == CONTEXT && !kinds && !kinds_count && !callback_args);
    on_tag = callback;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *ts)
{
    *ts = (uint64_t)(clock_now_ns() + AHEAD_NS);
    return ROCPROFILER_STATUS_SUCCESS;
}

/* Work gets its record only once it has ended. Each flush gives the total of the drops so far. */
rocprofiler_status_t rocprofiler_flush_buffer(rocprofiler_buffer_id_t buffer_id)
{
    REQUIRE(buffer_id.handle == BUFFER && state == READY);
    rocprofiler_record_header_t *ended[MAX_RECORDS];
    size_t count = 0;

    pthread_mutex_lock(&lock);
    for (struct record *record = records; record < records + record_count; record++)
        if (record->header.payload && record->end_ns <= clock_now_ns())
            ended[count++] = &record->header;

    const char *drops = getenv("STAND_IN_SDK_DROPS");
    if (count)
        on_records((rocprofiler_context_id_t){CONTEXT}, buffer_id, ended, count, NULL,
                   drops ? strtoull(drops, NULL, 10) : 0);
    for (size_t i = 0; i < count; i++)
        ended[i]->payload = NULL;
    pthread_mutex_unlock(&lock);
    return ROCPROFILER_STATUS_SUCCESS;
}

/* The symbol's name does not outlast the call. */
static uint64_t announce(const char *kernel, rocprofiler_callback_phase_t phase, uint64_t id)
{
    char name[128];
    snprintf(name, sizeof name, "%s.kd", kernel);
    rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t symbol = {
        .kernel_id = id, .kernel_name = name};
    on_symbol(
        (rocprofiler_callback_tracing_record_t){
            .kind = ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
            .operation = ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER,
            .phase = phase,
            .payload = &symbol},
        &(rocprofiler_user_data_t){0}, NULL);
    return id;
}

#define START_OF(work, tag)                                                                       \
    .correlation_id.external = (tag), .start_timestamp = (uint64_t)((work)->start_ns + AHEAD_NS), \
    .end_timestamp = (uint64_t)((work)->start_ns + (work)->duration_ns + AHEAD_NS)

static void submit(const struct hsa_work *work)
{
    uint32_t kind = work->kernel ? ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH
                                 : ROCPROFILER_BUFFER_TRACING_MEMORY_COPY;
    rocprofiler_user_data_t tag = {0};
    REQUIRE(is_traced[kind] &&
            on_tag(0, (rocprofiler_context_id_t){CONTEXT}, 0, 0, 0, &tag, NULL) == 0);

    pthread_mutex_lock(&lock);
    REQUIRE(record_count < MAX_RECORDS);
    struct record *record = &records[record_count++];
    *record = (struct record){
        {.category = ROCPROFILER_BUFFER_CATEGORY_TRACING, .kind = kind, .payload = &record->kernel},
        .end_ns = work->start_ns + work->duration_ns};

    rocprofiler_agent_id_t agent = {(uint64_t)(FIRST_AGENT + work->device)};
    const uint32_t *block = work->block;
    if (work->kernel)
        record->kernel = (rocprofiler_buffer_tracing_kernel_dispatch_record_t){
            START_OF(work, tag),
            .dispatch_info = {.agent_id = agent,
                              .kernel_id = announce(work->kernel, ROCPROFILER_CALLBACK_PHASE_LOAD,
                                                    record_count + 1),
                              .workgroup_size = {block[0], block[1], block[2]},
                              .grid_size = {work->blocks[0] * block[0], work->blocks[1] * block[1],
                                            work->blocks[2] * block[2]}}};
    else
        record->copy = (rocprofiler_buffer_tracing_memory_copy_record_t){
            START_OF(work, tag), .operation = ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE,
            .dst_agent_id = agent, .src_agent_id = {HOST_AGENT}, .bytes = work->bytes};
    pthread_mutex_unlock(&lock);
}

/* HIP loads its own kernels as it starts. */
hsa_submitter *stand_in_sdk_attach(void)
{
    if (!is_started)
        return NULL;

    announce("__amd_rocclr_fillBuffer", ROCPROFILER_CALLBACK_PHASE_LOAD, 1);
    announce("__amd_rocclr_fillBuffer", ROCPROFILER_CALLBACK_PHASE_UNLOAD, 1);
    return submit;
}
