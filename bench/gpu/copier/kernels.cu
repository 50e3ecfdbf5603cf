/* A kernel that fills the GPU while it keeps a beat, and two that do nothing. */
#include "gpu_checked.h"

#include <gputap/device.h>

#include "kernels.h"

enum { THREADS = 256 };

/* Its length is its deadline. */
static __global__ void beating(pulse *pulse, gt_u64 first_beat, gt_u64 length_ns, bool faults)
{
    bool keeps_beat = gt_block_index() == 0 && gt_block_leader();
    gt_u64 started = gt_timer();
    gt_u64 longest_pause_ns = 0;

    for (gt_u64 elapsed_ns = 0; elapsed_ns < length_ns;) {
        if (keeps_beat)
            gt_store(&pulse->beat, first_beat + elapsed_ns);
        gt_nap();

        gt_u64 pause_ns = gt_timer() - started - elapsed_ns;
        longest_pause_ns = pause_ns > longest_pause_ns ? pause_ns : longest_pause_ns;
        elapsed_ns += pause_ns;
    }
    if (!keeps_beat)
        return;

    pulse->longest_pause_ns = longest_pause_ns;
    gt_store(&pulse->beat, first_beat + length_ns);
    if (faults) {
        gt_fence();
        asm volatile("trap;" : : : "memory");
    }
}

static __global__ void empty()
{
}

static __global__ void unloaded()
{
}

void launch_beating(pulse *pulse, uint32_t run, gt_u64 length_ns, bool faults)
{
    int blocks_on_sm = 0;
    CHECK(GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(&blocks_on_sm, beating, THREADS, 0));
    unsigned blocks = blocks_on_sm * gpu_attribute(GPU_ATTRIBUTE_SM_COUNT);

    beating<<<blocks, THREADS>>>(pulse, beat_of(run, 0), length_ns, faults);
    CHECK(GPU(GetLastError)());
}

void launch_empty()
{
    empty<<<1, 1>>>();
    CHECK(GPU(GetLastError)());
}

void launch_unloaded()
{
    unloaded<<<1, 1>>>();
    CHECK(GPU(GetLastError)());
}
