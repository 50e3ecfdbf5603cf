/* Finding CUPTI, subscribing to it, and lending it buffers. */
#include "source/cupti/cupti.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/library.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "source/gpu/collector.h"
#include "source/gpu/work.h"

/* A running kernel holds back all of the buffer that it is in. So while records are few, each gets
 * a buffer of its own, and the shared ones are small. */
enum { OWN_BUFFER_BYTES = 4096, SHARED_BUFFER_BYTES = 32768, OWN_BUFFERS_FOR_A_FLUSH = 256 };

static struct functions {
    CUPTI_FUNCTIONS(LIBRARY_POINTER)
} cupti;

static const struct library_symbol symbols[] = {CUPTI_FUNCTIONS(LIBRARY_SYMBOL)};

/* Never CUPTI's plain kernel kind, which runs kernels one at a time and so hangs persistent ones.
 */
static const int kinds[] = {CUPTI_KERNEL, CUPTI_COPY, CUPTI_FILL,     CUPTI_PEER_COPY, CUPTI_WAIT,
                            CUPTI_MEMORY, CUPTI_JIT,  CUPTI_OVERHEAD, CUPTI_EVENT};
enum { NEEDED_KINDS = 3 };

enum state { STOPPED, CHANGING, RUNNING };

static enum state state;     /* atomic */
static int own_buffers_left; /* atomic */
static uint32_t version;
static void *subscriber;

static bool change_from(enum state expected)
{
    return __atomic_compare_exchange_n(&state, &expected, CHANGING, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

/* A CUPTI that is newer than the driver does not start. */
static bool driver_is_before_13(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *address = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int (*get_version)(int *version);
    memcpy((void *)&get_version, (const void *)&address, sizeof get_version);

    int number;
    return address && get_version(&number) == 0 && number < 13000;
}

static gt_status load(void)
{
    static const char *const folders[] = {"extras/CUPTI/lib64", "lib64", "lib"};
    static char paths[COUNT_OF(folders)][PATH_MAX];
    static const char *names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so", paths[0],
                                  paths[1],         paths[2],         NULL};
    static struct library library = {.description = "CUPTI",
                                     .symbols = symbols,
                                     .symbol_count = COUNT_OF(symbols),
                                     .functions = &cupti};

    const char *home = text_of_variable("CUDA_HOME");
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        snprintf(paths[i], sizeof paths[i], "%s/%s/libcupti.so", home ? home : "/usr/local/cuda",
                 folders[i]);

    library.file_names = names + driver_is_before_13();
    if (library_load(&library) != GT_OK)
        return FAIL(GT_ERROR_UNAVAILABLE, "%s (set CUDA_HOME or LD_LIBRARY_PATH)", gt_last_error());
    if (cupti.cuptiGetVersion(&version) != 0 || version < CUPTI_12_0)
        return FAIL(GT_ERROR_UNAVAILABLE, "this CUPTI is from before CUDA 12");
    return GT_OK;
}

static bool succeeded(int result, const char *function)
{
    const char *text = NULL;
    if (result == CUPTI_TAKEN) {
        set_error("another profiler, such as Nsight or PyTorch's, is using CUPTI");
    } else if (result != 0) {
        cupti.cuptiGetResultString(result, &text);
        set_error("%s failed: %s (CUPTI error %d)", function, text ? text : "unknown", result);
    }
    return result == 0;
}

#define CALL(function, ...) succeeded(cupti.function(__VA_ARGS__), #function)

static uint64_t now_ns(void)
{
    return (uint64_t)clock_now_ns();
}

/* Without a buffer, CUPTI counts what it drops. */
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    bool own = __atomic_load_n(&own_buffers_left, __ATOMIC_RELAXED) > 0;
    __atomic_fetch_sub(&own_buffers_left, own, __ATOMIC_RELAXED);

    *size = own ? OWN_BUFFER_BYTES : SHARED_BUFFER_BYTES;
    *most_records = own;
    *buffer = malloc(*size);
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;

    int result = CUPTI_NO_MORE_RECORDS;
    for (void *record = NULL;
         used && (result = cupti.cuptiActivityGetNextRecord(buffer, used, &record)) == 0;)
        cupti_take_record(record, version);

    /* There is no telling depth many follow one that cannot be read. */
    gpu_work_lost(result != CUPTI_NO_MORE_RECORDS);
    free(buffer);
}

