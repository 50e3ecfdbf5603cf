/* Whether the host can keep copying device memory out beside a kernel that fills the GPU, whatever
 * the program does meanwhile. A process tries one place for the copier, as it ends with a fault. */
#include <string.h>
#include <unistd.h>

#include "../bench.h"
#include "../cuda_checked.h"
#include "../figure_names.h"
#include "../results.h"
#include "base/clock.h"
#include "base/macros.h"
#include "copier.h"
#include "hindrances.h"

enum { DEADLINE_SECONDS = 40, TIMED_LAUNCHES = 10000, LAUNCH_SAMPLES = 3, PAUSE_SAMPLES = 3 };

static const int64_t RUN_NS = 200 * NS_PER_MS;
static const int64_t FAULTING_RUN_NS = 5 * NS_PER_MS;
static const int64_t SETTLE_NS = 5 * NS_PER_MS;

static const struct {
    const char *name;
    const char *group;
    const char *costs_group;
} places[COPIER_PLACES] = {
    [IN_THREAD] = {"thread", GROUP_COPIER_THREAD, "Costs of copying from a thread"},
    [IN_CONTEXT] = {"context", GROUP_COPIER_CONTEXT, "Costs of copying from a second context"},
    [IN_PROCESS] = {"process", GROUP_COPIER_PROCESS, "Costs of copying from a second process"},
};

static uint32_t start_run(const struct copier *copier, int64_t length_ns, bool faults)
{
    static uint32_t runs;
    require(++runs < COPIER_RUNS, "the experiment has too many runs");
    launch_beating(copier->pulse, runs, length_ns, faults);
    return runs;
}

/* Sleeping first keeps the wait for the device from being a hindrance of its own. */
static void finish_run(int64_t started_ns)
{
    clock_sleep_ns(MAX(started_ns + RUN_NS - clock_now_ns(), 0));
    CUDA_CHECK(cudaDeviceSynchronize());
}

/* Returns the longest stretch of the kernel's own time in which no copy showed a new beat. */
static double run_hindered(const struct copier *copier, const struct hindrance *hindrance)
{
    uint32_t run = start_run(copier, RUN_NS, false);
    int64_t started_ns = clock_now_ns();
    clock_sleep_ns(SETTLE_NS);
    hindrance->act();
    finish_run(started_ns);

    gt_u64 last_beat = beat_of(run, RUN_NS);
    copier_await(copier, last_beat, RUN_NS);
    gt_u64 newest_beat = copier->newest_beat;
    gt_u64 unseen_ns = last_beat - MAX(newest_beat, beat_of(run, 0));
    gt_u64 gap_ns = copier->longest_gap_ns[run];
    return (double)MAX(gap_ns, unseen_ns);
}

static void measure_gaps(struct copier *copier, const char *group)
{
    double longest_ns = 0;
    copier_order(copier, ORDER_FOLLOW);
    for (const struct hindrance *each = hindrances; each < hindrances + hindrance_count; each++) {
        double gap_ns = run_hindered(copier, each);
        results_add(group, "ms", gap_ns / 1e6, "gap: the program %s", each->name);
        longest_ns = MAX(longest_ns, gap_ns);
    }
    copier_order(copier, ORDER_REST);
    results_add(group, "ms", longest_ns / 1e6, FIGURE_LONGEST_GAP);
}

static double longest_pause_us(const struct copier *copier)
{
    struct pulse pulse;
    start_run(copier, RUN_NS, false);
    finish_run(clock_now_ns());
    CUDA_CHECK(cudaMemcpy(&pulse, copier->pulse, sizeof pulse, cudaMemcpyDeviceToHost));
    return (double)pulse.longest_pause_ns / 1e3;
}

/* A copier with its own context could make the GPU switch away from the kernel. */
static void measure_pause(struct copier *copier, const char *group)
{
    for (int sample = 0; sample < PAUSE_SAMPLES; sample++) {
        double alone_us = longest_pause_us(copier);
        copier_order(copier, ORDER_FOLLOW);
        double copied_us = longest_pause_us(copier);
        copier_order(copier, ORDER_REST);

        results_add(group, "us", alone_us, "the kernel's longest pause without copying");
        results_add(group, "us", copied_us - alone_us, FIGURE_ADDED_PAUSE);
    }
}

