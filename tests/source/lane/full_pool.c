/* What a writer does when the pool is full or paused, and what the host makes of the gap. */
#include "support/rig.h"
#include "support/test.h"

enum { OUTER, INNER, RECORDS = 64 };

static gt_lane open_rig(int64_t wait_ns)
{
    rig_open((struct rig_options){.pool = {1, RECORDS, wait_ns}});
    return gt_lane_open(rig.device, true);
}

static void write_spans(gt_lane *lane, int count)
{
    for (int i = 0; i < count; i++)
        rig_span(lane, INNER, 10);
}

static void catch_up(void)
{
    rig_drain();
    simulation.now_ns += POOL_PERIOD_NS;
}

TEST(full_pool_drops_and_counts_before_the_lane_closes)
{
    gt_lane lane = open_rig(0);
    int64_t start_ns = simulation.now_ns;
    write_spans(&lane, 1000);
    rig_drain();

    assert_int_equal(simulation.now_ns - start_ns, 10000);
    assert_in_range(rig.events.count, RECORDS / 2, RECORDS);
    assert_int_equal(rig_counter(COUNTER_DELIVERED), rig.events.count);
    assert_int_equal(rig_counter(COUNTER_DROPPED), 1000 - rig.events.count);
}

TEST(a_writer_in_a_gap_asks_the_host_only_once_in_a_period)
{
    gt_lane lane = open_rig(0);
    write_spans(&lane, 100);
    rig_drain();
    size_t before = rig.events.count;

    write_spans(&lane, 10);
    catch_up();
    assert_int_equal(rig.events.count, before);

    write_spans(&lane, 10);
    rig_drain();
    assert_int_equal(rig.events.count, before + 10);
}

TEST(a_span_whose_end_was_dropped_is_not_called_open)
{
    gt_lane lane = open_rig(0);
    GT_BEGIN(lane, OUTER);
    write_spans(&lane, 100);
    GT_END(lane, OUTER);
    assert_null(gt_snapshot_open(rig_snapshot(), 0));

    catch_up();
    write_spans(&lane, 1);
    assert_null(gt_snapshot_open(rig_snapshot(), 0));
    assert_null(gt_snapshot_find(rig.snapshot, "site 0"));
}

TEST(a_span_around_a_gap_survives_it_without_taking_its_time)
{
    gt_lane lane = open_rig(0);
    GT_BEGIN(lane, OUTER);
    write_spans(&lane, 100);
    catch_up();
    write_spans(&lane, 1);
    assert_string_equal(gt_snapshot_open(rig_snapshot(), 0)->name, "site 0");

    GT_END(lane, OUTER);
    const struct gt_statistics *outer = gt_snapshot_find(rig_snapshot(), "site 0");
    assert_int_equal(outer->total_ns, 1010 + POOL_PERIOD_NS);

    /* Nothing was left out while the writer was idle, so that time counts as self time. */
    assert_int_equal(outer->self_ns, POOL_PERIOD_NS);
}

TEST(a_role_and_a_tag_set_in_a_gap_hold_after_it)
{
    gt_lane lane = open_rig(0);
    GT_TAG(lane, 1, 1);
    write_spans(&lane, 100);
    GT_TAG(lane, 2, 5);
    GT_ROLE(lane, 4);
    catch_up();
    write_spans(&lane, 1);

    assert_string_equal(gt_snapshot_row(rig_snapshot(), GT_BY_LANE, 1)->role, "role 4");
    assert_int_equal(rig_event(rig.events.count - 1)->id, 2);
    assert_int_equal(rig_event(rig.events.count - 1)->channel, 5);
}

TEST(a_claim_in_a_full_pool_is_announced_later)
{
    gt_lane lane = open_rig(0);
    write_spans(&lane, 100);
    GT_CLOSE(lane);

    lane = gt_lane_open_as(rig.device, true, "late");
    rig_span(&lane, OUTER, 1);
    catch_up();
    rig_span(&lane, OUTER, 2);

    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), "site 0");
    assert_string_equal(row->kernel, "late");
    assert_int_equal(row->total_ns, 2);
    assert_int_equal(rig_counter(COUNTER_DELIVERED) + rig_counter(COUNTER_DROPPED), 102);
}

TEST(claims_within_a_gap_leave_nothing_of_themselves_to_the_next)
{
    gt_lane lane = open_rig(0);
    GT_BEGIN(lane, OUTER);
    write_spans(&lane, 100);
    GT_CLOSE(lane);
    for (int claim = 0; claim < 50; claim++) {
        lane = gt_lane_open_as(rig.device, true, "lost");
        GT_ROLE(lane, 1);
        GT_TAG(lane, 9, 9);
        GT_BEGIN(lane, OUTER);
        GT_CLOSE(lane);
    }
    assert_null(gt_snapshot_open(rig_snapshot(), 0));

    catch_up();
    lane = gt_lane_open_as(rig.device, true, "next");
    GT_END(lane, OUTER);
    rig_span(&lane, OUTER, 3);

    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), "site 0");
    assert_string_equal(row->kernel, "next");
    assert_int_equal(row->total_ns, 3);
    assert_null(gt_snapshot_row(rig.snapshot, GT_BY_LANE, 1)->role);
    assert_int_equal(rig_event(rig.events.count - 1)->id, 0);
    assert_int_equal(rig_counter(COUNTER_DELIVERED) + rig_counter(COUNTER_DROPPED), 101 + 150 + 2);
}

