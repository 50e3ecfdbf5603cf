/* How fast one core drains rings, beside a loop that only reads the same rings.
 *
 * The real writer fills every ring, on a simulated timer; then the same thread either reads the
 * rings or drains them, and only that is timed, in CPU time. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "figures.h"
#include "piped_rig.h"

enum { ROUNDS = 11, LEAST_RECORDS_A_ROUND = 1 << 19, LEAST_RECORDS_A_SITE = 192 };

enum shape { CLOSED, IN_ANY_ORDER, BEGIN_END, WITH_VALUE };
enum extra { MONITOR, NO_MONITOR, RECORDING, WRITING };

static const struct scenario {
    const char *name;
    uint32_t lanes;
    uint32_t sites;
    uint32_t sites_a_lane;
    enum shape shape;
    enum extra extra;
    uint32_t ring_records; /* 0 for the default */
    const char *target;
} scenarios[] = {
    {"1,024 lanes", 1024, 8, 8, .target = "1/3 of the reference"},
    {"rings of 1,024 records", 1024, 8, 8, .ring_records = 1024},
    {"without the monitor", 1024, 8, 8, .extra = NO_MONITOR},
    {"with recording", 1024, 8, 8, .extra = RECORDING, .target = "1/9 of the reference"},
    {"and the thread that writes", 1024, 8, 8, .extra = WRITING},
    {"sites in any order", 1024, 8, 8, .shape = IN_ANY_ORDER},
    {"GT_BEGIN + GT_END", 1024, 8, 8, .shape = BEGIN_END},
    {"GT_SPAN_VALUE", 1024, 8, 8, .shape = WITH_VALUE},
    {"8 lanes", 8, 8, 8, .shape = CLOSED},
    {"16,384 lanes", 16384, 8, 8, .shape = CLOSED},
    {"10 sites", 1024, 10, 10, .shape = CLOSED},
    {"10,000 sites, 10 a lane", 1024, 10000, 10, .shape = CLOSED},
    {"1,024 lanes, each with 100 sites", 1024, 100, 100, .shape = CLOSED},
    {"8 lanes, each with 30 sites", 8, 30, 30, .shape = CLOSED},
    {"8 lanes, each with 100 sites", 8, 100, 100, .shape = CLOSED},
    {"8 lanes, each with 1,000 sites", 8, 1000, 1000, .shape = CLOSED},
    {"8 lanes, each with 10,000 sites", 8, 10000, 10000, .shape = CLOSED},
    {"10,000 sites each, in any order", 8, 10000, 10000, .shape = IN_ANY_ORDER},
    {"on 1,024 lanes, past the limit", 1024, 10000, 10000, .shape = IN_ANY_ORDER},
};

static uint64_t seed = 1;
static uint64_t spans_a_lane;
static volatile uint64_t checksum;

static uint32_t fill_records(void)
{
    return rig.rings.records / 16 * 15;
}

/* A lane's sites come round in order, each with its own length give or take a quarter. */
static void fill_lane(gt_lane *lane, uint32_t index, const struct scenario *scenario)
{
    enum shape shape = scenario->shape;
    for (unsigned span = 0; span < (shape < BEGIN_END ? fill_records() : fill_records() / 2);
         span++) {
        uint64_t turn =
            (shape == IN_ANY_ORDER ? random_below(&seed, UINT32_MAX) : spans_a_lane + span) %
            scenario->sites_a_lane;
        gt_u32 site = (gt_u32)(((uint64_t)index * scenario->sites_a_lane + turn) % scenario->sites);
        gt_time start = GT_NOW();
        if (shape == BEGIN_END)
            GT_BEGIN(*lane, site);

        uint64_t typical_ns = 200U << site % 8;
        simulation.now_ns += (int64_t)(typical_ns * 3 / 4 + random_below(&seed, typical_ns / 2));

        if (shape < BEGIN_END)
            GT_SPAN(*lane, site, start);
        else if (shape == BEGIN_END)
            GT_END(*lane, site);
        else
            GT_SPAN_VALUE(*lane, site, start, span / 8 % 32);
    }
}

