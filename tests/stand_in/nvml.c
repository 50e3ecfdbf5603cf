/* NVML for the monitor: two GPUs, of which the second answers only for its name and use. Like an
 * older driver, it lacks nvmlDeviceGetCurrentClocksEventReasons. */
#include <stdio.h>
#include <string.h>

#include "nvml_controls.h"
#include "system/nvml_api.h"

#define DECLARE(name, ...) int name(__VA_ARGS__);
NVML_FUNCTIONS(DECLARE)

enum { NOT_SUPPORTED = 3, NOT_FOUND = 6 };

struct stand_in_nvml stand_in_nvml;
static char devices[2];

static int answer(const void *device)
{
    return device == devices ? 0 : NOT_SUPPORTED;
}

int nvmlInit_v2(void)
{
    stand_in_nvml.inits++;
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = sizeof devices;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    *device = devices + index;
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device)
{
    *device = devices + 1;
    return strcmp(address, "0000:01:00.0") ? NOT_FOUND : 0;
}

int nvmlDeviceGetName(void *device, char *name, unsigned size)
{
    snprintf(name, size, "Stand-in %d", device != devices);
    return 0;
}

int nvmlDeviceGetUUID(void *device, char *uuid, unsigned size)
{
    snprintf(uuid, size, "GPU-%d", device != devices);
    return 0;
}

int nvmlDeviceGetUtilizationRates(void *device, void *utilization)
{
    *(struct ml_utilization *)utilization =
        (struct ml_utilization){device == devices ? stand_in_nvml.percent : 7, 3};
    return 0;
}

int nvmlDeviceGetMemoryInfo(void *device, void *memory)
{
    *(struct ml_memory *)memory = (struct ml_memory){80ull << 30, 50ull << 30, 30ull << 30};
    return answer(device);
}

int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *mhz)
{
    *mhz = clock == ML_CLOCK_SM ? 1980 : 2619;
    return answer(device);
}

int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius)
{
    *celsius = sensor == ML_SENSOR_GPU ? 61 : 0;
    return answer(device);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *why)
{
    *why = stand_in_nvml.slowed_by;
    return answer(device);
}

int nvmlDeviceGetTotalEccErrors(void *device, int type, int since, unsigned long long *count)
{
    *count = type == ML_ECC_UNCORRECTED ? stand_in_nvml.uncorrected : 4;
    return since == ML_ECC_SINCE_LOAD ? answer(device) : NOT_SUPPORTED;
}
