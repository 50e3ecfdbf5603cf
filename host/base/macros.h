/* Small macros, integer types and arithmetic that every layer uses. */
#ifndef BASE_MACROS_H
#define BASE_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define INTERNAL __attribute__((visibility("hidden"))) /* code then reaches a variable directly */
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

/* Takes the arguments of __builtin_prefetch. GCC thinks that has no effect, and without the asm
 * would delete the calls of a function that does nothing else. */
#define PREFETCH(...)                    \
    do {                                 \
        __builtin_prefetch(__VA_ARGS__); \
        __asm__ volatile("");            \
    } while (0)

/* An index that names nothing. */
#define NONE UINT32_MAX

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

/* Rounds up to a power of two, at most 2^63, which is a transfer's size class. 0 stays 0. */
static inline uint64_t power_of_two_from(uint64_t bytes)
{
    return bytes <= 1 ? bytes : UINT64_C(1) << MIN(64 - __builtin_clzll(bytes - 1), 63);
}

/* Rounds down a double from a file, which may be anything, to between 0 and INT64_MAX. NaN is 0. */
static inline int64_t saturate(double value)
{
    if (!(value > 0))
        return 0;
    return value < 0x1p63 ? (int64_t)value : INT64_MAX;
}

/* Adds two durations that are not negative, stopping at INT64_MAX: a file's may be huge. */
static inline int64_t sum_ns(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

#endif
