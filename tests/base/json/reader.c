/* Exact decimal times. cli/test_import.py covers the rest of the reader. */
#include "base/json/reader.h"

#include "support/test.h"

static bool to_ns(const char *microseconds, int64_t *ns)
{
    return json_text_scaled((struct json_text){microseconds, strlen(microseconds)}, 3, ns);
}

TEST(every_spelling_of_a_number_is_exact)
{
    const struct {
        const char *text;
        int64_t ns;
    } cases[] = {
        {"0", 0},
        {"-0.001", -1},
        {"1750000000000000.001", 1750000000000000001},
        {"1.750000000000000001e15", 1750000000000000001},
        {"1.5E+3", 1500000},
        {"25e-4", 3},
        {"0.00049999999999999999999999999999999999999999", 0},
        {"12.300000000000001", 12300},
        {"12.299999999999999", 12300},
        {"0e999999999999999999999", 0},
        {"1e-999999999999999999999", 0},
        {"9223372036854775.807", INT64_MAX},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t ns = -7;
        assert_true(to_ns(cases[i].text, &ns));
        assert_int_equal(ns, cases[i].ns);
    }
}

TEST(what_is_no_number_or_too_large_is_refused)
{
    const char *const cases[] = {
        "", "-", ".", "inf", "-nan", "null", "1e", "1.2.3", "12us", "1e40", "9223372036854775.808"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_false(to_ns(cases[i], &(int64_t){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_number_is_exact),
        cmocka_unit_test(what_is_no_number_or_too_large_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