static void measure_transfers(struct copier *copier, const char *group)
{
    static const struct {
        const char *name;
        struct transfer transfer;
    } rows[] = {
        {"copying 4 KiB out", {TRANSFER_OUT, 4096}},
        {"copying 1 MiB out", {TRANSFER_OUT, 1 << 20}},
        {"copying 16 MiB out", {TRANSFER_OUT, TRANSFER_MAX_BYTES}},
        {"copying 8 bytes in", {TRANSFER_IN, 8}},
        {"copying 1 MiB in", {TRANSFER_IN, 1 << 20}},
        {"clearing 1 MiB", {TRANSFER_CLEAR, 1 << 20}},
    };

    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        /* Clearing may be done by a kernel, which cannot reach another context's memory. */
        if (rows[row].transfer.kind == TRANSFER_CLEAR && copier->place == IN_CONTEXT)
            continue;

        start_run(copier, RUN_NS, false);
        int64_t started_ns = clock_now_ns();
        clock_sleep_ns(SETTLE_NS);
        copier->transfer = rows[row].transfer;
        copier_order(copier, ORDER_TIME_TRANSFER);
        copier_order(copier, ORDER_REST);
        finish_run(started_ns);

        for (int sample = 0; sample < TRANSFER_SAMPLES; sample++)
            if (copier->transfer_ns[sample] >= 0)
                results_add(group, "us", (double)copier->transfer_ns[sample] / 1e3,
                            "%s beside the kernel", rows[row].name);
    }
}

static double launch_ns(void)
{
    int64_t start_ns = clock_now_ns();
    for (int i = 0; i < TIMED_LAUNCHES; i++)
        launch_empty();
    CUDA_CHECK(cudaDeviceSynchronize());
    return (double)(clock_now_ns() - start_ns) / TIMED_LAUNCHES;
}

static void measure_launches(struct copier *copier, const char *group)
{
    for (int sample = 0; sample < LAUNCH_SAMPLES; sample++) {
        double alone_ns = launch_ns();
        copier_order(copier, ORDER_FOLLOW);
        results_add(group, "ns", launch_ns() - alone_ns, "time that copying adds to a launch");
        copier_order(copier, ORDER_REST);
    }
}

/* The copier starts only after the fault, as it would for a kernel's very last records. */
static void measure_fault(struct copier *copier, const char *place)
{
    uint32_t run = start_run(copier, FAULTING_RUN_NS, true);
    require(cudaDeviceSynchronize() != cudaSuccess, "the kernel that should fault did not");

    copier_order(copier, ORDER_FOLLOW);
    bool arrived = copier_await(copier, beat_of(run, FAULTING_RUN_NS), RUN_NS);
    results_add("After a kernel's fault", "1 if so", arrived, "its last beat reaches the %s",
                place);
}

int main(int argc, char **argv)
{
    enum copier_place place = 0;
    while (argc > 1 && place < COPIER_PLACES && strcmp(argv[1], places[place].name) != 0)
        place++;
    bool wants_json = argc == 4 && strcmp(argv[2], "--json") == 0;
    if (place == COPIER_PLACES || !(argc == 2 || wants_json)) {
        fprintf(stderr, "usage: %s thread|context|process [--json FILE]\n", argv[0]);
        return EXIT_USAGE;
    }

    alarm(DEADLINE_SECONDS);
    struct copier *copier = copier_start(place);
    struct cudaDeviceProp device;
    CUDA_CHECK(cudaGetDeviceProperties(&device, 0));
    printf("On %s, with %d copy engines\n", device.name, device.asyncEngineCount);

    struct results_output output = {
        .json_path = wants_json ? argv[3] : NULL, .device = device.name, .backend = "cuda"};
    const char *group = places[place].group;
    hindrances_prepare();

    /* The first of these also loads the kernel, so that no gap includes that. */
    measure_pause(copier, group);
    measure_gaps(copier, group);
    results_publish(&output);

    measure_transfers(copier, places[place].costs_group);
    measure_launches(copier, places[place].costs_group);
    if (copier->error != cudaSuccess)
        printf("Some of the copier's calls failed: %s\n", cudaGetErrorString(copier->error));
    results_publish(&output);

    measure_fault(copier, places[place].name);
    results_publish(&output);
    _exit(EXIT_SUCCESS); /* the runtime's exit handlers must not run under the copier's thread */
}
