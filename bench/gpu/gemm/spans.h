/* The spans that the GEMM's roles write in each mode. Nothing here depends on CUTLASS.
 *
 * For each tile, the producer writes `load`, and each consumer `multiply` and `epilogue`. For each
 * k-step, every role also times its wait on the pipeline, so a tile's self time is its work. */
#ifndef BENCH_GPU_GEMM_SPANS_H
#define BENCH_GPU_GEMM_SPANS_H

#include "../tracer.h"
#include "kernels.h"

template <gemm_mode mode>
class gemm_spans
{
public:
    /* Every thread of the block calls this once, before the roles part. */
    GT_METHOD void open(gt_device target)
    {
        gt_u32 group = threadIdx.x / GEMM_GROUP_THREADS;
        tracer_.open(target, threadIdx.x % GEMM_GROUP_THREADS == 0,
                     gt_block_index() * GEMM_BLOCK_WRITERS + group, name());
        if (!is_floor)
            GT_ROLE(tracer_.lane, group == 0 ? GEMM_PRODUCER : GEMM_CONSUMER);
    }

    GT_METHOD ~gemm_spans()
    {
        end_epilogue();
    }

    GT_METHOD void begin_load()
    {
        tile_start_ = tracer_.now();
    }

    GT_METHOD void end_load()
    {
        end_tile(GEMM_SITE_LOAD, GEMM_SITE_WAIT_FOR_ROOM);
    }

    GT_METHOD void begin_multiply()
    {
        end_epilogue();
        tile_start_ = tracer_.now();
    }

    /* The epilogue lasts until the next tile begins, or the kernel ends. */
    GT_METHOD void end_multiply()
    {
        end_tile(GEMM_SITE_MULTIPLY, GEMM_SITE_WAIT_FOR_OPERANDS);
        epilogue_start_ = tracer_.now();
        in_epilogue_ = true;
    }

    GT_METHOD void begin_wait()
    {
        if (writes_steps || mode == GEMM_ACCUMULATED)
            wait_start_ = tracer_.now();
    }

    GT_METHOD void end_wait(gemm_site site)
    {
        if (writes_steps)
            tracer_.span(site, wait_start_);
        if (mode == GEMM_ACCUMULATED)
            GT_ACCUMULATE(waits_, wait_start_);
    }

private:
    static constexpr bool is_floor = mode == GEMM_FLOOR_BY_TILE || mode == GEMM_FLOOR_BY_STEP;
    static constexpr bool writes_steps = mode == GEMM_BY_STEP || mode == GEMM_FLOOR_BY_STEP;

    GT_METHOD static const char *name()
    {
        if (mode == GEMM_BY_TILE)
            return "gemm by tile";
        return mode == GEMM_BY_STEP ? "gemm by k-step" : "gemm accumulated";
    }

    GT_METHOD void end_tile(gemm_site site, gemm_site wait_site)
    {
        if (mode == GEMM_ACCUMULATED)
            GT_SPAN_ACCUMULATED(tracer_.lane, wait_site, waits_);
        tracer_.span(site, tile_start_);
    }

    GT_METHOD void end_epilogue()
    {
        if (in_epilogue_)
            tracer_.span(GEMM_SITE_EPILOGUE, epilogue_start_);
    }

    span_tracer<is_floor ? BUILD_BARE_STORE : BUILD_GPUTAP> tracer_;
    gt_accumulator waits_ = GT_ACCUMULATOR();
    gt_time tile_start_ = 0;
    gt_time wait_start_ = 0;
    gt_time epilogue_start_ = 0;
    bool in_epilogue_ = false;
};

#endif
