/* gputap's tool for rocprofiler-sdk. The SDK times each kernel and copy, however it was launched,
 * and each node of a graph. It asks the launching thread for a tag, which links the work to its
 * call. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/library.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "source/hip/hip.h"
#include "source/hip/sdk_api.h"

enum { BUFFER_BYTES = 1 << 22, CLOCK_READINGS = 3, CLOCK_NOISE_NS = 10000, LAST_FLUSHES = 10 };

static struct functions {
    SDK_TRACING_FUNCTIONS(LIBRARY_POINTER)
    SDK_CONTEXT_FUNCTIONS(LIBRARY_POINTER)
} sdk;

static const struct library_symbol symbols[] = {SDK_TRACING_FUNCTIONS(LIBRARY_SYMBOL)
                                                    SDK_CONTEXT_FUNCTIONS(LIBRARY_SYMBOL)};

static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t buffer;

/* These are atomic. */
static pid_t tool_process; /* 0 before the tool has started, and after it has ended */
static bool has_seen_code;
static int64_t awaited; /* records */

static _Thread_local union hip_sdk_tag call_tag;
static _Thread_local unsigned call_works;

/* The SDK's threads do not exist in a forked child. */
static bool is_running(void)
{
    pid_t process = __atomic_load_n(&tool_process, __ATOMIC_ACQUIRE);
    return process && process == getpid();
}

static void forget_in_child(void)
{
    __atomic_store_n(&has_seen_code, false, __ATOMIC_RELAXED);
}

/* That the SDK has started does not mean that the HSA runtime reports to it. Loaded code does. */
bool hip_sdk_is_timing(void)
{
    return __atomic_load_n(&has_seen_code, __ATOMIC_RELAXED);
}

void hip_sdk_begin_call(union hip_sdk_tag tag)
{
    call_tag = tag;
    call_works = 0;
}

bool hip_sdk_end_call(void)
{
    call_tag.bits = 0;
    return call_works > 0;
}

static int give_tag(uint64_t thread, uint64_t context, int kind, int operation, uint64_t sdk_id,
                    uint64_t *tag, void *data)
{
    (void)thread, (void)context, (void)kind, (void)operation, (void)sdk_id, (void)data;
    __atomic_fetch_add(&awaited, 1, __ATOMIC_RELAXED);
    call_works++;
    *tag = call_tag.bits;
    return 0;
}

static void take_notice(struct sdk_notice notice, void *scratch, void *data)
{
    (void)scratch, (void)data;
    const struct sdk_symbol *symbol = notice.payload;
    if (notice.kind != SDK_CODE_OBJECTS || notice.operation != SDK_KERNEL_SYMBOL || !is_running())
        return;

    __atomic_store_n(&has_seen_code, true, __ATOMIC_RELAXED);
    if (notice.phase == SDK_LOADED)
        hip_sdk_name_kernel(symbol->kernel, symbol->name);
    else
        hip_sdk_retire_kernel(symbol->kernel);
}

/* Returns what to add to the SDK's times. Its clock differs from ours only in going on during a
 * suspend, so a small change is noise, which would make work overlap the work before it. */
static int64_t clock_offset_ns(void)
{
    static int64_t in_use_ns = INT64_MAX / 2;
    int64_t offset_ns = 0;
    int64_t shortest_ns = INT64_MAX;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        uint64_t sdk_ns = 0;
        int64_t before_ns = clock_now_ns();
        sdk.rocprofiler_get_timestamp(&sdk_ns);
        int64_t took_ns = clock_now_ns() - before_ns;
        if (took_ns < shortest_ns) {
            shortest_ns = took_ns;
            offset_ns = before_ns + took_ns / 2 - (int64_t)sdk_ns;
        }
    }
    if (llabs(offset_ns - in_use_ns) > CLOCK_NOISE_NS)
        in_use_ns = offset_ns;
    return in_use_ns;
}

