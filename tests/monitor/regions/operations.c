/* Active operations, and the statistics of those that have ended. */
#include <gputap/device.h>
#include <sys/mman.h>

#include "analysis/snapshot/snapshot.h"
#include "monitor/regions/active.h"
#include "support/monitored.h"

static const struct gt_active *active(const char *name)
{
    assert_ok(gt_op_read_active(into_latest()));
    const struct gt_active *row;
    for (size_t i = 0; (row = gt_rows_active(latest_rows, i)); i++)
        if (strcmp(row->name, name) == 0)
            return row;
    fail_msg("%s is not active", name);
    abort();
}

TEST(an_operation_is_active_once_until_it_ends)
{
    run_op("sync", 5, 100);
    uint32_t ranks[] = {1, 4};
    gt_op op = gt_op_begin(OP(.name = "sync", .ranks = ranks, .rank_count = 2,
                              .metadata = &(struct gt_pair){"step", "9"}, .metadata_count = 1));
    pass_time(140);
    gt_op_progress(op, 0.25);
    assert_false(active("sync")->overdue);
    pass_time(20);

    const struct gt_active *row = active("sync");
    assert_int_equal(gt_rows_count(latest_rows), 1);
    assert_int_equal(row->age_ns, 160);
    assert_int_equal(row->quiet_ns, 20);
    assert_int_equal(row->expected_ns, 100);
    assert_true(row->overdue);
    assert_near(row->done, 0.25, 0);
    assert_int_equal(row->ranks[1], 4);
    assert_string_equal(row->metadata[0].value, "9");

    gt_op_complete(op);
    gt_op_fail(op, "too late");
    assert_ok(gt_op_read_active(into_latest()));
    assert_int_equal(gt_rows_count(latest_rows), 0);
    assert_int_equal(monitor_counters().completed, 6);
    assert_int_equal(monitor_counters().failed, 0);
    assert_int_equal(count_of(look(), "sync"), 6);
}

static int leaves_early(bool fails)
{
    GT_OP (op, "block") {
        if (fails)
            gt_op_fail(op, "no disk");
        return 1;
    }
    return 0;
}

TEST(a_block_ends_however_it_is_left_and_is_logged)
{
    assert_ok(gt_monitor_configure(MONITOR(.log_level = GT_LEVEL_DEBUG)));
    assert_int_equal(leaves_early(false) + leaves_early(true), 2);

    const char *messages[] = {"block began", "block completed", "block began",
                              "block failed: no disk"};
    assert_int_equal(read_log(QUERY(.source = "operation")), 4);
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(gt_rows_log_entry(latest_rows, i)->message, messages[i]);
    assert_int_equal(gt_snapshot_find(look(), "block")->failures, 1);
    assert_int_equal(regions_outcomes_since(0).failed, 1);
    assert_int_equal(regions_outcomes_since(test_clock() + 1).completed, 0);
}

TEST(open_stages_and_collectives_are_active_too)
{
    gt_tap *tap;
    const char *sites[] = {"mma"};
    assert_ok(gt_tap_open(CPU_TAP(.lanes = 1, .site_names = sites, .site_count = 1), &tap));
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    GT_BEGIN(lane, 0);
    gt_span collective = gt_collective_begin(&(struct gt_collective){
        .size = sizeof(struct gt_collective), .function = "AllReduce", .ranks = 2, .sequence = 1});

    assert_string_equal(active("mma")->kind, "device");
    assert_int_equal(active("mma")->lane, 0);
    assert_string_equal(active("AllReduce")->kind, "collective");
    assert_int_equal(gt_rows_count(latest_rows), 2);

    gt_span_end(collective);
    GT_END(lane, 0);
    GT_CLOSE(lane);
    assert_ok(gt_tap_free(tap));
}

static bool has_dump_for(const char *reason)
{
    const struct rank_row *rank = look()->ranks.items;
    const struct note *dump = notes_latest(&rank->notes, NOTE_DUMP);
    return dump && strstr(dump->dump->reason, reason);
}

TEST(only_one_that_makes_no_progress_stalls_and_is_reported_once)
{
    gt_op busy = GT_OP_BEGIN("busy");
    gt_op stuck = GT_OP_BEGIN("stuck");
    gt_op_begin(OP(.name = "known to be long", .expected_ns = 3600 * NS_PER_S));
    for (int i = 0; i < 4; i++) {
        pass_time(10 * NS_PER_S);
        gt_op_progress(busy, -1);
    }

    AWAIT(read_log(QUERY(.level = GT_LEVEL_ERROR)));
    assert_contains(gt_rows_log_entry(latest_rows, 0)->message, "stuck has made no progress");
    AWAIT(has_dump_for("stuck has made no progress"));
    assert_int_equal(active_find_stalls(test_clock(), NULL), 0);
    assert_int_equal(monitor_counters().stalled, 1);
    assert_true(active("stuck")->stalled);

    gt_op_progress(stuck, 0.5);
    assert_false(active("stuck")->stalled);
}

