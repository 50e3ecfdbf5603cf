/* The device's times, against what the host saw for itself. */
#include "base/clock.h"
#include "gpu/fixture.h"
#include "runtime/runtime.h"

enum { PHASES = 20 };

/* The most that the clocks' rates can differ, with room for rounding. */
static const double RATE_ERROR = 1e-3;

/* A phase's span begins after the release before it, and before it is reached. It ends after its
 * own release, and before the next is reached. */
static int64_t reached_ns[PHASES + 2];
static int64_t released_ns[PHASES + 1];

/* A snapshot has only the worst bound of the run, so each span's own is taken from its batch. */
static int64_t bounds_ns[PHASES + 1];

static void keep_bounds(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++)
        if ((event->flags & EVENT_HAS_VALUE) && event->value <= PHASES)
            bounds_ns[event->value] = batch->clock_error_ns;
}

static void add_sink(void *pipeline)
{
    static struct sink sink = {.events = keep_bounds};
    ((struct pipeline *)pipeline)->statistics.sink.next = &sink;
}

/* A small pool that is waited for keeps the poller awake, and so the bound tight. */
static void run_in_step(void)
{
    struct pipeline *pipeline = runtime_lock()->pipeline;
    poller_call(&pipeline->poller, add_sink, pipeline);
    runtime_unlock();

    struct script script = {.blocks = 1, .spans = 2000, .phases = PHASES, .times_cycles = true};
    script.tap = OPEN_TAP(&tap, .lanes = 1, .lane_records = 256, .when_full = GT_WHEN_FULL_WAIT,
                          .wait_timeout_ms = 10000);
    released_ns[0] = clock_now_ns();
    script_launch(script);

    for (uint32_t phase = 1; phase <= PHASES; phase++) {
        assert_true(script_await(phase));
        reached_ns[phase] = clock_now_ns();
        clock_sleep_ns(10 * NS_PER_MS);
        released_ns[phase] = clock_now_ns();
        script_release(phase);
    }
    assert_true(script_finish());
    reached_ns[PHASES + 1] = clock_now_ns();
}

TEST(spans_lie_where_the_host_saw_them_within_the_stated_bound)
{
    run_in_step();
    const struct gt_device_info *device = gt_snapshot_device(look(), 0);
    assert_int_equal(device->clock_resets, 0);
    assert_true(device->timer_step_ns > 0);

    int phases = 0;
    const struct gt_statistics *row;
    for (; (row = gt_snapshot_row(latest_snapshot, GT_BY_VALUE, (size_t)phases)); phases++) {
        uint64_t phase = row->value;
        int64_t shortest_ns = released_ns[phase] - reached_ns[phase];
        int64_t longest_ns = reached_ns[phase + 1] - released_ns[phase - 1];
        int64_t slack_ns = device->timer_step_ns + (int64_t)((double)longest_ns * RATE_ERROR);
        assert_in_range(row->total_ns, shortest_ns - slack_ns, longest_ns + slack_ns);

        int64_t bound_ns = bounds_ns[phase];
        assert_in_range(bound_ns, 1, device->worst_clock_error_ns);
        assert_in_range(row->first_ns, released_ns[phase - 1] - bound_ns,
                        reached_ns[phase] + bound_ns);
        assert_in_range(row->last_ns, released_ns[phase] - bound_ns,
                        reached_ns[phase + 1] + bound_ns);

        if (phase == PHASES)
            print_message("bound %.1f us; began %.1f us before it was seen, ended %.1f us after "
                          "its release\n",
                          (double)bound_ns / 1e3, (double)(reached_ns[phase] - row->first_ns) / 1e3,
                          (double)(row->last_ns - released_ns[phase]) / 1e3);
    }
    assert_int_equal(phases, PHASES);
}

TEST(a_span_in_cycles_agrees_with_the_timer)
{
    run_in_step();
    const struct gt_statistics *held = gt_snapshot_find(look(), "held");
    const struct gt_statistics *cycled = gt_snapshot_find(latest_snapshot, "cycled");

    assert_int_equal(cycled->count, PHASES);
    assert_true(cycled->cycles > 0);
    assert_near(cycled->total_ns, held->total_ns, 0.1 * (double)held->total_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(spans_lie_where_the_host_saw_them_within_the_stated_bound),
        GPU_TEST(a_span_in_cycles_agrees_with_the_timer),
    };
    skip_without_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
