/* The size of a trace, and how fast one core makes a report of it.
 *
 * 132 simulated lanes are recorded by the real runtime. Their timer drifts, and has the step of an
 * H100's or none. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/random.h"
#include "figures.h"
#include "piped_rig.h"

enum { SITES = 8, SPANS_A_LANE = 64 * 960, READINGS = 5 };

enum work { REGULAR, IRREGULAR, NESTED };

static const struct scenario {
    const char *name;
    enum work work;
    uint32_t step_ns;
    uint32_t spans_a_batch;
    const char *target;
} scenarios[] = {
    {"regular, 32 ns timer", REGULAR, 32, 960, "1.5 or less"},
    {"regular, 1 ns timer", REGULAR, 1, 960, "1.5 or less"},
    {"regular, 32 ns timer, 8 spans a batch", REGULAR, 32, 8, "1.5 or less"},
    {"irregular, 32 ns timer", IRREGULAR, 32, 960, "2.5 or less"},
    {"irregular, 1 ns timer", IRREGULAR, 1, 960, "2.5 or less"},
    {"regular, nested, with values", NESTED, 32, 320, NULL},
};

static uint64_t seed = 1;

static int64_t about(uint64_t ns, uint64_t give_or_take_ns)
{
    return (int64_t)(ns - give_or_take_ns + random_below(&seed, 2 * give_or_take_ns + 1));
}

/* Sites take 0.5 to 4 µs. Regular ones come in order, within 1%; the others in any, within half. */
static uint64_t write_span(gt_lane *lane, enum work work, uint32_t number)
{
    bool is_regular = work != IRREGULAR;
    gt_u32 site = is_regular ? number % SITES : (gt_u32)random_below(&seed, SITES);
    uint64_t typical_ns = UINT64_C(500) * (site + 1);
    simulation.now_ns += about(20, is_regular ? 1 : 10);

    bool is_outer = work == NESTED && site == SITES - 1;
    if (work == NESTED && site == 0)
        GT_BEGIN_VALUE(*lane, SITES - 1, number / SITES % 32);
    if (is_outer)
        GT_END(*lane, site);
    else
        rig_span(lane, site, about(typical_ns, typical_ns / (is_regular ? 100 : 2)));
    return work == NESTED && site == 0 ? 2 : 1;
}

/* The lanes work at the same time, each on from where it stopped. */
static void record(struct piped_rig *piped)
{
    const struct scenario *scenario = piped->data;
    int64_t reached_ns[PIPED_SMS];
    for (uint32_t lane = 0; lane < PIPED_SMS; lane++)
        reached_ns[lane] = simulation.now_ns;
    simulation.step_ticks = scenario->step_ns;

    for (uint32_t done = 0; done < SPANS_A_LANE; done += scenario->spans_a_batch) {
        int64_t latest_ns = 0;
        for (uint32_t lane = 0; lane < PIPED_SMS; lane++) {
            simulation.now_ns = reached_ns[lane];
            for (uint32_t span = done; span < done + scenario->spans_a_batch; span++)
                piped->written += write_span(&piped->lanes[lane], scenario->work, span);
            reached_ns[lane] = simulation.now_ns;
            latest_ns = MAX(latest_ns, simulation.now_ns);
        }
        simulation.now_ns = latest_ns;
        rig_drain();
    }
}

/* In millions of events a second. */
static double time_report(const char *path)
{
    struct gt_trace_options options = {.size = sizeof options, .paths = &path, .path_count = 1};
    gt_snapshot *snapshot;
    int64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    FILE *nowhere = fopen("/dev/null", "w");
    if (!nowhere || gt_snapshot_read(&options, &snapshot) != GT_OK ||
        gt_snapshot_write_text(snapshot, nowhere) != GT_OK) {
        log_warning("%s", gt_last_error());
        exit(EXIT_FAILURE);
    }

    fclose(nowhere);
    gt_snapshot_free(snapshot);
    return 1e3 * PIPED_SMS * SPANS_A_LANE /
           (double)(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns);
}

static void measure(const struct scenario *scenario)
{
    const char *trace = piped_rig_trace();
    piped_rig_run(&(struct piped_rig){
        .lane_count = PIPED_SMS, .trace = trace, .drift = 20e-6, .work = record, .data = scenario});

    double rates[READINGS];
    for (int i = 0; i < READINGS; i++)
        rates[i] = time_report(trace);
    double rate = quantile(rates, READINGS, 0.5);

    struct stat file = {0};
    stat(trace, &file);
    double bytes = (double)file.st_size / (PIPED_SMS * SPANS_A_LANE);
    printf("  %-40s %8.2f %14.1f\n", scenario->name, bytes, rate);

    char path[100];
    snprintf(path, sizeof path, "Trace size, %s", scenario->name);
    figures_add((struct figure){path, bytes, "bytes a span", "its record", sizeof(struct gt_record),
                                scenario->target});
    snprintf(path, sizeof path, "Report, %s", scenario->name);
    figures_add((struct figure){path, rate, "million events a second", .target = "20 or more"});
}

/* An argument picks one row by its number, for profiling. */
int main(int argc, char **argv)
{
    const char *row = figures_open(argc, argv);
    printf("A trace's bytes a span, and the report's million events a second of CPU time\n");
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        if (!row || strtoul(row, NULL, 10) == i + 1)
            measure(&scenarios[i]);
    figures_close();
    return EXIT_SUCCESS;
}
