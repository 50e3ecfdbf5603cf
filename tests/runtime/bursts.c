/* A burst from one writer, on a host thread or in a tap with as many lanes as an H100 has warps. */
#include <gputap/device.h>

#include "runtime/runtime.h"
#include "support/live.h"

enum { SPANS = 2000000, HOST_SPANS = 500000 };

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

static void *write_on_host(void *unused)
{
    gt_span outer = GT_HOST_BEGIN("outer");
    for (int i = 0; i < HOST_SPANS; i++)
        gt_span_end(GT_HOST_BEGIN("inner"));
    gt_span_end(outer);
    return unused;
}

static void write_while_nothing_is_drained(void *unused)
{
    on_threads(1, write_on_host, unused);
}

/* The second burst needs the extra buffers that the first has given back. */
TEST(half_a_million_host_spans_at_once_all_arrive_with_default_settings)
{
    assert_ok(gt_init(NULL));
    for (uint64_t bursts = 1; bursts <= 2; bursts++) {
        poller_call(&runtime_lock()->pipeline->poller, write_while_nothing_is_drained, NULL);
        runtime_unlock();
        assert_int_equal(count_of(look(), "inner"), bursts * HOST_SPANS);
        assert_int_equal(count_of(latest_snapshot, "outer"), bursts);
    }
    assert_int_equal(gt_snapshot_loss(latest_snapshot)->dropped, 0);
    assert_ok(gt_shutdown());
}

TEST(a_burst_past_the_extra_buffers_is_counted_with_advice_about_the_ring)
{
    assert_ok(gt_init(CONFIG(.host_ring_bytes = 1 << 14)));
    poller_call(&runtime_lock()->pipeline->poller, write_while_nothing_is_drained, NULL);
    runtime_unlock();
    const struct gt_loss *loss = gt_snapshot_loss(look());
    assert_in_range(loss->delivered, 1, (size_t)17 * 16384 / sizeof(struct host_record));
    assert_int_equal(loss->delivered + loss->dropped, 2 * (HOST_SPANS + 1));

    char text[8192] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    assert_ok(gt_snapshot_write_text(latest_snapshot, out));
    fclose(out);
    assert_contains(text, "GPUTAP_HOST_RING_BYTES");
    assert_null(strstr(text, "GPUTAP_LANE_RECORDS"));
    assert_ok(gt_shutdown());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_million_spans_after_idling_all_arrive_with_default_settings),
        cmocka_unit_test(half_a_million_host_spans_at_once_all_arrive_with_default_settings),
        cmocka_unit_test(a_burst_past_the_extra_buffers_is_counted_with_advice_about_the_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
