/* Host spans, from the call to the statistics. cli/test_export.py follows their arguments. */
#include <gputap/device.h>

#include "runtime/runtime.h"
#include "source/thread/ring.h"
#include "support/live.h"

enum { THREADS = 8, SPANS_EACH = 250000 / LOAD_DIVISOR };

static int clean_up(void **state)
{
    (void)state;
    return gt_shutdown();
}

static void *write_nested(void *unused)
{
    for (int i = 0; i < SPANS_EACH; i++) {
        gt_span outer = GT_HOST_BEGIN("outer");
        gt_span_end(GT_HOST_BEGIN("inner"));
        gt_span_set_bytes(outer, 3);
        gt_span_end(outer);
    }
    return unused;
}

TEST(threads_that_wait_and_then_exit_lose_nothing)
{
    assert_ok(gt_init(CONFIG(.when_full = GT_WHEN_FULL_WAIT, .wait_timeout_ms = 60000,
                             .host_ring_bytes = 1 << 16)));
    on_threads(THREADS, write_nested, NULL);

    assert_int_equal(count_of(look(), "inner"), THREADS * SPANS_EACH);
    assert_int_equal(gt_snapshot_find(latest_snapshot, "outer")->bytes, 3 * THREADS * SPANS_EACH);
    assert_string_equal(gt_snapshot_find(latest_snapshot, "outer")->kind, "host");
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

static void write_unread(void *unused)
{
    on_threads(1, write_nested, unused);
}

TEST(a_full_ring_drops_counts_and_leaves_nothing_open)
{
    assert_ok(gt_init(CONFIG(.host_ring_bytes = 1 << 14)));
    poller_call(&runtime_lock()->pipeline->poller, write_unread, NULL);
    runtime_unlock();

    const struct gt_loss *loss = gt_snapshot_loss(look());
    assert_true(loss->dropped > SPANS_EACH);
    assert_int_equal(loss->delivered + loss->dropped, 5 * SPANS_EACH);
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

static void *finish_span(void *span)
{
    gt_span_fail(*(gt_span *)span, "elsewhere");
    gt_span_end(*(gt_span *)span);
    return NULL;
}

static void *begin_span(void *span)
{
    *(gt_span *)span = GT_HOST_BEGIN("handed");
    return NULL;
}

TEST(a_span_may_end_on_another_thread)
{
    assert_ok(gt_init(NULL));
    gt_span span = GT_HOST_BEGIN("handed");
    assert_string_equal(gt_snapshot_open(look(), 0)->name, "handed");
    on_threads(1, finish_span, &span);

    for (int i = 0; i < 50; i++) {
        on_threads(1, begin_span, &span);
        finish_span(&span);
    }

    assert_int_equal(count_of(look(), "handed"), 51);
    assert_int_equal(gt_snapshot_find(latest_snapshot, "handed")->failures, 51);
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

static bool is_traced(const char *category, gt_level level)
{
    gt_span span = GT_HOST_BEGIN_IN("probe", category, level);
    gt_span_end(span);

    bool traced = count_of(look(), "probe");
    assert_int_equal(traced, gt_span_id(span) != 0);
    assert_ok(gt_clear());
    return traced;
}

TEST(levels_and_categories_filter_at_run_time)
{
    assert_ok(gt_init(CONFIG(.categories = "io, net")));
    assert_true(is_traced("io", GT_LEVEL_INFO));
    assert_true(is_traced("net", GT_LEVEL_ERROR));
    assert_false(is_traced("io", GT_LEVEL_DEBUG));
    assert_false(is_traced("i", GT_LEVEL_INFO));
    assert_false(is_traced(NULL, GT_LEVEL_INFO));

    assert_ok(gt_set_level(GT_LEVEL_TRACE));
    assert_ok(gt_set_categories("-net"));
    assert_true(is_traced("io", GT_LEVEL_DEBUG));
    assert_true(is_traced(NULL, GT_LEVEL_TRACE));
    assert_false(is_traced("net", GT_LEVEL_ERROR));
    assert_int_equal(gt_set_level(99), GT_ERROR_INVALID_ARGUMENT);
}

TEST(events_have_a_level_of_their_own)
{
    assert_ok(gt_init(NULL));
    gt_span span = GT_HOST_BEGIN("step");
    gt_span_event(span, GT_LEVEL_DEBUG, "quiet");
    gt_span_event(span, GT_LEVEL_WARNING, "loud");
    gt_span_end(span);

    assert_string_equal(gt_snapshot_counter(look(), 0)->kind, "event");
    assert_int_equal(gt_snapshot_counter(latest_snapshot, 0)->count, 1);
}

TEST(every_operation_has_a_type)
{
    static const char *const words[] = {"user",          "module_load",      "module_compile",
                                        "kernel_launch", "memory_transfer",  "synchronization",
                                        "runtime_init",  "runtime_shutdown", "collective"};
    assert_ok(gt_init(NULL));
    for (int type = 0; type <= GT_OPERATION_COLLECTIVE; type++)
        gt_span_end(GT_HOST_BEGIN_AS(words[type], type));
    gt_span_end(gt_span_begin(&(struct gt_span_options){
        .size = sizeof(struct gt_span_options), .name = "mine", .type_name = "tokenize"}));
    gt_span_end(
        gt_launch_begin(&(struct gt_launch){.size = sizeof(struct gt_launch), .kernel = "gemm"}));

    look();
    for (int type = 0; type <= GT_OPERATION_COLLECTIVE; type++)
        assert_string_equal(gt_snapshot_find(latest_snapshot, words[type])->type, words[type]);
    assert_string_equal(gt_snapshot_find(latest_snapshot, "mine")->type, "tokenize");
    assert_string_equal(gt_snapshot_find(latest_snapshot, "gemm")->type, "kernel_launch");
}

TEST(transfers_have_a_direction_bytes_and_throughput)
{
    assert_ok(gt_init(NULL));
    for (int i = 0; i < 4; i++)
        gt_span_end(gt_transfer_begin("weights", GT_HOST_TO_DEVICE, 1 << 20));

    const struct gt_statistics *row = gt_snapshot_find(look(), "weights");
    assert_string_equal(row->type, "memory_transfer");
    assert_string_equal(row->direction, "host_to_device");
    assert_int_equal(row->bytes, 4 << 20);
    assert_near(row->bytes_per_second * (double)row->total_ns / 1e9, 4 << 20, 1e-3);
}

TEST(a_host_message_meets_its_receive_in_a_kernel)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(.lanes = 1), &tap));
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);

    int64_t before_ns = clock_now_ns();
    gt_message_send("request", 42, 128, 2);
    clock_sleep_ns(NS_PER_MS);
    GT_RECEIVE(lane, 0, 42, 128, 2);
    int64_t after_ns = clock_now_ns();

    const struct gt_statistics *row = gt_snapshot_row(look(), GT_MESSAGE_LATENCY, 0);
    assert_string_equal(row->name, "request");
    assert_in_range(row->total_ns, NS_PER_MS, after_ns - before_ns);
    assert_ok(gt_tap_free(tap));
}

