/* Subclasses of CUTLASS's mainloop and of its pipeline, which tell gemm_spans where tiles and waits
 * begin and end. Include this before any other header of CUTLASS's. */
#ifndef BENCH_GPU_GEMM_TRACED_MAINLOOP_H
#define BENCH_GPU_GEMM_TRACED_MAINLOOP_H

#include <cute/tensor.hpp>
#include <cutlass/gemm/collective/collective_mma_decl.hpp>
#include <cutlass/gemm/dispatch_policy.hpp>
#include <cutlass/pipeline/pipeline.hpp>

#include "spans.h"

/* Each k-step makes one wait on the pipeline in each role. */
template <gemm_mode mode, int stages>
struct traced_pipeline : cutlass::PipelineTmaAsync<stages> {
    using base = cutlass::PipelineTmaAsync<stages>;
    using state = cutlass::PipelineState<stages>;
    using base::base;

    gemm_spans<mode> *spans = nullptr;

    CUTLASS_DEVICE void producer_acquire(state stage)
    {
        spans->begin_wait();
        base::producer_acquire(stage);
        spans->end_wait(GEMM_SITE_WAIT_FOR_ROOM);
    }

    /* A consumer's wait has two halves, and both can block. */
    CUTLASS_DEVICE cutlass::ConsumerToken consumer_try_wait(state stage)
    {
        spans->begin_wait();
        return base::consumer_try_wait(stage);
    }

    CUTLASS_DEVICE void consumer_wait(state stage, cutlass::ConsumerToken token)
    {
        base::consumer_wait(stage, token);
        spans->end_wait(GEMM_SITE_WAIT_FOR_OPERANDS);
    }
};

template <gemm_mode mode>
struct traced_schedule : cutlass::gemm::KernelTmaWarpSpecializedCooperative {
};

namespace cutlass
{
template <class Schedule>
struct pipeline_for {
    template <int stages>
    using type = PipelineTmaAsync<stages>;
};

template <gemm_mode mode>
struct pipeline_for<traced_schedule<mode>> {
    template <int stages>
    using type = traced_pipeline<mode, stages>;
};
} // namespace cutlass

/* The mainloop names its pipeline's type outright. While its header is read, that name is made to
 * depend on the schedule. CUTLASS's own schedules keep CUTLASS's own pipeline. */
#define PipelineTmaAsync pipeline_for<KernelSchedule>::template type
#include <cutlass/gemm/collective/sm90_mma_tma_gmma_ss_warpspecialized.hpp>
#undef PipelineTmaAsync

/* The same mainloop, under another schedule. */
template <class Mainloop, class Schedule>
struct rescheduled;

template <class Policy, class... Rest, class Schedule>
struct rescheduled<cutlass::gemm::collective::CollectiveMma<Policy, Rest...>, Schedule> {
    using policy =
        cutlass::gemm::MainloopSm90TmaGmmaWarpSpecialized<Policy::Stages,
                                                          typename Policy::ClusterShape, Schedule>;
    using type = cutlass::gemm::collective::CollectiveMma<policy, Rest...>;
};

/* The kernel makes one of these in each thread and keeps it to the end, so it holds the lane. */
template <class Untraced, gemm_mode mode>
struct traced_mainloop : rescheduled<Untraced, traced_schedule<mode>>::type {
    using base = typename rescheduled<Untraced, traced_schedule<mode>>::type;
    using pipeline_type = typename base::MainloopPipeline;

    struct Params : base::Params {
        gt_device target;
    };

    gemm_spans<mode> spans;

    template <class Shape>
    static Params to_underlying_arguments(const Shape &shape,
                                          const typename base::Arguments &arguments,
                                          void *workspace)
    {
        return {base::to_underlying_arguments(shape, arguments, workspace), {}};
    }

    /* A barrier that needs whole warps comes next. */
    template <class Shape>
    CUTLASS_DEVICE auto load_init(const Shape &shape, const Params &params)
    {
        spans.open(params.target);
        __syncwarp();
        return base::load_init(shape, params);
    }

    template <class... Rest>
    CUTLASS_DEVICE void load(const Params &params, pipeline_type pipeline, Rest &&...rest)
    {
        pipeline.spans = &spans;
        spans.begin_load();
        base::load(params, pipeline, rest...);
        spans.end_load();
    }

    template <class... Rest>
    CUTLASS_DEVICE void mma(pipeline_type pipeline, Rest &&...rest)
    {
        pipeline.spans = &spans;
        spans.begin_multiply();
        base::mma(pipeline, rest...);
    }

    template <class... Rest>
    CUTLASS_DEVICE void mma_tail(Rest &&...rest)
    {
        base::mma_tail(rest...);
        spans.end_multiply();
    }
};

#endif
