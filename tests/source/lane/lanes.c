/* Each kind of record, from the macro to the statistics, with known answers. */
#include "support/rig.h"
#include "support/test.h"

enum { LOAD, MMA, WAIT };

static const int64_t DAY_NS = 86400 * NS_PER_S;

static gt_lane open_rig(double ns_per_tick)
{
    static const char *const sites[] = {"load", "mma", "wait"};
    static const char *const roles[] = {"loader"};
    rig_open((struct rig_options){
        .pool = {.lanes = 4, .lane_records = 4096},
        .names = {.site_names = sites, .site_count = 3, .role_names = roles, .role_count = 1},
        .ns_per_tick = ns_per_tick,
    });
    return gt_lane_open_as(rig.device, true, "worker");
}

static const struct gt_statistics *row_of(const char *name)
{
    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), name);
    assert_non_null(row);
    return row;
}

TEST(closed_span_has_its_times_and_names)
{
    gt_lane lane = open_rig(0);
    int64_t start_ns = simulation.now_ns;
    rig_span(&lane, MMA, 1234);

    const struct gt_statistics *row = row_of("mma");
    assert_string_equal(row->kernel, "worker");
    assert_string_equal(row->kind, "device");
    assert_int_equal(row->count, 1);
    assert_int_equal(row->total_ns, 1234);
    assert_int_equal(rig_event(0)->time_ns, start_ns);
    assert_int_equal(rig_counter(COUNTER_DELIVERED), 1);
}

TEST(kernel_is_named_after_the_function_and_cut_at_60_bytes)
{
    open_rig(0);
    gt_lane lane = gt_lane_open(rig.device, true);
    rig_span(&lane, LOAD, 1);
    assert_string_equal(row_of("load")->kernel, __func__);

    lane = gt_lane_open_as(rig.device, true,
                           "0123456789012345678901234567890123456789012345678901234567890123");
    rig_span(&lane, MMA, 1);
    assert_int_equal(strlen(row_of("mma")->kernel), 60);
}

/* The longest silences come before short spans. A long one after them might have wrapped. */
TEST(spans_are_right_at_any_length_and_after_any_silence)
{
    const int64_t lengths_ns[] = {100 * DAY_NS, 3 * DAY_NS, (INT64_C(1) << 32) + 1, 0, 1,
                                  UINT32_MAX};
    gt_lane lane = open_rig(0);
    rig_drain();

    for (size_t i = 0; i < COUNT_OF(lengths_ns); i++) {
        simulation.now_ns += 10 * NS_PER_S;
        for (size_t month = 0; month < i; month++, rig_drain())
            simulation.now_ns += 30 * DAY_NS;
        int64_t start_ns = simulation.now_ns;
        rig_span(&lane, LOAD, lengths_ns[i]);

        simulation.now_ns += (int64_t)i * 10 * DAY_NS; /* the host is stopped */
        rig_drain();
        assert_int_equal(rig_event(i)->time_ns, start_ns);
        assert_int_equal(rig_event(i)->duration_ns, lengths_ns[i]);
    }
}

TEST(ticks_become_nanoseconds_across_the_timers_wrap)
{
    rig_open((struct rig_options){.pool = {1, 4096, 0}, .ns_per_tick = 10});
    simulation.first_ticks = UINT64_MAX - (uint64_t)simulation.now_ns / 10 - 5000;
    gt_lane lane = gt_lane_open(rig.device, true);
    rig_drain();

    int64_t start_ns = simulation.now_ns;
    for (int i = 0; i < 100; i++)
        rig_span(&lane, LOAD, 1000);
    rig_drain();

    assert_int_equal(rig.events.count, 100);
    for (size_t i = 0; i < 100; i++) {
        assert_int_equal(rig_event(i)->duration_ns, 1000);
        assert_near(rig_event(i)->time_ns, start_ns + 1000 * (int64_t)i, rig.clock_error_ns);
    }
    assert_in_range(rig.clock_error_ns, 1, 5000);
}

