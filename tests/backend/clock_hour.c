/* An hour of a drifting device clock, with the poller's own pace and a slow bus between the two. */
#include "base/random.h"
#include "source/poller.h"
#include "support/rig.h"
#include "support/test.h"

enum { MAX_LANES = 16, STRETCHES = 12 };

static const int64_t HOUR_NS = 3600 * NS_PER_S;
static const int64_t SETTLING_NS = 250 * NS_PER_MS;
static const int64_t BUSY_NS = 2 * NS_PER_S;
static const int64_t TARGET_NS = 5 * NS_PER_US;

/* A store takes this long to arrive, and a load this long to come back with the beacon. */
static const int64_t BUS_NS = NS_PER_US;
/* Linux lets a sleep run 50 us over, and waking takes a little more. */
static const int64_t OVERSLEEP_NS = 50 * NS_PER_US;
static const int64_t WAKING_NS = 10 * NS_PER_US;

struct clock_case {
    double ns_per_tick;
    uint64_t step_ticks;
    double drift;
    uint32_t lanes;
    int64_t period_ns;
};

static struct world {
    uint64_t seed;
    uint32_t lane_count;
    int64_t period_ns; /* of each lane's spans, on average */
    gt_lane lanes[MAX_LANES];
    int64_t due_ns[MAX_LANES];
    struct vector true_ns[MAX_LANES]; /* of the spans written since the last round */

    int64_t sleep_ns;
    int64_t next_tick_ns;
    int64_t awake_ns;

    struct sink checker;
    int64_t worst_bound_ns;
    uint64_t checked;
} world;

static void check_events(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    struct vector *truth = &world.true_ns[catalog_track(&rig.catalog, batch->track)->number];
    size_t taken = 0;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++)
        if (event->kind == EVENT_SPAN)
            assert_near(event->time_ns - *vector_at(truth, int64_t, taken++), 0,
                        batch->clock_error_ns);

    truth->count -= taken;
    memmove(truth->items, vector_at(truth, int64_t, taken), truth->count * sizeof(int64_t));
    world.checked += taken;
    world.worst_bound_ns = MAX(world.worst_bound_ns, batch->clock_error_ns);
}

static int64_t up_to(int64_t ns)
{
    return (int64_t)random_below(&world.seed, (uint64_t)ns);
}

/* Whatever is stamped now reads a beacon that is BUS_NS old or more, and is seen BUS_NS later or
 * more. A spinning poller renews the beacon all the time, and so is at both limits. */
static void write_between(int64_t from_ns, int64_t to_ns)
{
    for (uint32_t lane = 0; lane < world.lane_count; lane++) {
        for (int64_t *due_ns = &world.due_ns[lane]; *due_ns < to_ns;
             *due_ns += world.period_ns / 2 + up_to(world.period_ns)) {
            simulation.now_ns = MAX(*due_ns, from_ns);
            *vector_push(&world.true_ns[lane], int64_t) = simulation.now_ns;
            rig_span(&world.lanes[lane], 0, 0);
        }
    }
}

static void run_for(int64_t length_ns, bool busy)
{
    for (int64_t end_ns = simulation.now_ns + length_ns; simulation.now_ns < end_ns;) {
        int64_t last_round_ns = simulation.now_ns;
        int64_t gap_ns = world.sleep_ns ? world.sleep_ns + OVERSLEEP_NS + up_to(WAKING_NS)
                                        : 2 * BUS_NS + up_to(BUS_NS);
        world.awake_ns += world.sleep_ns ? 0 : gap_ns;
        if (busy)
            write_between(last_round_ns + BUS_NS, last_round_ns + gap_ns - BUS_NS);

        simulation.now_ns = last_round_ns + gap_ns;
        bool ticks = busy && simulation.now_ns >= world.next_tick_ns;
        if (ticks)
            world.next_tick_ns = simulation.now_ns + POLLER_TICK_NS;
        world.sleep_ns = poller_next_sleep_ns(world.sleep_ns, rig.lanes->drain(rig.lanes, ticks));
    }
}

static void open_world(struct clock_case clock)
{
    world = (struct world){.seed = 1,
                           .lane_count = clock.lanes,
                           .period_ns = clock.period_ns,
                           .checker.events = check_events};
    rig_open((struct rig_options){.pool = {clock.lanes, 16384, 0},
                                  .ns_per_tick = clock.ns_per_tick,
                                  .keeps_no_events = true});
    rig.statistics.sink.next = &world.checker;
    simulation.ticks_per_ns *= 1 + clock.drift;
    simulation.step_ticks = clock.step_ticks;

    /* The stamps' 53 bits wrap within the hour. */
    simulation.first_ticks = GT_PAYLOAD_MASK - (uint64_t)(2000e9 / clock.ns_per_tick);

    /* The kernel starts while the poller sleeps. */
    simulation.now_ns += 700 * NS_PER_US;
    for (uint32_t lane = 0; lane < clock.lanes; lane++)
        world.lanes[lane] = gt_lane_open(rig.device, true);
    simulation.now_ns += 300 * NS_PER_US;

    /* Time stands still while a writer measures the timer's step, so the test says what it would
     * find. */
    pool_control(&rig.pool)->timer_step = GT_SEAL(clock.step_ticks);
}

