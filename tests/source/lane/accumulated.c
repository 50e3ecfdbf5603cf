/* Accumulated spans, from the macros to the statistics. */
#include "support/rig.h"
#include "support/test.h"

enum { TILE, MMA, WAIT, EPILOGUE };

static gt_lane open_rig(double ns_per_tick)
{
    static const char *const sites[] = {"tile", "mma", "wait", "epilogue"};
    rig_open((struct rig_options){
        .pool = {1, 1 << 14, 0},
        .names = {.site_names = sites, .site_count = COUNT_OF(sites)},
        .ns_per_tick = ns_per_tick,
    });
    return gt_lane_open(rig.device, true);
}

static const struct gt_statistics *row_of(const char *name)
{
    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), name);
    assert_non_null(row);
    return row;
}

static void turn(gt_accumulator *accumulator, int64_t ns)
{
    gt_time start = GT_NOW();
    simulation.now_ns += ns;
    GT_ACCUMULATE(*accumulator, start);
}

TEST(many_turns_are_one_record_with_their_count_and_total)
{
    const double timers[] = {0, 10};
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        gt_lane lane = open_rig(timers[i]);
        const struct gt_record *before = rig_last_slot(&lane);
        gt_accumulator sum = GT_ACCUMULATOR();
        for (int step = 0; step < 1000; step++, simulation.now_ns += 10)
            turn(&sum, step % 2 ? 100 : 300);
        assert_ptr_equal(rig_last_slot(&lane), before);

        GT_SPAN_ACCUMULATED(lane, MMA, sum);
        assert_int_equal(row_of("mma")->count, 1000);
        assert_int_equal(row_of("mma")->total_ns, 200000);
        assert_int_equal(row_of("mma")->self_ns, 200000);
        assert_int_equal(rig_counter(COUNTER_DELIVERED), 1);
        rig_close();
    }
}

TEST(writing_starts_the_sum_afresh_and_no_turns_are_no_record)
{
    gt_lane lane = open_rig(0);
    gt_accumulator sum = GT_ACCUMULATOR();
    GT_SPAN_ACCUMULATED(lane, MMA, sum);
    turn(&sum, 70);
    GT_SPAN_ACCUMULATED(lane, MMA, sum);
    GT_SPAN_ACCUMULATED(lane, MMA, sum);
    turn(&sum, 0);
    GT_SPAN_ACCUMULATED(lane, MMA, sum);

    assert_int_equal(row_of("mma")->count, 2);
    assert_int_equal(row_of("mma")->total_ns, 70);
    assert_int_equal(rig_counter(COUNTER_DELIVERED), 2);
}

TEST(a_long_total_or_a_great_count_takes_a_second_record)
{
    static const struct {
        int64_t total_ns;
        int64_t turns;
        int records;
    } sums[] = {{UINT32_MAX, (1 << 21) - 1, 1},
                {INT64_C(1) << 32, 1, 2},
                {5, 1 << 21, 2},
                {86400 * NS_PER_S, 3 << 21, 2}};

    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        gt_lane lane = open_rig(0);
        gt_accumulator sum = GT_ACCUMULATOR();
        for (int64_t step = 0; step < sums[i].turns; step++)
            turn(&sum, step ? 0 : sums[i].total_ns);
        GT_SPAN_ACCUMULATED(lane, MMA, sum);

        assert_int_equal(row_of("mma")->count, sums[i].turns);
        assert_int_equal(row_of("mma")->total_ns, sums[i].total_ns);
        assert_int_equal(rig_counter(COUNTER_DELIVERED), sums[i].records);
        rig_close();
    }
}

TEST(a_count_goes_on_past_32_bits)
{
    gt_lane lane = open_rig(0);
    gt_accumulator sum = GT_ACCUMULATOR();
    sum.turns = UINT32_MAX - 1; /* so many turns would take the test a minute */
    for (int step = 0; step < 2; step++)
        turn(&sum, 100 * NS_PER_S);
    GT_SPAN_ACCUMULATED(lane, MMA, sum);
    assert_int_equal(row_of("mma")->count, UINT64_C(1) << 32);
    assert_int_equal(row_of("mma")->total_ns, 200 * NS_PER_S);
}

enum epilogue { NO_EPILOGUE, BEFORE_THE_SUMS, AFTER_THE_SUMS, EPILOGUES };

