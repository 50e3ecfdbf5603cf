/* Degradation, from operations to the callback, the log, the trace and the report. */
#include "base/random.h"
#include "event/note/note.h"
#include "support/monitored.h"

#define TRACE "monitor alerts.gtap"

static int calls; /* atomic */
static double called_factor;

/* It may use the API. */
static void count_call(const struct gt_alert *alert, void *user)
{
    called_factor = alert->factor;
    GT_LOG_INFO(user, "%s", alert->name);
    __atomic_fetch_add(&calls, 1, __ATOMIC_RELEASE);
}

TEST(twofold_raises_one_alert_within_20_samples_and_one_for_each_episode)
{
    gt_alert_set_callback(count_call, "callback");
    run_op("step", 100, 1000);
    run_op("step", 20, 2000);
    AWAIT(__atomic_load_n(&calls, __ATOMIC_ACQUIRE));
    assert_near(called_factor, 2, 1e-6);

    run_op("step", 5000, 2000);
    assert_true(statistics_of("step")->degraded);
    assert_near(statistics_of("step")->baseline_ns, 1000, 0);
    assert_int_equal(read_alerts(), 1);
    assert_near(gt_rows_alert(latest_rows, 0)->expected, 1000, 1e-6);
    assert_near(gt_rows_alert(latest_rows, 0)->actual, 2000, 1e-6);

    run_op("step", 40, 1000);
    assert_false(statistics_of("step")->degraded);
    run_op("step", 20, 3000);
    gt_shutdown();
    assert_int_equal(calls, 2);
    assert_int_equal(read_log(QUERY(.source = "callback")), 2);
    assert_int_equal(read_log(QUERY(.source = "degradation", .level = GT_LEVEL_WARNING)), 2);
}

TEST(a_million_steady_noisy_samples_raise_none)
{
    uint64_t seed = 7;
    assert_ok(gt_set_categories("-operation"));
    for (int i = 0; i < 1000000 / LOAD_DIVISOR; i++)
        run_op("step", 1, random_below(&seed, 100) ? 700 + (int)random_below(&seed, 600) : 20000);
    assert_int_equal(monitor_counters().completed, 1000000 / LOAD_DIVISOR);
    assert_int_equal(monitor_counters().alerts, 0);
}

struct work {
    int64_t ns;
    uint64_t gpu_ns;
    uint64_t transfer_ns;
    double items;
    uint64_t bytes;
    bool fails;
};

static void run_work(const char *name, int times, struct work work)
{
    for (int i = 0; i < times; i++) {
        GT_OP (op, name) {
            gt_op_add_gpu_time(op, work.gpu_ns);
            gt_op_add_transfer(op, work.transfer_ns, work.bytes);
            gt_op_add_work(op, work.items);
            pass_time(work.ns);
            if (work.fails)
                gt_op_fail(op, NULL);
        }
    }
}

/* NULL if the change raises none. */
static const struct gt_alert *alert_on_change(struct work before, struct work after)
{
    regions_clear();
    run_work("work", 100, before);
    run_work("work", 20, after);
    if (!monitor_counters().alerts)
        return NULL;

    AWAIT(read_alerts());
    return gt_rows_alert(latest_rows, 0);
}

static const char *cause_of_change(struct work after)
{
    const struct gt_alert *alert =
        alert_on_change((struct work){.ns = 1000, .gpu_ns = 600, .transfer_ns = 200}, after);
    return alert ? alert->cause : "no alert";
}

TEST(the_cause_is_the_part_that_grew)
{
    assert_string_equal(
        cause_of_change((struct work){.ns = 2000, .gpu_ns = 1600, .transfer_ns = 200}), "compute");
    assert_string_equal(
        cause_of_change((struct work){.ns = 2000, .gpu_ns = 600, .transfer_ns = 1200}), "transfer");
    assert_string_equal(
        cause_of_change((struct work){.ns = 2000, .gpu_ns = 600, .transfer_ns = 200}), "host");
    assert_string_equal(cause_of_change((struct work){.ns = 9000, .fails = true}), "no alert");
}

