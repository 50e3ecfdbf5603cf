/* gt_lane and GT_SCOPE in C++. */
#include <gputap/device.h>
#include <gputap/gputap.h>

#include <type_traits>
#include <utility>

#include "support/test.h"

static_assert(!std::is_copy_constructible<gt_lane>::value, "a copy would fork the cursor");
static_assert(!std::is_copy_assignable<gt_lane>::value, "a copy would fork the cursor");

static void kernel(gt_device tap, bool leaves_early)
{
    gt_lane lane = gt_lane_open(tap, gt_block_leader());
    GT_SCOPE(lane, 0);
    if (leaves_early)
        return;
    GT_SCOPE(lane, 1);
}

static void move_about(gt_device tap)
{
    gt_lane first = gt_lane_open(tap, true);
    GT_BEGIN(first, 2);
    gt_lane second = std::move(first);
    GT_END(second, 2);

    second = gt_lane();
    first = gt_lane_open(tap, true);
    GT_SCOPE(first, __func__);
}

TEST(one_lane_serves_early_returns_and_moves)
{
    gt_tap_options options = {};
    options.size = sizeof options;
    options.backend = GT_BACKEND_CPU;
    options.lanes = 1;
    gt_tap *tap;
    assert_ok(gt_init(nullptr));
    assert_ok(gt_tap_open(&options, &tap));

    for (int launch = 0; launch < 100; launch++)
        kernel(gt_tap_device(tap), launch % 4 == 0);
    move_about(gt_tap_device(tap));

    gt_snapshot *snapshot;
    assert_ok(gt_snapshot_take(0, &snapshot));
    assert_int_equal(gt_snapshot_find(snapshot, "site 0")->count, 100);
    assert_int_equal(gt_snapshot_find(snapshot, "site 1")->count, 75);
    assert_int_equal(gt_snapshot_find(snapshot, "site 2")->count, 1);
    assert_int_equal(gt_snapshot_find(snapshot, "move_about")->count, 1);
    assert_int_equal(gt_snapshot_loss(snapshot)->unclaimed, 0);
    assert_null(gt_snapshot_open(snapshot, 0));

    gt_snapshot_free(snapshot);
    assert_ok(gt_tap_free(tap));
    assert_ok(gt_shutdown());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_lane_serves_early_returns_and_moves),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
