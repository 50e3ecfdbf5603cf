/* What gputap/device/cuda.h takes from the CUDA toolkit, in terms of clang's own builtins. */
#ifndef GPUTAP_CUDA_BUILTINS_H
#define GPUTAP_CUDA_BUILTINS_H

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-non-const-parameter): the toolkit's names
 */
#define __CUDACC__ 1
#define __device__ __attribute__((device))
#define __forceinline__ __attribute__((always_inline)) inline

#include <__clang_cuda_builtin_vars.h>

#define BUILTIN static __device__ __forceinline__

BUILTIN void *__cvta_global_to_generic(unsigned long long address)
{
    return (void *)(__attribute__((address_space(1))) void *)address;
}

BUILTIN int __clz(unsigned value)
{
    return value ? __builtin_clz(value) : 32;
}

BUILTIN unsigned min(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* These are in PTX, since the order and scope that LLVM gives its own atomics vary by version. */
#define ATOMIC(name, type, operation, constraint)                     \
    BUILTIN type name(type *word, type operand)                       \
    {                                                                 \
        type before;                                                  \
        asm volatile("atom.global." operation " %0, [%1], %2;"        \
                     : "=" constraint(before)                         \
                     : "l"(global_address(word)), constraint(operand) \
                     : "memory");                                     \
        return before;                                                \
    }

BUILTIN unsigned long long global_address(void *pointer)
{
    return (unsigned long long)(__attribute__((address_space(1))) void *)pointer;
}

ATOMIC(atomicAdd, unsigned long long, "add.u64", "l")
ATOMIC(atomicExch, unsigned long long, "exch.b64", "l")
ATOMIC(atomicExch, unsigned, "exch.b32", "r")
ATOMIC(atomicInc, unsigned, "inc.u32", "r")
ATOMIC(atomicDec, unsigned, "dec.u32", "r")

BUILTIN unsigned atomicCAS(unsigned *word, unsigned expected, unsigned value)
{
    unsigned before;
    asm volatile("atom.global.cas.b32 %0, [%1], %2, %3;"
                 : "=r"(before)
                 : "l"(global_address(word)), "r"(expected), "r"(value)
                 : "memory");
    return before;
}
/* NOLINTEND(bugprone-reserved-identifier, readability-non-const-parameter) */

#endif
