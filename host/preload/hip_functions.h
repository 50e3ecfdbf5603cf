/* The HIP functions that are wrapped, each as
 *   X(name, (parameters), (arguments), initializers of its struct hip_call...)
 * A list is named for the oldest ROCm whose headers declare all of it. */
#ifndef PRELOAD_HIP_FUNCTIONS_H
#define PRELOAD_HIP_FUNCTIONS_H

#include "source/hip/call.h"

/* How hipLaunchConfig_t and HIP_LAUNCH_CONFIG both start, on a little-endian host. */
struct hip_launch_config {
    struct hip_dim3 grid;
    struct hip_dim3 block;
    uint32_t shared_bytes;
    void *stream;
};

/* Takes the parentheses off a macro's argument. */
#define LIST(...) __VA_ARGS__

/* clang-format off */
#define PLAIN .action = HIP_PLAIN
#define UNTIMED .action = HIP_STARTS_OTHER_WORK
#define WAITS .action = HIP_WAITS
#define LOADS .action = HIP_LOADS_MODULE, .kernel = (const void *)module
#define COPIES(target, source, size, how) \
    .action = HIP_COPIES, .to = (target), .from = (source), .bytes = (size), .way = (how)
#define FILLS(size) .action = HIP_FILLS, .to = to, .bytes = (size)
#define LAUNCHES \
    .action = HIP_LAUNCHES, .kernel = kernel, .grid = grid, .block = block, \
    .shared_bytes = shared, .stream = stream
#define LAUNCHES_MODULE \
    .action = HIP_LAUNCHES_MODULE, .kernel = kernel, .grid = {gx, gy, gz}, .block = {bx, by, bz}, \
    .shared_bytes = shared, .stream = stream
#define LAUNCHES_AS_CONFIGURED(how) \
    .action = config ? (how) : HIP_PLAIN, .kernel = kernel, \
    .grid = config ? config->grid : (struct hip_dim3){0}, \
    .block = config ? config->block : (struct hip_dim3){0}, \
    .shared_bytes = config ? config->shared_bytes : 0, .stream = config ? config->stream : NULL

#define KERNEL const void *kernel, struct hip_dim3 grid, struct hip_dim3 block, void **values
#define MODULE_KERNEL \
    void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz
#define PASS_KERNEL kernel, grid, block, values
#define PASS_MODULE_KERNEL kernel, gx, gy, gz, bx, by, bz

/* The function, and its form that takes a stream. */
#define AND_ASYNC(X, name, parameters, arguments, ...) \
    X(name, parameters, arguments, __VA_ARGS__) \
    X(name##Async, (LIST parameters, void *stream), (LIST arguments, stream), .stream = stream, \
      __VA_ARGS__)

/* Each of these has a twin, NAME_spt, for programs built with a default stream for each thread. */
#define HIP_5_2_WITH_TWINS(X) \
    X(hipLaunchKernel, (KERNEL, size_t shared, void *stream), (PASS_KERNEL, shared, stream), \
      LAUNCHES) \
    X(hipLaunchCooperativeKernel, (KERNEL, unsigned shared, void *stream), \
      (PASS_KERNEL, shared, stream), LAUNCHES) \
    X(hipGraphLaunch, (void *graph, void *stream), (graph, stream), \
      .action = HIP_LAUNCHES_GRAPH, .stream = stream) \
    AND_ASYNC(X, hipMemcpy, (void *to, const void *from, size_t bytes, int way), \
              (to, from, bytes, way), COPIES(to, from, bytes, way)) \
    AND_ASYNC(X, hipMemcpy2D, \
              (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, \
               size_t height, int way), \
              (to, to_pitch, from, from_pitch, width, height, way), \
              COPIES(to, from, width * height, way)) \
    AND_ASYNC(X, hipMemcpy3D, (const void *copy), (copy), UNTIMED) \
    AND_ASYNC(X, hipMemcpyToSymbol, \
              (const void *symbol, const void *from, size_t bytes, size_t offset, int way), \
              (symbol, from, bytes, offset, way), COPIES(NULL, from, bytes, way)) \
    AND_ASYNC(X, hipMemcpyFromSymbol, \
              (void *to, const void *symbol, size_t bytes, size_t offset, int way), \
              (to, symbol, bytes, offset, way), COPIES(to, NULL, bytes, way)) \
    AND_ASYNC(X, hipMemset, (void *to, int value, size_t bytes), (to, value, bytes), FILLS(bytes)) \
    AND_ASYNC(X, hipMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height), \
              (to, pitch, value, width, height), FILLS(width * height)) \
    X(hipStreamSynchronize, (void *stream), (stream), WAITS) \
    X(hipStreamWaitEvent, (void *stream, void *event, unsigned flags), (stream, event, flags), \
      PLAIN) \
    X(hipEventRecord, (void *event, void *stream), (event, stream), PLAIN) \
    X(hipStreamBeginCapture, (void *stream, int mode), (stream, mode), PLAIN) \
    X(hipStreamEndCapture, (void *stream, void **graph), (stream, graph), PLAIN)

