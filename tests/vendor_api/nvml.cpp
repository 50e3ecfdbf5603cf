/* system/nvml_api.h against NVIDIA's header. */
#include <cstddef>
#include <nvml.h>

#include "compare.h"
#include "system/nvml_api.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

NVML_FUNCTIONS(CHECK_FUNCTION)

CHECK_CONSTANT(0, NVML_SUCCESS);
CHECK_CONSTANT(ML_CLOCK_SM, NVML_CLOCK_SM);
CHECK_CONSTANT(ML_CLOCK_MEMORY, NVML_CLOCK_MEM);
CHECK_CONSTANT(ML_SENSOR_GPU, NVML_TEMPERATURE_GPU);
CHECK_CONSTANT(ML_ECC_CORRECTED, NVML_MEMORY_ERROR_TYPE_CORRECTED);
CHECK_CONSTANT(ML_ECC_UNCORRECTED, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
CHECK_CONSTANT(ML_ECC_SINCE_LOAD, NVML_VOLATILE_ECC);
CHECK_CONSTANT(ML_SLOWED_BY_POWER_CAP, nvmlClocksEventReasonSwPowerCap);
CHECK_CONSTANT(ML_SLOWED_BY_HARDWARE, nvmlClocksThrottleReasonHwSlowdown);
CHECK_CONSTANT(ML_SLOWED_BY_HEAT, nvmlClocksEventReasonSwThermalSlowdown);
CHECK_CONSTANT(ML_SLOWED_BY_GREAT_HEAT, nvmlClocksThrottleReasonHwThermalSlowdown);
CHECK_CONSTANT(ML_SLOWED_BY_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

CHECK_CONSTANT(sizeof(ml_utilization), sizeof(nvmlUtilization_t));
CHECK_CONSTANT(offsetof(ml_utilization, gpu), offsetof(nvmlUtilization_t, gpu));
CHECK_CONSTANT(sizeof(ml_memory), sizeof(nvmlMemory_t));
CHECK_CONSTANT(offsetof(ml_memory, total), offsetof(nvmlMemory_t, total));
CHECK_CONSTANT(offsetof(ml_memory, used), offsetof(nvmlMemory_t, used));
