/* Putting the GEMM together from CUTLASS's parts, and launching it. */
#include "traced_mainloop.h"

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "../stopwatch.h"

enum { CLUSTER_BLOCKS = 2, ALIGNMENT_ELEMENTS = 8, SWIZZLE_TILES = 8 };
enum { BLOCK_THREADS = GEMM_BLOCK_WRITERS * GEMM_GROUP_THREADS };

using element = cutlass::bfloat16_t;
using row_major = cutlass::layout::RowMajor;
using tile = cute::Shape<cute::Int<GEMM_TILE_M>, cute::Int<GEMM_TILE_N>, cute::Int<GEMM_TILE_K>>;
using cluster = cute::Shape<cute::Int<CLUSTER_BLOCKS>, cute::_1, cute::_1>;

using epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, tile, cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, row_major,
    ALIGNMENT_ELEMENTS, element, row_major, ALIGNMENT_ELEMENTS,
    cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;

using untraced_mainloop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, element, row_major, ALIGNMENT_ELEMENTS,
    element, cutlass::layout::ColumnMajor, ALIGNMENT_ELEMENTS, float, tile, cluster,
    cutlass::gemm::collective::StageCountAutoCarveout<(int)sizeof(epilogue::SharedStorage)>,
    cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;

template <gemm_mode mode>
using gemm_operator = cutlass::gemm::kernel::GemmUniversal<
    cute::Shape<int, int, int>,
    std::conditional_t<mode == GEMM_UNTRACED, untraced_mainloop,
                       traced_mainloop<untraced_mainloop, mode>>,
    epilogue, cutlass::gemm::PersistentScheduler>;

template <gemm_mode mode>
__global__ void __launch_bounds__(BLOCK_THREADS, 1)
    gemm(const __grid_constant__ typename gemm_operator<mode>::Params params)
{
    extern __shared__ char shared[];
    gemm_operator<mode>()(params, shared);
}

template <class Operator>
static typename Operator::Params parameters_of(const gemm_problem &problem)
{
    auto stride = cute::make_stride((int64_t)problem.size, cute::_1(), (int64_t)0);
    typename Operator::Arguments arguments = {};
    arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
    arguments.problem_shape = {problem.size, problem.size, problem.size};
    arguments.mainloop = {(const element *)problem.a, stride, (const element *)problem.b, stride};
    arguments.epilogue.thread.alpha = 1;
    arguments.epilogue.dC = stride;
    arguments.epilogue.ptr_D = (element *)problem.d;
    arguments.epilogue.dD = stride;
    arguments.hw_info.sm_count = (int)problem.sm_count;
    arguments.scheduler.max_swizzle_size = SWIZZLE_TILES;

    if (!Operator::can_implement(arguments) || Operator::get_workspace_size(arguments) != 0) {
        fprintf(stderr, "CUTLASS cannot multiply matrices of size %d as it is set up\n",
                problem.size);
        exit(EXIT_FAILURE);
    }
    return Operator::to_underlying_arguments(arguments, nullptr);
}

template <gemm_mode mode>
static void launch(const gemm_problem &problem, [[maybe_unused]] gt_device target)
{
    using Operator = gemm_operator<mode>;
    static_assert(Operator::MaxThreadsPerBlock == BLOCK_THREADS);

    auto params = parameters_of<Operator>(problem);
    if constexpr (mode != GEMM_UNTRACED)
        params.mainloop.target = target;

    cudaLaunchAttribute in_clusters = {};
    in_clusters.id = cudaLaunchAttributeClusterDimension;
    in_clusters.val.clusterDim = {CLUSTER_BLOCKS, 1, 1};

    cudaLaunchConfig_t config = {};
    config.gridDim = Operator::get_grid_shape(params);
    config.blockDim = Operator::get_block_shape();
    config.dynamicSmemBytes = Operator::SharedStorageSize;
    config.attrs = &in_clusters;
    config.numAttrs = 1;

    const void *kernel = (const void *)gemm<mode>;
    void *arguments[] = {&params};
    CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               Operator::SharedStorageSize));
    CHECK(cudaLaunchKernelExC(&config, kernel, arguments));
}

double gemm_time(const gemm_problem *problem, gemm_mode mode, gt_device target, int launches)
{
    static decltype(&launch<GEMM_UNTRACED>) const launchers[GEMM_MODES] = {
        launch<GEMM_UNTRACED>,    launch<GEMM_BY_TILE>,       launch<GEMM_BY_STEP>,
        launch<GEMM_ACCUMULATED>, launch<GEMM_FLOOR_BY_TILE>, launch<GEMM_FLOOR_BY_STEP>};

    stopwatch watch;
    launchers[mode](*problem, target);
    watch.start();
    for (int i = 0; i < launches; i++)
        launchers[mode](*problem, target);
    return watch.stop() / launches;
}
