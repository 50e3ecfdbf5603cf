/* preload/hip_functions.h and source/hip/api.h against AMD's headers. */
#define __HIP_DISABLE_CPP_FUNCTIONS__ /* NOLINT(bugprone-reserved-identifier): AMD's name */
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "compare.h"
#include "preload/hip_functions.h"
#include "source/hip/api.h"

template <>
constexpr bool passes_as<hip_dim3, dim3>()
{
    return sizeof(hip_dim3) == sizeof(dim3) && std::is_trivially_copyable_v<dim3>;
}

/* Some names also have a template, among which a type cannot be deduced. A call picks the function
 * if every argument converts to whatever it takes. */
template <typename Ours>
struct argument {
    template <typename Theirs, typename = std::enable_if_t<passes_as<Ours, Theirs>()>>
    operator Theirs() const;
};

template <typename... Ours, typename Call>
constexpr bool accepts(int (*)(Ours...), Call)
{
    return std::is_invocable_v<Call, argument<Ours>...>;
}

#define CHECK_WRAPPED(name, parameters, ...)                                         \
    constexpr auto call_##name = [](auto... all) -> decltype((void)name(all...)) {}; \
    static_assert(accepts((int(*) parameters) nullptr, call_##name), #name " has another type");

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
HIP_5_2_WITH_TWINS(CHECK_WRAPPED)
HIP_5_2(CHECK_WRAPPED)
HIP_TIMING_FUNCTIONS(CHECK_FUNCTION)
#define CHECK_OVERLOADED(name, ...) CHECK_WRAPPED(name, (__VA_ARGS__), )
HIP_VARIABLE_FUNCTIONS(CHECK_OVERLOADED)
static_assert(std::is_same_v<decltype(hipKernelNameRef), const char *(hipFunction_t)>);
static_assert(
    std::is_same_v<decltype(hipKernelNameRefByPtr), const char *(const void *, hipStream_t)>);

static_assert(offsetof(hip_pointer, on_device) == offsetof(hipPointerAttribute_t, devicePointer));
static_assert(offsetof(hip_pointer, on_host) == offsetof(hipPointerAttribute_t, hostPointer));
static_assert(offsetof(hip_pointer, is_managed) == offsetof(hipPointerAttribute_t, isManaged));
static_assert(sizeof(hipFuncAttributes) <= HIP_FUNCTION_ATTRIBUTES_ROOM);

CHECK_CONSTANT(HIP_NOT_READY, hipErrorNotReady);
CHECK_CONSTANT(HIP_NO_SUCH_SYMBOL, hipErrorSharedObjectSymbolNotFound);
CHECK_CONSTANT(HIP_NOT_CAPTURING, hipStreamCaptureStatusNone);
CHECK_CONSTANT(HIP_ANY_ORDER, hipExtAnyOrderLaunch);
CHECK_CONSTANT(HIP_H_TO_H, hipMemcpyHostToHost);
CHECK_CONSTANT(HIP_H_TO_D, hipMemcpyHostToDevice);
CHECK_CONSTANT(HIP_D_TO_H, hipMemcpyDeviceToHost);
CHECK_CONSTANT(HIP_D_TO_D, hipMemcpyDeviceToDevice);
CHECK_CONSTANT(HIP_BY_ADDRESS, hipMemcpyDefault);

#if HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= 507
HIP_5_7(CHECK_WRAPPED)
CHECK_CONSTANT(HIP_EVENT_NO_SYSTEM_FENCE, hipEventDisableSystemFence);
#endif

#if HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= 701
template <>
constexpr bool points_as<const hip_launch_config, const hipLaunchConfig_t>()
{
    return offsetof(hip_launch_config, block) == offsetof(hipLaunchConfig_t, blockDim) &&
           offsetof(hip_launch_config, shared_bytes) ==
               offsetof(hipLaunchConfig_t, dynamicSmemBytes) &&
           offsetof(hip_launch_config, stream) == offsetof(hipLaunchConfig_t, stream);
}

template <>
constexpr bool points_as<const hip_launch_config, const HIP_LAUNCH_CONFIG>()
{
    return offsetof(hip_launch_config, block) == offsetof(HIP_LAUNCH_CONFIG, blockDimX) &&
           offsetof(hip_launch_config, shared_bytes) ==
               offsetof(HIP_LAUNCH_CONFIG, sharedMemBytes) &&
           offsetof(hip_launch_config, stream) == offsetof(HIP_LAUNCH_CONFIG, hStream);
}

HIP_7_0(CHECK_WRAPPED)
HIP_LOOKUPS(CHECK_WRAPPED)
#endif
