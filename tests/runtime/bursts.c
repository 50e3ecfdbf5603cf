/* A burst from one writer, in a tap with as many lanes as an H100 has warps. */
#include <gputap/device.h>

#include "runtime/runtime.h"
#include "support/live.h"

enum { SPANS = 2000000 };

static void write_burst(void *lane)
{
    for (int i = 0; i < SPANS; i++)
        GT_SPAN(*(gt_lane *)lane, 0, GT_NOW());
}

/* The polling thread itself writes the second burst, so that no record is drained meanwhile. That
 * is worse than any sleep that follows an idle time. */
TEST(two_million_spans_after_idling_all_arrive_with_default_settings)
{
    gt_tap *tap;
    setenv("GPUTAP_LANES", "8448", 1);
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(), &tap));
    assert_int_equal(gt_tap_device(tap).lanes, 8448);
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);

    clock_sleep_ns(200 * NS_PER_MS);
    write_burst(&lane);
    assert_int_equal(count_of(look(), "site 0"), SPANS);

    poller_call(&runtime_lock()->pipeline->poller, write_burst, &lane);
    runtime_unlock();
    GT_CLOSE(lane);
    assert_int_equal(count_of(look(), "site 0"), 2 * SPANS);

    const struct gt_loss *loss = gt_snapshot_loss(latest_snapshot);
    assert_int_equal(loss->dropped + loss->invalid + loss->waited_ns, 0);
    assert_ok(gt_tap_free(tap));
    assert_ok(gt_shutdown());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_million_spans_after_idling_all_arrive_with_default_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
