/* The primitives under the lane protocol, for CPU threads on 64-bit Linux. */
#ifndef GPUTAP_DEVICE_CPU_H
#define GPUTAP_DEVICE_CPU_H

#include <time.h>

#include "layout.h"

/* Strict C11 hides these functions, and a header must not choose its includer's feature macros. */
extern int gt_libc_clock_gettime(int clock, struct timespec *now) __asm__("clock_gettime");
extern int gt_libc_nanosleep(const struct timespec *length,
                             struct timespec *left) __asm__("nanosleep");

#define GT_CLOCK_MONOTONIC 1

/* A period is 2 to this power of ticks, or 131 us. Host memory is read once in each. */
#define GT_PERIOD_BITS 17

GT_INLINE gt_u64 gt_timer(void)
{
    struct timespec now;
    gt_libc_clock_gettime(GT_CLOCK_MONOTONIC, &now);
    return (gt_u64)now.tv_sec * 1000000000ull + (gt_u64)now.tv_nsec;
}

GT_INLINE gt_u64 gt_cycle_counter(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return gt_timer();
#endif
}

GT_INLINE void gt_nap(void)
{
    struct timespec length = {0, 20000};
    gt_libc_nanosleep(&length, &length);
}

/* A GPU orders these accesses by data dependencies, but a CPU by acquire and release, which are
 * cheap. They order a lane's successive writers, and the host's read of a chunk before reuse. */
GT_INLINE void gt_store(gt_u64 *word, gt_u64 value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

GT_INLINE void gt_store_record_if(bool wanted, gt_u64 address, gt_u64 first, gt_u64 second)
{
    if (wanted) {
        __atomic_store_n((gt_u64 *)address, first, __ATOMIC_RELAXED);
        __atomic_store_n((gt_u64 *)address + 1, second, __ATOMIC_RELAXED);
    }
}

GT_INLINE gt_u64 gt_advance(gt_u64 cursor, gt_u32 bytes)
{
    return cursor >> 32 << 32 | (gt_u32)(cursor + bytes);
}

GT_INLINE bool gt_in_any_thread(bool condition)
{
    return condition;
}

/* These four only steer a GPU's compiler, and do nothing on a CPU. */
GT_INLINE void gt_end_step(void)
{
}

GT_INLINE gt_u64 gt_opaque(gt_u64 value)
{
    return value;
}

GT_INLINE gt_u32 gt_opaque32(gt_u32 value)
{
    return value;
}

GT_INLINE void gt_wait_for_loads(void)
{
}

GT_INLINE void gt_store_release(gt_u64 *word, gt_u64 value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

GT_INLINE gt_u64 gt_load(const gt_u64 *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

GT_INLINE gt_u64 gt_load_acquire(const gt_u64 *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

GT_INLINE void gt_fence(void)
{
#ifdef __SANITIZE_THREAD__ /* GCC warns of fences there; this one orders only atomics */
    gt_u64 word = 0;
    __atomic_fetch_add(&word, 0, __ATOMIC_SEQ_CST);
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

GT_INLINE gt_u64 gt_fetch_add(gt_u64 *word, gt_u64 amount)
{
    return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}

GT_INLINE gt_u32 gt_load32(const gt_u32 *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

GT_INLINE void gt_store32(gt_u32 *word, gt_u32 value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

GT_INLINE void gt_store32_release(gt_u32 *word, gt_u32 value)
{
    gt_store32(word, value);
}

/* Reads the word once this thread's earlier stores have arrived. */
GT_INLINE gt_u32 gt_load32_release(gt_u32 *word)
{
    return __atomic_fetch_add(word, 0, __ATOMIC_ACQ_REL);
}

GT_INLINE gt_u32 gt_increment(gt_u32 *word)
{
    return __atomic_fetch_add(word, 1, __ATOMIC_ACQ_REL);
}

GT_INLINE gt_u64 gt_exchange(gt_u64 *word, gt_u64 value)
{
    return __atomic_exchange_n(word, value, __ATOMIC_ACQ_REL);
}

GT_INLINE gt_u32 gt_exchange32(gt_u32 *word, gt_u32 value)
{
    return __atomic_exchange_n(word, value, __ATOMIC_ACQ_REL);
}

GT_INLINE gt_u32 gt_set_if_zero(gt_u32 *word, gt_u32 value)
{
    gt_u32 before = 0;
    __atomic_compare_exchange_n(word, &before, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return before;
}

GT_INLINE struct gt_record gt_load_pair(const gt_u64 *words)
{
    struct gt_record pair = {gt_load(words), gt_load(words + 1)};
    return pair;
}

GT_INLINE void gt_count_up(gt_u32 *word)
{
    gt_increment(word);
}

GT_INLINE void gt_count_down(gt_u32 *word)
{
    __atomic_fetch_sub(word, 1, __ATOMIC_ACQ_REL);
}

/* Each thread is a block and a warp of its own, outside any grid, and moves between cores. */
GT_INLINE gt_u64 gt_block_index(void)
{
    return 0;
}

GT_INLINE gt_u64 gt_block_count(void)
{
    return 0;
}

GT_INLINE gt_u32 gt_thread_index(void)
{
    return 0;
}

GT_INLINE gt_u32 gt_warp_threads(void)
{
    return 1;
}

GT_INLINE gt_u32 gt_sm_number(void)
{
    return GT_NO_SM;
}

GT_INLINE gt_u32 gt_resident_warp(gt_u32 place, gt_u32 lanes)
{
    return place % lanes; // NOLINT(clang-analyzer-core.DivideZero): a tap has lanes
}

GT_INLINE gt_u64 gt_launch_number(void)
{
    return 0;
}

GT_INLINE gt_u32 gt_pin_word(gt_u32 word)
{
    __asm__ volatile("" : "+r"(word) : : "memory");
    return word;
}

#endif
