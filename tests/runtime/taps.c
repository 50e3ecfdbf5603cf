/* The runtime's life cycle, and taps through the public API. */
#include <gputap/device.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/runtime.h"
#include "support/live.h"

static int clean_up(void **state)
{
    (void)state;
    while (gt_shutdown() == GT_OK)
        continue;
    unsetenv("GPUTAP_ENABLE");
    return 0;
}

static void write_spans(gt_lane *lane, int count)
{
    for (int i = 0; i < count; i++)
        GT_SPAN(*lane, 0, GT_NOW());
}

static gt_lane open_lane(gt_tap **tap, const struct gt_tap_options *options)
{
    assert_ok(gt_tap_open(options, tap));
    return gt_lane_open(gt_tap_device(*tap), true);
}

TEST(statistics_are_live_and_can_be_paused_and_cleared)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    gt_lane lane = open_lane(&tap, CPU_TAP(.lanes = 1));

    write_spans(&lane, 10);
    assert_int_equal(count_of(look(), "site 0"), 10);

    write_spans(&lane, 5);
    assert_ok(gt_disable());
    write_spans(&lane, 3000);
    assert_ok(gt_enable());
    write_spans(&lane, 7);
    assert_int_equal(count_of(look(), "site 0"), 22);
    assert_int_equal(gt_snapshot_loss(latest_snapshot)->paused, 3000);

    GT_BEGIN(lane, 1);
    write_spans(&lane, 4);
    assert_ok(gt_clear());
    write_spans(&lane, 2);
    assert_int_equal(count_of(look(), "site 0"), 2);
    assert_int_equal(gt_snapshot_loss(latest_snapshot)->paused, 0);
    assert_non_null(gt_snapshot_open(latest_snapshot, 0));
    assert_ok(gt_tap_free(tap));
}

TEST(init_and_shutdown_are_counted)
{
    gt_tap *tap;
    assert_int_equal(gt_tap_open(NULL, &tap), GT_ERROR_NOT_INITIALIZED);
    assert_null(tap);

    assert_ok(gt_init(NULL));
    assert_ok(gt_init(NULL));
    assert_ok(gt_shutdown());
    gt_span_end(GT_HOST_BEGIN("kept"));
    look();

    assert_ok(gt_shutdown());
    assert_int_equal(gt_shutdown(), GT_ERROR_NOT_INITIALIZED);
    assert_int_equal(count_of(latest_snapshot, "kept"), 1);
}

TEST(two_taps_keep_their_names_and_lanes_apart)
{
    gt_tap *taps[2];
    assert_ok(gt_init(NULL));
    gt_lane first =
        open_lane(&taps[0], CPU_TAP(.site_names = (const char *[]){"a"}, .site_count = 1));
    gt_lane second =
        open_lane(&taps[1], CPU_TAP(.site_names = (const char *[]){"b"}, .site_count = 1));
    write_spans(&first, 1);
    write_spans(&second, 2);

    assert_int_equal(count_of(look(), "a"), 1);
    assert_int_equal(count_of(latest_snapshot, "b"), 2);
    assert_int_equal(gt_snapshot_row(latest_snapshot, GT_BY_LANE, 1)->tap, 1);
    assert_ok(gt_tap_free(taps[0]));
    assert_ok(gt_tap_free(taps[1]));
}

static uint64_t waited_ticks(const gt_lane *lane)
{
    struct gt_directory *directory = gt_directory_of(lane->writer.tap, 0);
    return gt_state_of(directory, lane->writer.stream.lane)->counts[GT_COUNT_WAITED_TICKS];
}