#define HIP_5_2(X) \
    X(hipExtLaunchKernel, \
      (KERNEL, size_t shared, void *stream, void *start, void *end, int flags), \
      (PASS_KERNEL, shared, stream, start, end, flags), LAUNCHES, \
      .any_order = flags & HIP_ANY_ORDER) \
    X(hipModuleLaunchKernel, \
      (MODULE_KERNEL, unsigned shared, void *stream, void **values, void **extra), \
      (PASS_MODULE_KERNEL, shared, stream, values, extra), LAUNCHES_MODULE) \
    X(hipLaunchByPtr, (const void *kernel), (kernel), UNTIMED) \
    X(hipLaunchCooperativeKernelMultiDevice, (void *list, int count, unsigned flags), \
      (list, count, flags), UNTIMED) \
    X(hipExtLaunchMultiKernelMultiDevice, (void *list, int count, unsigned flags), \
      (list, count, flags), UNTIMED) \
    X(hipMemcpyWithStream, (void *to, const void *from, size_t bytes, int way, void *stream), \
      (to, from, bytes, way, stream), COPIES(to, from, bytes, way), .stream = stream) \
    AND_ASYNC(X, hipMemcpyHtoD, (void *to, void *from, size_t bytes), (to, from, bytes), \
              COPIES(to, from, bytes, HIP_H_TO_D)) \
    AND_ASYNC(X, hipMemcpyDtoH, (void *to, void *from, size_t bytes), (to, from, bytes), \
              COPIES(to, from, bytes, HIP_D_TO_H)) \
    AND_ASYNC(X, hipMemcpyDtoD, (void *to, void *from, size_t bytes), (to, from, bytes), \
              COPIES(to, from, bytes, HIP_D_TO_D)) \
    AND_ASYNC(X, hipMemcpyPeer, \
              (void *to, int to_device, const void *from, int from_device, size_t bytes), \
              (to, to_device, from, from_device, bytes), \
              COPIES(to, from, bytes, to_device == from_device ? HIP_D_TO_D : HIP_PEER)) \
    AND_ASYNC(X, hipMemsetD8, (void *to, unsigned char value, size_t count), (to, value, count), \
              FILLS(count)) \
    AND_ASYNC(X, hipMemsetD16, (void *to, unsigned short value, size_t count), (to, value, count), \
              FILLS(2 * count)) \
    AND_ASYNC(X, hipMemsetD32, (void *to, int value, size_t count), (to, value, count), \
              FILLS(4 * count)) \
    X(hipMemPrefetchAsync, (const void *memory, size_t bytes, int device, void *stream), \
      (memory, bytes, device, stream), UNTIMED, .stream = stream) \
    X(hipDeviceSynchronize, (void), (), WAITS) \
    X(hipEventSynchronize, (void *event), (event), PLAIN) \
    AND_ASYNC(X, hipMalloc, (void **out, size_t bytes), (out, bytes), .bytes = bytes) \
    AND_ASYNC(X, hipFree, (void *memory), (memory), PLAIN) \
    X(hipMallocFromPoolAsync, (void **out, size_t bytes, void *pool, void *stream), \
      (out, bytes, pool, stream), .bytes = bytes) \
    X(hipMallocPitch, (void **out, size_t *pitch, size_t width, size_t height), \
      (out, pitch, width, height), .bytes = width * height) \
    X(hipMallocManaged, (void **out, size_t bytes, unsigned flags), (out, bytes, flags), \
      .bytes = bytes) \
    X(hipExtMallocWithFlags, (void **out, size_t bytes, unsigned flags), (out, bytes, flags), \
      .bytes = bytes) \
    X(hipHostMalloc, (void **out, size_t bytes, unsigned flags), (out, bytes, flags), \
      .bytes = bytes) \
    X(hipHostAlloc, (void **out, size_t bytes, unsigned flags), (out, bytes, flags), \
      .bytes = bytes) \
    X(hipHostRegister, (void *memory, size_t bytes, unsigned flags), (memory, bytes, flags), \
      .bytes = bytes) \
    X(hipHostUnregister, (void *memory), (memory), PLAIN) \
    X(hipHostFree, (void *memory), (memory), PLAIN) \
    X(hipModuleLoad, (void **module, const char *file), (module, file), LOADS) \
    X(hipModuleLoadData, (void **module, const void *image), (module, image), LOADS) \
    X(hipModuleLoadDataEx, \
      (void **module, const void *image, unsigned count, int *options, void **values), \
      (module, image, count, options, values), LOADS) \
    X(hiprtcCompileProgram, (void *program, int count, const char **options), \
      (program, count, options), PLAIN) \
    X(hipGraphInstantiate, (void **out, void *graph, void **node, char *log, size_t log_size), \
      (out, graph, node, log, log_size), PLAIN) \
    X(hipGraphInstantiateWithFlags, (void **out, void *graph, unsigned long long flags), \
      (out, graph, flags), PLAIN) \
    X(hipInit, (unsigned flags), (flags), PLAIN) \
    X(hipDeviceReset, (void), (), .action = HIP_RESETS)

