/* The delay from a record to the statistics, under load.
 *
 * One thread writes spans to many CPU lanes in turn, at a steady pace, and the real polling thread
 * drains them. A sink after the statistics takes each span's age. */
#include <gputap/device.h>
#include <stdio.h>
#include <stdlib.h>

#include "figures.h"
#include "runtime/runtime.h"

enum { MAX_LANES = 1024, SITES = 8, RUNS = 5 };

static const int64_t RUN_NS = 400 * NS_PER_MS;

static const struct scenario {
    const char *name;
    uint32_t lanes;
    int64_t span_every_ns;
    const char *target;
} scenarios[] = {
    {"8 lanes, 5 million spans a second", 8, 200, "under 100"},
    {"132 lanes, 1 million spans a second", 132, 1000, "under 100"},
    {"132 lanes, 5 million spans a second", 132, 200, "under 100"},
    {"1,024 lanes, 1 million spans a second", MAX_LANES, 1000, "under 100"},
    {"1,024 lanes, 5 million spans a second", MAX_LANES, 200, NULL},
};

static struct histogram ages;
static uint64_t aged;

static void take_ages(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    int64_t now_ns = clock_now_ns();
    for (size_t i = 0; i < batch->count; i++) {
        struct event event = batch_event(batch, i);
        histogram_add(&ages, histogram_bucket(MAX(now_ns - event.time_ns - event.duration_ns, 0)),
                      1);
    }
    aged += batch->count;
}

static void start_taking(void *pipeline)
{
    static struct sink last = {.events = take_ages, .takes_columns = true};
    ((struct pipeline *)pipeline)->statistics.sink.next = &last;
    histogram_free(&ages);
    aged = 0;
}

static void write_spans(gt_lane *lanes, const struct scenario *scenario)
{
    gt_time due = GT_NOW();
    uint32_t lane = 0;
    uint32_t turns = 0;
    for (int64_t left_ns = RUN_NS; left_ns > 0; left_ns -= scenario->span_every_ns) {
        gt_time start = GT_NOW();
        for (due += (gt_time)scenario->span_every_ns; GT_NOW() < due;)
            continue;
        GT_SPAN(lanes[lane], turns % SITES, start);

        lane = lane + 1 == scenario->lanes ? 0 : lane + 1;
        turns += lane == 0;
    }
}

/* The first pass makes the lanes' statistics, and is not counted. */
static void run(const struct scenario *scenario)
{
    static gt_lane lanes[MAX_LANES];
    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = GT_BACKEND_CPU,
                                     .lanes = scenario->lanes,
                                     .when_full = GT_WHEN_FULL_WAIT};
    gt_tap *tap;
    if (gt_init(NULL) != GT_OK || gt_tap_open(&options, &tap) != GT_OK) {
        log_warning("%s", gt_last_error());
        exit(EXIT_FAILURE);
    }
    for (uint32_t lane = 0; lane < scenario->lanes; lane++)
        lanes[lane] = gt_lane_open(gt_tap_device(tap), true);

    write_spans(lanes, scenario);
    struct pipeline *pipeline = runtime_lock()->pipeline;
    poller_call(&pipeline->poller, start_taking, pipeline);
    runtime_unlock();
    write_spans(lanes, scenario);

    for (uint32_t lane = 0; lane < scenario->lanes; lane++)
        GT_CLOSE(lanes[lane]);
    gt_tap_close(tap);
    gt_tap_free(tap);
    gt_shutdown();
}

/* An argument picks one row by its number, for profiling. */
int main(int argc, char **argv)
{
    const char *row = figures_open(argc, argv);
    printf("Record to statistics, microseconds (median of %d runs)\n", RUNS);
    printf("  %-40s %8s %8s %16s\n", "", "p50", "p99", "its range   ");

    for (const struct scenario *scenario = scenarios; scenario < scenarios + COUNT_OF(scenarios);
         scenario++) {
        if (row && strtol(row, NULL, 10) != scenario - scenarios + 1)
            continue;

        double medians[RUNS];
        double tails[RUNS];
        for (int i = 0; i < RUNS; i++) {
            run(scenario);
            medians[i] = (double)histogram_nth_smallest(&ages, aged / 2) / 1e3;
            tails[i] = (double)histogram_nth_smallest(&ages, aged - aged / 100) / 1e3;
        }

        char path[100];
        snprintf(path, sizeof path, "Record to statistics, %s", scenario->name);
        struct figure figure = {path,
                                quantile(tails, RUNS, 0.5),
                                "us at the 99th percentile",
                                "at the median",
                                quantile(medians, RUNS, 0.5),
                                scenario->target};
        figures_add(figure);
        printf("  %-40s %8.0f %8.0f %6.0f to %-6.0f\n", scenario->name, figure.reference_figure,
               figure.figure, tails[0], tails[RUNS - 1]);
    }
    figures_close();
    return EXIT_SUCCESS;
}
