/* What a record costs a kernel, by the memory that it goes to and by what the kernel does next. */
#include "stopwatch.h"

#include "comparison.h"
#include "counters.h"
#include "device_array.h"
#include "results.h"
#include "tracer.h"

enum { THREADS = 128, TURNS = 2048, BUSY_STEPS = 800, RATE_TURNS = 16384 };

enum sequel {
    THEN_NOTHING,
    THEN_LOAD,
    THEN_BARRIER,
    THEN_FENCE,
    THEN_FENCE_ELSEWHERE,
    THEN_RELEASE,
    THEN_GRID_BARRIER,
    SEQUELS
};

static const char *const sequel_prefixes[SEQUELS] = {
    "nothing: ", "load: ",        "barrier: ", "fence: ", "other warp's fence: ",
    "release: ", "grid barrier: "};

/* Each turn is a span around `steps` dependent multiply-adds, and then the sequel. */
struct turns {
    uint32_t blocks;
    uint32_t count;
    uint32_t steps;
    enum sequel sequel;
};

/* Returns what the next turn's work depends on. */
GT_INLINE gt_u64 do_sequel(sequel sequel, counter *counters, gt_u32 turn, gt_u64 deadline)
{
    counter *own = &counters[gt_block_index()];
    if (sequel == THEN_NOTHING)
        return 0;
    if (sequel == THEN_LOAD)
        return gt_load(&own->value);

    block_barrier();
    if (sequel == THEN_BARRIER)
        return 0;

    if (sequel == THEN_FENCE && gt_block_leader())
        counter_fence_and_add(own);
    if (sequel == THEN_FENCE_ELSEWHERE && gt_thread_index() == THREADS - 1)
        counter_fence_and_add(own);
    if (sequel == THEN_RELEASE && gt_block_leader())
        counter_release(own, turn);
    if (sequel == THEN_GRID_BARRIER && gt_block_leader()) {
        counter_fence_and_add(counters);
        counter_await(counters, (turn + 1) * gt_block_count(), deadline);
    }
    block_barrier();
    return 0;
}

template <enum build build>
static __global__ void transport(gt_device target, turns turns, counter *counters, float *results,
                                 gt_u64 limit_ticks)
{
    span_tracer<build> tracer;
    tracer.open(target, gt_block_leader(), gt_block_index(), "transport");
    gt_u64 deadline = gt_timer() + limit_ticks;
    float value = (float)gt_thread_index();

    GT_NO_UNROLL
    for (gt_u32 turn = 0; turn < turns.count; turn++) {
        gt_time start = tracer.now();
        for (gt_u32 step = 0; step < turns.steps; step++)
            value = value * 0.999F + 1;
        tracer.span(0, start);
        value += (float)(gt_u32)do_sequel(turns.sequel, counters, turn, deadline);
    }
    results[gt_block_index() * THREADS + gt_thread_index()] = value;
}

struct experiment {
    struct turns turns;
    device_array<counter> counters;
    device_array<float> results;
};

static double time_turn(const void *context, int build, gt_device target)
{
    decltype(&transport<BUILD_UNTRACED>) const kernels[] = {
        transport<BUILD_UNTRACED>, transport<BUILD_GPUTAP>, transport<BUILD_BARE_STORE>};
    const experiment &experiment = *(const struct experiment *)context;
    gt_u64 limit_ticks = (gt_u64)(KERNEL_DEADLINE_SECONDS * gpu_ticks_per_second());
    experiment.counters.clear();

    stopwatch watch;
    watch.start();
    kernels[build]<<<experiment.turns.blocks, THREADS>>>(target, experiment.turns,
                                                         experiment.counters.items(),
                                                         experiment.results.items(), limit_ticks);
    double seconds = watch.stop();

    if (experiment.counters.read()[0].timed_out)
        program_fail("the grid barrier met its deadline of %d s", KERNEL_DEADLINE_SECONDS);
    return seconds / experiment.turns.count;
}

/* With one writer on each SM and nothing else to do, the memory or the bus sets the pace. */
static void add_store_rate(const experiment &experiment, const char *name, gt_device buffer)
{
    double seconds = time_turn(&experiment, BUILD_BARE_STORE, buffer);
    results_add("Stores of 16 bytes, from one thread on every SM", "million a second",
                experiment.turns.blocks / seconds / 1e6, "%s", name);
}

void bench_transport(struct scale scale)
{
    uint32_t sms = loop_sm_count();
    const struct {
        const char *group;
        uint32_t blocks;
        uint32_t steps;
    } loads[] = {
        {"Time added by a span around 800 FMAs, on every SM, by what follows", sms, BUSY_STEPS},
        {"Time added by an empty span, on every SM, by what follows", sms, 0},
        {"Time added by an empty span, on one SM, by what follows", 1, 0}};

    experiment experiment = {
        {}, device_array<counter>(sms), device_array<float>((size_t)sms * THREADS)};
    build_targets targets = build_targets_open("turn", sms);

    for (const auto &load : loads) {
        for (int sequel = 0; sequel < SEQUELS; sequel++) {
            experiment.turns = {load.blocks, TURNS / scale.divisor, load.steps / scale.divisor,
                                (enum sequel)sequel};
            const comparison comparison = {load.group, sequel_prefixes[sequel], COST_NS, time_turn,
                                           &experiment};
            compare_builds(&comparison, &targets, (uint64_t)load.blocks * experiment.turns.count,
                           scale.repeats);
        }
    }

    experiment.turns = {sms, RATE_TURNS / scale.divisor, 0, THEN_NOTHING};
    for (int repeat = 0; repeat < scale.repeats; repeat++) {
        add_store_rate(experiment, FIGURE_DEVICE_STORE, targets.on_device.target);
        add_store_rate(experiment, FIGURE_HOST_STORE, targets.on_host.target);
    }
    build_targets_close(&targets);
}
