/* Self time, against a count of the instants that no earlier span had covered. */
#include "base/random.h"
#include "support/rig.h"
#include "support/test.h"

enum { INSTANTS = 1 << 16 };

static uint64_t seed;
static int64_t first_ns;
static bool covered[INSTANTS];
static int64_t expected_ns[INSTANTS];
static size_t span_count;

static void write_tree(gt_lane *lane, int depth)
{
    bool closed = random_below(&seed, 3);
    int64_t start_ns = simulation.now_ns;
    if (!closed)
        GT_BEGIN(*lane, depth);

    for (uint64_t children = depth < 3 ? random_below(&seed, 8) : 0; children > 0; children--) {
        simulation.now_ns += (int64_t)random_below(&seed, 3);
        write_tree(lane, depth + 1);
    }
    simulation.now_ns += (int64_t)random_below(&seed, 5);

    if (closed)
        GT_SPAN(*lane, depth, (gt_time)start_ns);
    else
        GT_END(*lane, depth);

    expected_ns[span_count] = 0;
    for (int64_t instant = start_ns - first_ns; instant < simulation.now_ns - first_ns; instant++) {
        expected_ns[span_count] += !covered[instant];
        covered[instant] = true;
    }
    span_count++;
}

TEST(random_trees_are_exact)
{
    for (seed = 0; seed < 50;) {
        uint64_t next_seed = seed + 1;
        rig_open((struct rig_options){.pool = {1, 1 << 15, 0}});
        gt_lane lane = gt_lane_open(rig.device, true);
        first_ns = simulation.now_ns;
        span_count = 0;
        memset(covered, 0, sizeof covered);

        for (int tree = 0; tree < 20; tree++)
            write_tree(&lane, 0);
        rig_drain();

        assert_int_equal(rig.events.count, span_count);
        for (size_t i = 0; i < span_count; i++)
            assert_int_equal(rig_event(i)->duration_ns - rig_event(i)->nested_ns, expected_ns[i]);
        rig_close();
        seed = next_seed;
    }
}

/* Each round is a stray span, and then one around 1000 others with 3 ns between them. */
static const struct gt_statistics *outer_of_many(bool closed)
{
    rig_open((struct rig_options){.pool = {1, 1 << 15, 0}});
    gt_lane lane = gt_lane_open(rig.device, true);

    for (int round = 0; round < 10; round++) {
        rig_span(&lane, 2, 50);
        gt_time start = GT_NOW();
        if (!closed)
            GT_BEGIN(lane, 0);
        for (int i = 0; i < 1000; i++, simulation.now_ns += 3)
            rig_span(&lane, 1, 10);
        if (closed)
            GT_SPAN(lane, 0, start);
        else
            GT_END(lane, 0);
    }
    return gt_snapshot_find(rig_snapshot(), "site 0");
}

TEST(begin_and_end_around_many_spans_is_exact)
{
    assert_int_equal(outer_of_many(false)->self_ns, 10 * 3000);
}

TEST(closed_span_around_many_is_close)
{
    assert_near(outer_of_many(true)->self_ns, 10 * 3000, 10 * 50);
}

/* The same site waits long before the outer span, and briefly within it. */
TEST(long_spans_before_a_closed_span_are_not_taken_for_its_children)
{
    const int children[] = {50, 100, 1000, 20000};
    for (size_t i = 0; i < 2 * COUNT_OF(children); i++) {
        bool works_first = i % 2;
        rig_open((struct rig_options){.pool = {1, 1 << 18, 0}, .keeps_no_events = true});
        gt_lane lane = gt_lane_open(rig.device, true);

        for (int round = 0; round < 5; round++) {
            rig_span(&lane, 1, 10 * NS_PER_MS);
            rig_span(&lane, 2, NS_PER_MS);

            gt_time start = GT_NOW();
            simulation.now_ns += works_first ? 8 * NS_PER_MS : 0;
            for (int child = 0; child < children[i / 2]; child++) {
                rig_span(&lane, 1, 100);
                simulation.now_ns += works_first ? 0 : 8 * NS_PER_MS / children[i / 2];
            }
            GT_SPAN(lane, 0, start);
        }

        assert_near(gt_snapshot_find(rig_snapshot(), "site 0")->self_ns, 40 * NS_PER_MS,
                    0.01 * 40 * NS_PER_MS);
        rig_close();
    }
}

/* The worst case: the time before the start is all covered, and that after it is nearly free. */
TEST(an_interpolated_self_time_is_within_4_percent_of_the_span)
{
    for (int children = 70; children < 20000; children += children / 16) {
        rig_open((struct rig_options){.pool = {1, 1 << 16, 0}, .keeps_no_events = true});
        gt_lane lane = gt_lane_open(rig.device, true);
        for (int i = 0; i < 10000; i++)
            rig_span(&lane, 2, 100);

        gt_time start = GT_NOW();
        for (int child = 0; child < children; child++, simulation.now_ns += 99)
            rig_span(&lane, 1, 1);
        GT_SPAN(lane, 0, start);

        assert_near(gt_snapshot_find(rig_snapshot(), "site 0")->self_ns, 99 * children,
                    4 * children);
        rig_close();
    }
}

/* One drain of the lane covers many batches, and many chunks. */
TEST(the_last_spans_of_a_long_drain_are_exact_and_the_rest_all_count)
{
    rig_open((struct rig_options){.pool = {1, 1 << 14, 0}, .keeps_no_events = true});
    gt_lane lane = gt_lane_open(rig.device, true);
    int64_t gaps_ns[2] = {0};

    for (int spans = 4000; spans < 12000; spans += 333) {
        gt_time start = 0;
        GT_BEGIN(lane, 1);
        for (int left = spans; left > 0; left--) {
            start = left == 60 ? GT_NOW() : start;
            int64_t gap_ns = (int64_t)random_below(&seed, 50);
            simulation.now_ns += gap_ns;
            gaps_ns[left > 60] += gap_ns;
            rig_span(&lane, 2, 1 + (int64_t)random_below(&seed, 50));
        }
        GT_SPAN(lane, 0, start);
        GT_END(lane, 1);
        rig_drain();
    }

    assert_int_equal(gt_snapshot_find(rig_snapshot(), "site 0")->self_ns, gaps_ns[0]);
    assert_int_equal(gt_snapshot_find(rig_snapshot(), "site 1")->self_ns, gaps_ns[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_trees_are_exact, close_rig),
        cmocka_unit_test_teardown(begin_and_end_around_many_spans_is_exact, close_rig),
        cmocka_unit_test_teardown(closed_span_around_many_is_close, close_rig),
        cmocka_unit_test_teardown(long_spans_before_a_closed_span_are_not_taken_for_its_children,
                                  close_rig),
        cmocka_unit_test_teardown(an_interpolated_self_time_is_within_4_percent_of_the_span,
                                  close_rig),
        cmocka_unit_test_teardown(the_last_spans_of_a_long_drain_are_exact_and_the_rest_all_count,
                                  close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
