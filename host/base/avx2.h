/* Building a function for AVX2, and finding out at run time whether the CPU can run it. */
#ifndef BASE_AVX2_H
#define BASE_AVX2_H

#if defined(__x86_64__)
#include <immintrin.h>
#define WITH_AVX2 __attribute__((target("avx2")))
#define HAS_AVX2 __builtin_cpu_supports("avx2")
#else
#define WITH_AVX2
#define HAS_AVX2 0
#endif

#endif
