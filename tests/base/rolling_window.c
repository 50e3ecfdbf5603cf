/* A rolling window keeps the latest items in order, as it grows, wraps and shrinks. */
#include "base/rolling_window.h"

#include "support/test.h"

TEST(the_latest_items_stay_in_order_whatever_the_limit)
{
    static const size_t limits[] = {5, 100, 1, 13, 300, 2};
    struct rolling_window window = {0};
    assert_null(rolling_window_newest(&window, 0));

    size_t next = 0;
    size_t count = 0;
    for (size_t i = 0; i < 211 * COUNT_OF(limits); i++, next++) {
        assert_true(rolling_window_add(&window, limits[i / 211], &next, sizeof next));
        count = MIN(count + 1, limits[i / 211]);
        assert_int_equal(window.count, count);
        rolling_window_each (&window, const size_t, item)
            assert_int_equal(*item, next + 1 - count + item_index);
        assert_null(rolling_window_at(&window, count));
        assert_null(rolling_window_newest(&window, count));
    }
    assert_int_equal(*(size_t *)rolling_window_pop(&window), next - 2);
    rolling_window_free(&window);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latest_items_stay_in_order_whatever_the_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
