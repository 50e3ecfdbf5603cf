/* Picks the target being compiled for, and says how its functions are declared. */
#ifndef GPUTAP_DEVICE_TARGET_H
#define GPUTAP_DEVICE_TARGET_H

#include "handle.h"

#ifndef __cplusplus
#include <stdbool.h>
#endif

/* GT_COLD marks the slow path. On a GPU it is inlined all the same: a call costs the kernel more
 * registers, and can make ptxas ignore setmaxnreg and serialise wgmma. */
#if defined(__HIP__) && !defined(GPUTAP_TARGET_CPU)
#define GT_TARGET GT_BACKEND_HIP
#define GT_TARGET_HEADER "hip.h"
#define GT_HAS_GRID 1
#define GT_METHOD __attribute__((device, always_inline)) inline
#define GT_COLD static GT_METHOD
#elif defined(__CUDACC__) && !defined(GPUTAP_TARGET_CPU)
#define GT_TARGET GT_BACKEND_CUDA
#define GT_TARGET_HEADER "cuda.h"
#define GT_HAS_GRID 1
#define GT_METHOD __device__ __forceinline__
#define GT_COLD static GT_METHOD
#else
#define GT_TARGET GT_BACKEND_CPU
#define GT_TARGET_HEADER "cpu.h"
#define GT_HAS_GRID 0
#define GT_METHOD __attribute__((always_inline)) inline
#define GT_COLD static __attribute__((noinline, cold, unused))
#endif

#define GT_INLINE static GT_METHOD

#if defined(__CUDACC__) || defined(__clang__)
#define GT_NO_UNROLL _Pragma("unroll 1")
#else
#define GT_NO_UNROLL
#endif

#ifdef __CUDACC_RTC__
#define GT_MEMCPY memcpy
#else
#define GT_MEMCPY __builtin_memcpy
#endif

#include GT_TARGET_HEADER

#endif
