/* Traces a GPU kernel on a tap of its own, and prints the report.
 *
 *     nvcc -arch=native kernel.cu $(pkg-config --cflags --libs gputap)
 *     hipcc kernel.cu $(pkg-config --cflags --libs gputap) */
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaGetErrorString hipGetErrorString
#endif

#include <gputap/device.h>
#include <gputap/gputap.h>
#include <stdio.h>

__device__ float result;

__global__ void worker(gt_device tap, int tasks)
{
    gt_lane lane = gt_lane_open(tap, gt_warp_leader());
    float value = 0.5F;

    for (int task = 0; task < tasks; task++) {
        gt_time start = GT_NOW();
        value = value * 0.5F + 0.1F;
        GT_PIN(value);
        GT_SPAN(lane, "prepare", start);

        GT_SCOPE(lane, "iterate");
        GT_PIN(value);
        for (int i = 0; i < 500; i++)
            value = 3.9F * value * (1 - value);
        GT_PIN(value);
    }
    result = value;
}

int main()
{
    gt_tap *tap;
    if (gt_init(nullptr) != GT_OK || gt_tap_open(nullptr, &tap) != GT_OK) {
        fprintf(stderr, "%s\n", gt_last_error());
        return 1;
    }

    worker<<<4, 64>>>(gt_tap_device(tap), 100);
    auto failed = cudaDeviceSynchronize();
    if (failed)
        fprintf(stderr, "the kernel did not run: %s\n", cudaGetErrorString(failed));

    gt_snapshot *snapshot;
    gt_snapshot_take(GT_SNAPSHOT_ALL, &snapshot);
    gt_snapshot_write_text(snapshot, stdout);
    gt_snapshot_free(snapshot);

    gt_tap_free(tap);
    gt_shutdown();
    return failed != 0;
}