TEST(with_work_it_is_the_throughput_that_counts)
{
    struct work items = {.ns = 1000, .items = 10};
    struct work bytes = {.ns = 1000, .bytes = 1000};
    assert_null(alert_on_change(items, (struct work){.ns = 4000, .items = 40}));
    assert_null(alert_on_change(bytes, (struct work){.ns = 4000, .bytes = 4000}));
    assert_null(alert_on_change(bytes, (struct work){.ns = 900, .bytes = 10}));
    assert_non_null(alert_on_change(bytes, (struct work){.ns = 2000, .bytes = 1000}));

    const struct gt_alert *alert = alert_on_change(items, (struct work){.ns = 1000, .items = 5});
    assert_non_null(alert);
    assert_string_equal(alert->metric, "throughput");
    assert_near(alert->expected, 1e7, 1);
    assert_near(alert->actual, 5e6, 1);
}

static const struct gt_finding *degradation_of(const gt_snapshot *snapshot, const char *site)
{
    const struct gt_finding *finding;
    for (size_t i = 0; (finding = gt_snapshot_finding(snapshot, i)); i++)
        if (!strcmp(finding->id, "degradation") && !strcmp(finding->site, site))
            return finding;
    return NULL;
}

TEST(a_reset_accepts_the_new_speed)
{
    run_op("step", 100, 1000);
    run_op("step", 20, 2000);
    gt_op_reset_baseline("step");
    run_op("step", 200, 2000);
    assert_near(statistics_of("step")->baseline_ns, 2000, 0);
    assert_int_equal(monitor_counters().alerts, 1);

    AWAIT(read_log(QUERY(.source = "degradation")) == 2);
    assert_string_equal(degradation_of(look(), "step")->severity, "info");
}

TEST(the_finding_and_the_report_work_live_and_from_the_file)
{
    gt_shutdown();
    assert_ok(gt_init(CONFIG(.trace = TRACE)));
    run_op("step\033", 100, 1000);
    run_op("step\033", 50, 2000);
    GT_LOG_ERROR("disk", "it is full");
    AWAIT(degradation_of(look(), "step\033"));

    struct alert_note nameless = {.state = EPISODE_DEGRADED};
    notes_post(&(struct note){.kind = NOTE_ALERT, .alert = &nameless});
    gt_shutdown();

    gt_snapshot *snapshot;
    struct gt_trace_options options = {
        .size = sizeof options, .paths = (const char *[]){TRACE}, .path_count = 1};
    assert_ok(gt_snapshot_read(&options, &snapshot));
    const struct gt_finding *finding = degradation_of(snapshot, "step\033");
    assert_non_null(finding);
    assert_string_equal(finding->severity, "warning");
    assert_near(finding->cost_ns, 50000, 1);

    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_ok(gt_snapshot_write_text(snapshot, out));
    assert_ok(gt_snapshot_write_json(snapshot, out));
    fclose(out);
    assert_contains(text, "\nAlerts\n");
    assert_contains(text, "step\\x1b took 2.00 us, against a baseline of 1.00 us: 2.0 times");
    assert_contains(text, "error from disk: it is full");
    assert_contains(text, "\"baseline_ns\": 1000");
    assert_null(strchr(text, '\033'));

    free(text);
    gt_snapshot_free(snapshot);
    unlink(TRACE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MONITORED(twofold_raises_one_alert_within_20_samples_and_one_for_each_episode),
        MONITORED(a_million_steady_noisy_samples_raise_none),
        MONITORED(the_cause_is_the_part_that_grew),
        MONITORED(with_work_it_is_the_throughput_that_counts),
        MONITORED(a_reset_accepts_the_new_speed),
        MONITORED(the_finding_and_the_report_work_live_and_from_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