/* If the writer waited, this would take a minute and then count a wait. */
TEST(a_writer_outlives_its_tap_and_the_runtime)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    gt_lane lane = open_lane(&tap, CPU_TAP(.lane_records = 64, .when_full = GT_WHEN_FULL_WAIT,
                                           .wait_timeout_ms = 60000));
    GT_BEGIN(lane, 1);
    write_spans(&lane, 3);

    assert_ok(gt_tap_close(tap));
    assert_ok(gt_tap_close(tap));
    write_spans(&lane, 1000);
    assert_int_equal(count_of(look(), "site 0"), 3);
    assert_string_equal(gt_snapshot_open(latest_snapshot, 0)->name, "site 1");

    assert_ok(gt_shutdown());
    gt_lane late = gt_lane_open(gt_tap_device(tap), true);
    write_spans(&late, 1000);
    assert_int_equal(waited_ticks(&lane) + waited_ticks(&late), 0);
    assert_ok(gt_tap_free(tap));
}

static gt_device open_write_and_close(const struct gt_tap_options *options, int spans, gt_tap **tap)
{
    gt_lane lane = open_lane(tap, options);
    gt_device device = gt_tap_device(*tap);
    write_spans(&lane, spans);
    GT_CLOSE(lane);
    assert_ok(gt_tap_close(*tap));
    return device;
}

enum { MANY_TAPS = 60 };

static size_t count_pools(const gt_device *devices)
{
    size_t count = 0;
    for (size_t i = 0; i < MANY_TAPS; i++) {
        size_t first = 0;
        while (devices[first].control != devices[i].control)
            first++;
        count += first == i;
    }
    return count;
}

static void free_all(gt_tap **taps)
{
    for (size_t i = 0; i < MANY_TAPS; i++)
        assert_ok(gt_tap_free(taps[i]));
}

/* Each tap goes round its small pool several times, and every tenth is in a new pipeline. */
TEST(like_taps_take_over_closed_pools_and_count_exactly)
{
    gt_tap *taps[MANY_TAPS];
    gt_device devices[MANY_TAPS];
    for (size_t i = 0; i < MANY_TAPS; i++) {
        if (i % 10 == 0)
            assert_ok(gt_init(NULL));
        devices[i] = open_write_and_close(
            CPU_TAP(.lanes = 2, .lane_records = 256, .when_full = GT_WHEN_FULL_WAIT,
                    .wait_timeout_ms = 60000, .site_names = (const char *[]){"a"}, .site_count = 1),
            1000, &taps[i]);

        assert_int_equal(count_of(look(), "a"), 1000 * (i % 10 + 1));
        assert_int_equal(gt_snapshot_loss(latest_snapshot)->invalid, 0);
        if (i % 10 == 9)
            assert_ok(gt_shutdown());
    }
    assert_int_equal(count_pools(devices), 16);
    assert_int_equal(gt_tap_device(taps[0]).lanes, 0);

    /* The first tap was only closed, so its writers are safe whichever others are freed. */
    for (size_t i = 1; i < MANY_TAPS; i++)
        assert_ok(gt_tap_free(taps[i]));
    gt_lane late = gt_lane_open(devices[0], true);
    write_spans(&late, 1000);
    assert_ok(gt_tap_free(taps[0]));
}

TEST(a_pool_is_not_taken_over_if_it_has_a_writer_or_other_names)
{
    enum { STAYS_OPEN, COMES_LATER, OTHER_NAMES, CASES };
    for (int how = 0; how < CASES; how++) {
        gt_tap *taps[MANY_TAPS];
        gt_device devices[MANY_TAPS];
        assert_ok(gt_init(NULL));
        for (size_t i = 0; i < MANY_TAPS; i++) {
            const char name[] = {(char)('0' + (how == OTHER_NAMES ? i : 0)), '\0'};
            gt_lane lane =
                open_lane(&taps[i], CPU_TAP(.lanes = 2, .lane_records = 256,
                                            .site_names = (const char *[]){name}, .site_count = 1));
            devices[i] = gt_tap_device(taps[i]);
            write_spans(&lane, 1);
            if (how != STAYS_OPEN)
                GT_CLOSE(lane);
            assert_ok(gt_tap_close(taps[i]));

            lane = how == COMES_LATER ? gt_lane_open(devices[i], true) : lane;
            write_spans(&lane, 1000);
        }
        assert_int_equal(count_pools(devices), MANY_TAPS);
        assert_int_equal(count_of(look(), "0"), how == OTHER_NAMES ? 1 : MANY_TAPS);
        free_all(taps);
        assert_ok(gt_shutdown());
    }
}

