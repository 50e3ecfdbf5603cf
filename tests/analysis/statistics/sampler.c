/* The sampler's three modes. */
#include "analysis/statistics/sampler.h"

#include "base/clock.h"
#include "base/random.h"
#include "support/test.h"

static struct sampler sampler;

static int clean_up(void **state)
{
    (void)state;
    sampler_free(&sampler);
    return 0;
}

static void start(struct sampler_options options)
{
    sampler_free(&sampler);
    sampler_init(&sampler, options, 0);
}

static bool keeps(uint32_t site, int64_t duration_ns)
{
    return sampler_keeps(&sampler, &(struct event){.site = site, .duration_ns = duration_ns});
}

TEST(any_rate_is_within_one_event_at_every_moment_for_every_site)
{
    const double rates[] = {0, 1e-4, 0.1, 1.0 / 3, 0.5, 0.6, 0.999, 1};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        start((struct sampler_options){.rate = rates[i], .seed = i});
        int kept[2] = {0};
        for (int seen = 1; seen <= 100000; seen++) {
            for (uint32_t site = 0; site < 2; site++) {
                kept[site] += keeps(site, 1);
                assert_near(kept[site], rates[i] * seen, 1);
            }
        }
    }
}

TEST(six_tenths_of_a_thousand_is_six_hundred)
{
    start((struct sampler_options){.rate = 0.6});
    int kept = 0;
    for (int i = 0; i < 1000; i++)
        kept += keeps(0, 1);
    assert_int_equal(kept, 600);
}

TEST(no_phase_of_a_periodic_workload_is_favoured)
{
    enum { ROUNDS = 20000 };
    const double rates[] = {0.1, 0.25, 0.5, 0.6, 0.75};
    const int periods[] = {2, 3, 4, 5, 10, 20};

    for (size_t i = 0; i < COUNT_OF(rates) * COUNT_OF(periods); i++) {
        double rate = rates[i % COUNT_OF(rates)];
        int period = periods[i / COUNT_OF(rates)];
        start((struct sampler_options){.rate = rate, .seed = i});

        int kept[20] = {0};
        for (int event = 0; event < ROUNDS * period; event++)
            kept[event % period] += keeps(0, 1);
        for (int phase = 0; phase < period; phase++)
            assert_near(kept[phase], rate * ROUNDS, 5 * sqrt(rate * (1 - rate) * ROUNDS));
    }
}

static int64_t now_ns;

/* One second of an even load. *early counts those kept from the first half of each tick. */
static int kept_in_a_second(int load, int *early)
{
    int kept = 0;
    for (int tick = 0; tick < 100; tick++) {
        for (int i = 0; i < load / 100; i++) {
            bool keep = keeps(0, 1);
            kept += keep;
            *early += keep && i < load / 200;
        }
        now_ns += 10 * NS_PER_MS;
        sampler_tick(&sampler, now_ns);
    }
    return kept;
}

TEST(a_budget_holds_as_the_load_changes)
{
    enum { BUDGET = 5000 };
    const int loads[] = {1000000, 20000, 1000, 500000};
    start((struct sampler_options){.rate = 1, .budget = BUDGET});

    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        int early = 0;
        assert_in_range(kept_in_a_second(loads[i], &early), 0, BUDGET * 5 / 4);
        kept_in_a_second(loads[i], &early);

        early = 0;
        int kept = kept_in_a_second(loads[i], &early);
        assert_near(kept, MIN(loads[i], BUDGET), 0.01 * BUDGET);
        assert_near(early, kept / 2.0, 0.03 * kept);
    }
}

TEST(outliers_and_failures_are_kept_on_top_of_the_rate)
{
    uint64_t seed = 3;
    start((struct sampler_options){.rate = 0.01, .keep_outliers = true});

    int usual_kept = 0;
    for (int i = 1; i <= 101000; i++) {
        if (i % 101 == 0)
            assert_true(keeps(0, i == 101 ? NS_PER_S : 5000));
        else
            usual_kept += keeps(0, 800 + (int64_t)random_below(&seed, 400));
    }
    assert_int_equal(usual_kept, 1000);
    assert_true(sampler_keeps(&sampler, &(struct event){.duration_ns = 1, .flags = EVENT_FAILED}));
}

TEST(outliers_get_no_favour_unless_asked_but_log_events_do)
{
    start((struct sampler_options){.rate = 0});
    for (int i = 1; i <= 1000; i++)
        assert_false(keeps(0, i % 100 ? 1000 : NS_PER_S));
    assert_true(sampler_keeps(&sampler, &(struct event){.kind = EVENT_LOG}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(any_rate_is_within_one_event_at_every_moment_for_every_site,
                                  clean_up),
        cmocka_unit_test_teardown(six_tenths_of_a_thousand_is_six_hundred, clean_up),
        cmocka_unit_test_teardown(no_phase_of_a_periodic_workload_is_favoured, clean_up),
        cmocka_unit_test_teardown(a_budget_holds_as_the_load_changes, clean_up),
        cmocka_unit_test_teardown(outliers_and_failures_are_kept_on_top_of_the_rate, clean_up),
        cmocka_unit_test_teardown(outliers_get_no_favour_unless_asked_but_log_events_do, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
