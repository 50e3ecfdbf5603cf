/* How fast one core drains rings into statistics, beside a loop that only reads the same rings.
 *
 * The real writer fills every ring, on a simulated timer and with each lane on an SM; then the
 * same thread either reads the rings or drains them, and only that is timed. */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "support/rig.h"

enum { SITES = 8, SMS = 132, RING_RECORDS = 1024, FILL_RECORDS = 960, ROUNDS = 21 };

enum shape { CLOSED, BEGIN_END, WITH_VALUE };

static const struct scenario {
    const char *name;
    enum shape shape;
    uint32_t lanes;
} scenarios[] = {
    {"GT_SPAN", CLOSED, 1024},
    {"GT_SPAN", CLOSED, 8},
    {"GT_BEGIN + GT_END", BEGIN_END, 1024},
    {"GT_SPAN_VALUE", WITH_VALUE, 1024},
};

static uint64_t seed = 1;
static volatile uint64_t checksum;

/* Sites come round in order, each with its own length give or take a quarter. */
static void fill_lane(gt_lane *lane, enum shape shape)
{
    for (unsigned span = 0; span < (shape == CLOSED ? FILL_RECORDS : FILL_RECORDS / 2); span++) {
        unsigned site = span % SITES;
        gt_time start = GT_NOW();
        if (shape == BEGIN_END)
            GT_BEGIN(*lane, site);

        uint64_t typical_ns = 200U << site;
        simulation.now_ns += (int64_t)(typical_ns * 3 / 4 + random_below(&seed, typical_ns / 2));

        if (shape == CLOSED)
            GT_SPAN(*lane, site, start);
        else if (shape == BEGIN_END)
            GT_END(*lane, site);
        else
            GT_SPAN_VALUE(*lane, site, start, span / SITES % 32);
    }
}

static void only_read(void)
{
    uint64_t sum = 0;
    for (uint32_t lane = 0; lane < rig.rings.lanes; lane++) {
        uint64_t tail = rings_mailbox(&rig.rings, lane)->tail;
        const struct gt_record *ring = rig_slot(lane, 0);
        for (uint64_t position = tail; position < tail + FILL_RECORDS; position++) {
            const struct gt_record *slot = &ring[position % RING_RECORDS];
            sum += __atomic_load_n(&slot->first, __ATOMIC_RELAXED) ^
                   __atomic_load_n(&slot->second, __ATOMIC_RELAXED);
        }
    }
    checksum = sum;
}

static void drain(void)
{
    rig.lanes->drain(rig.lanes, false);
}

/* In millions of records a second. */
static double time_once(gt_lane *lanes, const struct scenario *scenario, void (*take)(void))
{
    for (uint32_t lane = 0; lane < scenario->lanes; lane++)
        fill_lane(&lanes[lane], scenario->shape);

    int64_t start_ns = clock_now_ns();
    take();
    int64_t took_ns = clock_now_ns() - start_ns;

    rig_drain();
    return 1e3 * scenario->lanes * FILL_RECORDS / (double)took_ns;
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static bool run(const struct scenario *scenario)
{
    rig_open((struct rig_options){
        .rings = {scenario->lanes, RING_RECORDS, 0}, .ns_per_tick = 1, .keeps_no_events = true});
    static gt_lane lanes[1024];
    simulation.blocks = scenario->lanes;
    for (simulation.block = 0; simulation.block < scenario->lanes; simulation.block++) {
        simulation.sm_number = (uint32_t)simulation.block % SMS + 1;
        lanes[simulation.block] = gt_lane_open(rig.device, true);
    }
    rig_drain();

    double floor[ROUNDS];
    double drained[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        floor[round] = time_once(lanes, scenario, only_read);
        drained[round] = time_once(lanes, scenario, drain);
    }
    qsort(floor, ROUNDS, sizeof floor[0], ascending);
    qsort(drained, ROUNDS, sizeof drained[0], ascending);

    printf("  %-18s %6u %10.0f %10.1f %6.1f to %-6.1f %6.2f\n", scenario->name, scenario->lanes,
           floor[ROUNDS / 2], drained[ROUNDS / 2], drained[ROUNDS / 4], drained[3 * ROUNDS / 4],
           drained[ROUNDS / 2] / floor[ROUNDS / 2]);

    uint64_t written = UINT64_C(2) * ROUNDS * scenario->lanes * FILL_RECORDS;
    bool all_taken = rig_tally(TALLY_DELIVERED) == written;
    rig_close();
    return all_taken;
}

/* An argument picks one row by its number, for profiling. */
int main(int argc, char **argv)
{
    printf("Drain with statistics, one CPU core, million records a second (median of %d)\n",
           ROUNDS);
    printf("  %-18s %6s %10s %10s %16s %6s\n", "", "lanes", "only read", "drain", "quartiles   ",
           "ratio");

    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        if (argc > 1 && strtoul(argv[1], NULL, 10) != i + 1)
            continue;
        if (!run(&scenarios[i])) {
            say("not every record was delivered, so the figure is void");
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
