/* What a baseline takes for a slowdown, and what for noise. */
#include "monitor/regions/baseline.h"

#include "base/random.h"
#include "monitor/core.h"
#include "support/test.h"

static struct gt_monitor_options options;
static uint64_t seed = 1;

static double uniform(void)
{
    return ((double)(random_next(&seed) >> 11) + 0.5) / 0x1p53;
}

static double even_noise(void)
{
    return 0.7 + 0.6 * uniform();
}

static double lognormal_noise(void)
{
    double radius = sqrt(-2 * log(uniform()));
    return exp(0.2 * radius * cos(2 * M_PI * uniform()));
}

static double exponential_noise(void)
{
    return -log(uniform());
}

static double spikes(void)
{
    return uniform() < 0.03 ? 50 : even_noise();
}

static double two_modes(void)
{
    return uniform() < 0.3 ? 4 : 1;
}

/* Returns the number of the sample at which it was first degraded, from 1, or 0. */
static int feed(struct baseline *baseline, int count, double level, double (*noise)(void))
{
    int first = 0;
    for (int i = 1; i <= count; i++) {
        baseline_add(baseline, level * (noise ? noise() : 1), &options);
        first = !first && baseline->degraded ? i : first;
    }
    return first;
}

TEST(a_million_steady_samples_of_any_noise_raise_nothing)
{
    double (*const noises[])(void) = {even_noise, lognormal_noise, exponential_noise, spikes,
                                      two_modes};
    for (size_t i = 0; i < COUNT_OF(noises); i++)
        assert_int_equal(feed(&(struct baseline){0}, 1000000 / LOAD_DIVISOR, 1000, noises[i]), 0);
}

TEST(twofold_is_seen_within_20_samples_every_time)
{
    for (int trial = 0; trial < 1000; trial++) {
        double (*noise)(void) = trial % 2 ? even_noise : lognormal_noise;
        struct baseline baseline = {0};
        assert_int_equal(feed(&baseline, 100 + trial % 100, 1000, noise), 0);
        assert_in_range(feed(&baseline, 20, 2000, noise), 1, 20);
    }
}

TEST(the_average_moves_by_a_tenth_and_confidence_is_full_at_100)
{
    struct baseline baseline = {0};
    feed(&baseline, 49, 1000, NULL);
    feed(&baseline, 1, 1100, NULL);
    assert_near(baseline.usual.average, 1010, 1e-9);
    assert_near(baseline_confidence(&baseline, &options), 0.5, 1e-9);
    feed(&baseline, 70, 1000, NULL);
    assert_near(baseline_confidence(&baseline, &options), 1, 0);
}

TEST(nothing_is_judged_without_confidence)
{
    struct baseline baseline = {0};
    feed(&baseline, 8, 1000, NULL);
    assert_int_equal(feed(&baseline, 20, 5000, NULL), 0);
}

TEST(the_limit_is_one_and_a_half)
{
    struct baseline under = {0};
    feed(&under, 100, 1000, NULL);
    struct baseline at = under;
    assert_int_equal(feed(&under, 1000, 1490, NULL), 0);
    assert_in_range(feed(&at, 1000, 1500, NULL), 1, 20);
}

TEST(a_lasting_slowdown_is_not_absorbed_and_ends_when_it_does)
{
    struct baseline baseline = {0};
    feed(&baseline, 200, 1000, even_noise);
    feed(&baseline, 20, 2000, even_noise);
    for (int i = 0; i < 100000; i++)
        assert_int_equal(feed(&baseline, 1, 2000, even_noise), 1);
    assert_near(baseline.usual.average, 1000, 200);

    feed(&baseline, 60, 1000, even_noise);
    assert_false(baseline.degraded);
}

TEST(a_slow_creep_is_seen)
{
    struct baseline baseline = {0};
    int step = 0;
    while (step < 10000 && !feed(&baseline, 1, 1000 + 0.1 * step, NULL))
        step++;
    assert_in_range(step, 5000, 5200);
}

TEST(a_slow_start_does_not_hide_a_later_slowdown)
{
    struct baseline baseline = {0};
    feed(&baseline, 80, 10000, even_noise);
    assert_int_equal(feed(&baseline, 400, 1000, even_noise), 0);
    assert_in_range(feed(&baseline, 20, 2000, even_noise), 1, 20);
}

int main(void)
{
    options = monitor_options();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_steady_samples_of_any_noise_raise_nothing),
        cmocka_unit_test(twofold_is_seen_within_20_samples_every_time),
        cmocka_unit_test(the_average_moves_by_a_tenth_and_confidence_is_full_at_100),
        cmocka_unit_test(nothing_is_judged_without_confidence),
        cmocka_unit_test(the_limit_is_one_and_a_half),
        cmocka_unit_test(a_lasting_slowdown_is_not_absorbed_and_ends_when_it_does),
        cmocka_unit_test(a_slow_creep_is_seen),
        cmocka_unit_test(a_slow_start_does_not_hide_a_later_slowdown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
