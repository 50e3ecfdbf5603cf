/* An ordinary NCCL or RCCL program that repeats small all-reduces, to show what a plugin costs.
 *
 * It launches --launches kernels, each of --batch all-reduces, and waits for each. With --replays,
 * it then captures a graph of four such kernels, and replays it with one more launch after each
 * replay. Rank 0 prints the median times, and the graph's host nodes. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/compare.h"
#include "real_nccl/job.h"

#ifdef __HIP_PLATFORM_AMD__
typedef hipGraphNodeType node_type;
#else
typedef enum cudaGraphNodeType node_type;
#endif

enum { CAPTURED_LAUNCHES = 4, MAX_NODES = 256 };

static int launches = 10, batch = 1, replays;

static void launch(const struct rank *rank)
{
    size_t count = rank->largest_bytes / sizeof(float);
    CHECK_NCCL(ncclGroupStart());
    for (int i = 0; i < batch; i++)
        CHECK_NCCL(ncclAllReduce(rank->input, rank->output, count, ncclFloat32, ncclSum,
                                 rank->communicator, rank->stream));
    CHECK_NCCL(ncclGroupEnd());
}

static void synchronize(const struct rank *rank)
{
    CHECK_GPU(GPU(StreamSynchronize)(rank->stream));
}

static int64_t *new_times(int count)
{
    int64_t *times_ns = calloc((size_t)count, sizeof *times_ns);
    check(!times_ns, "calloc", "out of memory");
    return times_ns;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void print_median(const struct rank *rank, const char *name, int64_t *times_ns, int count)
{
    qsort(times_ns, (size_t)count, sizeof *times_ns, by_value);
    if (rank->index == 0)
        printf("%s %lld\n", name, (long long)times_ns[count / 2]);
    free(times_ns);
}

static void print_host_nodes(GPU(Graph_t) graph)
{
    GPU(GraphNode_t) nodes[MAX_NODES];
    size_t count = MAX_NODES;
    int host_nodes = 0;
    CHECK_GPU(GPU(GraphGetNodes)(graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        node_type type;
        CHECK_GPU(GPU(GraphNodeGetType)(nodes[i], &type));
        host_nodes += type == GPU(GraphNodeTypeHost);
    }
    printf("host_nodes %d\n", host_nodes);
}

static void capture_and_replay(const struct rank *rank)
{
    GPU(Graph_t) graph;
    GPU(GraphExec_t) runnable;
    CHECK_GPU(GPU(StreamBeginCapture)(rank->stream, GPU(StreamCaptureModeGlobal)));
    for (int i = 0; i < CAPTURED_LAUNCHES; i++)
        launch(rank);
    CHECK_GPU(GPU(StreamEndCapture)(rank->stream, &graph));
    CHECK_GPU(GPU(GraphInstantiateWithFlags)(&runnable, graph, 0));
    if (rank->index == 0)
        print_host_nodes(graph);

    int64_t *times_ns = new_times(replays);
    for (int i = 0; i < replays; i++) {
        int64_t began_ns = clock_now_ns();
        CHECK_GPU(GPU(GraphLaunch)(runnable, rank->stream));
        synchronize(rank);
        times_ns[i] = clock_now_ns() - began_ns;
        launch(rank);
        synchronize(rank);
    }
    print_median(rank, "replay_ns", times_ns, replays);

    CHECK_GPU(GPU(GraphExecDestroy)(runnable));
    CHECK_GPU(GPU(GraphDestroy)(graph));
}

/* The calls are timed on the thread's own CPU clock, so that waiting for a CPU does not count. */
static void loop(const struct rank *rank)
{
    int64_t *times_ns = new_times(launches);
    for (int i = 0; i < launches; i++) {
        int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        launch(rank);
        times_ns[i] = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
        synchronize(rank);
    }
    print_median(rank, "launch_ns", times_ns, launches);

    if (replays)
        capture_and_replay(rank);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct option options[] = {
        {"--launches", &launches}, {"--batch", &batch}, {"--replays", &replays}, {0}};
    job_run(argv, options, loop);
    return 0;
}
