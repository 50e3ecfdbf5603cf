/* The primitives under the lane protocol, for AMD GPUs. Compiler builtins only, so that neither
 * the HIP headers nor the device libraries are needed. */
#ifndef GPUTAP_DEVICE_HIP_H
#define GPUTAP_DEVICE_HIP_H

#include "layout.h"

/* Naming the address space gives global_ rather than flat_ instructions. */
#define GT_GLOBAL_WORD(address) ((__attribute__((address_space(1))) gt_u64 *)(gt_u64)(address))
#define GT_GLOBAL_WORD32(address) ((__attribute__((address_space(1))) gt_u32 *)(gt_u64)(address))

/* Hides where a value came from, so that it is worked out here, once, into a register pair. */
GT_INLINE gt_u64 gt_opaque(gt_u64 value)
{
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("" : "+v"(value));
#endif
    return value;
}

GT_INLINE gt_u32 gt_opaque32(gt_u32 value)
{
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("" : "+v"(value));
#endif
    return value;
}

/* A period is 2 to this power of ticks, or 164 us at 100 MHz. Host memory is read once in each. */
#define GT_PERIOD_BITS 14

GT_INLINE gt_u64 gt_timer(void)
{
#if defined(__GFX11__) || defined(__GFX12__)
    return __builtin_amdgcn_s_sendmsg_rtnl(0x83); /* MSG_RTN_GET_REALTIME */
#else
    return __builtin_amdgcn_s_memrealtime();
#endif
}

GT_INLINE gt_u64 gt_cycle_counter(void)
{
#if defined(__GFX11__) || defined(__GFX12__)
    return gt_timer(); /* gfx11's cycle counter has 20 bits, and wraps within a millisecond */
#else
    return __builtin_amdgcn_s_memtime();
#endif
}

GT_INLINE void gt_store(gt_u64 *word, gt_u64 value)
{
    __atomic_store_n(GT_GLOBAL_WORD(word), value, __ATOMIC_RELAXED);
}

/* A plain store could stay in L2 until the kernel ends, and a volatile one stalls the wave. The
 * halves are finished ahead of the branch, so that the timer is waited for only once. */
GT_INLINE void gt_store_record_if(bool wanted, gt_u64 address, gt_u64 first, gt_u64 second)
{
    first = gt_opaque(first);
    second = gt_opaque(second);
    if (wanted) {
        __atomic_store_n(GT_GLOBAL_WORD(address), first, __ATOMIC_RELAXED);
        __atomic_store_n(GT_GLOBAL_WORD(address) + 1, second, __ATOMIC_RELAXED);
    }
}

GT_INLINE gt_u64 gt_advance(gt_u64 cursor, gt_u32 bytes)
{
    return gt_opaque(cursor >> 32 << 32 | (gt_u32)(cursor + bytes));
}

/* If the whole wave branches together, no threads have to be masked off and on again. */
GT_INLINE bool gt_in_any_thread(bool condition)
{
    return __builtin_amdgcn_ballot_w64(condition) != 0;
}

GT_INLINE void gt_end_step(void)
{
    asm volatile("" : : : "memory");
    __builtin_amdgcn_sched_barrier(0);
}

/* Waits for the slow path's loads at its end. Otherwise the compiler would wait on the hot path,
 * where on CDNA that also means waiting for the previous record to cross the bus. */
GT_INLINE void gt_wait_for_loads(void)
{
#ifndef __GFX12__
    __builtin_amdgcn_s_waitcnt(0);
#endif
}

GT_INLINE void gt_store_release(gt_u64 *word, gt_u64 value)
{
    __atomic_store_n(GT_GLOBAL_WORD(word), value, __ATOMIC_RELEASE);
}

GT_INLINE gt_u64 gt_load(const gt_u64 *word)
{
    return __atomic_load_n(GT_GLOBAL_WORD(word), __ATOMIC_RELAXED);
}

GT_INLINE gt_u64 gt_load_acquire(const gt_u64 *word)
{
    return __atomic_load_n(GT_GLOBAL_WORD(word), __ATOMIC_ACQUIRE);
}

GT_INLINE void gt_fence(void)
{
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}

/* The atomics and the 32-bit accesses are for device memory only. */
#define GT_ON_DEVICE __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT

GT_INLINE gt_u64 gt_fetch_add(gt_u64 *word, gt_u64 amount)
{
    return __hip_atomic_fetch_add(GT_GLOBAL_WORD(word), amount, GT_ON_DEVICE);
}

GT_INLINE gt_u32 gt_load32(const gt_u32 *word)
{
    return __hip_atomic_load(GT_GLOBAL_WORD32(word), GT_ON_DEVICE);
}

