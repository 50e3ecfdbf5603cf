/* Each way to give a setting, which of them wins, and the error that a bad value gets. */
#include "runtime/settings.h"

#include <unistd.h>

#include "runtime/identity.h"
#include "support/live.h"

#define FILE_NAME "settings test.json"

static struct settings settings;
static const struct gt_config *const values = &settings.values;

static int clean_up(void **state)
{
    (void)state;
    settings_free(&settings);
    unlink(FILE_NAME);
    return clearenv();
}

static gt_status load(const struct gt_config *config)
{
    settings_free(&settings);
    return settings_load(&settings, config);
}

#define write_file(text) write_whole_file(FILE_NAME, text, sizeof(text) - 1)

TEST(defaults)
{
    clearenv();
    assert_ok(load(NULL));

    char text[512];
    settings_describe(&settings, text, sizeof text);
    assert_string_equal(
        text, "enable=on trace_limit_bytes=4294967296 sample_rate=1 keep_outliers=off level=info "
              "host_ring_bytes=4194304 when_full=drop wait_timeout_ms=1000 rank=0 monitor=on "
              "hang_timeout_ms=30000 state_interval_ms=30000 diagnostic_interval_ms=60000 "
              "heartbeat_timeout_ms=60000 metrics_interval_ms=10000");
}

static void check_all_set(void)
{
    char text[512];
    settings.values.config = NULL;
    settings_describe(&settings, text, sizeof text);
    assert_string_equal(
        text,
        "enable=on trace=a b.gtap trace_limit_bytes=1048576 sample_rate=0.6 sample_budget=500 "
        "keep_outliers=on level=debug categories=io,-net backend=hip lanes=12 lane_records=2048 "
        "host_ring_bytes=65536 when_full=wait wait_timeout_ms=20 rank=3 monitor=on "
        "hang_timeout_ms=30000 state_interval_ms=30000 diagnostic_interval_ms=60000 "
        "heartbeat_timeout_ms=60000 metrics_interval_ms=10000");
}

TEST(every_setting_from_a_struct)
{
    assert_ok(
        load(CONFIG(.enable = GT_ON, .trace = "a b.gtap", .trace_limit_bytes = 1 << 20,
                    .sample_rate = 0.6, .sample_budget = 500, .keep_outliers = GT_ON,
                    .level = GT_LEVEL_DEBUG, .categories = "io,-net", .backend = GT_BACKEND_HIP,
                    .lanes = 12, .lane_records = 2048, .host_ring_bytes = 65536,
                    .when_full = GT_WHEN_FULL_WAIT, .wait_timeout_ms = 20, .rank = GT_INDEX(3))));
    check_all_set();
}

