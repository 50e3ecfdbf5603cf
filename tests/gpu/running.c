/* What the host sees and does beside a kernel that is still running. */
#include <gputap/device/layout.h>

#include "base/clock.h"
#include "gpu/fixture.h"

static struct script start(uint32_t phases)
{
    struct script script = {.blocks = BLOCKS, .spans = 3000, .phases = phases};
    script.tap = OPEN_TAP(&tap, .lanes = BLOCKS, .lane_records = 1 << 14);
    script_launch(script);
    assert_true(script_await(1));
    return script;
}

TEST(spans_are_counted_while_the_kernel_runs)
{
    struct script script = start(8);
    for (uint32_t phase = 1; phase <= script.phases; phase++) {
        assert_true(script_await(phase));
        assert_int_equal(count_of(look(), "work"), phase * BLOCKS * script.spans);
        assert_true(script_is_running());
        script_release(phase);
    }

    assert_true(script_finish());
    assert_all_delivered(records_of(script));
}

TEST(a_hung_kernel_shows_its_open_spans)
{
    struct script script = {.blocks = BLOCKS, .spans = 10, .phases = 1, .hangs_silently = true};
    script.tap = OPEN_TAP(&tap, .lanes = BLOCKS);
    script_launch(script);

    while (script_is_running() && !gt_snapshot_open(look(), 2 * BLOCKS - 1))
        clock_sleep_ns(NS_PER_MS);
    clock_sleep_ns(100 * NS_PER_MS);

    unsigned held = 0;
    const struct gt_device_info *device = gt_snapshot_device(look(), 0);
    const struct gt_instance *span;
    for (size_t i = 0; (span = gt_snapshot_open(latest_snapshot, i)); i++) {
        assert_string_equal(span->kernel, "scripted");
        assert_true((int64_t)span->duration_ns + device->clock_error_ns >= 100 * NS_PER_MS);
        if (strcmp(span->name, "held") == 0 && span->value == 1)
            held |= 1U << span->block;
        else
            assert_string_equal(span->name, "outer");
    }
    assert_int_equal(held, (1U << BLOCKS) - 1);

    assert_true(script_finish());
    assert_all_delivered(records_of(script));
}

TEST(closing_and_shutting_down_neither_wait_nor_harm)
{
    struct script script = start(20);
    assert_ok(gt_tap_close(tap));
    assert_int_equal(count_of(look(), "work"), BLOCKS * script.spans);
    assert_non_null(gt_snapshot_open(latest_snapshot, 2 * BLOCKS - 1));
    assert_ok(gt_shutdown());

    assert_true(script_is_running());
    script_release(script.phases - 1);
    assert_true(script_await(script.phases));
    assert_true(script_finish());
}

TEST(a_pause_reaches_the_kernel_and_is_counted)
{
    struct script script = start(3);
    assert_ok(gt_disable());
    script_release(1);
    assert_true(script_await(2));
    assert_int_equal(count_of(look(), "work"), BLOCKS * script.spans);

    assert_ok(gt_enable());
    clock_sleep_ns(NS_PER_MS);
    assert_true(script_finish());

    uint64_t paused = gt_snapshot_loss(look())->paused;
    assert_int_equal(count_of(latest_snapshot, "work"), 2 * BLOCKS * script.spans);
    assert_int_equal(assert_accounted_for(records_of(script) - paused), 0);
}

/* The host leaves out what arrives during a pause, so only the refills show what was stored. */
TEST(a_paused_writer_soon_stores_nothing)
{
    enum { MOST_RECORDS = 1024 };
    struct script script = {.blocks = 1, .spans = 10 * MOST_RECORDS, .phases = 2};
    script.tap = OPEN_TAP(&tap, .lanes = 1);
    script_launch(script);
    assert_true(script_await(1));
    assert_ok(gt_disable());
    clock_sleep_ns(NS_PER_MS);
    assert_true(script_finish());

    uint32_t window_records = script.tap.window_bytes / GT_RECORD_BYTES;
    assert_in_range((script_read_pool(script.tap).refills + 1) * window_records, script.spans,
                    script.spans + MOST_RECORDS);
    assert_int_equal(gt_snapshot_loss(look())->paused, script.spans + 4);
}

/* The old tap's addresses go to the new one, and freeing the old must leave them alone. */
TEST(a_tap_outlives_a_reset_of_the_device)
{
    if (script_backend() != GT_BACKEND_CUDA) {
        print_message("a reset frees a HIP tap's pool\n");
        skip();
    }

    script_reset_device();
    struct script script = start(1);
    gt_tap *old = tap;
    assert_true(script_finish());
    script_reset_device();
    assert_all_delivered(records_of(script));

    script.tap = OPEN_TAP(&tap, .lanes = BLOCKS, .lane_records = 1 << 14);
    assert_ok(gt_tap_free(old));
    script_launch(script);
    assert_true(script_finish());
    assert_all_delivered(2 * records_of(script));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(spans_are_counted_while_the_kernel_runs),
        GPU_TEST(a_hung_kernel_shows_its_open_spans),
        GPU_TEST(closing_and_shutting_down_neither_wait_nor_harm),
        GPU_TEST(a_pause_reaches_the_kernel_and_is_counted),
        GPU_TEST(a_paused_writer_soon_stores_nothing),
        GPU_TEST(a_tap_outlives_a_reset_of_the_device),
    };
    skip_without_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
