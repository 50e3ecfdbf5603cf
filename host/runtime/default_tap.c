/* Opens the process's default tap on each device, when it is first asked for. */
#include "runtime/default_tap.h"

#include "backend/events.h"
#include "backend/pool.h"
#include "runtime/hooks.h"
#include "runtime/runtime.h"

/* It keeps two threads from opening one device's tap, and is held while the driver is called. */
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static unsigned opened_backends; /* atomic: a bit for each */

static gt_status find_or_open(const struct backend_device *device, gt_device *handle)
{
    struct pool *pool;
    gt_tap *tap = taps_find_default(device, &pool);

    /* A reset of the device frees the tap's memory there. */
    if (tap && pool->memory.device_buffer_id &&
        !device->backend->is_intact(&pool->device, &pool->memory)) {
        gt_tap_close(tap);
        tap = NULL;
    }

    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = device->backend->id,
                                     .device = GT_INDEX((uint32_t)device->ordinal)};
    gt_status status = tap ? GT_OK : taps_open_default(&options, &tap);
    *handle = gt_tap_device(tap);

    /* HIP frees the pool at exit, so the tap must be closed first. HIP has started by now. */
    unsigned bit = 1U << options.backend;
    if (status == GT_OK && !(__atomic_fetch_or(&opened_backends, bit, __ATOMIC_RELAXED) & bit) &&
        options.backend == GT_BACKEND_HIP)
        runtime_end_at_exit();
    return status;
}

gt_status gt_tap_default(gt_backend backend, uint32_t device, gt_device *handle)
{
    if (!handle)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_tap_default: the result's pointer is NULL");
    *handle = (gt_device){0};
    if (device > INT32_MAX)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "device is %u: expected GT_INDEX(ordinal)", device);

    gt_private_attach();
    const struct runtime *runtime = runtime_lock();
    bool is_tracing = runtime->pipeline != NULL;
    backend = backend ? backend : runtime->settings.values.backend;
    runtime_unlock();
    if (!is_tracing)
        return GT_OK;

    struct backend_device opened;
    gt_status status = backend_identify(&opened, backend, (int)device - 1);
    if (status != GT_OK)
        return status;

    int mode = gpu_exchange_capture_mode(opened.backend, CAPTURE_MODE_RELAXED);
    pthread_mutex_lock(&opening);
    status = find_or_open(&opened, handle);
    pthread_mutex_unlock(&opening);
    gpu_exchange_capture_mode(opened.backend, mode);

    if (opened.backend->close)
        opened.backend->close(&opened);
    return status;
}

void default_tap_fill_in(const struct backend *backend, uint64_t address)
{
    if (!address)
        return;

    gt_device handle;
    gt_status status = gt_tap_default(backend->id, 0, &handle);

    struct backend_device device = {.backend = backend};
    struct backend_memory variable = {.device_bytes = sizeof handle, .device_address = address};
    int mode = gpu_exchange_capture_mode(backend, CAPTURE_MODE_RELAXED);
    if (backend->describe_current(&device) != GT_OK ||
        backend->upload(&device, &variable, &handle) != GT_OK || status != GT_OK)
        LOG_WARNING_ONCE("a kernel that asks for the default tap is not traced: %s",
                         gt_last_error());
    gpu_exchange_capture_mode(backend, mode);
}

bool default_tap_was_opened(gt_backend backend)
{
    return __atomic_load_n(&opened_backends, __ATOMIC_RELAXED) >> backend & 1;
}

void default_tap_close(const struct backend_device *device)
{
    struct pool *pool;
    gt_tap_close(taps_find_default(device, &pool));
}

void default_tap_after_fork(void)
{
    opening = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
