/* Eight real threads on the real clock, waiting when the pool is full. */
#include <gputap/device.h>

#include "support/live.h"

enum { WRITERS = 8, SPANS_EACH = 6250000 / LOAD_DIVISOR };

static void *write_spans(void *tap)
{
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    for (int i = 0; i < SPANS_EACH; i++) {
        gt_time start = GT_NOW();
        GT_SPAN(lane, i % 2, start);
    }
    GT_CLOSE(lane);
    return NULL;
}

TEST(fifty_million_spans_all_arrive)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(.lanes = WRITERS, .when_full = GT_WHEN_FULL_WAIT,
                                  .lane_records = 4096, .wait_timeout_ms = 60000),
                          &tap));
    on_threads(WRITERS, write_spans, tap);

    const struct gt_loss *loss = gt_snapshot_loss(look());
    assert_int_equal(count_of(latest_snapshot, "site 0"), WRITERS * SPANS_EACH / 2);
    assert_int_equal(count_of(latest_snapshot, "site 1"), WRITERS * SPANS_EACH / 2);
    assert_int_equal(loss->delivered, WRITERS * SPANS_EACH);
    assert_int_equal(loss->dropped + loss->invalid + loss->unclaimed, 0);

    assert_ok(gt_tap_free(tap));
    assert_ok(gt_shutdown());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fifty_million_spans_all_arrive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
