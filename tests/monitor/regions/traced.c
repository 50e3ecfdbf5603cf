/* What the monitor learns from the stream of events, with no operation's help and with it. */
#include "monitor/regions/traced.h"

#include "monitor/regions/overlap.h"
#include "support/monitored.h"

static struct catalog catalog;
static struct statistics statistics;
static struct operations operations;
static struct traced traced;
static uint64_t clears;

static int start(void **state)
{
    catalog_add_process(&catalog);
    statistics_init(&statistics, &catalog);
    operations_init(&operations, &catalog, OPERATIONS_LIVE_HISTORY);
    return start_monitor(state);
}

static int stop(void **state)
{
    traced_free(&traced);
    operations_free(&operations);
    statistics_free(&statistics);
    catalog_free(&catalog);
    catalog = (struct catalog){0};
    return stop_monitor(state);
}

static void pass_event(struct sink *sink, struct site site, struct event event)
{
    struct track track = {.name = "track", .device = NONE, .origin = site.origin};
    event.site = catalog_add_site(&catalog, site);
    sink_events(sink, &(struct batch){.events = &event,
                                      .count = 1,
                                      .track = catalog_add_track(&catalog, track),
                                      .place = NOWHERE});
}

static void pass_span(struct site site, int64_t ms, int64_t nested_ms)
{
    pass_event(&statistics.sink, site,
               (struct event){.duration_ns = ms * NS_PER_MS, .nested_ns = nested_ms * NS_PER_MS});
}

static void pass_collective(uint64_t bytes, int64_t ms)
{
    struct operation operation = {
        .site = catalog_add_site(&catalog, (struct site){.name = "AllReduce"}),
        .member = catalog_add_member(&catalog, (struct member){.size = 2, .device = NONE}),
        .peer = -1,
        .bytes = bytes,
        .timing = TIMING_DEVICE,
        .duration_ns = ms * NS_PER_MS,
        OPERATION_UNMEASURED};
    sink_operation(&operations.sink, &operation);
}

static void take_look(void)
{
    pass_time(500 * NS_PER_MS);
    traced_read_sums(&traced, &statistics, &operations, clears, test_clock());
    traced_record(&traced, test_clock());
}

static void clear(void)
{
    statistics_clear(&statistics);
    operations_clear(&operations);
    clears++;
}

#define STAGE(...) ((struct site){.group = "decode", .origin = ORIGIN_DEVICE, __VA_ARGS__})

TEST(each_kind_of_span_and_collective_can_degrade)
{
    for (int look = 0; look < 60; look++) {
        int64_t ms = look < 40 ? 10 : 20;
        pass_span(STAGE(.name = "mma"), ms, 0);
        pass_span((struct site){.name = "parse", .origin = ORIGIN_HOST}, ms, 0);
        pass_span((struct site){.name = "gemm", .origin = ORIGIN_GPU}, ms, 0);
        pass_collective(1024, ms);
        take_look();
    }

    const char *expected[][2] = {{"device", "compute"},
                                 {"host", "unknown"},
                                 {"gpu", "compute"},
                                 {"collective", "communication"}};
    AWAIT(read_alerts() == 4);
    for (size_t i = 0; i < 4; i++) {
        assert_string_equal(gt_rows_alert(latest_rows, i)->kind, expected[i][0]);
        assert_string_equal(gt_rows_alert(latest_rows, i)->cause, expected[i][1]);
        assert_near(gt_rows_alert(latest_rows, i)->factor, 2, 1e-6);
    }
    assert_string_equal(gt_rows_alert(latest_rows, 0)->kernel, "decode");
}

TEST(waits_parents_rates_sizes_and_clearing_are_no_slowdown)
{
    for (int look = 0; look < 100; look++) {
        bool late = look >= 50;
        pass_span(STAGE(.name = "wait", .site_class = GT_SITE_WAIT), late ? 50 : 10, 0);
        pass_span(STAGE(.name = "idle", .site_class = GT_SITE_IDLE), late ? 50 : 10, 0);
        pass_span(STAGE(.name = "around the wait"), late ? 60 : 20, late ? 50 : 10);
        for (int i = 0; i < (late ? 5 : 1); i++)
            pass_span(STAGE(.name = "more often"), 10, 0);
        pass_span((struct site){.name = "copy",
                                .origin = ORIGIN_HOST,
                                .direction = late ? GT_DEVICE_TO_HOST : GT_HOST_TO_DEVICE},
                  late ? 50 : 10, 0);
        pass_collective(late ? 1 << 20 : 1024, late ? 50 : 10);
        take_look();
        if (look == 70)
            clear();
    }

    assert_int_equal(monitor_counters().alerts, 0);
    assert_int_equal(statistics_of("around the wait")->max_ns, 10 * NS_PER_MS);
    assert_int_equal(statistics_of("more often")->max_ns, 10 * NS_PER_MS);
}

