/* Names in each kind of place that C++ has. With PART=1 and PART=2 it is two translation units. */
#include <gputap/device.h>

__device__ void elsewhere(gt_lane &lane);

#if !defined(PART) || PART == 2
__device__ void elsewhere(gt_lane &lane)
{
    GT_SPAN(lane, "elsewhere", GT_NOW());
}
#endif

#if !defined(PART) || PART == 1
template <int Tile>
struct stage {
    __device__ void run(gt_lane &lane) const
    {
        GT_SCOPE(lane, GT_WORK("template", 4 * Tile, 0));
    }
};

template <typename Body>
__device__ void twice(Body body)
{
    body(0);
    body(1);
}

extern "C" __global__ void named()
{
    gt_lane lane = gt_lane_open(gt_default_tap(), gt_warp_leader());
    GT_ROLE(lane, "worker");
    stage<8>().run(lane);
    twice([&](int turn) { GT_SPAN_WORK(lane, "lambda", GT_NOW(), turn, 3); });
    GT_BEGIN(lane, GT_WAIT("wait"));
    elsewhere(lane);
    GT_SPAN(lane, 7, GT_NOW());
    GT_END(lane, "wait");
}
#endif
