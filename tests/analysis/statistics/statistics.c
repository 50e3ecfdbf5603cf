/* The figures, against the same ones worked out from a sorted list. */
#include "base/random.h"
#include "support/rig.h"
#include "support/test.h"

enum { SPANS = 20000 };

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void check_row(const struct gt_statistics *row, const int64_t *sorted_ns)
{
    long double total = 0;
    long double squares = 0;
    for (size_t i = 0; i < SPANS; i++)
        total += sorted_ns[i];
    for (size_t i = 0; i < SPANS; i++)
        squares += powl(sorted_ns[i] - total / SPANS, 2);

    assert_int_equal(row->count, SPANS);
    assert_int_equal(row->total_ns, (uint64_t)total);
    assert_int_equal(row->min_ns, sorted_ns[0]);
    assert_int_equal(row->max_ns, sorted_ns[SPANS - 1]);
    assert_near(row->mean_ns, total / SPANS, 1e-12 * row->mean_ns);
    assert_near(row->stddev_ns, sqrtl(squares / SPANS), 1e-6 * row->stddev_ns);

    const uint64_t got_ns[] = {row->p50_ns, row->p90_ns, row->p99_ns, row->p999_ns};
    const size_t per_mille[] = {500, 900, 990, 999};
    for (size_t i = 0; i < COUNT_OF(got_ns); i++) {
        int64_t exact_ns = sorted_ns[SPANS * per_mille[i] / 1000 - 1];
        assert_near(got_ns[i], exact_ns, 0.01 * (double)exact_ns);
    }
}

TEST(figures_match_for_narrow_and_wide_distributions_in_every_table)
{
    const struct {
        int64_t least_ns;
        uint64_t spread_ns;
        uint64_t octaves;
    } shapes[] = {{0, 100, 1}, {1000, 700, 1}, {0, 1000, 25}, {10 * NS_PER_S, 3, 1}, {77, 1, 1}};
    static int64_t durations_ns[SPANS];
    uint64_t seed = 1;

    for (size_t shape = 0; shape < 2 * COUNT_OF(shapes); shape++) {
        bool with_value = shape % 2;
        rig_open((struct rig_options){.pool = {1, 1 << 16, 0}, .keeps_no_events = true});
        simulation.sm_number = 1;
        gt_lane lane = gt_lane_open(rig.device, true);

        for (size_t i = 0; i < SPANS; i++) {
            uint64_t part_ns = random_below(&seed, shapes[shape / 2].spread_ns)
                               << random_below(&seed, shapes[shape / 2].octaves);
            durations_ns[i] = shapes[shape / 2].least_ns + (int64_t)part_ns;

            gt_time start = GT_NOW();
            simulation.now_ns += durations_ns[i];
            if (with_value)
                GT_SPAN_VALUE(lane, 0, start, 9);
            else
                GT_SPAN(lane, 0, start);
        }
        qsort(durations_ns, SPANS, sizeof durations_ns[0], ascending);

        check_row(gt_snapshot_row(rig_snapshot(), GT_BY_SITE, 0), durations_ns);
        check_row(gt_snapshot_row(rig.snapshot, GT_BY_LANE, 0), durations_ns);
        check_row(gt_snapshot_row(rig.snapshot, GT_BY_SM, 0), durations_ns);
        if (with_value)
            check_row(gt_snapshot_row(rig.snapshot, GT_BY_VALUE, 0), durations_ns);
        for (size_t i = 0; i < SLOWEST_KEPT; i++)
            assert_int_equal(gt_snapshot_slowest(rig.snapshot, i)->duration_ns,
                             durations_ns[SPANS - 1 - i]);
        rig_close();
    }
}

