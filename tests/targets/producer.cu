/* A warp-specialised GEMM's outline, whose producer gives up all but 24 registers. It is traced by
 * tile, and its waits by k-step. BALLAST is how many more values it keeps in registers. */
#include <gputap/device.h>

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

#ifndef BALLAST
#define BALLAST 0
#endif

enum { TILE, WAIT, PRODUCER = 0, STAGES = 4, TILE_ROWS = 128, K_STEP = 64, STAGE_BYTES = 8192 };

struct __align__(64) tensor_map {
    gt_u64 words[16];
};

struct pipeline {
    __align__(128) char tiles[STAGES][STAGE_BYTES];
    gt_u64 full[STAGES];
    gt_u64 empty[STAGES];
};

GT_INLINE gt_u32 in_shared(const void *pointer)
{
    return (gt_u32)__cvta_generic_to_shared(pointer);
}

GT_INLINE void wait_for(const gt_u64 *barrier, gt_u32 phase)
{
    gt_u32 is_done;
    do
        asm volatile("{ .reg .pred done; mbarrier.try_wait.parity.shared.b64 done, [%1], %2;"
                     "selp.u32 %0, 1, 0, done; }"
                     : "=r"(is_done)
                     : "r"(in_shared(barrier)), "r"(phase));
    while (!is_done);
}

GT_INLINE void load_tile(const tensor_map *map, char *tile, gt_u64 *barrier, int k, int row)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%3, %4}], [%2];"
                 :
                 : "r"(in_shared(tile)), "l"(map), "r"(in_shared(barrier)), "r"(k), "r"(row)
                 : "memory");
}

GT_INLINE void produce(gt_device tap, const tensor_map *a, const tensor_map *b, pipeline *shared,
                       int tiles, int tiles_across, int depth, gt_u32 *out)
{
    gt_lane lane = gt_lane_open(tap, true);
    GT_ROLE(lane, PRODUCER);
    gt_u32 ballast[BALLAST + 1] = {};
    gt_u32 step = 0;
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        GT_BEGIN_VALUE(lane, TILE, tile);
        int row = tile / tiles_across * TILE_ROWS;
        int column = tile % tiles_across * TILE_ROWS;
        GT_NO_UNROLL
        for (int k = 0; k < depth; k += K_STEP, step++) {
            gt_u32 stage = step % STAGES;
            gt_time start = GT_NOW();
            wait_for(&shared->empty[stage], (step / STAGES + 1) % 2);
            GT_SPAN(lane, WAIT, start);

            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                         :
                         : "r"(in_shared(&shared->full[stage])), "r"(STAGE_BYTES));
            load_tile(a, shared->tiles[stage], &shared->full[stage], k, row);
            load_tile(b, shared->tiles[stage] + STAGE_BYTES / 2, &shared->full[stage], k, column);
            for (int i = 0; i < BALLAST; i++)
                ballast[i] = ballast[i] * step + gt_load32(out + i);
        }
        GT_END(lane, TILE);
    }
    for (int i = 0; i < BALLAST; i++)
        out[i] = ballast[i];
}

extern "C" __global__ void __launch_bounds__(384, 1)
    specialised(gt_device tap, const __grid_constant__ tensor_map a,
                const __grid_constant__ tensor_map b, int tiles, int tiles_across, int depth,
                gt_u32 *out)
{
    __shared__ pipeline shared;
    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (threadIdx.x == 0)
            produce(tap, &a, &b, &shared, tiles, tiles_across, depth, out);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        wait_for(&shared.full[0], 0);
        out[threadIdx.x] = shared.tiles[0][threadIdx.x];
    }
}

#endif