static void only_read(struct piped_rig *piped)
{
    const uint64_t mask = rig.rings.records - 1;
    const uint64_t count = fill_records();
    uint64_t sum = 0;
    for (uint32_t lane = 0; lane < piped->lane_count; lane++) {
        uint64_t tail = rings_mailbox(&rig.rings, lane)->tail;
        const struct gt_record *ring = rig_slot(lane, 0);
        for (uint64_t position = tail; position < tail + count; position++) {
            const struct gt_record *slot = &ring[position & mask];
            sum += __atomic_load_n(&slot->first, __ATOMIC_RELAXED) ^
                   __atomic_load_n(&slot->second, __ATOMIC_RELAXED);
        }
    }
    checksum = sum;
}

static void drain(struct piped_rig *piped)
{
    rig.lanes->drain(rig.lanes, false);
    if (piped->trace)
        gtap_file_wait(piped->pipeline->recorder.file);
}

/* In millions of records a second. A round is long enough that spans which are held are added
 * within it, and the last of them at its end. */
static double time_round(struct piped_rig *piped, void (*take)(struct piped_rig *))
{
    const struct scenario *scenario = piped->data;
    clockid_t clock =
        scenario->extra == WRITING ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID;
    uint64_t records = 0;
    int64_t took_ns = 0;
    uint64_t least_records =
        MAX(LEAST_RECORDS_A_ROUND,
            MIN((uint64_t)scenario->lanes * scenario->sites_a_lane, STATISTICS_MAX_CELLS / 2) *
                LEAST_RECORDS_A_SITE);
    while (records < least_records) {
        records += (uint64_t)piped->lane_count * fill_records();
        for (uint32_t lane = 0; lane < piped->lane_count; lane++)
            fill_lane(&piped->lanes[lane], lane, scenario);
        spans_a_lane += fill_records();

        int64_t start_ns = clock_read_ns(clock);
        take(piped);
        if (take == drain && records >= least_records)
            statistics_settle(&piped->pipeline->statistics);
        took_ns += clock_read_ns(clock) - start_ns;

        rig_drain();
        if (piped->trace)
            gtap_file_wait(piped->pipeline->recorder.file);
    }

    if (take != drain)
        statistics_settle(&piped->pipeline->statistics);
    piped->written += records;
    return 1e3 * (double)records / (double)took_ns;
}

static void measure(struct piped_rig *piped)
{
    const struct scenario *scenario = piped->data;
    double read[ROUNDS];
    double drained[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        read[round] = time_round(piped, only_read);
        drained[round] = time_round(piped, drain);
    }

    struct mallinfo2 heap = mallinfo2();
    char path[100];
    snprintf(path, sizeof path, "Drain, %s", scenario->name);
    struct figure figure = {
        path,           quantile(drained, ROUNDS, 0.5), "million records a second",
        "only reading", quantile(read, ROUNDS, 0.5),    scenario->target};
    figures_add(figure);
    printf("  %-32s %10.0f %7.1f %6.1f to %-6.1f %6.2f %9.1f\n", scenario->name,
           figure.reference_figure, figure.figure, quantile(drained, ROUNDS, 0.25),
           quantile(drained, ROUNDS, 0.75), figure.figure / figure.reference_figure,
           (double)(heap.uordblks + heap.hblkhd) / (1 << 20));
}

/* An argument picks one row by its number, for profiling. */
int main(int argc, char **argv)
{
    const char *row = figures_open(argc, argv);
    printf("Drain with statistics, one CPU core, million records a second (median of %d)\n",
           ROUNDS);
    printf("  %-32s %10s %7s %16s %6s %9s\n", "", "only read", "drain", "quartiles   ", "ratio",
           "heap, MiB");

    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        const struct scenario *scenario = &scenarios[i];
        if (!row || strtoul(row, NULL, 10) == i + 1)
            piped_rig_run(&(struct piped_rig){
                .lane_count = scenario->lanes,
                .ring_records = scenario->ring_records,
                .monitor = scenario->extra == NO_MONITOR ? GT_OFF : GT_ON,
                .trace = scenario->extra >= RECORDING ? piped_rig_trace() : NULL,
                .work = measure,
                .data = scenario});
    }
    figures_close();
    return EXIT_SUCCESS;
}
