/* The benchmarks' own kernels, and their launches. */
#include "gpu_checked.h"

#include "buffer_tracer.h"
#include "loops.h"

enum { DEADLINE_SECONDS = 30, TURNS_BETWEEN_LOOKS = 256, TICK_MOVES = 100, PROBE_QUEUE_MS = 2 };

/* In device memory. */
struct outcome {
    gt_u64 cycles;
    gt_u64 least_step_ticks;
    gt_u64 timed_out;
    gt_u64 zero;
    float sum;
};

template <int tracer>
static __global__ void spans(struct loop loop, struct outcome *outcome, gt_u64 limit_ticks)
{
    bool traced = tracer == TRACER_CLOSED || tracer == TRACER_BEGIN_END;
    gt_lane lane = gt_lane_open(loop.tap, traced && gt_block_leader());
    buffer_lane buffer = buffer_open(loop.tap, gt_block_leader());
    float value = (float)gt_thread_index();
    gt_u64 started = gt_timer();
    gt_u64 first_cycle = gt_cycle_counter();

    gt_u32 turn = 0;
    while (turn < loop.turns && gt_timer() - started < limit_ticks) {
        gt_u32 end = gt_min(turn + TURNS_BETWEEN_LOOKS, loop.turns);
        GT_NO_UNROLL
        for (; turn < end; turn++) {
            gt_time start = tracer == TRACER_CLOSED || tracer == TRACER_BUFFER ? GT_NOW() : 0;
            if (tracer == TRACER_BEGIN_END)
                GT_BEGIN(lane, SITE_SPAN);

            for (gt_u32 step = 0; step < loop.work; step++)
                value = value * 0.999F + 1;
            if (loop.neighbour == NEIGHBOUR_LOAD)
                value += (float)gt_load(&outcome->zero);
            if (loop.neighbour == NEIGHBOUR_FENCE)
                gt_fence();

            if (tracer == TRACER_CLOSED)
                GT_SPAN(lane, SITE_SPAN, start);
            if (tracer == TRACER_BEGIN_END)
                GT_END(lane, SITE_SPAN);
            if (tracer == TRACER_BUFFER)
                buffer_put(buffer, SITE_SPAN, start);
        }
    }

    if (gt_block_index() == 0 && gt_block_leader())
        outcome->cycles = gt_cycle_counter() - first_cycle;
    if (turn < loop.turns)
        outcome->timed_out = 1;
    outcome->sum = value;
}

/* Its length is its deadline. Blocks are out of step, and catch up on at most 64 periods. */
static __global__ void paced(gt_device tap, float period, gt_u64 length_ticks)
{
    gt_lane lane = gt_lane_open(tap, gt_block_leader());
    gt_u64 started = gt_timer();
    float owed = period * (float)gt_block_index() / (float)gt_block_count();

    for (gt_time start = started; start - started < length_ticks;) {
        gt_time now = GT_NOW();
        if ((float)(now - start) < owed && now - started < length_ticks)
            continue;

        GT_SPAN(lane, SITE_SPAN, start);
        owed += period - (float)(now - start);
        owed = owed < -64 * period ? 0 : owed;
        start = now;
    }
}

/* The span starts before the lane is opened, and so as near the event as can be. */
static __global__ void probe(gt_device tap, gt_u32 site)
{
    gt_time start = GT_NOW();
    gt_lane lane = gt_lane_open(tap, gt_block_leader());
    GT_SPAN(lane, site, start);
}

static __global__ void watch_timer(struct outcome *outcome, gt_u64 limit_ticks)
{
    gt_u64 started = gt_timer();
    gt_u64 before = started;
    gt_u64 least = limit_ticks;
    for (int moves = 0; moves < TICK_MOVES && before - started < limit_ticks;) {
        gt_u64 now = gt_timer();
        moves += now != before;
        least = now != before && now - before < least ? now - before : least;
        before = now;
    }
    outcome->least_step_ticks = least;
}

static gt_u64 ticks_of(double seconds)
{
    return (gt_u64)(seconds * gpu_ticks_per_second());
}

/* Two events, and an outcome that starts as zeros. */
class measurement
{
public:
    struct outcome *on_device = nullptr;
    struct outcome outcome = {};
    GPU(Event_t) before = nullptr;
    GPU(Event_t) after = nullptr;

    explicit measurement(const void *kernel)
    {
        CHECK(gpu_load(kernel));
        CHECK(GPU(Malloc)(&on_device, sizeof outcome));
        CHECK(GPU(Memcpy)(on_device, &outcome, sizeof outcome, GPU(MemcpyHostToDevice)));
        CHECK(GPU(EventCreate)(&before));
        CHECK(GPU(EventCreate)(&after));
    }

