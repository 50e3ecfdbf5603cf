/* How fast one core drains a pool, beside a loop that only reads as many of its records; and how
 * much faster two cores do.
 *
 * The real writer fills the pool, on a simulated timer; then the same thread either reads it or
 * drains it, and only that is timed. One core is timed in CPU time, and two by the wall clock. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "figures.h"
#include "piped_rig.h"

enum { ROUNDS = 11, LEAST_RECORDS_A_ROUND = 1 << 19, LEAST_RECORDS_A_SITE = 192 };

/* A fraction of a second's drain. Merging the threads' statistics is timed once in each round, and
 * the monitor asks for that once a second. */
enum { SHARED_RECORDS_A_ROUND = 1 << 25 };

/* Lanes take turns at writing so many records, so their chunks lie mixed in the pool. */
enum { BURST_RECORDS = 64 };

/* In a nested shape, every fourth span holds the three before it. */
enum shape { CLOSED, IN_ANY_ORDER, NESTED, BEGIN_END, NESTED_BEGIN_END, WITH_VALUE };
enum extra { MONITOR, NO_MONITOR, TWO_THREADS, RECORDING, WRITING };

static const struct scenario {
    const char *name;
    uint32_t lanes;
    uint32_t sites;
    uint32_t sites_a_lane;
    enum shape shape;
    enum extra extra;
    uint32_t lane_records; /* 0 for the default */
    const char *target;
} scenarios[] = {
    {"1,024 lanes", 1024, 8, 8, .target = "0.35 of the reference"},
    {"lane_records of 1,024", 1024, 8, 8, .lane_records = 1024},
    {"without the monitor", 1024, 8, 8, .extra = NO_MONITOR},
    {"with recording", 1024, 8, 8, .extra = RECORDING, .target = "1/9 of the reference"},
    {"and the thread that writes", 1024, 8, 8, .extra = WRITING},
    {"sites in any order", 1024, 8, 8, .shape = IN_ANY_ORDER},
    {"nested spans", 1024, 8, 8, .shape = NESTED, .target = "0.2 of the reference"},
    {"GT_BEGIN + GT_END", 1024, 8, 8, .shape = BEGIN_END, .target = "0.2 of the reference"},
    {"nested GT_BEGIN + GT_END", 1024, 8, 8, .shape = NESTED_BEGIN_END},
    {"GT_SPAN_VALUE", 1024, 8, 8, .shape = WITH_VALUE, .target = "0.2 of the reference"},
    {"two threads, against one", 1024, 8, 8, .extra = TWO_THREADS,
     .target = "1.6 times the reference"},
    {"the same with GT_SPAN_VALUE", 1024, 8, 8, .shape = WITH_VALUE, .extra = TWO_THREADS},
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
static uint64_t bursts; /* of each lane, so far */
static volatile uint64_t checksum;

/* Of each lane: nearly all that the host grants at once. */
static uint32_t fill_records(void)
{
    const struct pool *pool = &rig.pool;
    uint64_t granted = (uint64_t)(pool->queue_chunks - pool->lanes) * pool_window_records(pool);
    return (uint32_t)(granted / pool->lanes / 16 * 15 / BURST_RECORDS * BURST_RECORDS);
}

/* Each site has its own length, give or take a quarter. */
static void work_on(gt_u32 site)
{
    uint64_t typical_ns = 200U << site % 8;
    simulation.now_ns += (int64_t)(typical_ns * 3 / 4 + random_below(&seed, typical_ns / 2));
}

/* A lane's sites come round in order. */
static void write_burst(gt_lane *lane, uint32_t index, const struct scenario *scenario)
{
    enum shape shape = scenario->shape;
    bool begins = shape == BEGIN_END || shape == NESTED_BEGIN_END;
    bool nests = shape == NESTED || shape == NESTED_BEGIN_END;
    gt_time outer_start = 0;

    unsigned spans = shape < BEGIN_END ? BURST_RECORDS : BURST_RECORDS / 2;
    for (uint64_t span = bursts * spans; span < (bursts + 1) * spans; span++) {
        uint64_t turn = (shape == IN_ANY_ORDER ? random_below(&seed, UINT32_MAX) : span) %
                        scenario->sites_a_lane;
        gt_u32 site = (gt_u32)(((uint64_t)index * scenario->sites_a_lane + turn) % scenario->sites);
        bool is_outer = nests && span % 4 == 3;
        if (span % 4 == 0)
            outer_start = GT_NOW();
        if (span % 4 == 0 && shape == NESTED_BEGIN_END)
            GT_BEGIN(*lane, site + 3);

        gt_time start = is_outer ? outer_start : GT_NOW();
        if (begins && !is_outer)
            GT_BEGIN(*lane, site);
        work_on(site);

        if (begins)
            GT_END(*lane, site);
        else if (shape == WITH_VALUE)
            GT_SPAN_VALUE(*lane, site, start, span / 8 % 32);
        else
            GT_SPAN(*lane, site, start);
    }
}

/* The lanes run side by side, so each burst begins at the same time as the others'. */
static void fill_pool(struct piped_rig *piped)
{
    for (uint32_t done = 0; done < fill_records(); done += BURST_RECORDS, bursts++) {
        int64_t start_ns = simulation.now_ns;
        int64_t end_ns = start_ns;
        for (uint32_t lane = 0; lane < piped->lane_count; lane++) {
            simulation.now_ns = start_ns;
            write_burst(&piped->lanes[lane], lane, piped->data);
            end_ns = MAX(end_ns, simulation.now_ns);
        }
        simulation.now_ns = end_ns;
    }
}

static void *stay_awake(void *is_filled)
{
    while (!__atomic_load_n((bool *)is_filled, __ATOMIC_RELAXED))
        continue;
    return NULL;
}

/* Under a lasting load neither polling thread sleeps for long. Here the second would sleep through
 * each fill, and a virtual machine gets an idle core back slowed, or shared with another. */
static void fill_pool_with_both_cores_awake(struct piped_rig *piped)
{
    static bool is_filled;
    pthread_t thread;
    is_filled = false;
    bool has_started = pthread_create(&thread, NULL, stay_awake, &is_filled) == 0;
    fill_pool(piped);
    __atomic_store_n(&is_filled, true, __ATOMIC_RELAXED);
    if (has_started)
        pthread_join(thread, NULL);
}

/* It reads straight through the memory, which no drain can. */
static void only_read(struct piped_rig *piped)
{
    const struct gt_record *first = pool_chunk(&rig.pool, 0);
    const struct gt_record *end = first + (uint64_t)piped->lane_count * fill_records();
    uint64_t sum = 0;
    for (const struct gt_record *slot = first; slot < end; slot++)
        sum += __atomic_load_n(&slot->first, __ATOMIC_RELAXED) ^
               __atomic_load_n(&slot->second, __ATOMIC_RELAXED);
    checksum = sum;
}

static bool is_drained(const struct piped_rig *piped)
{
    return piped->pipeline->statistics.counters[COUNTER_DELIVERED] == piped->written;
}

static void drain(struct piped_rig *piped)
{
    while (rig.lanes->drain(rig.lanes, false) != PRESSURE_IDLE && !is_drained(piped))
        continue;
    if (piped->trace)
        gtap_file_wait(piped->pipeline->recorder.file);
}

/* In millions of records a second. A round is long enough that spans which are deferred are added
 * within it, and the last of them at its end. */
static double time_round(struct piped_rig *piped, void (*take)(struct piped_rig *))
{
    const struct scenario *scenario = piped->data;
    clockid_t clock = scenario->extra == TWO_THREADS ? CLOCK_MONOTONIC
                      : scenario->extra == WRITING   ? CLOCK_PROCESS_CPUTIME_ID
                                                     : CLOCK_THREAD_CPUTIME_ID;
    uint64_t records = 0;
    int64_t took_ns = 0;
    uint64_t least_records =
        MAX(LEAST_RECORDS_A_ROUND,
            MIN((uint64_t)scenario->lanes * scenario->sites_a_lane, STATISTICS_MAX_CELLS / 2) *
                LEAST_RECORDS_A_SITE);
    if (scenario->extra == TWO_THREADS)
        least_records = SHARED_RECORDS_A_ROUND;
    while (records < least_records) {
        records += (uint64_t)piped->lane_count * fill_records();
        piped->written += (uint64_t)piped->lane_count * fill_records();
        if (scenario->extra == TWO_THREADS)
            fill_pool_with_both_cores_awake(piped);
        else
            fill_pool(piped);

        int64_t start_ns = clock_read_ns(clock);
        take(piped);
        if (take == drain && records >= least_records)
            statistics_flush(&piped->pipeline->statistics);
        took_ns += clock_read_ns(clock) - start_ns;

        rig_drain();
        if (piped->trace)
            gtap_file_wait(piped->pipeline->recorder.file);
    }

    if (take != drain)
        statistics_flush(&piped->pipeline->statistics);
    return 1e3 * (double)records / (double)took_ns;
}

static void measure(struct piped_rig *piped)
{
    const struct scenario *scenario = piped->data;
    bool is_shared = scenario->extra == TWO_THREADS;
    double read[ROUNDS];
    double drained[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        piped->pipeline->crew.max_threads = 1;
        read[round] = time_round(piped, is_shared ? drain : only_read);
        piped->pipeline->crew.max_threads = is_shared ? 2 : 1;
        drained[round] = time_round(piped, drain);
    }

    struct mallinfo2 heap = mallinfo2();
    char path[100];
    snprintf(path, sizeof path, "Drain, %s", scenario->name);
    struct figure figure = {path,
                            quantile(drained, ROUNDS, 0.5),
                            "million records a second",
                            is_shared ? "one thread" : "only reading",
                            quantile(read, ROUNDS, 0.5),
                            scenario->target};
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
    printf("Drain with statistics, million records a second (median of %d)\n", ROUNDS);
    printf("  %-32s %10s %7s %16s %6s %9s\n", "", "reference", "drain", "quartiles   ", "ratio",
           "heap, MiB");

    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        const struct scenario *scenario = &scenarios[i];
        if (!row || strtoul(row, NULL, 10) == i + 1)
            piped_rig_run(&(struct piped_rig){
                .lane_count = scenario->lanes,
                .lane_records = scenario->lane_records,
                .monitor = scenario->extra == NO_MONITOR ? GT_OFF : GT_ON,
                .trace = scenario->extra >= RECORDING ? piped_rig_trace() : NULL,
                .work = measure,
                .data = scenario});
    }
    figures_close();
    return EXIT_SUCCESS;
}