static void take_records(uint64_t context, uint64_t from_buffer, struct sdk_header **headers,
                         size_t count, void *data, uint64_t dropped)
{
    (void)context, (void)from_buffer, (void)data;
    static uint64_t counted; /* the SDK gives the total so far, on one thread at a time */
    if (!is_running())
        return;

    int64_t offset_ns = clock_offset_ns();
    for (size_t i = 0; i < count; i++)
        hip_sdk_take_record(headers[i], offset_ns);

    uint64_t lost = dropped > counted ? dropped - counted : 0;
    counted += lost;
    gpu_work_lost(lost);
    __atomic_fetch_sub(&awaited, (int64_t)(count + lost), __ATOMIC_RELAXED);
}

/* A record comes a little after the program can have seen its work end, so the last flush of a
 * trace gives it a moment. */
void hip_sdk_flush(bool is_last)
{
    if (!is_running())
        return;

    pthread_mutex_lock(&flush_lock);
    size_t retired = hip_sdk_count_retired();
    for (int flushes = 1; is_running(); flushes++) {
        sdk.rocprofiler_flush_buffer(buffer);
        if (!is_last || flushes == LAST_FLUSHES || __atomic_load_n(&awaited, __ATOMIC_RELAXED) <= 0)
            break;
        clock_sleep_ns(NS_PER_MS);
    }
    hip_sdk_free_retired(retired);
    pthread_mutex_unlock(&flush_lock);
}

/* A full buffer drops records and counts them, rather than hold up the job. */
static int initialize(void *finalize_tool, void *data)
{
    (void)finalize_tool, (void)data;
    uint64_t context = 0;
    int result;
    if ((result = sdk.rocprofiler_create_context(&context)) ||
        (result = sdk.rocprofiler_configure_callback_tracing_service(
             context, SDK_CODE_OBJECTS, (const int[]){SDK_KERNEL_SYMBOL}, 1, take_notice, NULL)) ||
        (result = sdk.rocprofiler_create_buffer(context, BUFFER_BYTES, BUFFER_BYTES / 4,
                                                SDK_DISCARD, take_records, NULL, &buffer)) ||
        (result = sdk.rocprofiler_configure_buffer_tracing_service(context, SDK_KERNEL, NULL, 0,
                                                                   buffer)) ||
        (result = sdk.rocprofiler_configure_buffer_tracing_service(context, SDK_COPY, NULL, 0,
                                                                   buffer)) ||
        (result = sdk.rocprofiler_configure_external_correlation_id_request_service(
             context, NULL, 0, give_tag, NULL)) ||
        (result = sdk.rocprofiler_start_context(context))) {
        log_warning("rocprofiler-sdk is not used: it gave error %d", result);
        return -1;
    }

    demangle_prepare();
    pthread_atfork(NULL, NULL, forget_in_child);
    __atomic_store_n(&tool_process, getpid(), __ATOMIC_RELEASE);
    return 0;
}

static void finalize(void *data)
{
    (void)data;
    if (!is_running())
        return;

    __atomic_store_n(&has_seen_code, false, __ATOMIC_RELAXED);
    pthread_mutex_lock(&flush_lock);
    sdk.rocprofiler_flush_buffer(buffer);
    __atomic_store_n(&tool_process, 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&flush_lock);
}

/* The structs of the SDK's other major versions differ. */
const void *hip_sdk_tool(uint32_t version, const void *caller)
{
    static const struct sdk_tool tool = {sizeof tool, initialize, finalize, NULL};
    static bool is_taken; /* atomic */

    Dl_info about;
    if (version / SDK_VERSIONS_PER_MAJOR != SDK_MAJOR_VERSION || !dladdr(caller, &about) ||
        __atomic_exchange_n(&is_taken, true, __ATOMIC_RELAXED))
        return NULL;

    void *library = dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    const char *missing = library_bind(library, symbols, COUNT_OF(symbols), &sdk);
    if (missing)
        log_warning("rocprofiler-sdk is not used: it has no %s", missing);
    return missing ? NULL : &tool;
}