static void flush(bool forced)
{
    int64_t began_ns = clock_now_ns();
    bool flushed = cupti.cuptiActivityFlushAll(forced ? CUPTI_FORCED : 0) == 0;

    size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    gpu_work_lost(dropped);
    if (flushed)
        gpu_work_collected_until(began_ns);
    __atomic_store_n(&own_buffers_left, OWN_BUFFERS_FOR_A_FLUSH, __ATOMIC_RELAXED);
}

void cupti_flush(void)
{
    flush(false);
}

/* A kernel that a forced flush finds running is never reported again, so that waits for the end. */
static void collect(enum flush_depth depth)
{
    if (__atomic_load_n(&state, __ATOMIC_ACQUIRE) == RUNNING)
        flush(depth != FLUSH_ENDED);
    if (depth == FLUSH_LAST)
        change_from(RUNNING);
}

static void enable_callbacks(void)
{
    cupti_calls_start();
    for (int domain = CUPTI_DRIVER_CALLS; domain <= CUPTI_RUNTIME_CALLS; domain++) {
        for (uint32_t which = 1; which < CUPTI_MAX_CALLS; which++) {
            const char *name = NULL;
            if (cupti.cuptiGetCallbackName(domain, which, &name) == 0 && name &&
                cupti_calls_want(domain, which, name))
                cupti.cuptiEnableCallback(true, subscriber, domain, which);
        }
    }
    cupti.cuptiEnableCallback(true, subscriber, CUPTI_RESOURCES, CUPTI_DRIVER_STARTED);
    cupti.cuptiEnableCallback(true, subscriber, CUPTI_RESOURCES, CUPTI_MODULE_LOADED);
}

/* Before 12.9, tracing events may also time them on the GPU, which the job would feel. */
static bool enable_activities(void)
{
    if (!CALL(cuptiActivityRegisterTimestampCallback, now_ns) ||
        !CALL(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer))
        return false;

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((kinds[i] != CUPTI_EVENT || version >= CUPTI_12_9) &&
            !CALL(cuptiActivityEnable, kinds[i]) && i < NEEDED_KINDS)
            return false;
    return true;
}

static void disable_activities(void)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cupti.cuptiActivityDisable(kinds[i]);
}

/* Subscribing comes first: it is what tells of another profiler, whose settings must stay. */
static gt_status subscribe(void)
{
    static struct collector collector = {.collect = collect};

    gt_status status = load();
    if (status != GT_OK)
        return status;
    if (!CALL(cuptiSubscribe, &subscriber, cupti_take_callback, NULL))
        return GT_ERROR_UNAVAILABLE;

    demangle_prepare();
    __atomic_store_n(&own_buffers_left, OWN_BUFFERS_FOR_A_FLUSH, __ATOMIC_RELAXED);
    status = enable_activities() ? collectors_add(&collector) : GT_ERROR_DRIVER;
    if (status == GT_OK) {
        enable_callbacks();
    } else {
        disable_activities();
        cupti.cuptiUnsubscribe(subscriber);
    }
    return status;
}

gt_status cupti_load(uint32_t *found_version)
{
    gt_status status = load();
    *found_version = version;
    return status;
}

gt_status cupti_try(void)
{
    if (!CALL(cuptiSubscribe, &subscriber, cupti_take_callback, NULL))
        return GT_ERROR_UNAVAILABLE;

    bool enabled = enable_activities();
    disable_activities();
    cupti.cuptiUnsubscribe(subscriber);
    return enabled ? GT_OK : GT_ERROR_DRIVER;
}

gt_status cupti_start(void)
{
    if (!change_from(STOPPED))
        return GT_OK;

    gt_status status = subscribe();
    __atomic_store_n(&state, status == GT_OK ? RUNNING : STOPPED, __ATOMIC_RELEASE);
    return status;
}

/* The caller has flushed. The wait here is for a flush that began before the state changed. */
void cupti_stop(void)
{
    if (!change_from(RUNNING))
        return;

    collectors_run(FLUSH_ENDED);
    disable_activities();
    cupti.cuptiUnsubscribe(subscriber);
    __atomic_store_n(&state, STOPPED, __ATOMIC_RELEASE);
}

void cupti_forget(void)
{
    if (state != STOPPED)
        state = CHANGING;
}
