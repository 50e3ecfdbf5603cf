/* A job with no host code for gputap, and nothing of it linked. default_tap.sh runs it. Its
 * argument says how its first kernel is launched, since that is when the default tap is opened. */
#include <gputap/device.h>
#include <string.h>
#include <unistd.h>

#include "gpu_checked.h"
#include "many_names.h"

enum { BLOCKS = 3, THREADS = 32, STEPS = 10, DEADLINE_S = 20 };

template <int Device>
__global__ void counted()
{
    gt_lane lane =
        gt_lane_open_as(gt_default_tap(), gt_block_leader(), Device ? "second" : "first");
    GT_ROLE(lane, "loader");
    for (int step = 0; step < STEPS; step++)
        GT_SPAN(lane, GT_WORK("load", 64, 0), GT_NOW());
}

__global__ void persistent(gt_u64 *has_started, gt_u64 deadline_ticks)
{
    gt_lane lane = gt_lane_open(gt_default_tap(), true);
    GT_SCOPE(lane, GT_WAIT("await"));
    gt_store_release(has_started, 1);
    for (gt_u64 since = gt_timer(); gt_timer() - since < deadline_ticks;)
        gt_nap();
}

static void lazily()
{
    counted<0><<<BLOCKS, THREADS>>>();
    CHECK(GPU(DeviceSynchronize)());
}

static void in_a_graph()
{
    GPU(Stream_t) stream;
    GPU(Graph_t) graph;
    GPU(GraphExec_t) runnable;
    CHECK(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)));
    CHECK(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal)));
    counted<0><<<BLOCKS, THREADS, 0, stream>>>();
    CHECK(GPU(StreamEndCapture)(stream, &graph));
    CHECK(GPU(GraphInstantiateWithFlags)(&runnable, graph, 0));
    for (int replay = 0; replay < 3; replay++)
        CHECK(GPU(GraphLaunch)(runnable, stream));
    CHECK(GPU(StreamSynchronize)(stream));
}

static void on_two_gpus()
{
    int count;
    CHECK(GPU(GetDeviceCount)(&count));
    if (count < 2) {
        puts("there is one GPU");
        return;
    }

    CHECK(GPU(SetDevice)(1));
    counted<1><<<BLOCKS, THREADS>>>();
    CHECK(GPU(DeviceSynchronize)());
    CHECK(GPU(SetDevice)(0));
    lazily();
}

static void around_a_reset()
{
    lazily();
    CHECK(GPU(DeviceReset)());
    lazily();
}

/* The process exits while the kernel runs. */
static void for_good()
{
    gt_u64 *has_started, *mapped;
    GPU(Stream_t) stream;
    CHECK(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)));
    CHECK(gpu_allocate_mapped(&has_started, sizeof *has_started));
    CHECK(GPU(HostGetDevicePointer)((void **)&mapped, has_started, 0));
    *has_started = 0;

    persistent<<<1, 1, 0, stream>>>(mapped, (gt_u64)(DEADLINE_S * gpu_ticks_per_second()));
    for (int ms = 0; !__atomic_load_n(has_started, __ATOMIC_ACQUIRE) && ms < DEADLINE_S * 1000;
         ms++)
        usleep(1000);
    usleep(200000); /* for the vendor to hand over the work that has ended */
}

static void with_many_names()
{
    launch_many_names<1>();
    launch_many_names<2>();
    CHECK(GPU(DeviceSynchronize)());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)();
    } ways[] = {{"lazy", lazily},          {"graph", in_a_graph},    {"two_gpus", on_two_gpus},
                {"reset", around_a_reset}, {"persistent", for_good}, {"names", with_many_names}};

    for (const auto &way : ways) {
        if (argc == 2 && strcmp(argv[1], way.name) == 0) {
            way.run();
            CHECK(GPU(GetLastError)());
            return 0;
        }
    }
    return EXIT_FAILURE;
}