TEST(waiting_loses_nothing_and_stays_out_of_the_spans)
{
    gt_lane lane = open_rig(NS_PER_S);
    simulation.on_nap = rig_drain;
    for (int i = 0; i < 500; i++) {
        write_spans(&lane, 1);
        GT_BEGIN(lane, INNER);
        simulation.now_ns += 10;
        GT_END(lane, INNER);
    }

    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), "site 1");
    assert_int_equal(row->count, 1000);
    assert_int_equal(row->max_ns, 10);
    assert_int_equal(rig_counter(COUNTER_DROPPED), 0);
    assert_true(rig_counter(COUNTER_WAITED_NS) >= 10 * (uint64_t)simulation.nap_ns);
}

TEST(a_dead_host_costs_one_timeout_until_it_grants_a_chunk)
{
    gt_lane lane = open_rig(NS_PER_S);
    int64_t start_ns = simulation.now_ns;
    write_spans(&lane, 100000);
    assert_int_equal(simulation.now_ns - start_ns, NS_PER_S + 1000000);

    catch_up();
    start_ns = simulation.now_ns;
    write_spans(&lane, 100000);
    assert_int_equal(simulation.now_ns - start_ns, NS_PER_S + 1000000);

    rig_drain();
    assert_int_equal(rig_counter(COUNTER_DELIVERED) + rig_counter(COUNTER_DROPPED), 200000);
    assert_int_equal(rig_counter(COUNTER_WAITED_NS), 2 * NS_PER_S);
}

TEST(a_wait_is_in_nanoseconds_whatever_the_timer_counts)
{
    rig_open((struct rig_options){.pool = {1, RECORDS, 50 * NS_PER_MS}, .ns_per_tick = 10});
    gt_lane lane = gt_lane_open(rig.device, true);
    int64_t before_ns = simulation.now_ns;
    for (int i = 0; i < 2 * RECORDS; i++)
        GT_MARK(lane, 0);

    assert_near(simulation.now_ns - before_ns, 50 * NS_PER_MS, simulation.nap_ns);
    rig_drain();
    assert_near(rig_counter(COUNTER_WAITED_NS), simulation.now_ns - before_ns, NS_PER_US);
}

static bool has_left_out_for_a_pause(uint32_t lane)
{
    return pool_mailbox(&rig.pool, lane)->counts[GT_COUNT_PAUSED] != 0;
}

TEST(a_pause_holds_on_the_host_at_once_and_ends_with_no_drop_and_no_wait)
{
    rig_open((struct rig_options){.pool = {1, 8192, NS_PER_S}});
    gt_lane lane = gt_lane_open(rig.device, true);
    write_spans(&lane, 3);
    catch_up();

    rig.lanes->pause(rig.lanes, true);
    write_spans(&lane, 5000);
    catch_up();
    assert_int_equal(rig.events.count, 3);
    assert_int_equal(rig_counter(COUNTER_PAUSED), 5000);
    assert_true(has_left_out_for_a_pause(0));

    rig.lanes->pause(rig.lanes, false);
    write_spans(&lane, 4);
    rig_drain();
    assert_int_equal(rig.events.count, 7);
    assert_int_equal(rig_counter(COUNTER_DROPPED) + rig_counter(COUNTER_WAITED_NS), 0);
}

/* Until the period ends, writers go by the grant that they have cached. */
TEST(from_the_next_period_on_a_pause_reaches_each_writer_within_1024_records)
{
    enum { LANES = 2 };
    for (int before = 0; before < 1100; before += 7) {
        rig_open((struct rig_options){.pool = {LANES, 16896, 0}, .keeps_no_events = true});
        assert_int_equal(rig.pool.chunk_records, 512);
        gt_lane lanes[LANES];
        for (int i = 0; i < LANES; i++) {
            lanes[i] = gt_lane_open(rig.device, true);
            write_spans(&lanes[i], before);
        }

        rig.lanes->pause(rig.lanes, true);
        simulation.now_ns += POOL_PERIOD_NS;
        for (uint32_t i = 0; i < LANES; i++) {
            write_spans(&lanes[i], 1024);
            assert_true(has_left_out_for_a_pause(i));
        }
        rig_close();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(full_pool_drops_and_counts_before_the_lane_closes, close_rig),
        cmocka_unit_test_teardown(a_writer_in_a_gap_asks_the_host_only_once_in_a_period, close_rig),
        cmocka_unit_test_teardown(a_span_whose_end_was_dropped_is_not_called_open, close_rig),
        cmocka_unit_test_teardown(a_span_around_a_gap_survives_it_without_taking_its_time,
                                  close_rig),
        cmocka_unit_test_teardown(a_role_and_a_tag_set_in_a_gap_hold_after_it, close_rig),
        cmocka_unit_test_teardown(a_claim_in_a_full_pool_is_announced_later, close_rig),
        cmocka_unit_test_teardown(claims_within_a_gap_leave_nothing_of_themselves_to_the_next,
                                  close_rig),
        cmocka_unit_test_teardown(waiting_loses_nothing_and_stays_out_of_the_spans, close_rig),
        cmocka_unit_test_teardown(a_dead_host_costs_one_timeout_until_it_grants_a_chunk, close_rig),
        cmocka_unit_test_teardown(a_wait_is_in_nanoseconds_whatever_the_timer_counts, close_rig),
        cmocka_unit_test_teardown(
            a_pause_holds_on_the_host_at_once_and_ends_with_no_drop_and_no_wait, close_rig),
        cmocka_unit_test_teardown(
            from_the_next_period_on_a_pause_reaches_each_writer_within_1024_records, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
