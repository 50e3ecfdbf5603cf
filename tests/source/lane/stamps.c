/* Timestamps that have wrapped, or that show a jump of the clock before any echo does. */
#include "support/rig.h"
#include "support/test.h"

enum { STAGE, ACROSS, WHOLE };

static const int64_t DAY_NS = 86400 * NS_PER_S;

static gt_lane open_rig(double ns_per_tick)
{
    rig_open((struct rig_options){.pool = {2, 1 << 14, 0}, .ns_per_tick = ns_per_tick});
    gt_lane lane = gt_lane_open(rig.device, true);
    rig_drain();
    return lane;
}

static void pass_days(int days)
{
    for (; days > 0; days--) {
        simulation.now_ns += DAY_NS;
        rig_drain();
    }
}

static void cycle_span(gt_lane *lane, int64_t ns)
{
    gt_cycles start = GT_CYCLES();
    simulation.now_ns += ns;
    GT_CYCLE_SPAN(*lane, STAGE, start);
    rig_drain();
}

static uint64_t count_of(const char *site)
{
    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), site);
    return row ? row->count : 0;
}

TEST(a_closed_span_that_has_wrapped_is_counted_and_gets_no_duration)
{
    gt_lane lane = open_rig(0);
    cycle_span(&lane, NS_PER_S);
    gt_time start = GT_NOW();
    gt_cycles cycles = GT_CYCLES();
    gt_accumulator sum = GT_ACCUMULATOR();
    GT_BEGIN(lane, ACROSS);
    pass_days(110);

    GT_ACCUMULATE(sum, start);
    GT_SPAN_ACCUMULATED(lane, STAGE, sum);
    GT_SPAN(lane, WHOLE, start);
    GT_CYCLE_SPAN(lane, WHOLE + 1, cycles);
    GT_END(lane, ACROSS);
    rig_drain();
    assert_int_equal(rig_counter(COUNTER_INVALID), 3);
    assert_int_equal(rig.events.count, 2);
    assert_int_equal(rig_event(1)->duration_ns, 110 * DAY_NS);
}

/* The host unwraps such a timer's stamps to negative numbers. */
TEST(a_wrapped_span_is_found_whatever_the_timer_started_at)
{
    rig_open((struct rig_options){.pool = {2, 1 << 14, 0}, .ns_per_tick = 1});
    simulation.first_ticks = GT_PAYLOAD_MASK / 4 * 3;
    gt_lane lane = gt_lane_open(rig.device, true);
    gt_time start = GT_NOW();
    rig_drain();
    pass_days(110);

    GT_SPAN(lane, STAGE, start);
    assert_int_equal(count_of("site 0"), 0);
    assert_int_equal(rig_counter(COUNTER_INVALID), 1);
}

TEST(the_rate_of_cycles_is_not_measured_across_their_wrap)
{
    gt_lane lane = open_rig(0);
    for (int round = 0; round < 2; round++) {
        pass_days(60);
        cycle_span(&lane, 2 * NS_PER_MS);
        cycle_span(&lane, 2 * NS_PER_MS);
    }

    assert_int_equal(count_of("site 0"), 3);
    assert_int_equal(gt_snapshot_find(rig.snapshot, "site 0")->total_ns, 6 * NS_PER_MS);
    assert_int_equal(rig_counter(COUNTER_INVALID), 1);
}

TEST(a_lane_that_is_open_for_a_year_keeps_its_other_spans)
{
    gt_lane lane = open_rig(0);
    for (int month = 0; month < 12; month++) {
        gt_time start = GT_NOW();
        pass_days(30);
        GT_SPAN(lane, WHOLE, start);
        rig_span(&lane, STAGE, 10 * NS_PER_S);
        rig_span(&lane, WHOLE + 1 + (gt_u32)month, NS_PER_S);
    }

    assert_int_equal(count_of("site 2"), 12);
    assert_int_equal(rig.events.count, 36);
    assert_int_equal(rig_counter(COUNTER_INVALID), 0);
}