static int close_world(void **state)
{
    for (uint32_t lane = 0; lane < MAX_LANES; lane++)
        vector_free(&world.true_ns[lane]);
    return close_rig(state);
}

static void run_busy(int64_t length_ns)
{
    for (uint32_t lane = 0; lane < world.lane_count; lane++)
        world.due_ns[lane] = simulation.now_ns + up_to(world.period_ns);
    world.worst_bound_ns = 0;
    run_for(length_ns, true);
}

/* As when the GPU warms up. */
static void change_rate(double change)
{
    uint64_t step_ticks = simulation.step_ticks;
    simulation.step_ticks = 1;
    uint64_t before = gt_timer();
    simulation.ticks_per_ns *= 1 + change;
    simulation.first_ticks += before - gt_timer();
    simulation.step_ticks = step_ticks;
}

/* A few spans in an idle stretch bring no echo, so their bound is the one that has been growing. */
static void run_idle(int64_t length_ns)
{
    for (int part = 0; part < 10; part++) {
        run_for(length_ns / 10, false);
        run_busy(2 * world.period_ns);
    }
}

static void run_an_hour(struct clock_case clock)
{
    open_world(clock);
    int64_t worst_ns = 0;
    int64_t busy_ns = 0;
    for (int stretch = 0; stretch < MAX(STRETCHES / LOAD_DIVISOR, 1); stretch++) {
        run_busy(SETTLING_NS);
        run_busy(BUSY_NS);
        worst_ns = MAX(worst_ns, world.worst_bound_ns);
        busy_ns += SETTLING_NS + BUSY_NS;

        change_rate(stretch % 2 ? 3e-6 : -3e-6);
        run_idle(HOUR_NS / STRETCHES - SETTLING_NS - BUSY_NS);
    }

    print_message("%u lanes, a span in %d us, ticks of %d ns: bound %.1f us, awake %.1f%%\n",
                  clock.lanes, (int)(clock.period_ns / NS_PER_US),
                  (int)((double)clock.step_ticks * clock.ns_per_tick), (double)worst_ns / 1e3,
                  100.0 * (double)world.awake_ns / (double)busy_ns);
    assert_in_range(worst_ns, 1, TARGET_NS - 1);
    assert_true(world.awake_ns < busy_ns / 20);
    assert_true(world.checked >= (uint64_t)(busy_ns / clock.period_ns) * clock.lanes * 99 / 100);
    assert_int_equal(gt_snapshot_device(rig_snapshot(), 0)->clock_resets, 0);
    close_world(NULL);
}

TEST(the_bound_holds_throughout_and_is_tight_while_lanes_are_busy)
{
    static const struct clock_case clocks[] = {
        {.ns_per_tick = 1, .step_ticks = 32, .drift = 100e-6, .lanes = 8, .period_ns = 20000},
        {.ns_per_tick = 1, .step_ticks = 1000, .drift = -100e-6, .lanes = 1, .period_ns = 5000},
        {.ns_per_tick = 1, .step_ticks = 1000, .drift = 100e-6, .lanes = 1, .period_ns = 50000},
        {.ns_per_tick = 10, .step_ticks = 1, .drift = -100e-6, .lanes = 16, .period_ns = 50000},
    };
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        run_an_hour(clocks[i]);
}

/* Returns the worst bound of the spans in the lane's next two windows. */
static int64_t run_two_windows(void)
{
    run_busy(2 * (int64_t)rig.pool.chunk_records * world.period_ns);
    return world.worst_bound_ns;
}

TEST(after_a_launch_or_idling_the_bound_is_no_looser_than_the_manual_says)
{
    open_world((struct clock_case){
        .ns_per_tick = 1, .step_ticks = 32, .drift = 100e-6, .lanes = 1, .period_ns = 50000});
    assert_in_range(run_two_windows(), TARGET_NS, 550 * NS_PER_US);
    run_busy(SETTLING_NS);

    for (int64_t seconds = 1; seconds <= 100; seconds *= 10) {
        run_busy(BUSY_NS);
        assert_in_range(world.worst_bound_ns, 1, TARGET_NS - 1);
        run_for(seconds * NS_PER_S, false);
        assert_in_range(run_two_windows(), TARGET_NS, TARGET_NS + seconds * 15 * NS_PER_US);
    }
}

/* A timer this coarse keeps the bound loose whatever the poller does. */
TEST(a_bound_that_cannot_be_tightened_keeps_the_poller_awake_only_a_little)
{
    open_world(
        (struct clock_case){.ns_per_tick = 1, .step_ticks = 8000, .lanes = 16, .period_ns = 5000});
    run_busy(NS_PER_S / 2);
    assert_in_range(world.awake_ns, 1, NS_PER_S / 2 / 19);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_bound_holds_throughout_and_is_tight_while_lanes_are_busy,
                                  close_world),
        cmocka_unit_test_teardown(
            after_a_launch_or_idling_the_bound_is_no_looser_than_the_manual_says, close_world),
        cmocka_unit_test_teardown(
            a_bound_that_cannot_be_tightened_keeps_the_poller_awake_only_a_little, close_world),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