    /* Returns the seconds between the events. */
    double finish()
    {
        float ms = 0;
        CHECK(GPU(GetLastError)());
        CHECK(GPU(DeviceSynchronize)());
        CHECK(GPU(EventElapsedTime)(&ms, before, after));
        CHECK(GPU(Memcpy)(&outcome, on_device, sizeof outcome, GPU(MemcpyDeviceToHost)));
        CHECK(GPU(EventDestroy)(before));
        CHECK(GPU(EventDestroy)(after));
        CHECK(GPU(Free)(on_device));

        if (outcome.timed_out) {
            fprintf(stderr, "a kernel met its deadline of %d s\n", DEADLINE_SECONDS);
            exit(EXIT_FAILURE);
        }
        return ms / 1e3;
    }
};

struct loop_time loop_run(struct loop loop)
{
    decltype(&spans<0>) const kernels[] = {spans<TRACER_NONE>, spans<TRACER_CLOSED>,
                                           spans<TRACER_BEGIN_END>, spans<TRACER_BUFFER>};
    auto *kernel = kernels[loop.tracer];
    unsigned threads = loop.warps * gpu_attribute(GPU_ATTRIBUTE_WARP_SIZE);
    gt_u64 limit_ticks = ticks_of(DEADLINE_SECONDS);

    measurement run((const void *)kernel);
    CHECK(GPU(EventRecord)(run.before, nullptr));
    kernel<<<loop.blocks, threads>>>(loop, run.on_device, limit_ticks);
    CHECK(GPU(EventRecord)(run.after, nullptr));

    double seconds = run.finish();
    return {seconds, (double)run.outcome.cycles};
}

static void launch_paced(gt_device tap, uint32_t blocks, double period_ns, double seconds)
{
    paced<<<blocks, 1>>>(tap, (float)(period_ns * gpu_ticks_per_second() / 1e9), ticks_of(seconds));
}

void loop_run_paced(gt_device tap, uint32_t blocks, double period_ns, double seconds)
{
    launch_paced(tap, blocks, period_ns, seconds);
    CHECK(GPU(GetLastError)());
    CHECK(GPU(DeviceSynchronize)());
}

/* Each event and probe is queued behind a kernel, so both probes follow their events alike. */
double loop_run_probes(gt_device tap, double period_ns, double seconds)
{
    CHECK(gpu_load((const void *)paced));
    measurement run((const void *)probe);

    for (gt_u32 site = SITE_FIRST_PROBE; site <= SITE_SECOND_PROBE; site++) {
        bool first = site == SITE_FIRST_PROBE;
        launch_paced(tap, 1, period_ns, first ? PROBE_QUEUE_MS / 1e3 : seconds);
        CHECK(GPU(EventRecord)(first ? run.before : run.after, nullptr));
        probe<<<1, 1>>>(tap, site);
    }
    return run.finish();
}

double loop_timer_tick_ns()
{
    measurement run((const void *)watch_timer);
    CHECK(GPU(EventRecord)(run.before, nullptr));
    watch_timer<<<1, 1>>>(run.on_device, ticks_of(1));
    CHECK(GPU(EventRecord)(run.after, nullptr));

    run.finish();
    return (double)run.outcome.least_step_ticks / gpu_ticks_per_second() * 1e9;
}

gt_backend loop_backend()
{
    return GT_TARGET;
}

uint32_t loop_sm_count()
{
    return gpu_attribute(GPU_ATTRIBUTE_SM_COUNT);
}

struct baseline_buffer baseline_allocate(uint32_t writers, enum memory memory)
{
    const buffer_event unwritten = {};
    size_t bytes = sizeof unwritten * writers * BUFFER_WRITER_EVENTS;
    struct baseline_buffer baseline = {};
    void *on_device;

    if (memory == MEMORY_HOST) {
        CHECK(gpu_allocate_mapped(&baseline.on_host, bytes));
        CHECK(GPU(HostGetDevicePointer)(&on_device, baseline.on_host, 0));
        *(buffer_event *)baseline.on_host = unwritten;
    } else {
        CHECK(GPU(Malloc)(&on_device, bytes));
        CHECK(GPU(Memcpy)(on_device, &unwritten, sizeof unwritten, GPU(MemcpyHostToDevice)));
    }
    baseline.target.directory = (gt_u64)on_device;
    return baseline;
}

bool baseline_free(struct baseline_buffer baseline)
{
    buffer_event first;
    if (baseline.on_host) {
        first = *(buffer_event *)baseline.on_host;
        CHECK(gpu_free_mapped(baseline.on_host));
    } else {
        void *on_device = (void *)baseline.target.directory;
        CHECK(GPU(Memcpy)(&first, on_device, sizeof first, GPU(MemcpyDeviceToHost)));
        CHECK(GPU(Free)(on_device));
    }
    return (first.x | first.y) != 0;
}
