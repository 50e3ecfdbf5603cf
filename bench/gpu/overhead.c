/* What tracing costs a kernel, beside what the baseline does. Builds take turns within a repeat,
 * and each is compared with the untraced run of the same repeat. No run may drop a record, since a
 * dropped one is cheaper. */
#include "bench.h"
#include "results.h"
#include "workload.h"

/* At two records a turn, the longest run fills a quarter of the pool. */
enum { LANE_RECORDS = 1 << 17, MAX_TURNS = LANE_RECORDS / 8 };

static const char *const tracer_names[] = {"untraced", "GT_SPAN", "GT_BEGIN + GT_END", "baseline"};

extern const struct workload untraced_decode_workload, untraced_allreduce_workload,
    untraced_actors_workload, untraced_pipeline_workload;
extern const struct workload buffered_decode_workload, buffered_allreduce_workload,
    buffered_actors_workload, buffered_pipeline_workload;

static uint64_t collect_records(void)
{
    const struct gt_loss *loss = gt_snapshot_loss(bench_collect());
    require(loss->dropped == 0, "a run that must not drop records did");
    return loss->delivered;
}

static void run_tracers(struct loop loop, const gt_tap *tap, struct loop_time times[TRACERS])
{
    static const uint64_t records_in_turn[] = {0, 1, 2, 0};
    struct baseline_buffer buffer = baseline_allocate(loop.blocks, MEMORY_DEVICE);

    for (loop.tracer = 0; loop.tracer < TRACERS; loop.tracer++) {
        loop.tap = loop.tracer == TRACER_BUFFER ? buffer.target : gt_tap_device(tap);
        times[loop.tracer] = loop_run(loop);
        require(collect_records() == records_in_turn[loop.tracer] * loop.turns * loop.blocks,
                "the loop's count of records is wrong");
    }
    require(baseline_free(buffer), "the baseline wrote nothing");
}

void bench_cycles(struct scale scale)
{
    static const char *const groups[] = {"Cycles added by a span",
                                         "Cycles added by a span around a load",
                                         "Cycles added by a span around a system fence"};
    gt_tap *tap = bench_open_tap((struct gt_tap_options){.lanes = 1, .lane_records = LANE_RECORDS});
    struct loop loop = {.blocks = 1, .warps = 1, .turns = MAX_TURNS / scale.divisor, .work = 8};

    for (loop.neighbour = 0; loop.neighbour < NEIGHBOURS; loop.neighbour++) {
        for (int repeat = -1; repeat < scale.repeats; repeat++) {
            struct loop_time times[TRACERS];
            run_tracers(loop, tap, times);

            for (enum tracer tracer = TRACER_CLOSED; repeat >= 0 && tracer < TRACERS; tracer++)
                results_add(groups[loop.neighbour], "cycles",
                            (times[tracer].cycles - times[TRACER_NONE].cycles) / loop.turns, "%s",
                            tracer_names[tracer]);
        }
    }
    gt_tap_free(tap);
}

static double percent_slower(double seconds, double untraced_seconds)
{
    return 100 * (seconds / untraced_seconds - 1);
}

/* These are bursts, which the pool holds whole. */
void bench_loop_slowdown(struct scale scale)
{
    static const char group[] = "Slowdown of a loop on every SM";
    uint32_t blocks = loop_sm_count();
    gt_tap *tap =
        bench_open_tap((struct gt_tap_options){.lanes = blocks, .lane_records = LANE_RECORDS});

    for (uint32_t work = 256; work <= 16384; work *= 8) {
        uint32_t turns = MAX(MAX_TURNS * 256 / work / scale.divisor, 1);
        struct loop loop = {.blocks = blocks, .warps = 4, .turns = turns, .work = work};

        for (int repeat = 0; repeat < scale.repeats; repeat++) {
            struct loop_time times[TRACERS];
            run_tracers(loop, tap, times);

            double untraced = times[TRACER_NONE].seconds;
            results_add(group, "thousand a second a lane", turns / untraced / 1e3, "%u FMAs: spans",
                        work);
            for (enum tracer tracer = TRACER_CLOSED; tracer < TRACERS; tracer++)
                results_add(group, "%", percent_slower(times[tracer].seconds, untraced),
                            "%u FMAs: %s", work, tracer_names[tracer]);
        }
    }
    gt_tap_free(tap);
}

struct builds {
    const struct workload *traced;
    const struct workload *untraced;
    const struct workload *buffered;
    uint32_t rounds;
};

static double run_checked(const struct workload *workload, struct workload_run run)
{
    require(gputap_workloads.run(workload, &run), run.error);
    return run.gpu_seconds;
}

static void compare_workload(const struct builds *builds, const gt_tap *tap, uint64_t rounds)
{
    static const char group[] = "Slowdown of each kernel";
    const char *name = builds->traced->name;
    struct workload_run run = {.max_rounds = rounds};
    double untraced = run_checked(builds->untraced, run);

    for (run.trace_period = 1; run.trace_period <= 64; run.trace_period *= 8) {
        run.tap = gt_tap_device(tap);
        double traced = run_checked(builds->traced, run);
        double rate = (double)collect_records() / traced / workload_lanes(builds->traced);

        struct baseline_buffer buffer =
            baseline_allocate(workload_lanes(builds->traced), MEMORY_DEVICE);
        run.tap = buffer.target;
        double buffered = run_checked(builds->buffered, run);
        require(baseline_free(buffer), "the baseline wrote nothing");

        uint32_t period = run.trace_period;
        results_add(group, "thousand a second a lane", rate / 1e3, "%s, 1 in %u: records", name,
                    period);
        results_add(group, "%", percent_slower(traced, untraced), "%s, 1 in %u: gputap", name,
                    period);
        results_add(group, "%", percent_slower(buffered, untraced), "%s, 1 in %u: baseline", name,
                    period);
    }
}

void bench_kernel_slowdown(struct scale scale)
{
    const struct builds kernels[] = {
        {&decode_workload, &untraced_decode_workload, &buffered_decode_workload, 32},
        {&allreduce_workload, &untraced_allreduce_workload, &buffered_allreduce_workload, 128},
        {&actors_workload, &untraced_actors_workload, &buffered_actors_workload, 1024},
        {&pipeline_workload, &untraced_pipeline_workload, &buffered_pipeline_workload, 256},
    };

    for (const struct builds *builds = kernels; builds < kernels + COUNT_OF(kernels); builds++) {
        gt_tap *tap =
            bench_open_tap((struct gt_tap_options){.lanes = workload_lanes(builds->traced)});
        for (int repeat = 0; repeat < scale.repeats; repeat++)
            compare_workload(builds, tap, MAX(builds->rounds / scale.divisor, 1));
        gt_tap_free(tap);
    }
}
