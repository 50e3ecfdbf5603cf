/* A host that stops draining never holds a kernel up for long, and counts what it missed. */
#include "base/clock.h"
#include "gpu/fixture.h"
#include "runtime/runtime.h"

enum { TIMEOUT_MS = 100, LANE_RECORDS = 1024 };

static void sit_through_phase(void *reached)
{
    script_release(1);
    *(bool *)reached = script_await(2);
}

/* The polling thread is held for all of the second phase. */
static void run_with_a_stop(gt_when_full when_full)
{
    struct script script = {.blocks = BLOCKS, .spans = 4 * LANE_RECORDS, .phases = 3};
    script.tap = OPEN_TAP(&tap, .lanes = BLOCKS, .lane_records = LANE_RECORDS,
                          .when_full = when_full, .wait_timeout_ms = TIMEOUT_MS);
    script_launch(script);
    assert_true(script_await(1));

    bool reached = false;
    poller_call(&runtime_lock()->pipeline->poller, sit_through_phase, &reached);
    runtime_unlock();
    assert_true(reached);

    /* In a gap, the end of any span may have been lost. */
    uint64_t before = count_of(look(), "work");
    assert_null(gt_snapshot_open(latest_snapshot, 0));
    clock_sleep_ns(NS_PER_MS);

    assert_true(script_finish());
    assert_true(assert_accounted_for(records_of(script)) >= (uint64_t)BLOCKS * 3 * LANE_RECORDS);
    assert_true(count_of(latest_snapshot, "work") >= before + BLOCKS * LANE_RECORDS / 2);
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

TEST(a_waiting_kernel_gives_up_and_later_resumes)
{
    run_with_a_stop(GT_WHEN_FULL_WAIT);
    assert_true(gt_snapshot_loss(latest_snapshot)->waited_ns >=
                (TIMEOUT_MS - 1) * NS_PER_MS * BLOCKS);
}

TEST(a_dropping_kernel_never_waits)
{
    run_with_a_stop(GT_WHEN_FULL_DROP);
    assert_int_equal(gt_snapshot_loss(latest_snapshot)->waited_ns, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(a_waiting_kernel_gives_up_and_later_resumes),
        GPU_TEST(a_dropping_kernel_never_waits),
    };
    skip_without_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
