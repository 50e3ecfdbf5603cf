/* Declares the part of NVML that gputap uses. tests/vendor_api/nvml.cpp compares it with nvml.h. */
#ifndef SYSTEM_NVML_API_H
#define SYSTEM_NVML_API_H

enum {
    ML_CLOCK_SM = 1,
    ML_CLOCK_MEMORY = 2,
    ML_SENSOR_GPU = 0,
    ML_ECC_CORRECTED = 0,
    ML_ECC_UNCORRECTED = 1,
    ML_ECC_SINCE_LOAD = 0,
    ML_SLOWED_BY_POWER_CAP = 0x4,
    ML_SLOWED_BY_HARDWARE = 0x8,
    ML_SLOWED_BY_HEAT = 0x20,
    ML_SLOWED_BY_GREAT_HEAT = 0x40,
    ML_SLOWED_BY_POWER_BRAKE = 0x80
};

struct ml_utilization {
    unsigned gpu;
    unsigned memory;
};

struct ml_memory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

/* Drivers before 535 have only ...ThrottleReasons, and later ones also ...EventReasons. */
#define NVML_FUNCTIONS(X)                                                               \
    X(nvmlInit_v2, void)                                                                \
    X(nvmlDeviceGetCount_v2, unsigned *count)                                           \
    X(nvmlDeviceGetHandleByIndex_v2, unsigned index, void **device)                     \
    X(nvmlDeviceGetHandleByPciBusId_v2, const char *address, void **device)             \
    X(nvmlDeviceGetName, void *device, char *name, unsigned size)                       \
    X(nvmlDeviceGetUUID, void *device, char *uuid, unsigned size)                       \
    X(nvmlDeviceGetUtilizationRates, void *device, void *utilization)                   \
    X(nvmlDeviceGetMemoryInfo, void *device, void *memory)                              \
    X(nvmlDeviceGetClockInfo, void *device, int clock, unsigned *mhz)                   \
    X(nvmlDeviceGetTemperature, void *device, int sensor, unsigned *celsius)            \
    X(nvmlDeviceGetCurrentClocksThrottleReasons, void *device, unsigned long long *why) \
    X(nvmlDeviceGetCurrentClocksEventReasons, void *device, unsigned long long *why)    \
    X(nvmlDeviceGetTotalEccErrors, void *device, int type, int since, unsigned long long *count)

#endif
