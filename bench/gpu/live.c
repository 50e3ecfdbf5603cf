/* How well the host keeps up with a running kernel: how many records, how soon, and how exactly. */
#include <math.h>

#include "base/clock.h"
#include "base/histogram.h"
#include "bench.h"
#include "results.h"
#include "runtime/runtime.h"

enum { LANE_RECORDS = 16384, PACE_TRIES = 6 };

static const double BUSY_PERIOD_NS = 10e3;
static const double SPARSE_PERIOD_NS = 5e6;

/* A short run still has to hold a few spans of the slowest pace. */
static double seconds_of(double seconds, struct scale scale)
{
    return fmax(seconds / scale.divisor, 0.02);
}

/* Writers that wait give one figure. For writers that drop, the highest pace without loss is found
 * by halving, from twice that. What the pool could have held at the end is taken off. */
void bench_throughput(struct scale scale)
{
    static const char group[] = "Records sustained without loss";
    struct gt_tap_options options = {.lanes = loop_sm_count(),
                                     .lane_records = scale.divisor > 1 ? 256 : LANE_RECORDS};
    gt_tap *dropping = bench_open_tap(options);
    options.when_full = GT_WHEN_FULL_WAIT;
    gt_tap *waiting = bench_open_tap(options);

    double seconds = seconds_of(0.5, scale);
    double held = (double)options.lanes * options.lane_records;
    for (int repeat = 0; repeat < scale.repeats; repeat++) {
        loop_run_paced(gt_tap_device(waiting), options.lanes, 0, seconds);
        const struct gt_loss *loss = gt_snapshot_loss(bench_collect());
        require(loss->dropped == 0, "writers that wait dropped records");

        double rate = fmax((double)loss->delivered - held, 0) / seconds;
        results_add(group, "million a second", rate / 1e6, "writers that wait");

        double sustained = 0;
        double low = 0;
        double high = 2 * (rate + held / seconds);
        for (int attempt = 0; attempt < PACE_TRIES; attempt++) {
            double pace = (low + high) / 2;
            loop_run_paced(gt_tap_device(dropping), options.lanes, 1e9 * options.lanes / pace,
                           seconds);
            loss = gt_snapshot_loss(bench_collect());
            *(loss->dropped ? &high : &low) = pace;
            if (!loss->dropped)
                sustained = fmax(sustained, ((double)loss->delivered - held) / seconds);
        }
        results_add(group, "million a second", sustained / 1e6, "paced writers that drop");
    }
    gt_tap_free(dropping);
    gt_tap_free(waiting);
}

struct times {
    struct histogram histogram;
    uint64_t count;
};

/* The last of the sinks. Asking for a snapshot would wake the poller, and hide its sleep. */
static struct {
    struct sink sink;
    struct times delays;
    struct times bounds;
} watcher;

static void times_add(struct times *times, int64_t ns)
{
    histogram_add(&times->histogram, histogram_bucket(MAX(ns, 0)), 1);
    times->count++;
}

static void times_clear(struct times *times)
{
    histogram_free(&times->histogram);
    times->count = 0;
}

static void watch_events(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    int64_t now_ns = clock_now_ns();
    times_add(&watcher.bounds, batch->clock_error_ns);

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++)
        if (event->kind == EVENT_SPAN)
            times_add(&watcher.delays, now_ns - event->time_ns - event->duration_ns);
}

static void toggle_watcher(void *argument)
{
    struct sink *last = &((struct pipeline *)argument)->statistics.sink;
    watcher.sink.events = watch_events;
    last->next = last->next ? NULL : &watcher.sink;
}

static void toggle_watching(void)
{
    struct pipeline *pipeline = runtime_lock()->pipeline;
    poller_call(&pipeline->poller, toggle_watcher, pipeline);
    runtime_unlock();
}

static void watch_paced(const gt_tap *tap, uint32_t blocks, double period_ns, double seconds)
{
    times_clear(&watcher.delays);
    times_clear(&watcher.bounds);
    toggle_watching();
    loop_run_paced(gt_tap_device(tap), blocks, period_ns, seconds);
    toggle_watching();
    bench_collect();
}

static void add_percentiles(const char *group, const char *name, const struct times *times)
{
    static const unsigned percents[] = {50, 99};
    require(times->count > 0, "no span arrived");

    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        int64_t ns =
            histogram_nth_smallest(&times->histogram, (times->count * percents[i] + 99) / 100);
        results_add(group, "us", (double)ns / 1e3, "%s, p%u", name, percents[i]);
    }
}

/* A delay runs from a mapped time, so it is only as good as the bound beside it. */
void bench_delay(struct scale scale)
{
    static const char group[] = "Delay from record to statistics";
    uint32_t blocks = loop_sm_count();
    gt_tap *tap = bench_open_tap((struct gt_tap_options){.lanes = blocks});
    loop_run_paced(gt_tap_device(tap), blocks, BUSY_PERIOD_NS, seconds_of(3, scale));

    for (int repeat = 0; repeat < scale.repeats; repeat++) {
        watch_paced(tap, blocks, BUSY_PERIOD_NS, seconds_of(0.5, scale));
        add_percentiles(group, "every SM, a span in 10 us", &watcher.delays);
        add_percentiles(group, "the clock's bound meanwhile", &watcher.bounds);

        watch_paced(tap, 1, SPARSE_PERIOD_NS, seconds_of(0.5, scale));
        add_percentiles(group, "one lane, a span in 5 ms", &watcher.delays);
    }
    gt_tap_free(tap);
}

/* Events are on the GPU's clock, so the difference includes the drift that gputap corrects. */
void bench_clock(struct scale scale)
{
    static const char group[] = "Clock";
    gt_tap *tap = bench_open_tap((struct gt_tap_options){.lanes = 1});
    loop_run_paced(gt_tap_device(tap), 1, BUSY_PERIOD_NS / 10, seconds_of(3, scale));

    for (int repeat = 0; repeat < scale.repeats; repeat++) {
        bench_collect();
        double seconds =
            loop_run_probes(gt_tap_device(tap), BUSY_PERIOD_NS / 10, seconds_of(0.02, scale));
        const gt_snapshot *snapshot = bench_collect();
        const struct gt_statistics *first = gt_snapshot_find(snapshot, "first probe");
        const struct gt_statistics *second = gt_snapshot_find(snapshot, "second probe");
        require(first && second, "a probe is missing");

        double between_ns = (double)(second->first_ns - first->first_ns);
        results_add(group, "us", fabs(between_ns - seconds * 1e9) / 1e3,
                    "error against events 20 ms apart");
        results_add(group, "ns", loop_timer_tick_ns(), "timer tick");
    }
    gt_tap_free(tap);
}