TEST(names_are_copied_so_a_buffer_can_be_reused)
{
    char name[16];
    assert_ok(gt_init(NULL));
    for (int i = 0; i < 2000; i++) {
        snprintf(name, sizeof name, "name %d", i % 1000);
        gt_span_end(GT_HOST_BEGIN(name));
    }
    gt_span_end(GT_HOST_BEGIN("bad \xff byte"));

    assert_int_equal(count_of(look(), "name 0"), 2);
    assert_int_equal(count_of(latest_snapshot, "name 999"), 2);
    assert_int_equal(count_of(latest_snapshot, "bad " REPLACEMENT_CHARACTER " byte"), 1);
}

TEST(a_reused_buffer_may_differ_in_any_one_byte)
{
    enum { LONGEST = 34 };
    char name[LONGEST + 1];
    assert_ok(gt_init(NULL));
    for (size_t length = 0; length <= LONGEST; length++) {
        memset(name, 'a', length);
        name[length] = '\0';
        for (size_t i = 0; i < length; i++) {
            gt_span_end(GT_HOST_BEGIN(name));
            name[i] = 'b';
            gt_span_end(GT_HOST_BEGIN(name));
            name[i] = 'a';
        }
        gt_span_end(GT_HOST_BEGIN(name));
        assert_int_equal(count_of(look(), name), length + 1);
    }
}

static uint64_t repeat_span(gt_operation_type type)
{
    uint64_t traced = 0;
    for (int i = 0; i < 3; i++) {
        gt_span span = GT_HOST_BEGIN_AS("repeated", type);
        traced += gt_span_id(span) != 0;
        gt_span_end(span);
    }
    return traced;
}

TEST(a_repeated_span_follows_every_switch_at_once)
{
    assert_ok(gt_init(NULL));
    assert_int_equal(repeat_span(GT_OPERATION_USER), 3);
    assert_int_equal(repeat_span(GT_OPERATION_GRAPH), 3);
    assert_int_equal(count_of(look(), "repeated"), 3);

    assert_ok(gt_set_level(GT_LEVEL_WARNING));
    assert_int_equal(repeat_span(GT_OPERATION_GRAPH), 0);
    assert_ok(gt_set_level(GT_LEVEL_INFO));
    assert_int_equal(repeat_span(GT_OPERATION_GRAPH), 3);

    assert_ok(gt_set_categories("io"));
    assert_int_equal(repeat_span(GT_OPERATION_GRAPH), 0);
    assert_ok(gt_set_categories(NULL));
    assert_int_equal(repeat_span(GT_OPERATION_GRAPH), 3);

    assert_ok(gt_disable());
    assert_int_equal(repeat_span(GT_OPERATION_GRAPH), 0);
    assert_ok(gt_enable());
    assert_int_equal(repeat_span(GT_OPERATION_GRAPH), 3);
    assert_int_equal(gt_snapshot_loss(look())->paused, 3);

    assert_ok(gt_shutdown());
    assert_int_equal(repeat_span(GT_OPERATION_GRAPH), 0);
    assert_ok(gt_init(NULL));
}