static void *claim_in_turn(void *tap)
{
    for (int i = 0; i < 2000; i++) {
        gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
        write_spans(&lane, 3);
        GT_CLOSE(lane);
    }
    return NULL;
}

TEST(more_threads_than_lanes_are_each_traced_or_counted)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(.lanes = 2), &tap));
    gt_lane held = gt_lane_open(gt_tap_device(tap), true);
    on_threads(16, claim_in_turn, tap);
    GT_CLOSE(held);

    const struct gt_loss *loss = gt_snapshot_loss(look());
    assert_int_equal(count_of(latest_snapshot, "site 0") + loss->dropped + 3 * loss->unclaimed,
                     16 * 2000 * 3);
    assert_int_equal(loss->invalid, 0);
    assert_ok(gt_tap_free(tap));
}

TEST(an_absent_back_end_says_what_is_missing)
{
    const struct {
        gt_backend backend;
        const char *vendor;
    } gpus[] = {{GT_BACKEND_CUDA, "NVIDIA"}, {GT_BACKEND_HIP, "AMD"}};
    if (access("/dev/nvidiactl", F_OK) == 0 || access("/dev/kfd", F_OK) == 0) {
        print_message("this machine has a GPU\n");
        skip();
    }

    gt_tap *tap;
    assert_ok(gt_init(NULL));
    for (size_t i = 0; i < 2; i++) {
        struct gt_tap_options options = {.size = sizeof options, .backend = gpus[i].backend};
        assert_int_equal(gt_tap_open(&options, &tap), GT_ERROR_UNAVAILABLE);
        assert_contains(gt_last_error(), gpus[i].vendor);
        assert_int_equal(gt_tap_device(tap).layout, 0);
    }

    assert_ok(gt_tap_open(NULL, &tap));
    assert_int_equal(gt_tap_device(tap).backend, GT_BACKEND_CPU);
    assert_ok(gt_tap_free(tap));
}

TEST(bad_options_are_named)
{
    const struct {
        const struct gt_tap_options *options;
        const char *message;
    } cases[] = {
        {&(struct gt_tap_options){0}, "gt_tap_options.size is 0"},
        {CPU_TAP(.lane_records = 100), "lane_records is \"100\": expected a power of two from 64"},
        {CPU_TAP(.lanes = UINT32_MAX), "lanes is \"4294967295\""},
        {CPU_TAP(.when_full = 9), "expected one of drop, wait"},
        {CPU_TAP(.device = GT_INDEX(1)), "there is no device 1"},
        {CPU_TAP(.role_count = 1), "no role_names"},
        {CPU_TAP(.site_count = 20000), "at most 16383"},
        {CPU_TAP(.site_count = 1, .site_classes = (gt_site_class[]){7}), "site_classes[0] is 7"},
    };

    assert_ok(gt_init(NULL));
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        gt_tap *tap;
        assert_int_equal(gt_tap_open(cases[i].options, &tap), GT_ERROR_INVALID_ARGUMENT);
        assert_contains(gt_last_error(), cases[i].message);
    }
}

TEST(options_of_an_older_or_newer_size_work)
{
    struct {
        struct gt_tap_options known;
        uint64_t future;
    } options = {{.size = offsetof(struct gt_tap_options, site_names),
                  .backend = GT_BACKEND_CPU,
                  .role_count = 1},
                 0};

    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(&options.known, &tap));
    assert_ok(gt_tap_free(tap));

    options.known = (struct gt_tap_options){.size = sizeof options, .backend = GT_BACKEND_CPU};
    assert_ok(gt_tap_open(&options.known, &tap));
    assert_ok(gt_tap_free(tap));

    options.future = 1;
    assert_int_equal(gt_tap_open(&options.known, &tap), GT_ERROR_INVALID_ARGUMENT);
}

