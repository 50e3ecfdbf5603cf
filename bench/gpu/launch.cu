/* What tracing adds to the launch of a short kernel, in a graph that is a chain of such launches.
 * Every block opens a lane, writes one span and closes the lane, so the lane's life is the cost. */
#include "stopwatch.h"

#include "comparison.h"
#include "device_array.h"
#include "tracer.h"

/* The first replay uploads the graph, and keeps the GPU busy while the timed one is queued. */
enum { THREADS = 128, GRAPH_LAUNCHES = 128, SMOKE_LAUNCHES = 2, REPLAYS = 2 };

template <enum build build>
static __global__ void increment(gt_device target, gt_u32 *counts)
{
    span_tracer<build> tracer;
    tracer.open(target, gt_block_leader(), gt_block_index(), "short kernel");

    gt_time start = tracer.now();
    counts[gt_block_index() * THREADS + gt_thread_index()]++;
    tracer.span(0, start);
}

struct chain {
    uint32_t blocks;
    uint32_t launches;
    device_array<gt_u32> counts;
};

static GPU(Graph_t) capture(const chain &chain, int build, gt_device target)
{
    decltype(&increment<BUILD_UNTRACED>) const kernels[] = {
        increment<BUILD_UNTRACED>, increment<BUILD_GPUTAP>, increment<BUILD_BARE_STORE>};
    CHECK(gpu_load((const void *)kernels[build]));

    GPU(Stream_t) stream;
    GPU(Graph_t) graph;
    CHECK(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)));
    CHECK(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal)));
    for (uint32_t i = 0; i < chain.launches; i++)
        kernels[build]<<<chain.blocks, THREADS, 0, stream>>>(target, chain.counts.items());
    CHECK(GPU(StreamEndCapture)(stream, &graph));
    CHECK(GPU(StreamDestroy)(stream));
    return graph;
}

static double time_launch(const void *context, int build, gt_device target)
{
    const chain &chain = *(const struct chain *)context;
    GPU(Graph_t) graph = capture(chain, build, target);
    GPU(GraphExec_t) executable;
    CHECK(GPU(GraphInstantiateWithFlags)(&executable, graph, 0));
    chain.counts.clear();

    stopwatch watch;
    CHECK(GPU(GraphLaunch)(executable, nullptr));
    watch.start();
    CHECK(GPU(GraphLaunch)(executable, nullptr));
    double seconds = watch.stop();

    CHECK(GPU(GraphExecDestroy)(executable));
    CHECK(GPU(GraphDestroy)(graph));
    if (chain.counts.read() !=
        std::vector<gt_u32>((size_t)chain.blocks * THREADS, REPLAYS * chain.launches))
        program_fail("the short kernel's result is wrong");
    return seconds / chain.launches;
}

void bench_launch(struct scale scale)
{
    uint32_t blocks = loop_sm_count();
    uint32_t launches = scale.divisor > 1 ? SMOKE_LAUNCHES : GRAPH_LAUNCHES;
    const chain chain = {blocks, launches, device_array<gt_u32>((size_t)blocks * THREADS)};
    const comparison comparison = {GROUP_LAUNCH, "", COST_NS, time_launch, &chain};

    build_targets targets = build_targets_open("increment", blocks);
    compare_builds(&comparison, &targets, (uint64_t)REPLAYS * launches * blocks, scale.rounds);
    build_targets_close(&targets);
}
