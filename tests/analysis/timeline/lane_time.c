/* Lanes' critical path, efficiency and findings, from events whose answers are known. */
#include "analysis/passes/passes.h"
#include "analysis/timeline/timeline.h"
#include "analysis/timeline/type_time.h"
#include "support/test.h"

static struct {
    struct catalog catalog;
    struct statistics statistics;
    struct type_time type_time;
    struct timelines timelines;
    gt_snapshot *snapshot;
} run;

static void end_run(void)
{
    gt_snapshot_free(run.snapshot);
    timelines_free(&run.timelines);
    type_time_free(&run.type_time);
    statistics_free(&run.statistics);
    catalog_free(&run.catalog);
    memset(&run, 0, sizeof run);
}

static void begin_run(void)
{
    end_run();
    catalog_add_process(&run.catalog);
    catalog_add_device(&run.catalog, (struct device){.key.backend = GT_BACKEND_CPU});
    statistics_init(&run.statistics, &run.catalog);
    type_time_init(&run.type_time, &run.catalog, TYPE_TIME_FULL_INTERVALS);
    timelines_init(&run.timelines, &run.catalog, NULL);
    run.statistics.sink.next = &run.type_time.sink;
    run.type_time.sink.next = &run.timelines.sink;
}

/* Two lanes share an SM. A site named "wait" is one. */
static void add(uint32_t lane, const char *name, struct event event)
{
    event.site = catalog_add_site(
        &run.catalog,
        (struct site){.name = name,
                      .group = "mega",
                      .kind = event.kind,
                      .site_class = strcmp(name, "wait") ? GT_SITE_WORK : GT_SITE_WAIT});
    struct batch batch = {
        .events = &event,
        .count = 1,
        .track = catalog_add_track(&run.catalog, (struct track){.name = "mega", .number = lane}),
        .place = {lane, 0, (int32_t)lane / 2}};
    sink_events(&run.statistics.sink, &batch);
}

static void span(uint32_t lane, const char *name, int64_t start_ns, int64_t end_ns)
{
    add(lane, name, (struct event){.time_ns = start_ns, .duration_ns = end_ns - start_ns});
}

static void message(uint32_t from, int64_t sent_ns, uint32_t to, int64_t received_ns)
{
    add(from, "tile", (struct event){.kind = EVENT_SEND, .time_ns = sent_ns, .id = 7 + to});
    add(to, "tile", (struct event){.kind = EVENT_RECEIVE, .time_ns = received_ns, .id = 7 + to});
}

/* Returns the bottleneck's id, or "". */
static const char *analyse(void)
{
    struct vector profiles = {0};
    struct profile *profile = vector_push(&profiles, struct profile);
    timelines_analyse(&run.timelines, 0, profile);
    type_time_measure(&run.type_time, 0, profile);
    assert_ok(snapshot_take_whole(
        &run.statistics, NULL, &(struct file_results){&profiles, .thresholds = DEFAULT_THRESHOLDS},
        &run.snapshot));
    profiles_free(&profiles);

    const struct gt_finding *first = gt_snapshot_summary(run.snapshot)->bottleneck;
    return first ? first->id : "";
}

static void assert_on_path(size_t index, const char *name, gt_path_part part, int64_t ns)
{
    const struct gt_path_entry *entry = gt_snapshot_path(run.snapshot, index);
    assert_non_null(entry);
    assert_int_equal(text_compare(entry->name, name), 0);
    assert_int_equal(entry->part, part);
    assert_int_equal(entry->ns, ns);
}

/* A diamond. The right side is the longer, and the left's message finds its receiver at work. */
TEST(the_path_follows_the_messages_that_were_waited_for)
{
    begin_run();
    span(0, "split", 0, 100);
    message(0, 100, 1, 105);
    message(0, 100, 2, 110);
    span(1, "left", 105, 300);
    span(2, "wait", 0, 110);
    span(2, "inner", 200, 260);
    add(2, "right", (struct event){.time_ns = 110, .duration_ns = 400, .nested_ns = 60});
    span(3, "own", 0, 400);
    message(1, 300, 3, 400);
    message(2, 513, 3, 525);
    span(3, "join", 525, 600);
    analyse();

    assert_on_path(0, "right", GT_PATH_COMPUTE, 340);
    assert_on_path(1, "split", GT_PATH_COMPUTE, 100);
    assert_on_path(2, "join", GT_PATH_COMPUTE, 75);
    assert_on_path(3, "inner", GT_PATH_COMPUTE, 60);
    assert_on_path(4, "tile", GT_PATH_MESSAGES, 22);
    assert_on_path(5, NULL, GT_PATH_UNTRACED, 3);
    assert_null(gt_snapshot_path(run.snapshot, 6));

    const struct gt_kernel_time *kernel = gt_snapshot_kernel(run.snapshot, 0);
    const double work_ns = 100 + 195 + 400 + 475;
    assert_int_equal(kernel->wait_ns, 110);
    assert_near(kernel->efficiency, work_ns / (4 * 600), 1e-12);
    assert_near(kernel->lane_imbalance, 475 / (work_ns / 4), 1e-12);
    assert_near(kernel->sm_imbalance, 875 / (work_ns / 2), 1e-12);
}

