/* Building a function for AVX2 or AVX-512, and finding out at run time whether the CPU has it. */
#ifndef BASE_SIMD_H
#define BASE_SIMD_H

#if defined(__x86_64__)
#include <immintrin.h>
#define WITH_AVX2 __attribute__((target("avx2")))
#define HAS_AVX2 __builtin_cpu_supports("avx2")

/* Asking for VBMI2 leaves out the first CPUs with AVX-512, which lower their clock to run it. */
#define WITH_AVX512 __attribute__((target("avx512f,avx512dq,avx512vbmi2,bmi2")))
#define HAS_AVX512 __builtin_cpu_supports("avx512vbmi2")
#else
#define WITH_AVX2
#define HAS_AVX2 0
#define WITH_AVX512
#define HAS_AVX512 0
#endif

/* Defines the function `name`, which runs `call`, an ALWAYS_INLINE function with loops for the
 * compiler to vectorise, as it was built for the best instruction set that the CPU has. */
#define DEFINE_FOR_EACH_CPU(linkage, name, parameters, call, ...) \
    WITH_AVX512 static void name##_avx512 parameters              \
    {                                                             \
        call(__VA_ARGS__);                                        \
    }                                                             \
    WITH_AVX2 static void name##_avx2 parameters                  \
    {                                                             \
        call(__VA_ARGS__);                                        \
    }                                                             \
    linkage void name parameters                                  \
    {                                                             \
        if (HAS_AVX512)                                           \
            name##_avx512(__VA_ARGS__);                           \
        else if (HAS_AVX2)                                        \
            name##_avx2(__VA_ARGS__);                             \
        else                                                      \
            call(__VA_ARGS__);                                    \
    }

#endif
