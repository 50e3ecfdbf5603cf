/* Sites and roles that a program registers, and the default tap, on CPU threads. */
#include <gputap/device.h>

#include "support/live.h"

#define PATH "registered_sites.gtap"
#define SITE(...) (&(struct gt_site_options){.size = sizeof(struct gt_site_options), __VA_ARGS__})

static uint32_t number_of(const struct gt_site_options *site)
{
    uint32_t number;
    assert_ok(gt_register_site(site, &number));
    return number;
}

static gt_device default_tap(void)
{
    gt_device tap;
    assert_ok(gt_tap_default(GT_BACKEND_CPU, 0, &tap));
    return tap;
}

TEST(the_same_site_has_the_same_number)
{
    uint32_t load = number_of(SITE(.name = "load", .file = "a.py", .line = 3));
    assert_int_equal(number_of(SITE(.name = "load", .file = "a.py", .line = 3)), load);
    assert_int_not_equal(number_of(SITE(.name = "load", .file = "a.py", .line = 4)), load);
    assert_int_not_equal(number_of(SITE(.name = "loada", .file = ".py", .line = 3)), load);
}

TEST(a_bad_site_is_refused)
{
    uint32_t number;
    assert_int_equal(gt_register_site(NULL, &number), GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(gt_register_role("", &number), GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(gt_register_role("loader", NULL), GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(gt_register_site(SITE(.name = "x", .site_class = 3), &number),
                     GT_ERROR_INVALID_ARGUMENT);
}

enum { RACED = 200 };

static void *register_many(void *argument)
{
    uint32_t *numbers = argument;
    for (uint32_t line = 0; line < RACED; line++) {
        uint32_t number = number_of(SITE(.name = "raced", .line = line));
        uint32_t before = __atomic_exchange_n(&numbers[line], number, __ATOMIC_RELAXED);
        assert_true(before == 0 || before == number);
    }
    return NULL;
}

TEST(threads_that_race_agree)
{
    uint32_t numbers[RACED] = {0};
    on_threads(4, register_many, numbers);
    for (int i = 1; i < RACED; i++)
        assert_int_equal(numbers[i], numbers[0] - i);
}

static gt_snapshot *read_trace(void)
{
    struct gt_trace_options options = {
        .size = sizeof options, .paths = (const char *[]){PATH}, .path_count = 1};
    gt_snapshot *snapshot;
    assert_ok(gt_snapshot_read(&options, &snapshot));
    remove(PATH);
    return snapshot;
}

static void assert_named(const gt_snapshot *snapshot)
{
    const struct gt_statistics *row = gt_snapshot_find(snapshot, "barrier");
    assert_non_null(row);
    assert_int_equal(row->count, 2);
    assert_int_equal(row->site_class, GT_SITE_WAIT);
    assert_string_equal(row->file, "/src/gemm.py");
    assert_int_equal(row->line, 12);
    assert_string_equal(gt_snapshot_row(snapshot, GT_BY_LANE, 0)->role, "loader");
    assert_null(gt_snapshot_find(snapshot, "site 0")->file);
}

TEST(a_site_registered_late_is_named_live_and_in_the_trace)
{
    remove(PATH);
    assert_ok(gt_init(CONFIG(.trace = PATH)));
    gt_lane lane = gt_lane_open(default_tap(), true);

    uint32_t role;
    assert_ok(gt_register_role("loader", &role));
    GT_ROLE(lane, role);
    for (uint32_t line = 12; line < 14; line++) {
        uint32_t site = number_of(SITE(.name = "barrier", .file = "/src/gemm.py", .line = line,
                                       .site_class = GT_SITE_WAIT));
        GT_SPAN(lane, site, GT_NOW());
    }
    GT_SPAN(lane, 0, GT_NOW());
    GT_CLOSE(lane);
    assert_named(look());
    assert_ok(gt_shutdown());

    gt_snapshot *snapshot = read_trace();
    assert_named(snapshot);
    gt_snapshot_free(snapshot);
}

TEST(spans_that_sampling_leaves_out_keep_their_bytes_and_flops)
{
    remove(PATH);
    assert_ok(gt_init(CONFIG(.trace = PATH, .sample_rate = 0.01)));
    gt_lane lane = gt_lane_open(default_tap(), true);
    for (int i = 0; i < 200; i++)
        GT_SPAN_WORK(lane, GT_WORK("both", 10, 1000), GT_NOW(), 1, 100);
    GT_CLOSE(lane);
    assert_ok(gt_shutdown());

    gt_snapshot *snapshot = read_trace();
    const struct gt_statistics *row = gt_snapshot_find(snapshot, "both");
    assert_true(row->recorded < row->count);
    assert_int_equal(row->bytes, 200 * 11);
    assert_near(row->flops, 200 * 1100, 0);
    gt_snapshot_free(snapshot);
}

TEST(the_default_tap_lasts_as_long_as_the_trace)
{
    assert_int_equal(default_tap().layout, 0);
    for (int run = 0; run < 2; run++) {
        assert_ok(gt_init(NULL));
        gt_device tap = default_tap();
        assert_int_equal(default_tap().control, tap.control);

        gt_lane lane = gt_lane_open(tap, true);
        GT_SPAN(lane, 0, GT_NOW());
        GT_CLOSE(lane);
        assert_int_equal(count_of(look(), "site 0"), 1);
        assert_ok(gt_shutdown());
        assert_int_equal(default_tap().layout, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_site_has_the_same_number),
        cmocka_unit_test(a_bad_site_is_refused),
        cmocka_unit_test(threads_that_race_agree),
        cmocka_unit_test(a_site_registered_late_is_named_live_and_in_the_trace),
        cmocka_unit_test(spans_that_sampling_leaves_out_keep_their_bytes_and_flops),
        cmocka_unit_test(the_default_tap_lasts_as_long_as_the_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
