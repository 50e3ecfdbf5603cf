/* The verdicts and estimates on generated workloads. The analysis is tuned on seeds 1 to 1,000,
 * with bench_what_if, and never on these. */
#include "support/pipelines/generate.h"
#include "support/pipelines/score.h"
#include "support/test.h"

enum { FIRST_SEED = 1000001, SEEDS = 200 };

TEST(verdicts_and_estimates_are_right_95_times_in_100)
{
    unsigned verdicts = 0;
    unsigned estimates = 0;
    for (unsigned seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
        struct workload workload = generate_workload(seed, (struct generate_options){0});
        struct score score = score_workload(&workload, NULL, NULL);
        workload_free(&workload);

        assert_true(score.spans > 0);
        verdicts += score.verdict_right;
        estimates += score.estimates_right;
    }

    print_message("Of %d workloads, %u have the right verdict and %u the right estimates.\n", SEEDS,
                  verdicts, estimates);
    assert_in_range(verdicts, SEEDS * 95 / 100, SEEDS);
    assert_in_range(estimates, SEEDS * 95 / 100, SEEDS);
}

/* Totals cannot show a lock or a queue's depth, so they must not guess at either. */
TEST(accumulated_spans_give_wrong_advice_twice_in_100_at_most)
{
    unsigned right = 0;
    unsigned wrong = 0;
    for (unsigned seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
        struct workload workload =
            generate_workload(seed, (struct generate_options){.accumulated = true});
        struct score score = score_workload(&workload, NULL, NULL);
        workload_free(&workload);

        assert_non_null(score.finding);
        assert_string_not_equal(score.finding, "queue_depth");
        right += score.has_advice && score.verdict_right;
        wrong += score.has_advice && !score.verdict_right;
    }

    print_message("Of %d workloads, %u get right advice and %u wrong.\n", SEEDS, right, wrong);
    assert_in_range(right, SEEDS / 3, SEEDS);
    assert_in_range(wrong, 0, SEEDS * 2 / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_and_estimates_are_right_95_times_in_100),
        cmocka_unit_test(accumulated_spans_give_wrong_advice_twice_in_100_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
