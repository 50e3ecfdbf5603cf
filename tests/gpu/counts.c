/* Kernels that run to their end: every record is delivered or counted. None waits for the test, so
 * these also suit tools that serialise launches. */
#include "device/every_macro.h"
#include "gpu/fixture.h"

static void run(struct script script)
{
    script_launch(script);
    assert_true(script_finish());
}

TEST(every_macro_makes_its_records)
{
    assert_int_equal(script_use_every_macro(OPEN_TAP(&tap, .lanes = BLOCKS), BLOCKS),
                     EVERY_MACRO_ARGUMENTS);
    assert_all_delivered((uint64_t)BLOCKS * EVERY_MACRO_RECORDS);

    assert_int_equal(count_of(latest_snapshot, "work"), 3 * BLOCKS);
    assert_int_equal(count_of(latest_snapshot, "site 5"), 2 * BLOCKS);
    assert_int_equal(gt_snapshot_find(latest_snapshot, "held")->failures, BLOCKS);
    assert_string_equal(gt_snapshot_find(latest_snapshot, "held")->kernel, "use_every_macro");
}

TEST(each_warp_has_its_own_lane_and_says_where_it_ran)
{
    struct script script = {.blocks = BLOCKS, .warps = 2, .spans = 100};
    script.tap = OPEN_TAP(&tap, .lanes = 0);
    run(script);
    assert_all_delivered(records_of(script));

    unsigned seen = 0;
    const struct gt_statistics *row;
    for (size_t i = 0; (row = gt_snapshot_row(latest_snapshot, GT_BY_LANE, i)); i++) {
        assert_int_equal(row->count, strcmp(row->name, "work") == 0 ? script.spans : 1);
        assert_in_range(row->block, 0, BLOCKS - 1);
        assert_true(row->sm >= 0 && row->thread % 32 == 0);
        seen |= 1U << (2 * row->block + (row->thread > 0));
    }
    assert_int_equal(seen, (1U << 2 * BLOCKS) - 1);
}

/* There are more blocks than the stand-in holds, so they run in other places each time. */
TEST(a_lane_is_the_same_block_and_warp_in_every_launch)
{
    enum { LAUNCHES = 5 };
    struct script script = {.blocks = 30, .warps = 2, .spans = 1, .differs = true};
    script.tap = OPEN_TAP(&tap, .lanes = 64);
    for (int launch = 0; launch < LAUNCHES; launch++)
        run(script);

    unsigned writers = 0;
    const struct gt_statistics *row;
    look();
    for (size_t i = 0; (row = gt_snapshot_row(latest_snapshot, GT_BY_LANE, i)); i++) {
        if (strcmp(row->name, "work") == 0) {
            int64_t warp = script.warps * row->block + (row->thread > 0);
            assert_int_equal(row->count, LAUNCHES * (script.spans + warp));
            assert_int_equal(row->claims, LAUNCHES);
            writers++;
        }
    }
    assert_int_equal(writers, script.blocks * script.warps);
}

TEST(accumulated_turns_are_counted_and_timed)
{
    enum { SUMS = 40, TURNS = 25, TURN_NS = 20000 };
    script_accumulate(OPEN_TAP(&tap, .lanes = 1), SUMS, TURNS, TURN_NS);
    assert_all_delivered((uint64_t)3 * SUMS);

    const struct gt_statistics *work = gt_snapshot_find(latest_snapshot, "work");
    const struct gt_statistics *outer = gt_snapshot_find(latest_snapshot, "outer");
    assert_true(work->accumulated);
    assert_int_equal(work->count, SUMS * TURNS);
    assert_int_equal(work->records, SUMS);

    /* The timer's rate may be off by a thousandth, and each record is rounded. */
    assert_in_range(work->total_ns, 0.999 * SUMS * TURNS * TURN_NS, outer->total_ns + SUMS);
    assert_near(outer->self_ns, outer->total_ns - work->total_ns, 2 * SUMS);
}

TEST(a_sum_of_very_many_turns_takes_two_records)
{
    enum { TURNS = (1 << 21) + 5 };
    script_accumulate(OPEN_TAP(&tap, .lanes = 1), 1, TURNS, 0);
    assert_all_delivered(2 + 2);

    const struct gt_statistics *work = gt_snapshot_find(latest_snapshot, "work");
    assert_int_equal(work->count, TURNS);
    assert_in_range(work->total_ns, 1, gt_snapshot_find(latest_snapshot, "outer")->total_ns);
}

