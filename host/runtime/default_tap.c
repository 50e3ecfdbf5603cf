/* Opens the process's default tap on each device, when it is first asked for. */
#include "backend/events.h"
#include "backend/pool.h"
#include "runtime/hooks.h"
#include "runtime/runtime.h"

/* It keeps two threads from opening one device's tap, and is held while the driver is called. */
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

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
    gt_status status = backend_open(&opened, backend, (int)device - 1);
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

void default_tap_after_fork(void)
{
    opening = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
