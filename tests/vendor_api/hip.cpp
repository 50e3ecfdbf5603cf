/* backend/hip_api.h against AMD's header. */
#define __HIP_DISABLE_CPP_FUNCTIONS__ /* NOLINT(bugprone-reserved-identifier): AMD's name */
#include <hip/hip_runtime_api.h>

#include "backend/hip_api.h"
#include "compare.h"

HIP_FUNCTIONS(CHECK_FUNCTION)
static_assert(std::is_same_v<decltype(hipGetErrorString), const char *(hipError_t)>);

CHECK_CONSTANT(0, hipSuccess);
CHECK_CONSTANT(HIP_ATTRIBUTE_THREADS_PER_SM, hipDeviceAttributeMaxThreadsPerMultiProcessor);
CHECK_CONSTANT(HIP_ATTRIBUTE_SM_COUNT, hipDeviceAttributeMultiprocessorCount);
CHECK_CONSTANT(HIP_ATTRIBUTE_WARP_SIZE, hipDeviceAttributeWarpSize);
CHECK_CONSTANT(HIP_HOST_PORTABLE, hipHostMallocPortable);
CHECK_CONSTANT(HIP_HOST_MAPPED, hipHostMallocMapped);
CHECK_CONSTANT(HIP_HOST_COHERENT, hipHostMallocCoherent);
CHECK_CONSTANT(HIP_POINTER_BUFFER_ID, HIP_POINTER_ATTRIBUTE_BUFFER_ID);
CHECK_CONSTANT(HIP_STREAM_NON_BLOCKING, hipStreamNonBlocking);

#if HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= 507
CHECK_CONSTANT(HIP_ATTRIBUTE_WALL_CLOCK_KHZ, hipDeviceAttributeWallClockRate);
#endif