TEST(open_spans_are_listed_until_they_end)
{
    gt_lane lane = open_rig(0);
    GT_BEGIN_VALUE(lane, MMA, 7);
    simulation.now_ns += 100;
    GT_BEGIN(lane, WAIT);
    simulation.now_ns += 50;

    const struct gt_instance *outer = gt_snapshot_open(rig_snapshot(), 0);
    assert_string_equal(outer->name, "mma");
    assert_int_equal(outer->duration_ns, 150);
    assert_int_equal(outer->value, 7);
    assert_int_equal(outer->lane, 0);
    assert_int_equal(gt_snapshot_open(rig.snapshot, 1)->duration_ns, 50);

    GT_END(lane, WAIT);
    GT_END_FAILED(lane, MMA);
    assert_null(gt_snapshot_open(rig_snapshot(), 0));
    assert_int_equal(row_of("mma")->total_ns, 150);
    assert_int_equal(row_of("mma")->self_ns, 100);
    assert_int_equal(row_of("mma")->failures, 1);
    assert_int_equal(row_of("wait")->failures, 0);
}

TEST(a_span_around_only_empty_ones_is_not_taken_to_follow_them)
{
    rig_open((struct rig_options){0});
    gt_lane lane = gt_lane_open(rig.device, true);
    rig_span(&lane, 1, 10);
    rig_drain();

    gt_time start = GT_NOW();
    simulation.now_ns += 100;
    for (int i = 0; i < 20; i++)
        rig_span(&lane, 0, 0);
    GT_SPAN(lane, 0, start);
    rig_drain();

    const struct site_statistics *site =
        *vector_at(&rig.statistics.sites, struct site_statistics *, rig_event(1)->site);
    assert_int_equal(site->whole.summary.moments.first_ns, start);
}

TEST(spans_may_overlap_without_nesting)
{
    gt_lane lane = open_rig(0);
    GT_BEGIN(lane, LOAD);
    simulation.now_ns += 10;
    GT_BEGIN(lane, MMA);
    simulation.now_ns += 20;
    GT_END(lane, LOAD);
    simulation.now_ns += 40;
    GT_END(lane, MMA);

    assert_int_equal(row_of("load")->total_ns, 30);
    assert_int_equal(row_of("mma")->total_ns, 60);
    assert_int_equal(row_of("mma")->self_ns, 40);
}

TEST(closing_with_spans_open_gives_no_duration)
{
    gt_lane lane = open_rig(0);
    GT_END(lane, LOAD);
    GT_BEGIN(lane, MMA);
    GT_CLOSE(lane);
    GT_CLOSE(lane);
    GT_END(lane, MMA);

    assert_null(gt_snapshot_open(rig_snapshot(), 0));
    assert_int_equal(rig.events.count, 0);
    assert_int_equal(rig_counter(COUNTER_UNPAIRED), 2);
}

TEST(nesting_past_the_limit_loses_only_the_outermost)
{
    gt_lane lane = open_rig(0);
    for (int depth = 0; depth < 70; depth++, simulation.now_ns++)
        GT_BEGIN(lane, MMA);
    for (int depth = 0; depth < 70; depth++)
        GT_END(lane, MMA);

    assert_int_equal(row_of("mma")->count, 64);
    assert_int_equal(row_of("mma")->max_ns, 64);
}

TEST(values_have_rows_of_their_own)
{
    gt_lane lane = open_rig(0);
    for (int i = 0; i < 6; i++) {
        gt_time start = GT_NOW();
        simulation.now_ns += i % 2 ? 300 : 100;
        GT_SPAN_VALUE(lane, MMA, start, i % 2 ? UINT32_MAX : 0);
    }

    const struct gt_statistics *low = gt_snapshot_row(rig_snapshot(), GT_BY_VALUE, 0);
    const struct gt_statistics *high = gt_snapshot_row(rig.snapshot, GT_BY_VALUE, 1);
    assert_int_equal(low->value, 0);
    assert_int_equal(low->total_ns, 300);
    assert_int_equal(high->value, UINT32_MAX);
    assert_int_equal(high->total_ns, 900);
    assert_int_equal(rig_counter(COUNTER_DELIVERED), 12);
}

