/* A translation unit of hip_default_tap.c's, which is linked twice. The stand-in runs no kernel. */
#include <gputap/device.h>

static __attribute__((device, used)) void traced()
{
    gt_lane lane = gt_lane_open(gt_default_tap(), true);
    GT_MARK(lane, "here");
}
