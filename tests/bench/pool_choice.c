/* The rule for which memory the pool should lie in. */
#include "verdict/pool_choice.h"

#include "support/test.h"

static const struct copier_evidence RELIABLE = {.longest_gap_ms = 50, .added_pause_us = 100};
static const struct copier_evidence BLOCKED = {.longest_gap_ms = 51, .added_pause_us = 0};
static const struct copier_evidence PAUSING = {.longest_gap_ms = 1, .added_pause_us = 101};
static const struct copier_evidence UNMEASURED = {NAN, NAN};

static enum pool_choice choose(double megakernel_percent, double streaming_percent,
                               double launch_ns, struct copier_evidence last_copier)
{
    const struct pool_evidence evidence = {
        megakernel_percent, streaming_percent, launch_ns, {BLOCKED, PAUSING, last_copier}};
    return pool_choose(&evidence);
}

TEST(cheap_host_memory_stays_whatever_the_copiers_do)
{
    assert_int_equal(choose(2, 2, 500, RELIABLE), POOL_HOST_IS_CHEAP);
    assert_int_equal(choose(-1, 0, -20, BLOCKED), POOL_HOST_IS_CHEAP);
    assert_int_equal(choose(0, 0, 0, UNMEASURED), POOL_HOST_IS_CHEAP);
}

TEST(one_dear_cost_and_one_reliable_copier_move_the_pool)
{
    assert_int_equal(choose(2.1, 0, 0, RELIABLE), POOL_DEVICE);
    assert_int_equal(choose(0, 2.1, 0, RELIABLE), POOL_DEVICE);
    assert_int_equal(choose(0, 0, 501, RELIABLE), POOL_DEVICE);
}

TEST(dear_host_memory_stays_if_no_copier_is_reliable)
{
    assert_int_equal(choose(30, 30, 3000, BLOCKED), POOL_HOST_FOR_LACK_OF_COPIER);
    assert_int_equal(choose(30, 30, 3000, PAUSING), POOL_HOST_FOR_LACK_OF_COPIER);
}

TEST(a_missing_figure_leaves_it_open_only_if_it_could_change_the_answer)
{
    assert_int_equal(choose(NAN, 0, 0, RELIABLE), POOL_UNDECIDED);
    assert_int_equal(choose(30, 0, 0, UNMEASURED), POOL_UNDECIDED);
    assert_int_equal(choose(NAN, NAN, NAN, UNMEASURED), POOL_UNDECIDED);

    assert_int_equal(choose(NAN, 30, NAN, RELIABLE), POOL_DEVICE);
    assert_int_equal(choose(NAN, NAN, NAN, BLOCKED), POOL_HOST_FOR_LACK_OF_COPIER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cheap_host_memory_stays_whatever_the_copiers_do),
        cmocka_unit_test(one_dear_cost_and_one_reliable_copier_move_the_pool),
        cmocka_unit_test(dear_host_memory_stays_if_no_copier_is_reliable),
        cmocka_unit_test(a_missing_figure_leaves_it_open_only_if_it_could_change_the_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