TEST(counters_keep_all_64_bits)
{
    const int64_t values[] = {
        0,         -1, (INT64_C(1) << 52) - 1, INT64_C(1) << 52, -(INT64_C(1) << 52) - 1, INT64_MAX,
        INT64_MIN, 5};
    gt_lane lane = open_rig(0);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        GT_COUNTER(lane, LOAD, values[i]);
    GT_MARK(lane, MMA);

    const struct gt_counter *counter = gt_snapshot_counter(rig_snapshot(), 0);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_int_equal(rig_event(i)->value, values[i]);
    assert_int_equal(counter->min, INT64_MIN);
    assert_int_equal(counter->max, INT64_MAX);
    assert_int_equal(counter->last, 5);
    assert_string_equal(gt_snapshot_counter(rig.snapshot, 1)->kind, "mark");
}

TEST(tag_ties_later_spans_to_an_operation_and_channel)
{
    gt_lane lane = open_rig(0);
    GT_TAG(lane, UINT64_MAX - 1, 255);
    for (int i = 0; i < 10; i++)
        rig_span(&lane, LOAD, 5);
    GT_TAG(lane, 0, 9);
    rig_span(&lane, LOAD, 5);
    rig_drain();

    for (size_t i = 0; i < 10; i++) {
        assert_int_equal(rig_event(i)->id, UINT64_MAX - 1);
        assert_int_equal(rig_event(i)->channel, 255);
        assert_int_equal(rig_event(i)->flags, EVENT_HAS_CHANNEL);
    }
    assert_int_equal(rig_event(10)->id, 0);
    assert_int_equal(rig_event(10)->flags, 0);
}

TEST(lanes_and_sms_have_rows_with_their_places)
{
    rig_open((struct rig_options){.pool = {8, 64, 0}, .ns_per_tick = 1});
    simulation.blocks = 8;
    for (int launch = 0; launch < 2; launch++) {
        for (simulation.block = 4; simulation.block < 7; simulation.block++) {
            simulation.sm_number = 1 + (uint32_t)simulation.block % 2;
            gt_lane lane = gt_lane_open(rig.device, true);
            GT_ROLE(lane, 3);
            rig_span(&lane, LOAD, 100 * (int64_t)simulation.block);
            GT_CLOSE(lane);
        }
    }

    const struct gt_statistics *lane = gt_snapshot_row(rig_snapshot(), GT_BY_LANE, 1);
    assert_int_equal(lane->lane, 5);
    assert_int_equal(lane->block, 5);
    assert_int_equal(lane->sm, 1);
    assert_int_equal(lane->claims, 2);
    assert_int_equal(lane->total_ns, 1000);
    assert_int_equal(lane->p50_ns, 500);
    assert_string_equal(lane->role, "role 3");

    const struct gt_statistics *sm = gt_snapshot_row(rig.snapshot, GT_BY_SM, 0);
    assert_int_equal(sm->sm, 0);
    assert_int_equal(sm->total_ns, 2 * (400 + 600));
    assert_near(sm->p99_ns, 600, 6);
}

TEST(cycle_spans_resolve_what_a_coarse_timer_cannot)
{
    rig_open((struct rig_options){.pool = {1, 4096, 0}, .ns_per_tick = 1});
    simulation.step_ticks = 1024;
    simulation.cycles_per_ns = 1.5;
    gt_lane lane = gt_lane_open(rig.device, true);
    simulation.now_ns += 2 * NS_PER_MS;

    for (int i = 0; i < 500; i++) {
        gt_cycles start = GT_CYCLES();
        simulation.now_ns += 200;
        GT_CYCLE_SPAN(lane, 0, start);
    }

    const struct gt_statistics *row = row_of("site 0");
    assert_int_equal(row->cycles, 500 * 300);
    assert_int_equal(row->min_ns, 200);
    assert_int_equal(row->max_ns, 200);
    assert_int_equal(row->self_ns, 500 * 200);
}