TEST(every_setting_from_variables)
{
    static const char *const variables[][2] = {
        {"GPUTAP_ENABLE", "1"},
        {"GPUTAP_TRACE", "a b.gtap"},
        {"GPUTAP_TRACE_LIMIT_BYTES", "1M"},
        {"GPUTAP_SAMPLE_RATE", " .6\r"},
        {"GPUTAP_SAMPLE_BUDGET", "500"},
        {"GPUTAP_KEEP_OUTLIERS", "True"},
        {"GPUTAP_LEVEL", "DEBUG"},
        {"GPUTAP_CATEGORIES", "io,-net"},
        {"GPUTAP_BACKEND", "hip"},
        {"GPUTAP_LANES", "12"},
        {"GPUTAP_LANE_RECORDS", "2k"},
        {"GPUTAP_HOST_RING_BYTES", "65536"},
        {"GPUTAP_WHEN_FULL", "wait"},
        {"GPUTAP_WAIT_TIMEOUT_MS", "20"},
        {"GPUTAP_RANK", "3"},
        {"GPUTAP_CONFIG", ""},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        setenv(variables[i][0], variables[i][1], 1);

    assert_ok(load(NULL));
    check_all_set();
}

TEST(every_setting_from_a_file)
{
    write_file(
        "\xef\xbb\xbf{\"enable\": true, \"trace\": \"a b.gtap\", \"trace_limit_bytes\": \"1M\",\r\n"
        "\"sample_rate\": 6e-1, \"sample_budget\": 5e2, \"keep_outliers\": 1, \"level\": "
        "\"debug\",\r\n"
        "\"categories\": \"io,-net\", \"backend\": \"hip\", \"lanes\": 12.0, \"lane_records\": "
        "2048,\r\n"
        "\"host_ring_bytes\": 65536, \"when_full\": \"wait\", \"wait_timeout_ms\": 20, \"rank\": "
        "3}\r\n");
    setenv("GPUTAP_CONFIG", FILE_NAME, 1);

    assert_ok(load(NULL));
    check_all_set();
}

TEST(a_file_may_have_numbers_of_many_digits)
{
    write_file("{\"trace_limit_bytes\": 1000000000000000}");
    assert_ok(load(CONFIG(.config = FILE_NAME)));
    assert_int_equal(values->trace_limit_bytes, 1000000000000000);
}

TEST(a_file_in_utf16_is_refused_with_advice)
{
    write_file("\xff\xfe{\0\"\0l\0a\0n\0e\0s\0\"\0:\0"
               "7\0}\0");
    assert_int_equal(load(CONFIG(.config = FILE_NAME)), GT_ERROR_INVALID_ARGUMENT);
    assert_contains(gt_last_error(), "iconv -f UTF-16 -t UTF-8");
}

TEST(variables_override_the_file_which_overrides_the_struct)
{
    write_file("{\"lanes\": 2, \"sample_budget\": 2, \"wait_timeout_ms\": null}");
    setenv("GPUTAP_LANES", "3", 1);
    assert_ok(
        load(CONFIG(.config = FILE_NAME, .lanes = 1, .sample_budget = 1, .wait_timeout_ms = 1)));

    assert_int_equal(values->lanes, 3);
    assert_int_equal(values->sample_budget, 2);
    assert_int_equal(values->wait_timeout_ms, 1);
}

TEST(zero_can_be_said_in_a_struct)
{
    setenv("RANK", "5", 1);
    assert_ok(load(CONFIG(.sample_rate = GT_SAMPLE_NONE, .rank = GT_INDEX(0))));
    assert_true(values->sample_rate == 0);
    assert_int_equal(values->rank, 0);
}

TEST(rank_comes_from_the_innermost_launcher)
{
    static const char *const outermost_first[] = {"SLURM_PROCID", "PMI_RANK",
                                                  "OMPI_COMM_WORLD_RANK", "RANK", "GPUTAP_RANK"};
    for (size_t i = 0; i < COUNT_OF(outermost_first); i++) {
        setenv(outermost_first[i], (char[]){(char)('1' + i), 0}, 1);
        assert_ok(load(NULL));
        assert_int_equal(values->rank, i + 1);
    }

    unsetenv("GPUTAP_RANK");
    setenv("RANK", "captain", 1);
    assert_ok(load(NULL));
    assert_int_equal(values->rank, 3);
}

TEST(a_bad_variable_is_named_with_what_was_expected)
{
    static const char *const cases[][3] = {
        {"GPUTAP_SAMPLE_RATE", "60%",
         "GPUTAP_SAMPLE_RATE is \"60%\": expected a number from 0 to 1"},
        {"GPUTAP_SAMPLE_RATE", "1.5", "from 0 to 1"},
        {"GPUTAP_SAMPLE_RATE", "nan", "from 0 to 1"},
        {"GPUTAP_ENABLE", "maybe", "expected 1 or 0"},
        {"GPUTAP_LEVEL", "loud", "one of trace, debug, info, warning, error, critical"},
        {"GPUTAP_LANES", "-1", "a whole number from 1 to 1048576"},
        {"GPUTAP_LANES", "8 lanes", "a whole number"},
        {"GPUTAP_SAMPLE_BUDGET", "99999999999999999999", "a whole number"},
        {"GPUTAP_SAMPLE_BUDGET", "17179869184G", "a whole number"},
        {"GPUTAP_LANE_RECORDS", "1000", "a power of two from 64"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv(cases[i][0], cases[i][1], 1);
        assert_int_equal(load(NULL), GT_ERROR_INVALID_ARGUMENT);
        assert_contains(gt_last_error(), cases[i][2]);
        unsetenv(cases[i][0]);
    }
}

TEST(a_bad_struct_or_file_is_named)
{
    assert_int_equal(load(CONFIG(.sample_rate = 2)), GT_ERROR_INVALID_ARGUMENT);
    assert_contains(gt_last_error(), "gt_config.sample_rate is \"2\"");
    assert_int_equal(load(CONFIG(.config = FILE_NAME)), GT_ERROR_INVALID_ARGUMENT);
    assert_contains(gt_last_error(), FILE_NAME ": No such file");

    static const char *const cases[][2] = {
        {"{\"lanes\": 1,\n\"level\": }", FILE_NAME ": line 2"},
        {"{\n  \"sample_rate\": NaN\r\n}", "at '\"sample_rate\": NaN'"},
        {" \n", FILE_NAME " is empty"},
        {"[]", "expected a JSON object"},
        {"{\"lane\": 1}", "\"lane\" is not a setting"},
        {"{\"lanes\": 1.5}", FILE_NAME ": \"lanes\" is \"1.5\": expected a whole number"},
        {"{\"trace\": 5}", "expected a string"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_whole_file(FILE_NAME, cases[i][0], strlen(cases[i][0]));
        assert_int_equal(load(CONFIG(.config = FILE_NAME)), GT_ERROR_INVALID_ARGUMENT);
        assert_contains(gt_last_error(), cases[i][1]);
    }
}

TEST(trace_paths_are_expanded)
{
    struct process process = {.rank = 3, .pid = 41, .host = "node"};
    struct buffer path = {0};
    assert_ok(identity_expand(&process, "%h/%r-%p-100%%.gtap", "it", &path));
    assert_string_equal(buffer_text(&path), "node/3-41-100%.gtap");

    assert_int_equal(identity_expand(&process, "%q", "it", &path), GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(identity_expand(&process, "a%", "it", &path), GT_ERROR_INVALID_ARGUMENT);
    buffer_free(&path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(defaults, clean_up),
        cmocka_unit_test_teardown(every_setting_from_a_struct, clean_up),
        cmocka_unit_test_teardown(every_setting_from_variables, clean_up),
        cmocka_unit_test_teardown(every_setting_from_a_file, clean_up),
        cmocka_unit_test_teardown(a_file_in_utf16_is_refused_with_advice, clean_up),
        cmocka_unit_test_teardown(a_file_may_have_numbers_of_many_digits, clean_up),
        cmocka_unit_test_teardown(variables_override_the_file_which_overrides_the_struct, clean_up),
        cmocka_unit_test_teardown(zero_can_be_said_in_a_struct, clean_up),
        cmocka_unit_test_teardown(rank_comes_from_the_innermost_launcher, clean_up),
        cmocka_unit_test_teardown(a_bad_variable_is_named_with_what_was_expected, clean_up),
        cmocka_unit_test_teardown(a_bad_struct_or_file_is_named, clean_up),
        cmocka_unit_test_teardown(trace_paths_are_expanded, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