TEST(when_not_enabled_every_call_succeeds_with_no_thread_and_no_pool)
{
    setenv("GPUTAP_ENABLE", "0", 1);
    assert_ok(gt_init(CONFIG(.trace = "never.gtap", .sample_rate = 7)));
    assert_null(runtime_lock()->pipeline);
    runtime_unlock();

    gt_tap *tap;
    gt_lane lane = open_lane(&tap, &(struct gt_tap_options){.size = sizeof(struct gt_tap_options),
                                                            .backend = GT_BACKEND_CUDA});
    write_spans(&lane, 5);
    gt_span_end(GT_HOST_BEGIN("step"));

    assert_int_equal(gt_tap_device(tap).directory, 0);
    assert_true(gt_disable() == GT_OK && gt_enable() == GT_OK && gt_clear() == GT_OK &&
                gt_flush() == GT_OK);
    assert_null(gt_snapshot_row(look(), GT_BY_SITE, 0));
    assert_int_not_equal(access("never.gtap", F_OK), 0);
    assert_ok(gt_tap_close(tap));
    assert_ok(gt_tap_free(tap));
}

TEST(a_forked_child_is_untraced_and_leaves_the_parent_alone)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    gt_lane lane = open_lane(&tap, CPU_TAP(.lanes = 1));
    gt_span span = GT_HOST_BEGIN("across");

    pid_t child = fork();
    if (child == 0) {
        write_spans(&lane, 5);
        gt_span_end(span);
        _exit(gt_tap_close(tap) != GT_OK || gt_shutdown() != GT_ERROR_NOT_INITIALIZED);
    }

    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    gt_span_end(span);
    assert_int_equal(count_of(look(), "across"), 1);
    assert_int_equal(count_of(latest_snapshot, "site 0"), 0);
    assert_ok(gt_tap_free(tap));
}

TEST(a_snapshot_copied_in_pieces_has_every_lane)
{
    enum { LANES = 1500 };
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(.lanes = LANES, .lane_records = 64), &tap));
    for (int i = 0; i < LANES; i++) {
        gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
        write_spans(&lane, 2);
    }

    look();
    for (size_t i = 0; i < LANES; i++) {
        assert_int_equal(gt_snapshot_row(latest_snapshot, GT_BY_LANE, i)->lane, i);
        assert_int_equal(gt_snapshot_row(latest_snapshot, GT_BY_LANE, i)->claims, 1);
    }
    assert_null(gt_snapshot_row(latest_snapshot, GT_BY_LANE, LANES));
    assert_ok(gt_tap_free(tap));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(statistics_are_live_and_can_be_paused_and_cleared, clean_up),
        cmocka_unit_test_teardown(init_and_shutdown_are_counted, clean_up),
        cmocka_unit_test_teardown(two_taps_keep_their_names_and_lanes_apart, clean_up),
        cmocka_unit_test_teardown(a_writer_outlives_its_tap_and_the_runtime, clean_up),
        cmocka_unit_test_teardown(like_taps_take_over_closed_pools_and_count_exactly, clean_up),
        cmocka_unit_test_teardown(a_pool_is_not_taken_over_if_it_has_a_writer_or_other_names,
                                  clean_up),
        cmocka_unit_test_teardown(more_threads_than_lanes_are_each_traced_or_counted, clean_up),
        cmocka_unit_test_teardown(an_absent_back_end_says_what_is_missing, clean_up),
        cmocka_unit_test_teardown(bad_options_are_named, clean_up),
        cmocka_unit_test_teardown(options_of_an_older_or_newer_size_work, clean_up),
        cmocka_unit_test_teardown(when_not_enabled_every_call_succeeds_with_no_thread_and_no_pool,
                                  clean_up),
        cmocka_unit_test_teardown(a_forked_child_is_untraced_and_leaves_the_parent_alone, clean_up),
        cmocka_unit_test_teardown(a_snapshot_copied_in_pieces_has_every_lane, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