/* Each tile has 10 waits of 30 ns, 10 steps of 100 ns, and 70 ns of its own. */
static void write_tile(gt_lane *lane, bool is_closed, enum epilogue epilogue)
{
    gt_time start = GT_NOW();
    if (!is_closed)
        GT_BEGIN(*lane, TILE);

    gt_accumulator waits = GT_ACCUMULATOR();
    gt_accumulator steps = GT_ACCUMULATOR();
    for (int step = 0; step < 10; step++, simulation.now_ns += 7) {
        turn(&waits, 30);
        turn(&steps, 100);
    }

    if (epilogue == BEFORE_THE_SUMS)
        rig_span(lane, EPILOGUE, 500);
    GT_SPAN_ACCUMULATED(*lane, WAIT, waits);
    GT_SPAN_ACCUMULATED(*lane, MMA, steps);
    if (epilogue == AFTER_THE_SUMS)
        rig_span(lane, EPILOGUE, 500);

    if (is_closed)
        GT_SPAN(*lane, TILE, start);
    else
        GT_END(*lane, TILE);
}

/* A tile's last event is its own. */
static void assert_shown_apart_within_their_tile(size_t events_a_tile)
{
    for (size_t first = 0; first < rig.events.count; first += events_a_tile) {
        const struct event *tile = rig_event(first + events_a_tile - 1);
        for (const struct event *one = rig_event(first); one < tile; one++) {
            assert_in_range(one->time_ns, tile->time_ns,
                            tile->time_ns + tile->duration_ns - one->duration_ns);
            for (const struct event *other = one + 1; other < tile; other++)
                assert_true(one->time_ns + one->duration_ns <= other->time_ns ||
                            other->time_ns + other->duration_ns <= one->time_ns);
        }
    }
}

TEST(two_sums_come_out_of_the_self_time_of_the_span_around_them)
{
    enum { TILES = 1000 };
    for (int way = 0; way < 2 * EPILOGUES; way++) {
        gt_lane lane = open_rig(0);
        for (int tile = 0; tile < TILES; tile++, simulation.now_ns += tile % 3 ? 0 : 400)
            write_tile(&lane, way % 2, (enum epilogue)(way / 2));

        assert_int_equal(row_of("wait")->count, 10 * TILES);
        assert_int_equal(row_of("wait")->self_ns, 300 * TILES);
        assert_int_equal(row_of("mma")->self_ns, 1000 * TILES);
        assert_int_equal(row_of("tile")->self_ns, 70 * TILES);
        assert_shown_apart_within_their_tile(way / 2 == NO_EPILOGUE ? 3 : 4);
        rig_close();
    }
}

TEST(a_sum_in_a_loop_with_closed_spans_takes_only_the_time_between_them)
{
    gt_lane lane = open_rig(0);
    for (int tile = 0; tile < 100; tile++, simulation.now_ns += 900) {
        gt_time start = GT_NOW();
        gt_accumulator steps = GT_ACCUMULATOR();
        for (int step = 0; step < 20; step++, simulation.now_ns += 5) {
            rig_span(&lane, WAIT, 30);
            turn(&steps, 100);
        }
        GT_SPAN_ACCUMULATED(lane, MMA, steps);
        GT_SPAN(lane, TILE, start);
    }

    assert_int_equal(row_of("mma")->self_ns, 100 * 2000);
    assert_int_equal(row_of("wait")->self_ns, 100 * 600);
    assert_int_equal(row_of("tile")->self_ns, 100 * 100);
}

TEST(a_sum_in_a_skipped_iteration_is_not_written_or_carried_over)
{
    gt_lane lane = open_rig(0);
    gt_accumulator sum = GT_ACCUMULATOR();
    for (int tile = 0; tile < 20; tile++) {
        GT_ONE_IN(lane, 4);
        turn(&sum, 100);
        GT_SPAN_ACCUMULATED(lane, MMA, sum);
    }
    GT_EVERY(lane);
    assert_int_equal(row_of("mma")->total_ns, 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(many_turns_are_one_record_with_their_count_and_total, close_rig),
        cmocka_unit_test_teardown(writing_starts_the_sum_afresh_and_no_turns_are_no_record,
                                  close_rig),
        cmocka_unit_test_teardown(a_count_goes_on_past_32_bits, close_rig),
        cmocka_unit_test_teardown(a_long_total_or_a_great_count_takes_a_second_record, close_rig),
        cmocka_unit_test_teardown(two_sums_come_out_of_the_self_time_of_the_span_around_them,
                                  close_rig),
        cmocka_unit_test_teardown(
            a_sum_in_a_loop_with_closed_spans_takes_only_the_time_between_them, close_rig),
        cmocka_unit_test_teardown(a_sum_in_a_skipped_iteration_is_not_written_or_carried_over,
                                  close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