static void *write_unseated(void *unused)
{
    uintptr_t *holder = &thread_slot()->thread;
    uintptr_t held_by = __atomic_exchange_n(holder, 1, __ATOMIC_RELAXED);
    repeat_span(GT_OPERATION_USER);
    __atomic_store_n(holder, held_by, __ATOMIC_RELAXED);
    return unused;
}

TEST(a_thread_whose_seat_is_taken_is_traced_too)
{
    assert_ok(gt_init(NULL));
    on_threads(1, write_unseated, NULL);
    assert_int_equal(count_of(look(), "repeated"), 3);
}

TEST(ids_start_over_and_keep_their_rings_number)
{
    assert_ok(gt_init(NULL));
    struct host_ring *ring = host_ring_mine();
    ring->next_id = ((ring->number + 1) << HOST_ID_RING_SHIFT) - 100;
    ring->limit = 0; /* as at the end of a lap */

    for (int i = 0; i < 200; i++) {
        gt_span span = GT_HOST_BEGIN("late");
        assert_int_equal(gt_span_id(span) >> HOST_ID_RING_SHIFT, ring->number);
        gt_span_end(span);
    }
    assert_int_equal(count_of(look(), "late"), 200);
}

static void *restart_often(void *unused)
{
    for (int i = 0; i < 20; i++) {
        assert_ok(gt_init(NULL));
        assert_ok(gt_shutdown());
    }
    return unused;
}

TEST(spans_may_race_with_init_and_shutdown)
{
    pthread_t restarter;
    assert_int_equal(pthread_create(&restarter, NULL, restart_often, NULL), 0);
    on_threads(2, write_nested, NULL);
    pthread_join(restarter, NULL);

    assert_ok(gt_init(NULL));
    gt_span_end(GT_HOST_BEGIN("inner"));
    assert_int_equal(count_of(look(), "inner"), 1);
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

static void *add_to_spans(void *spans)
{
    for (gt_span *span = spans; span < (gt_span *)spans + 200; span++) {
        gt_span_fail(*span, NULL);
        gt_span_set_bytes(*span, 5);
    }
    return NULL;
}

static void begin_share_and_end(void *unused)
{
    (void)unused;
    gt_span spans[200];
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        spans[i] = GT_HOST_BEGIN("shared");
    on_threads(1, add_to_spans, spans);
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        gt_span_end(spans[i]);
}

/* Once beside the polling thread, and once with all of it waiting for a single drain. */
TEST(what_another_thread_adds_reaches_the_span)
{
    assert_ok(gt_init(NULL));
    begin_share_and_end(NULL);
    poller_call(&runtime_lock()->pipeline->poller, begin_share_and_end, NULL);
    runtime_unlock();

    assert_int_equal(gt_snapshot_find(look(), "shared")->failures, 400);
    assert_int_equal(gt_snapshot_find(latest_snapshot, "shared")->bytes, 2000);
}

TEST(threads_that_exit_with_a_span_open_are_kept_only_up_to_a_limit)
{
    gt_span span;
    assert_ok(gt_init(NULL));
    for (int i = 0; i < 300; i++)
        on_threads(1, begin_span, &span);

    assert_non_null(gt_snapshot_open(look(), 255));
    assert_null(gt_snapshot_open(latest_snapshot, 256));
    assert_int_equal(gt_snapshot_loss(latest_snapshot)->over_limit, 44);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(threads_that_wait_and_then_exit_lose_nothing, clean_up),
        cmocka_unit_test_teardown(a_full_ring_drops_counts_and_leaves_nothing_open, clean_up),
        cmocka_unit_test_teardown(a_span_may_end_on_another_thread, clean_up),
        cmocka_unit_test_teardown(levels_and_categories_filter_at_run_time, clean_up),
        cmocka_unit_test_teardown(events_have_a_level_of_their_own, clean_up),
        cmocka_unit_test_teardown(every_operation_has_a_type, clean_up),
        cmocka_unit_test_teardown(transfers_have_a_direction_bytes_and_throughput, clean_up),
        cmocka_unit_test_teardown(a_host_message_meets_its_receive_in_a_kernel, clean_up),
        cmocka_unit_test_teardown(names_are_copied_so_a_buffer_can_be_reused, clean_up),
        cmocka_unit_test_teardown(a_reused_buffer_may_differ_in_any_one_byte, clean_up),
        cmocka_unit_test_teardown(a_repeated_span_follows_every_switch_at_once, clean_up),
        cmocka_unit_test_teardown(a_thread_whose_seat_is_taken_is_traced_too, clean_up),
        cmocka_unit_test_teardown(ids_start_over_and_keep_their_rings_number, clean_up),
        cmocka_unit_test_teardown(spans_may_race_with_init_and_shutdown, clean_up),
        cmocka_unit_test_teardown(what_another_thread_adds_reaches_the_span, clean_up),
        cmocka_unit_test_teardown(threads_that_exit_with_a_span_open_are_kept_only_up_to_a_limit,
                                  clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