TEST(every_bucket_is_within_one_percent_of_what_it_holds)
{
    for (uint64_t value = 0; value <= INT64_MAX; value += 1 + value / 301) {
        struct histogram histogram = {0};
        histogram_add(&histogram, histogram_bucket((int64_t)value), 1);
        assert_near(histogram_nth_smallest(&histogram, 1), value, 0.008 * (double)value);
        histogram_free(&histogram);
    }
    assert_true(histogram_bucket(INT64_MAX) < HISTOGRAM_BUCKETS);
}

TEST(values_past_the_limit_share_one_row)
{
    rig_open((struct rig_options){.pool = {1, 1 << 16, 0}});
    gt_lane lane = gt_lane_open(rig.device, true);
    for (gt_u32 value = 0; value < 5000; value++)
        GT_SPAN_VALUE(lane, 0, GT_NOW(), 3 * value);

    const struct gt_statistics *others =
        gt_snapshot_row(rig_snapshot(), GT_BY_VALUE, STATISTICS_MAX_VALUES);
    assert_true(others->other_values);
    assert_int_equal(others->count, 5000 - STATISTICS_MAX_VALUES);
    assert_null(gt_snapshot_row(rig.snapshot, GT_BY_VALUE, STATISTICS_MAX_VALUES + 1));
}

TEST(kernels_keep_their_sites_apart)
{
    rig_open((struct rig_options){.pool = {1, 64, 0}});
    const char *const kernels[] = {"first", "second", "first"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        gt_lane lane = gt_lane_open_as(rig.device, true, kernels[i]);
        rig_span(&lane, 0, 10);
        GT_CLOSE(lane);
    }

    assert_string_equal(gt_snapshot_row(rig_snapshot(), GT_BY_SITE, 0)->kernel, "first");
    assert_int_equal(gt_snapshot_row(rig.snapshot, GT_BY_SITE, 0)->count, 2);
    assert_int_equal(gt_snapshot_row(rig.snapshot, GT_BY_SITE, 1)->count, 1);
}

TEST(spans_shorter_than_a_gpus_timer_step_are_flagged)
{
    rig_open((struct rig_options){.pool = {1, 64, 0}, .ns_per_tick = 1});
    catalog_device(&rig.catalog, 0)->key.backend = GT_BACKEND_CUDA;
    gt_lane lane = gt_lane_open(rig.device, true);
    pool_control(&rig.pool)->timer_step = GT_SEAL(1024);
    rig_span(&lane, 0, 1023);
    rig_span(&lane, 1, 1024);

    assert_true(gt_snapshot_find(rig_snapshot(), "site 0")->below_timer_step);
    assert_false(gt_snapshot_find(rig.snapshot, "site 1")->below_timer_step);
    assert_int_equal(gt_snapshot_device(rig.snapshot, 0)->timer_step_ns, 1024);
}

TEST(a_digest_of_no_spans_leaves_the_percentiles_alone)
{
    rig_open((struct rig_options){.pool = {1, 64, 0}});
    gt_lane lane = gt_lane_open(rig.device, true);
    rig_span(&lane, 0, 10);
    rig_span(&lane, 0, 20);
    rig_span(&lane, 0, 30);
    rig_drain();

    struct summary summary = {0};
    histogram_add(&summary.histogram, histogram_bucket(1), 100);
    sink_digest(&rig.statistics.sink,
                &(struct digest){.key.site = rig_event(0)->site, .summary = &summary});
    summary_clear(&summary);

    assert_int_equal(gt_snapshot_find(rig_snapshot(), "site 0")->p50_ns, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(figures_match_for_narrow_and_wide_distributions_in_every_table,
                                  close_rig),
        cmocka_unit_test_teardown(every_bucket_is_within_one_percent_of_what_it_holds, close_rig),
        cmocka_unit_test_teardown(values_past_the_limit_share_one_row, close_rig),
        cmocka_unit_test_teardown(kernels_keep_their_sites_apart, close_rig),
        cmocka_unit_test_teardown(spans_shorter_than_a_gpus_timer_step_are_flagged, close_rig),
        cmocka_unit_test_teardown(a_digest_of_no_spans_leaves_the_percentiles_alone, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
