/* Loads CUPTI, subscribes to it, and supplies the buffers for its activity records. */
#include "source/cupti/cupti.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/library.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "source/gpu/work.h"

/* CUPTI returns a buffer only once all its kernels have ended, so one that runs long holds back the
 * rest. While records are few, each therefore gets its own buffer, and shared ones are small. */
enum { OWN_BUFFER_BYTES = 4096, SHARED_BUFFER_BYTES = 32768, OWN_BUFFERS_FOR_A_FLUSH = 256 };

static struct functions {
    CUPTI_FUNCTIONS(LIBRARY_POINTER)
} cupti;

static const struct library_symbol symbols[] = {CUPTI_FUNCTIONS(LIBRARY_SYMBOL)};

/* CUPTI_KERNEL is the concurrent kind. The other serializes kernels, and hangs persistent ones. */
static const int kinds[] = {CUPTI_KERNEL, CUPTI_COPY, CUPTI_FILL,     CUPTI_PEER_COPY, CUPTI_WAIT,
                            CUPTI_MEMORY, CUPTI_JIT,  CUPTI_OVERHEAD, CUPTI_EVENT};
enum { NEEDED_KINDS = 3 }; /* the first three are required, and the others optional */

enum state { STOPPED, CHANGING, RUNNING };

static enum state state;     /* atomic */
static int own_buffers_left; /* atomic */
uint32_t cupti_version;
static void *subscriber;

static bool change_from(enum state expected)
{
    return __atomic_compare_exchange_n(&state, &expected, CHANGING, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

int cupti_driver_version(void)
{
    int (*get_version)(int *version);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int number;
    return library_find(driver, "cuDriverGetVersion", (void *)&get_version) &&
                   get_version(&number) == 0
               ? number
               : 0;
}

gt_status cupti_load(void)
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

    /* A CUPTI that is newer than the driver does not start. */
    int driver = cupti_driver_version();
    library.file_names = names + (driver && driver < 13000);
    if (library_load(&library) != GT_OK)
        return FAIL(GT_ERROR_UNAVAILABLE, "%s (set CUDA_HOME or LD_LIBRARY_PATH)", gt_last_error());
    if (cupti.cuptiGetVersion(&cupti_version) != 0 || cupti_version < CUPTI_12_0)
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

/* If malloc fails, CUPTI counts the records that it has to drop. */
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    bool own = __atomic_load_n(&own_buffers_left, __ATOMIC_RELAXED) > 0;
    __atomic_fetch_sub(&own_buffers_left, own, __ATOMIC_RELAXED);

    *size = own ? OWN_BUFFER_BYTES : SHARED_BUFFER_BYTES;
    *max_records = own;
    *buffer = malloc(*size);
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;

    int result = CUPTI_NO_MORE_RECORDS;
    for (void *record = NULL;
         used && (result = cupti.cuptiActivityGetNextRecord(buffer, used, &record)) == 0;)
        cupti_take_record(record);

    /* We cannot tell how many records follow an unreadable one, so this counts as one loss. */
    gpu_work_lost(result != CUPTI_NO_MORE_RECORDS);
    free(buffer);
}

void cupti_flush(bool forced)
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

/* CUPTI never again reports a kernel that a forced flush found running, so only the end forces. */
static void collect(enum flush_depth depth)
{
    if (__atomic_load_n(&state, __ATOMIC_ACQUIRE) == RUNNING)
        cupti_flush(depth != FLUSH_ENDED);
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

/* Before 12.9, tracing CUDA events may also time them on the GPU, which would slow the job. */
static bool enable_activities(void)
{
    if (!CALL(cuptiActivityRegisterTimestampCallback, now_ns) ||
        !CALL(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer))
        return false;

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((kinds[i] != CUPTI_EVENT || cupti_version >= CUPTI_12_9) &&
            !CALL(cuptiActivityEnable, kinds[i]) && i < NEEDED_KINDS)
            return false;
    return true;
}

static void unsubscribe(void)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cupti.cuptiActivityDisable(kinds[i]);
    cupti.cuptiUnsubscribe(subscriber);
}

/* Subscribing comes first: it fails under another profiler, whose settings must not change. */
static gt_status subscribe(void)
{
    gt_status status = cupti_load();
    if (status != GT_OK)
        return status;
    if (!CALL(cuptiSubscribe, &subscriber, cupti_take_callback, NULL))
        return GT_ERROR_UNAVAILABLE;

    demangle_prepare();
    __atomic_store_n(&own_buffers_left, OWN_BUFFERS_FOR_A_FLUSH, __ATOMIC_RELAXED);
    status = enable_activities() ? collectors_add(collect) : GT_ERROR_DRIVER;
    if (status == GT_OK)
        enable_callbacks();
    else
        unsubscribe();
    return status;
}

gt_status cupti_try(void)
{
    if (!CALL(cuptiSubscribe, &subscriber, cupti_take_callback, NULL))
        return GT_ERROR_UNAVAILABLE;

    bool enabled = enable_activities();
    unsubscribe();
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
    unsubscribe();
    __atomic_store_n(&state, STOPPED, __ATOMIC_RELEASE);
}

void cupti_forget(void)
{
    if (state != STOPPED)
        state = CHANGING;
}
