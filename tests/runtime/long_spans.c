/* A long span and a long silence on the real clock, which a test that controls time cannot check.
 * Each span is bounded by readings of that clock, so a slow machine does not matter. */
#include <gputap/device.h>

#include "base/clock.h"
#include "support/live.h"

static void check_span(gt_lane *lane, gt_u32 site, const char *name, int64_t length_ns)
{
    int64_t before_ns = clock_now_ns();
    gt_time start = GT_NOW();
    clock_sleep_ns(length_ns);
    GT_SPAN(*lane, site, start);
    int64_t after_ns = clock_now_ns();

    const struct gt_statistics *row = gt_snapshot_find(look(), name);
    assert_int_equal(row->count, 1);
    assert_in_range(row->total_ns, length_ns, after_ns - before_ns);
    assert_in_range(row->first_ns, before_ns, after_ns - length_ns);
}

TEST(five_second_span_and_span_after_ten_idle_seconds)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(.lanes = 2), &tap));
    gt_lane busy = gt_lane_open(gt_tap_device(tap), true);
    gt_lane idle = gt_lane_open(gt_tap_device(tap), true);

    check_span(&busy, 0, "site 0", 5 * NS_PER_S);
    clock_sleep_ns(5 * NS_PER_S);
    check_span(&idle, 1, "site 1", NS_PER_MS);

    assert_ok(gt_tap_free(tap));
    assert_ok(gt_shutdown());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(five_second_span_and_span_after_ten_idle_seconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