TEST(one_in_n_states_what_it_skipped_and_does_not_scale)
{
    gt_lane lane = open_rig(0);
    GT_BEGIN(lane, MMA);
    for (int i = 0; i < 1003; i++) {
        GT_ONE_IN(lane, 10);
        GT_TAG(lane, 1 + i, 0);
        rig_span(&lane, LOAD, 100);
    }
    GT_EVERY(lane);
    GT_END(lane, MMA);
    GT_CLOSE(lane);

    assert_int_equal(row_of("load")->count, 101);
    assert_int_equal(rig_event(100)->id, 1001);
    assert_int_equal(rig_counter(COUNTER_SKIPPED_ITERATIONS), 902);
    assert_int_equal(row_of("mma")->total_ns, 100300);
    assert_int_equal(row_of("mma")->self_ns, 0);
}

TEST(closing_in_a_skipped_iteration_frees_the_lane_intact)
{
    rig_open((struct rig_options){.pool = {1, 64, 0}});
    for (int claim = 0; claim < 20; claim++) {
        gt_lane lane = gt_lane_open(rig.device, true);
        for (int i = 0; i < 3; i++) {
            GT_ONE_IN(lane, 4);
            rig_span(&lane, LOAD, 100);
        }
        GT_CLOSE(lane);
        rig_drain();
    }

    assert_int_equal(rig.events.count, 20);
    assert_int_equal(rig_counter(COUNTER_SKIPPED_ITERATIONS), 40);
    assert_int_equal(rig_counter(COUNTER_INVALID), 0);
}

TEST(sites_out_of_range_do_not_pass_for_others)
{
    gt_lane lane = open_rig(0);
    rig_span(&lane, 16384 + MMA, 1);
    rig_span(&lane, 16382, 1);

    assert_null(gt_snapshot_find(rig_snapshot(), "mma"));
    assert_int_equal(row_of("site 16383 or above")->count, 1);
    assert_int_equal(row_of("site 16382")->count, 1);
}

TEST(a_start_that_is_no_time_is_invalid)
{
    gt_lane lane = open_rig(0);
    GT_SPAN(lane, LOAD, GT_NOW() + 5);
    rig_span(&lane, LOAD, 7);

    assert_int_equal(row_of("load")->total_ns, 7);
    assert_int_equal(rig_counter(COUNTER_INVALID), 1);
}

TEST(writers_beyond_the_lanes_are_inert_and_counted)
{
    rig_open((struct rig_options){.pool = {3, 64, 0}});
    gt_lane lanes[2500];
    for (size_t i = 0; i < COUNT_OF(lanes); i++) {
        lanes[i] = gt_lane_open(rig.device, true);
        rig_span(&lanes[i], LOAD, 1);
    }
    rig_drain();
    assert_int_equal(rig.events.count, 3);
    assert_int_equal(rig_counter(COUNTER_UNCLAIMED), 2497);

    GT_CLOSE(lanes[1]);
    gt_lane again = gt_lane_open(rig.device, true);
    rig_span(&again, LOAD, 1);
    rig_drain();
    assert_int_equal(rig.events.count, 4);
    assert_int_equal(rig_counter(COUNTER_UNCLAIMED), 2497);
}

TEST(the_report_of_a_tap_that_no_kernel_used_says_so)
{
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    rig_open((struct rig_options){0});
    assert_ok(gt_snapshot_write_text(rig_snapshot(), out));
    fclose(out);
    assert_contains(text, "No span was recorded.");
}

