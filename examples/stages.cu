/* Five lines trace this kernel. The host has no code for it, and nothing is linked.
 *
 *     nvcc -arch=native $(pkg-config --cflags gputap) stages.cu -o stages
 *     gputap run -- ./stages */
#include <gputap/device.h>
#include <stdio.h>

__global__ void smooth(float *result, int steps)
{
    gt_lane lane = gt_lane_open(gt_default_tap(), gt_warp_leader());
    __shared__ float cells[2][64];
    float value = (float)threadIdx.x;

    for (int step = 0; step < steps; step++) {
        GT_SCOPE(lane, "step");
        cells[step % 2][threadIdx.x] = value;
        GT_BEGIN(lane, GT_WAIT("barrier"));
        __syncthreads();
        GT_END(lane, "barrier");
        value = 0.5F * (value + cells[step % 2][(threadIdx.x + 1) % 64]);
    }
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *result = value;
}

int main()
{
    float *on_device = nullptr;
    float result = 0;
    cudaMalloc(&on_device, sizeof result);
    smooth<<<4, 64>>>(on_device, 100);
    cudaError_t failed = cudaMemcpy(&result, on_device, sizeof result, cudaMemcpyDeviceToHost);
    printf("%g (%s)\n", result, failed ? cudaGetErrorString(failed) : "done");
    return failed != 0;
}