TEST(statistics_roll_with_a_bounded_history)
{
    run_op("step", 50, 999999);
    for (int i = 1; i <= 10000; i++)
        run_op("step", 1, i);

    const struct gt_op_statistics *row = statistics_of("step");
    assert_int_equal(row->count, 10050);
    assert_int_equal(row->samples, 10000);
    assert_near(row->mean_ns, 5000.5, 1e-6);
    assert_near(row->stddev_ns, 2886.75, 0.01);
    assert_int_equal(row->p50_ns, 5000);
    assert_int_equal(row->p99_ns, 9900);
    assert_int_equal(row->max_ns, 10000);
    assert_true(row->gpu_share < 0 && row->throughput < 0 && !row->bottleneck);

    assert_ok(gt_monitor_configure(MONITOR(.history_samples = 3)));
    run_op("step", 1, 5);
    assert_ok(gt_op_read_history("step", into_latest()));
    assert_int_equal(gt_rows_count(latest_rows), 3);
    assert_int_equal(gt_rows_sample(latest_rows, 0)->duration_ns, 9999);
}

TEST(trend_and_volatility_are_of_the_chosen_window)
{
    for (int i = 0; i < 100; i++) {
        run_op("turns", 1, i < 80 ? 2000 - 10 * i : 1200 + 7 * (i - 80));
        run_op("jumps", 1, i % 2 ? 1200 : 800);
    }
    assert_string_equal(statistics_of("turns")->trend, "improving");
    assert_string_equal(statistics_of("jumps")->trend, "steady");
    assert_near(statistics_of("jumps")->volatility, 0.2, 1e-9);

    assert_ok(gt_op_read_statistics("turns", 20, into_latest()));
    assert_string_equal(gt_rows_statistics(latest_rows, 0)->trend, "worsening");
    assert_near(gt_rows_statistics(latest_rows, 0)->slope_ns, 7, 1e-9);
}

static const struct gt_op_statistics *measured(const char *name, uint64_t gpu_ns,
                                               uint64_t transfer_ns, int failures)
{
    for (int i = 0; i < 10; i++) {
        GT_OP (op, name) {
            gt_op_add_gpu_time(op, gpu_ns);
            gt_op_add_transfer(op, transfer_ns, 4000);
            pass_time(i < failures ? 50 : 1000);
            if (i < failures)
                gt_op_fail(op, NULL);
        }
    }
    return statistics_of(name);
}

TEST(the_bottleneck_follows_from_what_was_measured)
{
    assert_string_equal(measured("a", 400, 500, 0)->bottleneck, "transfer");
    assert_string_equal(measured("b", 100, 100, 0)->bottleneck, "underuse");
    assert_string_equal(measured("c", 900, 100, 1)->bottleneck, "compute");
    int64_t since_ns = test_clock() + 1;

    const struct gt_op_statistics *row = measured("d", 900, 100, 2);
    assert_string_equal(row->bottleneck, "errors");
    assert_near(row->gpu_share, 0.9, 1e-9);
    assert_near(row->throughput, 4e9, 1);
    assert_near(row->baseline_throughput, 4e9, 1);
    assert_near(row->baseline_ns, 1000, 0);

    assert_ok(regions_bottlenecks_since(since_ns, into_latest()));
    assert_int_equal(gt_rows_count(latest_rows), 1);
}

TEST(resident_memory_is_measured)
{
    size_t size = 16 << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    GT_OP (op, "touch")
        memset(memory, 1, size);
    GT_OP_WITH (op, gt_op_begin(OP(.name = "release", .measure_memory = 1)))
        munmap(memory, size);

    assert_true(statistics_of("touch")->resident_change_bytes > 0.75 * (double)size);
    assert_true(statistics_of("release")->resident_change_bytes < -0.75 * (double)size);
}

TEST(a_traced_transfer_counts_for_the_operation_around_it)
{
    gt_shutdown();
    core_set_clock(NULL);
    assert_ok(gt_init(NULL));
    GT_OP (op, "load") {
        gt_span copy = gt_transfer_begin("copy", GT_HOST_TO_DEVICE, 1);
        clock_sleep_ns(NS_PER_MS);
        gt_span_end(copy);
    }
    uint64_t copy_ns = gt_snapshot_find(look(), "copy")->total_ns;
    gt_shutdown();

    assert_ok(gt_op_read_history("load", into_latest()));
    assert_int_equal(gt_rows_sample(latest_rows, 0)->transfer_ns, copy_ns);
    assert_int_equal(gt_rows_sample(latest_rows, 0)->gpu_ns, -1);
}

TEST(names_past_the_limit_are_counted)
{
    for (int i = 0; i < 1030; i++)
        run_op(text_of_double(i).text, 1, 1);
    assert_int_equal(monitor_counters().untracked, 6);
    assert_int_equal(monitor_counters().completed, 1030);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MONITORED(an_operation_is_active_once_until_it_ends),
        MONITORED(a_block_ends_however_it_is_left_and_is_logged),
        MONITORED(open_stages_and_collectives_are_active_too),
        MONITORED(only_one_that_makes_no_progress_stalls_and_is_reported_once),
        MONITORED(statistics_roll_with_a_bounded_history),
        MONITORED(trend_and_volatility_are_of_the_chosen_window),
        MONITORED(the_bottleneck_follows_from_what_was_measured),
        MONITORED(resident_memory_is_measured),
        MONITORED(a_traced_transfer_counts_for_the_operation_around_it),
        MONITORED(names_past_the_limit_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