TEST(sums_that_outgrow_the_cleared_ones_are_not_set_against_them)
{
    pass_span(STAGE(.name = "mma"), 10, 0);
    take_look();
    clear();
    pass_span(STAGE(.name = "mma"), 30, 0);
    pass_span(STAGE(.name = "mma"), 30, 0);
    take_look();
    assert_int_equal(statistics_of("mma")->max_ns, 30 * NS_PER_MS);
}

TEST(a_failure_with_spans_inside_it_gives_the_successes_no_wrong_time)
{
    for (int look = 0; look < 3; look++) {
        pass_span(STAGE(.name = "outer"), 10, 0);
        if (look == 1)
            pass_event(&statistics.sink, STAGE(.name = "outer"),
                       (struct event){.duration_ns = 50 * NS_PER_MS,
                                      .nested_ns = 45 * NS_PER_MS,
                                      .flags = EVENT_FAILED});
        take_look();
    }
    assert_int_equal(statistics_of("outer")->min_ns, 10 * NS_PER_MS);
    assert_int_equal(statistics_of("outer")->max_ns, 10 * NS_PER_MS);
}

TEST(kernels_and_copies_count_while_an_operation_is_active)
{
    struct site kernel = {.name = "gemm", .origin = ORIGIN_GPU, .activity = ACTIVITY_COMPUTE};
    struct site copy = {.name = "copy", .origin = ORIGIN_GPU, .activity = ACTIVITY_MEMORY};
    struct overlap overlap;
    overlap_init(&overlap, &catalog);

    int64_t start_ns = test_clock();
    gt_op op = GT_OP_BEGIN("step");
    pass_event(&overlap.sink, kernel, (struct event){.time_ns = start_ns - 50, .duration_ns = 250});
    pass_event(&overlap.sink, kernel, (struct event){.time_ns = start_ns, .duration_ns = 600});
    pass_event(&overlap.sink, copy, (struct event){.time_ns = start_ns + 900, .duration_ns = 500});

    struct overlap_slice slice = overlap_take(&overlap, &(struct vector){0}, start_ns + 400);
    overlap_charge(&slice);
    pass_time(1000);
    gt_op_complete(op);
    assert_true(statistics_of("step")->gpu_share < 0);

    slice = overlap_take(&overlap, &(struct vector){0}, start_ns + 5000);
    overlap_charge(&slice);
    assert_near(statistics_of("step")->gpu_share, 0.6, 1e-9);
    assert_near(statistics_of("step")->transfer_share, 0.1, 1e-9);
    overlap_free(&overlap);
}

TEST(a_run_that_overlaps_a_gap_in_the_trace_gets_no_gpu_time)
{
    struct site kernel = {.name = "gemm", .origin = ORIGIN_GPU, .activity = ACTIVITY_COMPUTE};
    struct site gap = {.name = "gap", .group = GAP_CATEGORY, .origin = ORIGIN_GPU};
    struct overlap overlap;
    overlap_init(&overlap, &catalog);
    catalog_process(&catalog, 0)->has_gpu_activity = true;

    int64_t start_ns = test_clock();
    for (int run = 0; run < 2; run++) {
        gt_op op = GT_OP_BEGIN(run ? "after" : "during");
        pass_event(&overlap.sink, kernel,
                   (struct event){.time_ns = test_clock(), .duration_ns = 100});
        pass_time(1000);
        gt_op_complete(op);
    }
    pass_event(&overlap.sink, gap, (struct event){.time_ns = start_ns + 100, .duration_ns = 800});

    struct overlap_slice slice = overlap_take(&overlap, &(struct vector){0}, start_ns + 5000);
    overlap_charge(&slice);
    assert_true(statistics_of("during")->gpu_share < 0);
    assert_near(statistics_of("after")->gpu_share, 0.1, 1e-9);
    overlap_free(&overlap);
}

TEST(the_running_monitor_looks_at_host_spans)
{
    gt_span span = GT_HOST_BEGIN("read");
    clock_sleep_ns(6 * NS_PER_MS);
    gt_span_end(span);

    pass_time(NS_PER_S);
    AWAIT(gt_op_read_history("read", into_latest()) == GT_OK && gt_rows_count(latest_rows));
    assert_int_equal(gt_rows_sample(latest_rows, 0)->duration_ns,
                     gt_snapshot_find(look(), "read")->total_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_kind_of_span_and_collective_can_degrade, start, stop),
        cmocka_unit_test_setup_teardown(sums_that_outgrow_the_cleared_ones_are_not_set_against_them,
                                        start, stop),
        cmocka_unit_test_setup_teardown(
            a_failure_with_spans_inside_it_gives_the_successes_no_wrong_time, start, stop),
        cmocka_unit_test_setup_teardown(waits_parents_rates_sizes_and_clearing_are_no_slowdown,
                                        start, stop),
        cmocka_unit_test_setup_teardown(kernels_and_copies_count_while_an_operation_is_active,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_run_that_overlaps_a_gap_in_the_trace_gets_no_gpu_time,
                                        start, stop),
        MONITORED(the_running_monitor_looks_at_host_spans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
