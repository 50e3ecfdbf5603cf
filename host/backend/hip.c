/* The HIP back end: opens an AMD GPU and allocates a tap's memory, through the runtime API. */
#include <string.h>

#include "backend/backend.h"
#include "backend/hip_api.h"
#include "backend/library.h"

static struct functions {
    HIP_FUNCTIONS(LIBRARY_POINTER)
    const char *(*hipGetErrorString)(int error);
} hip;

static const struct library_symbol symbols[] = {HIP_FUNCTIONS(LIBRARY_SYMBOL)
                                                    LIBRARY_SYMBOL(hipGetErrorString, int)};

static struct library runtime = {
    .description = "AMD's HIP runtime",
    .file_names = (const char *const[]){"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                        "libamdhip64.so.5", "/opt/rocm/lib/libamdhip64.so", NULL},
    .symbols = symbols,
    .symbol_count = COUNT_OF(symbols),
    .functions = &hip,
};

/* A failure is also cleared from the thread's last error, where the job would find it. */
static bool succeeded(int result, const char *function)
{
    if (result != 0) {
        set_error("%s failed: %s (HIP error %d)", function, hip.hipGetErrorString(result), result);
        hip.hipGetLastError();
    }
    return result == 0;
}

#define CALL(function, ...) succeeded(hip.function(__VA_ARGS__), #function)

static bool enter_device(const struct backend_device *device, int *before)
{
    return CALL(hipGetDevice, before) && CALL(hipSetDevice, device->ordinal);
}

static gt_status describe(struct backend_device *device)
{
    int sms;
    int threads_per_sm;
    int warp_threads;
    int ordinal = device->ordinal;
    if (!CALL(hipDeviceGetName, device->name, sizeof device->name, ordinal) ||
        !CALL(hipDeviceGetAttribute, &sms, HIP_ATTRIBUTE_SM_COUNT, ordinal) ||
        !CALL(hipDeviceGetAttribute, &threads_per_sm, HIP_ATTRIBUTE_THREADS_PER_SM, ordinal) ||
        !CALL(hipDeviceGetAttribute, &warp_threads, HIP_ATTRIBUTE_WARP_SIZE, ordinal))
        return GT_ERROR_DRIVER;

    int timer_khz = 0;
    if (!CALL(hipDeviceGetAttribute, &timer_khz, HIP_ATTRIBUTE_WALL_CLOCK_KHZ, ordinal) ||
        timer_khz <= 0) {
        set_error("AMD's HIP runtime here does not give the rate of the GPU's timer "
                  "(hipDeviceAttributeWallClockRate): use a newer ROCm");
        /* Without this, the default back end would silently fall back on the CPU. */
        LOG_WARNING_ONCE("%s", gt_last_error());
        return GT_ERROR_UNAVAILABLE;
    }

    unsigned char uuid[16];
    if (CALL(hipDeviceGetUuid, uuid, ordinal))
        backend_set_uuid(device, uuid);
    CALL(hipDeviceGetPCIBusId, device->pci_address, sizeof device->pci_address, ordinal);

    device->default_lanes = (uint32_t)(sms * (threads_per_sm / warp_threads));
    device->ns_per_tick = 1e6 / timer_khz;
    return GT_OK;
}

static gt_status hip_open(struct backend_device *device, int ordinal)
{
    gt_status status = library_load(&runtime);
    if (status != GT_OK)
        return status;

    int count = 0;
    if (!CALL(hipGetDeviceCount, &count))
        return FAIL(GT_ERROR_UNAVAILABLE, "no usable AMD GPU: %s", gt_last_error());
    if (count == 0)
        return FAIL(GT_ERROR_UNAVAILABLE, "the HIP runtime sees no GPU");
    if (ordinal >= count)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "there is no device %d: HIP sees %d", ordinal,
                    count);

    device->ordinal = ordinal;
    if (ordinal == CURRENT_DEVICE && !CALL(hipGetDevice, &device->ordinal))
        return GT_ERROR_DRIVER;
    return device->is_bare ? GT_OK : describe(device);
}

/* This returns GT_ERROR_UNAVAILABLE only if the process has no HIP at all. */
static gt_status hip_describe_current(struct backend_device *device)
{
    if (!library_is_in_process(&runtime))
        return FAIL(GT_ERROR_UNAVAILABLE, "the process has not loaded HIP");
    return hip_open(device, CURRENT_DEVICE) == GT_OK ? GT_OK : GT_ERROR_DRIVER;
}

/* Returns 0 if the runtime gives none. It stores only 32 bits. */
static uint64_t buffer_id(uint64_t address)
{
    uint64_t id = 0;
    return CALL(hipPointerGetAttribute, &id, HIP_POINTER_BUFFER_ID, (void *)address) ? id : 0;
}

/* Coherent memory is not cached by the GPU, so stores reach it while the kernel runs. */
static gt_status hip_allocate(struct backend_device *device, struct backend_memory *memory)
{
    int before;
    if (!enter_device(device, &before))
        return GT_ERROR_DRIVER;

    void *mapped = NULL;
    void *on_device = NULL;
    bool done = CALL(hipHostMalloc, &memory->mapped, memory->mapped_bytes,
                     HIP_HOST_PORTABLE | HIP_HOST_MAPPED | HIP_HOST_COHERENT) &&
                CALL(hipHostGetDevicePointer, &mapped, memory->mapped, 0) &&
                CALL(hipMalloc, &on_device, memory->device_bytes);
    memory->mapped_address = (uintptr_t)mapped;
    memory->device_address = (uintptr_t)on_device;
    if (done) {
        memset(memory->mapped, 0, memory->mapped_bytes);
        memory->device_buffer_id = buffer_id(memory->device_address);
    }

    hip.hipSetDevice(before);
    return done ? GT_OK : GT_ERROR_DRIVER;
}

/* The copy has a stream of its own, since the default one would wait for the job's kernels. */
static gt_status hip_upload(struct backend_device *device, const struct backend_memory *memory,
                            const void *contents)
{
    int before;
    if (!enter_device(device, &before))
        return GT_ERROR_DRIVER;

    void *stream;
    bool done = CALL(hipStreamCreateWithFlags, &stream, HIP_STREAM_NON_BLOCKING);
    if (done) {
        done = CALL(hipMemcpyHtoDAsync, (void *)memory->device_address, (void *)contents,
                    memory->device_bytes, stream) &&
               CALL(hipStreamSynchronize, stream);
        hip.hipStreamDestroy(stream);
    }

    hip.hipSetDevice(before);
    return done ? GT_OK : GT_ERROR_DRIVER;
}

static bool hip_is_intact(struct backend_device *device, const struct backend_memory *memory)
{
    (void)device;
    return memory->device_buffer_id &&
           buffer_id(memory->device_address) == memory->device_buffer_id;
}

static void hip_release(struct backend_device *device, struct backend_memory *memory)
{
    (void)device;
    if (memory->device_address)
        hip.hipFree((void *)memory->device_address);
    if (memory->mapped)
        hip.hipHostFree(memory->mapped);
}

const struct backend hip_backend = {
    .id = GT_BACKEND_HIP,
    .library = &runtime,
    .open = hip_open,
    .describe_current = hip_describe_current,
    .allocate = hip_allocate,
    .upload = hip_upload,
    .is_intact = hip_is_intact,
    .release = hip_release,
};