TEST(records_that_wait_for_a_whole_wrap_do_not_pass_for_new_ones)
{
    gt_lane lane = open_rig(0);
    pass_days(10);
    rig_span(&lane, ACROSS, 1000);
    simulation.now_ns += 110 * DAY_NS;
    rig_drain();

    rig_span(&lane, STAGE, 1000);
    lanes_finish(rig.lanes);
    assert_int_equal(count_of("site 1"), 0);
    assert_int_equal(count_of("site 0"), 1);
    assert_int_equal(rig_counter(COUNTER_INVALID), 1);
}

/* Writes too little for a refill, and so sends no echo. */
static void write_slowly(gt_lane *lane, int spans)
{
    for (; spans > 0; spans--) {
        rig_span(lane, STAGE, 2 * NS_PER_MS);
        rig_drain();
    }
}

TEST(a_slow_writers_records_show_a_jump)
{
    const int64_t jumps_ns[] = {500 * NS_PER_MS, 20 * NS_PER_MS, -20 * NS_PER_MS};
    for (size_t i = 0; i < COUNT_OF(jumps_ns); i++) {
        gt_lane lane = open_rig(1);
        write_slowly(&lane, 20);
        gt_time start = GT_NOW();
        GT_BEGIN(lane, ACROSS);
        write_slowly(&lane, 20);

        simulation.first_ticks += (uint64_t)jumps_ns[i];
        write_slowly(&lane, 20);
        assert_near(rig_event(rig.events.count - 1)->time_ns, simulation.now_ns - 2 * NS_PER_MS,
                    rig.clock_error_ns);
        assert_in_range(rig.clock_error_ns, 1, 4 * NS_PER_MS);

        GT_END(lane, ACROSS);
        GT_SPAN(lane, WHOLE, start);
        assert_int_equal(count_of("site 1") + count_of("site 2"), 0);
        assert_int_equal(count_of("site 0") + rig_counter(COUNTER_INVALID), 61);
        assert_int_equal(gt_snapshot_device(rig.snapshot, 0)->clock_resets, 1);
        assert_int_equal(rig_counter(COUNTER_REFILLS), 0);
        rig_close();
    }
}

TEST(records_from_far_back_are_counted_and_leave_the_clock_alone)
{
    gt_lane lane = open_rig(1);
    pass_days(1);
    write_slowly(&lane, 5);
    simulation.first_ticks -= (uint64_t)(60 * NS_PER_S);
    write_slowly(&lane, 5);

    assert_int_equal(count_of("site 0"), 5);
    assert_int_equal(rig_counter(COUNTER_INVALID), 5);
    assert_int_equal(gt_snapshot_device(rig.snapshot, 0)->clock_resets, 0);
}

TEST(records_from_far_ahead_leave_no_span_open_and_are_counted_at_the_end)
{
    gt_lane lane = open_rig(1);
    GT_BEGIN(lane, ACROSS);
    assert_non_null(gt_snapshot_open(rig_snapshot(), 0));

    simulation.first_ticks += (uint64_t)(60 * NS_PER_S);
    GT_END(lane, ACROSS);
    assert_null(gt_snapshot_open(rig_snapshot(), 0));

    GT_CLOSE(lane);
    lanes_finish(rig.lanes);
    assert_int_equal(rig.events.count, 0);
    assert_int_equal(rig_counter(COUNTER_WIPED_CHUNKS), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_closed_span_that_has_wrapped_is_counted_and_gets_no_duration,
                                  close_rig),
        cmocka_unit_test_teardown(a_wrapped_span_is_found_whatever_the_timer_started_at, close_rig),
        cmocka_unit_test_teardown(the_rate_of_cycles_is_not_measured_across_their_wrap, close_rig),
        cmocka_unit_test_teardown(a_lane_that_is_open_for_a_year_keeps_its_other_spans, close_rig),
        cmocka_unit_test_teardown(records_that_wait_for_a_whole_wrap_do_not_pass_for_new_ones,
                                  close_rig),
        cmocka_unit_test_teardown(a_slow_writers_records_show_a_jump, close_rig),
        cmocka_unit_test_teardown(
            records_from_far_ahead_leave_no_span_open_and_are_counted_at_the_end, close_rig),
        cmocka_unit_test_teardown(records_from_far_back_are_counted_and_leave_the_clock_alone,
                                  close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
