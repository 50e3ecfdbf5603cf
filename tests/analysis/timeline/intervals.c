/* Unions of intervals, against a map of every nanosecond. */
#include "analysis/timeline/intervals.h"

#include "base/random.h"
#include "support/test.h"

enum { LENGTH = 100000 };

TEST(any_order_gives_the_union)
{
    static bool covered[LENGTH + 64];
    struct intervals intervals = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        int64_t start = (int64_t)random_below(&seed, LENGTH);
        size_t length = random_below(&seed, 40);
        intervals_add(&intervals, start, start + (int64_t)length);
        memset(covered + start, true, length);
    }
    intervals_merge(&intervals);

    int64_t total = 0;
    for (int64_t from = 0; from <= LENGTH; from += 64) {
        int64_t within = 0;
        for (int64_t ns = from; ns < from + 64; ns++)
            within += covered[ns];
        assert_int_equal(intervals_within_ns(&intervals, from, from + 64), within);
        total += within;
    }
    assert_int_equal(intervals_total_ns(&intervals), total);
    intervals_free(&intervals);
}

TEST(folding_keeps_the_total_even_under_a_span_that_holds_them_all)
{
    struct intervals intervals = {0};
    for (int64_t start = 0; start < LENGTH; start += 10) {
        intervals_add(&intervals, start, start + 3);
        if (intervals.items.count > 100)
            intervals_compact(&intervals);
    }
    assert_in_range(intervals.items.count, 1, 100);
    assert_int_equal(intervals_total_ns(&intervals), LENGTH / 10 * 3);

    intervals_add(&intervals, -5, LENGTH);
    intervals_merge(&intervals);
    assert_int_equal(intervals_total_ns(&intervals), LENGTH + 5);
    intervals_free(&intervals);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_gives_the_union),
        cmocka_unit_test(folding_keeps_the_total_even_under_a_span_that_holds_them_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