/* These were C++ functions before ROCm 6, so each is wrapped under both of its symbols. */
#define MANGLED_START(name) \
    "_Z24" #name "P18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"
#define MANGLED_END_hipExtModuleLaunchKernel "j"
#define MANGLED_END_hipHccModuleLaunchKernel ""
#define HIP_EXT_LAUNCH(X) \
    X(hipExtModuleLaunchKernel, \
      (MODULE_KERNEL, size_t shared, void *stream, void **values, void **extra, void *start, \
       void *end, unsigned flags), \
      (PASS_MODULE_KERNEL, shared, stream, values, extra, start, end, flags), LAUNCHES_MODULE, \
      .grid_in_threads = true, .any_order = flags & HIP_ANY_ORDER) \
    X(hipHccModuleLaunchKernel, \
      (MODULE_KERNEL, size_t shared, void *stream, void **values, void **extra, void *start, \
       void *end), \
      (PASS_MODULE_KERNEL, shared, stream, values, extra, start, end), LAUNCHES_MODULE, \
      .grid_in_threads = true)

#define HIP_5_7(X) \
    X(hipModuleLaunchCooperativeKernel, \
      (MODULE_KERNEL, unsigned shared, void *stream, void **values), \
      (PASS_MODULE_KERNEL, shared, stream, values), LAUNCHES_MODULE) \
    X(hipModuleLaunchCooperativeKernelMultiDevice, (void *list, unsigned count, unsigned flags), \
      (list, count, flags), UNTIMED)

#define HIP_7_0(X) \
    X(hipLaunchKernelExC, \
      (const struct hip_launch_config *config, const void *kernel, void **values), \
      (config, kernel, values), LAUNCHES_AS_CONFIGURED(HIP_LAUNCHES)) \
    X(hipDrvLaunchKernelEx, \
      (const struct hip_launch_config *config, void *kernel, void **values, void **extra), \
      (config, kernel, values, extra), LAUNCHES_AS_CONFIGURED(HIP_LAUNCHES_MODULE))

/* These return a function by its name, and have twins: X(name, (parameters), (arguments)) */
#define HIP_LOOKUPS(X) \
    X(hipGetProcAddress, \
      (const char *name, void **function, int version, uint64_t flags, int *status), \
      (name, function, version, flags, status)) \
    X(hipGetDriverEntryPoint, \
      (const char *name, void **function, unsigned long long flags, int *status), \
      (name, function, flags, status))
/* clang-format on */

#endif