TEST(a_foreign_handle_gives_an_inert_lane)
{
    rig_open((struct rig_options){.pool = {4, 64, 0}});
    gt_device handles[] = {{0}, rig.device, rig.device};
    handles[1].layout++;
    handles[2].backend = GT_BACKEND_CUDA;

    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        gt_lane lane = gt_lane_open(handles[i], true);
        for (int round = 0; round < 1000; round++) {
            GT_ONE_IN(lane, 2);
            GT_ROLE(lane, 0);
            GT_SEND(lane, LOAD, 1, 1, 1);
            rig_span(&lane, LOAD, 1);
        }
        GT_CLOSE(lane);
    }
    rig_drain();
    assert_int_equal(rig_counter(COUNTER_DELIVERED), 0);
}

TEST(thousands_of_lanes_are_all_drained)
{
    enum { LANES = 8448 };
    rig_open((struct rig_options){.pool = {LANES, 64, 0}, .keeps_no_events = true});
    for (int i = 0; i < LANES; i++) {
        gt_lane lane = gt_lane_open(rig.device, true);
        rig_span(&lane, LOAD, 1 + i);
    }

    assert_int_equal(row_of("site 0")->total_ns, LANES * (LANES + 1) / 2);
    assert_int_equal(gt_snapshot_row(rig.snapshot, GT_BY_LANE, LANES - 1)->max_ns, LANES);
    assert_int_equal(gt_snapshot_slowest(rig.snapshot, 1)->lane, LANES - 2);
}

TEST(a_change_of_role_leaves_open_spans_listed)
{
    gt_lane lane = open_rig(0);
    GT_BEGIN(lane, WAIT);
    GT_ROLE(lane, 0);
    assert_string_equal(gt_snapshot_open(rig_snapshot(), 0)->track, "worker lane 0 (loader)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(closed_span_has_its_times_and_names, close_rig),
        cmocka_unit_test_teardown(kernel_is_named_after_the_function_and_cut_at_60_bytes,
                                  close_rig),
        cmocka_unit_test_teardown(spans_are_right_at_any_length_and_after_any_silence, close_rig),
        cmocka_unit_test_teardown(ticks_become_nanoseconds_across_the_timers_wrap, close_rig),
        cmocka_unit_test_teardown(open_spans_are_listed_until_they_end, close_rig),
        cmocka_unit_test_teardown(a_span_around_only_empty_ones_is_not_taken_to_follow_them,
                                  close_rig),
        cmocka_unit_test_teardown(spans_may_overlap_without_nesting, close_rig),
        cmocka_unit_test_teardown(closing_with_spans_open_gives_no_duration, close_rig),
        cmocka_unit_test_teardown(nesting_past_the_limit_loses_only_the_outermost, close_rig),
        cmocka_unit_test_teardown(values_have_rows_of_their_own, close_rig),
        cmocka_unit_test_teardown(counters_keep_all_64_bits, close_rig),
        cmocka_unit_test_teardown(tag_ties_later_spans_to_an_operation_and_channel, close_rig),
        cmocka_unit_test_teardown(lanes_and_sms_have_rows_with_their_places, close_rig),
        cmocka_unit_test_teardown(cycle_spans_resolve_what_a_coarse_timer_cannot, close_rig),
        cmocka_unit_test_teardown(one_in_n_states_what_it_skipped_and_does_not_scale, close_rig),
        cmocka_unit_test_teardown(closing_in_a_skipped_iteration_frees_the_lane_intact, close_rig),
        cmocka_unit_test_teardown(sites_out_of_range_do_not_pass_for_others, close_rig),
        cmocka_unit_test_teardown(a_start_that_is_no_time_is_invalid, close_rig),
        cmocka_unit_test_teardown(writers_beyond_the_lanes_are_inert_and_counted, close_rig),
        cmocka_unit_test_teardown(the_report_of_a_tap_that_no_kernel_used_says_so, close_rig),
        cmocka_unit_test_teardown(a_foreign_handle_gives_an_inert_lane, close_rig),
        cmocka_unit_test_teardown(thousands_of_lanes_are_all_drained, close_rig),
        cmocka_unit_test_teardown(a_change_of_role_leaves_open_spans_listed, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