static const char *after_rounds(int64_t work_ns, int64_t odd_lanes_work_ns, int64_t round_ns)
{
    begin_run();
    for (int64_t start_ns = 0; start_ns < 100 * round_ns; start_ns += round_ns) {
        for (uint32_t lane = 0; lane < 8; lane++) {
            int64_t done_ns = start_ns + (lane == 5 ? odd_lanes_work_ns : work_ns);
            span(lane, "mma", start_ns, done_ns);
            span(lane, "wait", done_ns, start_ns + round_ns);
        }
    }
    return analyse();
}

TEST(spinning_is_not_compute_and_is_put_down_to_its_cause)
{
    assert_string_equal(after_rounds(900, 900, 1000), "computation");
    assert_null(gt_snapshot_finding(run.snapshot, 1));

    assert_string_equal(after_rounds(200, 200, 1000), "synchronization");
    assert_int_equal(gt_snapshot_finding(run.snapshot, 0)->cost_ns, 80000);

    assert_string_equal(after_rounds(400, 1000, 1000), "lane_imbalance");
    assert_string_equal(gt_snapshot_finding(run.snapshot, 1)->id, "computation");
    assert_null(gt_snapshot_finding(run.snapshot, 2));
}

static const char *after_spans(int count, int slow_one_in, int64_t slow_ns, struct event slow)
{
    begin_run();
    for (int64_t i = 0, now_ns = 0; i < count; i++) {
        struct event event =
            i % slow_one_in ? (struct event){.flags = slow.flags & EVENT_HAS_VALUE} : slow;
        event.time_ns = now_ns;
        event.duration_ns = i % slow_one_in ? 100 : slow_ns;
        add(0, "task", event);
        now_ns += event.duration_ns;
    }
    return analyse();
}

TEST(variance_is_raised_unless_it_is_one_outlier_or_values_explain_it)
{
    const int million = 1000000 / LOAD_DIVISOR;
    assert_string_equal(after_spans(1000, 10, 2000, (struct event){0}), "high_variance");
    assert_int_equal(gt_snapshot_finding(run.snapshot, 0)->cost_ns, 100 * 1900);

    assert_string_equal(after_spans(million, million, 1000000000, (struct event){0}),
                        "computation");
    assert_null(gt_snapshot_finding(run.snapshot, 1));
    assert_string_equal(
        after_spans(1000, 10, 2000, (struct event){.flags = EVENT_HAS_VALUE, .value = 1}),
        "computation");
}

TEST(failures_past_a_tenth_are_an_error_that_costs_their_time)
{
    assert_string_equal(after_spans(1000, 2, 150, (struct event){.flags = EVENT_FAILED}),
                        "error_rate");
    assert_string_equal(gt_snapshot_finding(run.snapshot, 0)->severity, "error");
    assert_int_equal(gt_snapshot_finding(run.snapshot, 0)->cost_ns, 500 * 150);

    assert_string_equal(after_spans(1000, 10, 150, (struct event){.flags = EVENT_FAILED}),
                        "computation");
    assert_null(gt_snapshot_finding(run.snapshot, 1));
}

TEST(a_persistent_kernel_that_has_not_ended_is_no_idle_time)
{
    begin_run();
    catalog_process(&run.catalog, 0)->has_gpu_activity = true;
    struct site copy = {.name = "copy", .origin = ORIGIN_GPU, .activity = ACTIVITY_MEMORY};
    struct site kernel = {.name = "mega()", .origin = ORIGIN_GPU, .activity = ACTIVITY_COMPUTE};
    struct track stream = {.number = 7, .origin = ORIGIN_GPU};
    for (int64_t start_ns = 1000; start_ns < 10000000; start_ns += 1000000) {
        struct event event = {start_ns, 1000, .site = catalog_add_site(&run.catalog, copy)};
        sink_events(
            &run.statistics.sink,
            &(struct batch){&event, .count = 1, .track = catalog_add_track(&run.catalog, stream)});
    }
    add(0, "claim", (struct event){.kind = EVENT_CLAIM, .time_ns = 500});

    stream.number = NONE;
    struct vector open = {0};
    instances_add(&open,
                  &(struct instance){0, 10000000, .site = catalog_add_site(&run.catalog, kernel),
                                     .track = catalog_add_track(&run.catalog, stream)});
    sink_open_spans(&run.statistics.sink, 0, &open);
    vector_free(&open);

    assert_string_equal(analyse(), "");
    assert_int_equal(gt_snapshot_rank(run.snapshot, 0)->gpu->busy_ns, 10000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_path_follows_the_messages_that_were_waited_for),
        cmocka_unit_test(spinning_is_not_compute_and_is_put_down_to_its_cause),
        cmocka_unit_test(variance_is_raised_unless_it_is_one_outlier_or_values_explain_it),
        cmocka_unit_test(failures_past_a_tenth_are_an_error_that_costs_their_time),
        cmocka_unit_test(a_persistent_kernel_that_has_not_ended_is_no_idle_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
