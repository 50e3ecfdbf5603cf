/* A drifting device clock, through the real writer and decoder: mapped times stay in their bound.
 */
#include "base/random.h"
#include "support/rig.h"
#include "support/test.h"

static uint64_t seed = 1;

/* The host looks every 2 to 4 us. Returns the worst bound given in the second half. */
static int64_t run_busy(gt_lane *lane, int spans)
{
    int64_t worst_ns = 0;
    for (int i = 0; i < spans; i++) {
        int64_t start_ns = simulation.now_ns;
        rig_span(lane, 0, 1000);
        simulation.now_ns += 1000 + (int64_t)random_below(&seed, 2000);

        rig.events.count = 0;
        rig_drain();
        assert_int_equal(rig.events.count, 1);
        assert_near(rig_event(0)->time_ns, start_ns, rig.clock_error_ns);
        worst_ns = i > spans / 2 ? MAX(worst_ns, rig.clock_error_ns) : 0;
    }
    return worst_ns;
}

static gt_lane open_rig(double ns_per_tick, double drift, uint64_t step_ticks)
{
    rig_open((struct rig_options){.pool = {1, 64, 0}, .ns_per_tick = ns_per_tick});
    simulation.first_ticks = UINT64_C(1800000000000000000);
    simulation.ticks_per_ns *= 1 + drift;
    simulation.step_ticks = step_ticks;
    return gt_lane_open(rig.device, true);
}

TEST(bound_holds_through_drift_and_idle_stretches)
{
    const struct {
        double ns_per_tick;
        double drift;
        uint64_t step_ticks;
    } clocks[] = {{1, 100e-6, 32}, {1, -100e-6, 1024}, {10, 400e-6, 1}};

    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        gt_lane lane = open_rig(clocks[i].ns_per_tick, clocks[i].drift, clocks[i].step_ticks);
        for (int stretch = 0; stretch < 30; stretch++) {
            assert_in_range(run_busy(&lane, 400), 1, 5000);
            simulation.now_ns += (int64_t)random_below(&seed, 20 * NS_PER_S);
        }
        assert_int_equal(gt_snapshot_device(rig_snapshot(), 0)->clock_resets, 0);
        rig_close();
    }
}

TEST(bound_grows_without_echoes)
{
    gt_lane lane = open_rig(1, 100e-6, 1);
    run_busy(&lane, 400);
    int64_t busy_ns = gt_snapshot_device(rig_snapshot(), 0)->clock_error_ns;

    simulation.now_ns += NS_PER_S;
    assert_true(gt_snapshot_device(rig_snapshot(), 0)->clock_error_ns > busy_ns + 100 * NS_PER_US);
}

TEST(fitted_rate_corrects_long_spans)
{
    gt_lane lane = open_rig(1, 100e-6, 1);
    for (int second = 0; second < 4; second++) {
        run_busy(&lane, 400);
        simulation.now_ns += NS_PER_S;
    }

    rig.events.count = 0;
    rig_span(&lane, 0, 5 * NS_PER_S);
    rig_drain();
    assert_near(rig_event(0)->duration_ns, 5 * NS_PER_S, 25 * NS_PER_US); /* unfitted, 500 us off */
}

TEST(a_jump_of_the_device_clock_is_reported_and_recovered_from)
{
    const int64_t jumps_ns[] = {3600 * NS_PER_S, -3600 * NS_PER_S};
    for (size_t i = 0; i < COUNT_OF(jumps_ns); i++) {
        gt_lane lane = open_rig(1, 0, 1);
        run_busy(&lane, 400);

        simulation.first_ticks += (uint64_t)jumps_ns[i];
        for (int span = 0; span < 1000; span++) {
            rig_span(&lane, 0, 1000);
            rig_drain();
        }

        assert_in_range(run_busy(&lane, 400), 1, 5000);
        assert_int_equal(gt_snapshot_device(rig_snapshot(), 0)->clock_resets, 1);
        rig_close();
    }
}

TEST(a_span_across_a_jump_is_counted_and_gets_no_duration)
{
    const int64_t jumps_ns[] = {600 * NS_PER_S, 5 * NS_PER_MS, -5 * NS_PER_MS, -600 * NS_PER_S};
    for (size_t i = 0; i < COUNT_OF(jumps_ns); i++) {
        gt_lane lane = open_rig(1, 0, 1);
        run_busy(&lane, 400);
        gt_time start = GT_NOW();
        GT_BEGIN(lane, 1);
        rig_drain();

        simulation.first_ticks += (uint64_t)jumps_ns[i];
        for (int span = 0; span < 20000; span++) {
            rig_span(&lane, 0, 1000);
            rig_drain();
        }

        uint64_t invalid = rig_counter(COUNTER_INVALID);
        GT_END(lane, 1);
        GT_SPAN(lane, 2, start);
        assert_null(gt_snapshot_find(rig_snapshot(), "site 1"));
        assert_null(gt_snapshot_find(rig.snapshot, "site 2"));
        assert_int_equal(gt_snapshot_find(rig.snapshot, "site 0")->max_ns, 1000);
        assert_int_equal(rig_counter(COUNTER_INVALID), invalid + 1);
        assert_int_equal(rig_counter(COUNTER_UNPAIRED), 2);
        assert_int_equal(gt_snapshot_find(rig.snapshot, "site 0")->count + invalid, 20400);
        rig_close();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(bound_holds_through_drift_and_idle_stretches, close_rig),
        cmocka_unit_test_teardown(bound_grows_without_echoes, close_rig),
        cmocka_unit_test_teardown(fitted_rate_corrects_long_spans, close_rig),
        cmocka_unit_test_teardown(a_jump_of_the_device_clock_is_reported_and_recovered_from,
                                  close_rig),
        cmocka_unit_test_teardown(a_span_across_a_jump_is_counted_and_gets_no_duration, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
