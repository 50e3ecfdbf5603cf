/* The `thresholds` setting reaches each verdict of the monitor. */
#include "support/health.h"
#include "support/monitored.h"

static void restart_with(const char *thresholds)
{
    gt_shutdown();
    assert_ok(gt_init(CONFIG(.thresholds = thresholds)));
    pass_time(clock_now_ns() - test_clock());
}

static void run_steps(int count, int64_t ns, uint64_t gpu_ns, uint64_t transfer_ns)
{
    for (int i = 0; i < count; i++) {
        GT_OP (op, "step") {
            gt_op_add_gpu_time(op, gpu_ns);
            gt_op_add_transfer(op, transfer_ns, 0);
            pass_time(ns);
        }
    }
}

/* Of 100 runs, 7 fail. The rest spend half their time on the GPU and a fifth in transfers. */
static void run_job_with(const char *thresholds)
{
    restart_with(thresholds);
    run_steps(93, 1000, 500, 200);
    for (int i = 0; i < 7; i++)
        gt_op_fail(GT_OP_BEGIN("step"), NULL);
}

static const char *bottleneck_with(const char *thresholds)
{
    run_job_with(thresholds);
    return statistics_of("step")->bottleneck;
}

TEST(thresholds_choose_the_bottleneck)
{
    assert_string_equal(bottleneck_with(NULL), "compute");
    assert_string_equal(bottleneck_with("gpu_busy=60%"), "underuse");
    assert_string_equal(bottleneck_with("memory_transfer=10%"), "transfer");
    assert_string_equal(bottleneck_with("error_rate=6%"), "errors");
}

/* The GPU's time accounts for 30% of the slowdown. */
static const char *cause_with(const char *thresholds)
{
    restart_with(thresholds);
    run_steps(100, 1000, 500, 0);
    run_steps(20, 2000, 800, 0);
    AWAIT(read_alerts());
    return gt_rows_alert(latest_rows, 0)->cause;
}

TEST(thresholds_choose_the_cause_of_an_alert)
{
    assert_string_equal(cause_with(NULL), "host");
    assert_string_equal(cause_with("slowdown_on_gpu=25%"), "compute");
}

TEST(thresholds_decide_the_diagnostics)
{
    run_job_with(NULL);
    assert_fails(diagnose("error_rate"), GT_LEVEL_ERROR, "7 of 100 operations failed");
    run_job_with("error_rate=8%,memory_full=0");
    assert_passes(diagnose("error_rate"));
    assert_contains(diagnose("resources")->message, "Memory is");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MONITORED(thresholds_choose_the_bottleneck),
        MONITORED(thresholds_choose_the_cause_of_an_alert),
        MONITORED(thresholds_decide_the_diagnostics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
