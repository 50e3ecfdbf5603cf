/* Reads NVIDIA's GPUs through NVML. If the driver lacks a function, or a GPU refuses it, only that
 * figure is missing. */
#include <dlfcn.h>
#include <string.h>

#include "backend/library.h"
#include "system/machine.h"
#include "system/nvml_api.h"

static struct functions {
    NVML_FUNCTIONS(LIBRARY_POINTER)
} nvml;

static enum { UNTRIED, UNUSABLE, OPEN } library_state;

#define GOT(function, ...) (nvml.function && nvml.function(__VA_ARGS__) == 0)

static bool open_library(void)
{
    static const struct library_symbol symbols[] = {NVML_FUNCTIONS(LIBRARY_SYMBOL)};
    if (library_state != UNTRIED)
        return library_state == OPEN;

    library_state = UNUSABLE;
    void *handle = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (handle)
        library_bind(handle, symbols, COUNT_OF(symbols), &nvml);

    if (nvml.nvmlInit_v2 && nvml.nvmlInit_v2() == 0)
        library_state = OPEN;
    return library_state == OPEN;
}

/* A child would share the parent's connection to the driver, so it must not use NVML. */
void gpus_forget(void)
{
    if (library_state == OPEN)
        library_state = UNUSABLE;
}

/* Returns GT_THROTTLED_BY_ bits, or -1. NVML also sets its hardware flag when heat is the
 * reason. */
static int64_t read_throttling(void *device)
{
    unsigned long long why;
    if (!GOT(nvmlDeviceGetCurrentClocksEventReasons, device, &why) &&
        !GOT(nvmlDeviceGetCurrentClocksThrottleReasons, device, &why))
        return -1;

    return (why & ML_SLOWED_BY_POWER_CAP ? GT_THROTTLED_BY_POWER : 0) |
           (why & (ML_SLOWED_BY_HEAT | ML_SLOWED_BY_GREAT_HEAT) ? GT_THROTTLED_BY_HEAT : 0) |
           (why & (ML_SLOWED_BY_HARDWARE | ML_SLOWED_BY_POWER_BRAKE) ? GT_THROTTLED_BY_HARDWARE
                                                                     : 0);
}

static void read_device(struct gt_state *state, void *device)
{
    struct gt_gpu_state *gpu = gpus_add(state);
    if (!gpu)
        return;

    if (!GOT(nvmlDeviceGetName, device, gpu->name, sizeof gpu->name))
        gpu->name[0] = '\0';
    if (!GOT(nvmlDeviceGetUUID, device, gpu->id, sizeof gpu->id))
        gpu->id[0] = '\0';

    struct ml_utilization utilization;
    if (GOT(nvmlDeviceGetUtilizationRates, device, &utilization))
        gpu->used_share = utilization.gpu / 100.0;

    struct ml_memory memory;
    if (GOT(nvmlDeviceGetMemoryInfo, device, &memory)) {
        gpu->memory_used_bytes = (int64_t)memory.used;
        gpu->memory_total_bytes = (int64_t)memory.total;
    }

    unsigned value;
    if (GOT(nvmlDeviceGetClockInfo, device, ML_CLOCK_SM, &value))
        gpu->clock_mhz = value;
    if (GOT(nvmlDeviceGetClockInfo, device, ML_CLOCK_MEMORY, &value))
        gpu->memory_clock_mhz = value;
    if (GOT(nvmlDeviceGetTemperature, device, ML_SENSOR_GPU, &value))
        gpu->temperature_celsius = value;
    gpu->throttled_by = read_throttling(device);

    unsigned long long count;
    if (GOT(nvmlDeviceGetTotalEccErrors, device, ML_ECC_CORRECTED, ML_ECC_SINCE_LOAD, &count))
        gpu->ecc_corrected = (int64_t)count;
    if (GOT(nvmlDeviceGetTotalEccErrors, device, ML_ECC_UNCORRECTED, ML_ECC_SINCE_LOAD, &count))
        gpu->ecc_uncorrected = (int64_t)count;
}

void gpus_measure_nvidia(struct gt_state *state, const struct gpu_addresses *wanted)
{
    if (!open_library())
        return;

    void *device;
    for (size_t i = 0; i < wanted->count; i++)
        if (GOT(nvmlDeviceGetHandleByPciBusId_v2, wanted->addresses[i], &device))
            read_device(state, device);

    unsigned count;
    if (wanted->count == 0 && GOT(nvmlDeviceGetCount_v2, &count))
        for (unsigned index = 0; index < count; index++)
            if (GOT(nvmlDeviceGetHandleByIndex_v2, index, &device))
                read_device(state, device);
}
