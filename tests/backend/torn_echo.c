/* Two writers may each overwrite half of an echo. No record is accepted until the clock fit has
 * started, so it must start even if such a torn echo is all that a kernel leaves. */
#include "support/rig.h"
#include "support/test.h"

enum { SPAN_NS = 1000 };

static struct gt_record *open_and_write(void)
{
    rig_open((struct rig_options){.pool = {1, 64, 0}, .ns_per_tick = 1});
    simulation.first_ticks = UINT64_C(1800000000000000000);
    simulation.now_ns += NS_PER_MS;

    gt_lane lane = gt_lane_open(rig.device, true);
    rig_span(&lane, 0, SPAN_NS);
    GT_CLOSE(lane);
    return &pool_control(&rig.pool)->echo;
}

TEST(halves_of_two_echoes_start_the_clock_with_a_true_bound)
{
    struct gt_record *echo = open_and_write();
    int64_t start_ns = simulation.now_ns - SPAN_NS;
    echo->second = gt_timer();

    simulation.now_ns += 5 * NS_PER_MS;
    rig_drain();
    assert_int_equal(rig.events.count, 1);
    assert_near(rig_event(0)->time_ns, start_ns, rig.clock_error_ns);
}

TEST(an_echo_whose_stamp_is_still_on_its_way_is_waited_for)
{
    struct gt_record *echo = open_and_write();
    gt_u64 stamp = echo->second;
    echo->second = 0;
    rig_drain();

    echo->second = stamp;
    assert_int_equal(gt_snapshot_device(rig_snapshot(), 0)->clock_resets, 0);
    assert_int_equal(rig.events.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(halves_of_two_echoes_start_the_clock_with_a_true_bound,
                                  close_rig),
        cmocka_unit_test_teardown(an_echo_whose_stamp_is_still_on_its_way_is_waited_for, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