TEST(a_replayed_graph_goes_on_where_it_left_off)
{
    enum { REPLAYS = 20 };
    struct script script = {.blocks = BLOCKS, .spans = 37};
    script.tap = OPEN_TAP(&tap, .lanes = BLOCKS, .lane_records = 256,
                          .when_full = GT_WHEN_FULL_WAIT, .wait_timeout_ms = 10000);
    script_replay(script, REPLAYS);

    assert_all_delivered(records_of(script) * 2 * REPLAYS);
    assert_int_equal(count_of(latest_snapshot, "outer"), 2 * REPLAYS * BLOCKS);
}

TEST(one_kernel_writes_to_two_taps)
{
    gt_tap *second;
    struct script script = {.blocks = BLOCKS, .spans = 100};
    script.tap = OPEN_TAP(&tap, .lanes = BLOCKS);
    script.second_tap = OPEN_TAP(&second, .lanes = BLOCKS, .site_count = 1,
                                 .site_names = (const char *const[]){"other"});
    run(script);
    assert_ok(gt_tap_free(second));

    assert_all_delivered(records_of(script) + BLOCKS);
    assert_int_equal(count_of(latest_snapshot, "work"), BLOCKS * script.spans);
    assert_int_equal(count_of(latest_snapshot, "other"), BLOCKS);
}

TEST(a_full_pool_that_is_waited_for_loses_nothing)
{
    struct script script = {.blocks = BLOCKS, .spans = 20000};
    script.tap = OPEN_TAP(&tap, .lanes = BLOCKS, .lane_records = 64, .when_full = GT_WHEN_FULL_WAIT,
                          .wait_timeout_ms = 10000);
    run(script);

    assert_all_delivered(records_of(script));
    assert_int_equal(count_of(latest_snapshot, "work"), BLOCKS * script.spans);
    assert_true(gt_snapshot_loss(latest_snapshot)->waited_ns > 0);
}

TEST(a_full_pool_that_drops_counts_exactly)
{
    struct script script = {.blocks = BLOCKS, .spans = 50000};
    script.tap = OPEN_TAP(&tap, .lanes = BLOCKS, .lane_records = 64);
    run(script);

    assert_true(assert_accounted_for(records_of(script)) > 0);
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

/* A block that finds a lane writes all its records. */
TEST(writers_that_find_no_lane_are_counted)
{
    struct script script = {.blocks = 3000, .spans = 3};
    script.tap = OPEN_TAP(&tap, .lanes = 1, .lane_records = 1 << 16);
    run(script);

    uint64_t unclaimed = gt_snapshot_loss(look())->unclaimed;
    assert_in_range(unclaimed, 1, script.blocks - 1);
    script.blocks -= (uint32_t)unclaimed;
    assert_all_delivered(records_of(script));
}

TEST(a_handle_of_another_kind_gives_inert_lanes)
{
    struct script script = {.blocks = BLOCKS, .spans = 100};
    assert_ok(gt_tap_open(CPU_TAP(.lanes = BLOCKS), &tap));
    script.tap = gt_tap_device(tap);
    run(script);
    assert_all_delivered(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(every_macro_makes_its_records),
        GPU_TEST(each_warp_has_its_own_lane_and_says_where_it_ran),
        GPU_TEST(a_lane_is_the_same_block_and_warp_in_every_launch),
        GPU_TEST(accumulated_turns_are_counted_and_timed),
        GPU_TEST(a_sum_of_very_many_turns_takes_two_records),
        GPU_TEST(a_replayed_graph_goes_on_where_it_left_off),
        GPU_TEST(one_kernel_writes_to_two_taps),
        GPU_TEST(a_full_pool_that_is_waited_for_loses_nothing),
        GPU_TEST(a_full_pool_that_drops_counts_exactly),
        GPU_TEST(writers_that_find_no_lane_are_counted),
        GPU_TEST(a_handle_of_another_kind_gives_inert_lanes),
    };
    skip_without_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