GT_INLINE void gt_store32(gt_u32 *word, gt_u32 value)
{
    __hip_atomic_store(GT_GLOBAL_WORD32(word), value, GT_ON_DEVICE);
}

GT_INLINE void gt_store32_release(gt_u32 *word, gt_u32 value)
{
    __atomic_store_n(GT_GLOBAL_WORD32(word), value, __ATOMIC_RELEASE);
}

/* Reads the word once this thread's earlier stores have arrived. */
GT_INLINE gt_u32 gt_load32_release(gt_u32 *word)
{
    gt_fence();
    return gt_load32(word);
}

GT_INLINE gt_u32 gt_increment(gt_u32 *word)
{
    return __hip_atomic_fetch_add(GT_GLOBAL_WORD32(word), 1u, GT_ON_DEVICE);
}

GT_INLINE gt_u64 gt_exchange(gt_u64 *word, gt_u64 value)
{
    return __hip_atomic_exchange(GT_GLOBAL_WORD(word), value, GT_ON_DEVICE);
}

GT_INLINE gt_u32 gt_exchange32(gt_u32 *word, gt_u32 value)
{
    return __hip_atomic_exchange(GT_GLOBAL_WORD32(word), value, GT_ON_DEVICE);
}

GT_INLINE gt_u32 gt_set_if_zero(gt_u32 *word, gt_u32 value)
{
    gt_u32 before = 0;
    __hip_atomic_compare_exchange_strong(GT_GLOBAL_WORD32(word), &before, value, __ATOMIC_RELAXED,
                                         GT_ON_DEVICE);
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

/* The address is made opaque, or the compiler would add code to merge a wave's additions. */
GT_INLINE void gt_count_down(gt_u32 *word)
{
    __hip_atomic_fetch_add(GT_GLOBAL_WORD32(gt_opaque((gt_u64)word)), ~0u, GT_ON_DEVICE);
}

GT_INLINE void gt_nap(void)
{
    __builtin_amdgcn_s_sleep(64);
}

/* The grid's size is in threads, and its last block may be partial. */
#define GT_BLOCKS_ALONG(axis) \
    ((__builtin_amdgcn_grid_size_##axis() - 1ull) / __builtin_amdgcn_workgroup_size_##axis() + 1)

GT_INLINE gt_u64 gt_block_index(void)
{
    gt_u64 row =
        __builtin_amdgcn_workgroup_id_y() + GT_BLOCKS_ALONG(y) * __builtin_amdgcn_workgroup_id_z();
    return __builtin_amdgcn_workgroup_id_x() + GT_BLOCKS_ALONG(x) * row;
}

GT_INLINE gt_u64 gt_block_count(void)
{
    return GT_BLOCKS_ALONG(x) * GT_BLOCKS_ALONG(y) * GT_BLOCKS_ALONG(z);
}

GT_INLINE gt_u32 gt_thread_index(void)
{
    gt_u32 row = __builtin_amdgcn_workitem_id_y() +
                 __builtin_amdgcn_workgroup_size_y() * __builtin_amdgcn_workitem_id_z();
    return __builtin_amdgcn_workitem_id_x() + __builtin_amdgcn_workgroup_size_x() * row;
}

GT_INLINE gt_u32 gt_warp_threads(void)
{
#ifdef __GFX9__ /* clang does not fold the builtin, and would divide by it */
    return 64;
#else
    return __builtin_amdgcn_wavefrontsize();
#endif
}

#define GT_HARDWARE_FIELD(id, offset, bits) \
    __builtin_amdgcn_s_getreg((id) | (offset) << 6 | ((bits) - 1) << 11)

/* Tells compute units apart (on RDNA, workgroup processors); the numbers are not dense. */
GT_INLINE gt_u32 gt_sm_number(void)
{
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__)
    /* XCC_ID above the CU, shader array and shader engine fields of HW_ID. */
    return GT_HARDWARE_FIELD(20, 0, 4) << 8 | GT_HARDWARE_FIELD(4, 8, 8);
#elif defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
    /* The shader engine, shader array and WGP fields of HW_ID1. */
    return GT_HARDWARE_FIELD(23, 18, 3) << 5 | GT_HARDWARE_FIELD(23, 16, 1) << 4 |
           GT_HARDWARE_FIELD(23, 10, 4);
#else
    return GT_HARDWARE_FIELD(4, 8, 8);
#endif
}

/* The hardware's wave numbers are not dense, so this uses the wave's place in the grid. */
GT_INLINE gt_u32 gt_resident_warp(gt_u32 place, gt_u32 lanes)
{
    return place % lanes;
}

GT_INLINE gt_u64 gt_launch_number(void)
{
    return 0;
}

GT_INLINE gt_u32 gt_pin_word(gt_u32 word)
{
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("" : "+v"(word) : : "memory");
#endif
    return word;
}

#endif
