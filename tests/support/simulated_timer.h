/* The CPU's primitives, with a timer and a place in the grid that the test sets. */
#ifndef SUPPORT_SIMULATED_TIMER_H
#define SUPPORT_SIMULATED_TIMER_H

#include <stdint.h>

#define gt_timer gt_real_timer
#define gt_cycle_counter gt_real_cycle_counter
#define gt_nap gt_real_nap
#define gt_block_index gt_real_block_index
#define gt_block_count gt_real_block_count
#define gt_sm_number gt_real_sm_number
#include <gputap/device/target.h>
#undef gt_timer
#undef gt_cycle_counter
#undef gt_nap
#undef gt_block_index
#undef gt_block_count
#undef gt_sm_number

struct simulation {
    int64_t now_ns; /* the host's clock, and the truth */

    uint64_t first_ticks; /* the timer at time 0 */
    double ticks_per_ns;
    uint64_t step_ticks;
    double cycles_per_ns;

    uint64_t block;
    uint64_t blocks;
    uint32_t sm_number; /* the SM + 1, or 0 for none */

    int64_t nap_ns;
    void (*on_nap)(void);
};

extern _Thread_local struct simulation simulation;

GT_INLINE gt_u64 gt_timer(void)
{
    int64_t gained = (int64_t)((double)simulation.now_ns * (simulation.ticks_per_ns - 1));
    gt_u64 ticks = simulation.first_ticks + (gt_u64)(simulation.now_ns + gained);
    return ticks - ticks % simulation.step_ticks;
}

GT_INLINE gt_u64 gt_cycle_counter(void)
{
    return (gt_u64)((double)simulation.now_ns * simulation.cycles_per_ns);
}

GT_INLINE void gt_nap(void)
{
    simulation.now_ns += simulation.nap_ns;
    if (simulation.on_nap)
        simulation.on_nap();
}

GT_INLINE gt_u64 gt_block_index(void)
{
    return simulation.block;
}

GT_INLINE gt_u64 gt_block_count(void)
{
    return simulation.blocks;
}

GT_INLINE gt_u32 gt_sm_number(void)
{
    return simulation.sm_number ? simulation.sm_number - 1 : GT_NO_SM;
}

#endif
