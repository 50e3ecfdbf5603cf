/* One kernel for each ordered access that the lane protocol relies on, so that the machine code can
 * be read for it. */
#include <gputap/device.h>

#define KERNEL extern "C" __attribute__((global)) void

KERNEL store_release(gt_u64 *word)
{
    gt_store_release(word, 1);
}

KERNEL load_acquire(const gt_u64 *word, gt_u64 *result)
{
    *result = gt_load_acquire(word) + result[1];
}

KERNEL load_relaxed(const gt_u64 *word, gt_u64 *result)
{
    *result = gt_load(word) + result[1];
}

KERNEL store_relaxed(gt_u64 *word)
{
    gt_store(word, 1);
}

KERNEL exchange(gt_u64 *word, gt_u64 *result)
{
    *result = gt_exchange(word, 1) + result[1];
}

KERNEL store32_release(gt_u32 *word)
{
    gt_store32_release(word, 1);
}

KERNEL load32_release(gt_u32 *word, gt_u32 *result)
{
    *result = gt_load32_release(word);
}

KERNEL fence(gt_u64 *word)
{
    gt_store(word, 1);
    gt_fence();
    gt_store(word + 1, 1);
}

/* A refusal during a gap, which leaves a span out. */
KERNEL refusal(struct gt_lane_state *state)
{
    struct gt_stream stream = {0, 0, GT_LANE_STAGING};
    struct gt_stored stored = {1, GT_RECORD_SPAN, 0, 0};
    gt_refuse(state, &stream, stored);
}
