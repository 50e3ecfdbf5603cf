/* Rates, seconds and percentiles of the recent past. */
#include "analysis/recent.h"

#include "base/clock.h"
#include "support/test.h"

static struct catalog catalog;
static struct recent recent;

static int set_up(void **state)
{
    (void)state;
    catalog_add_process(&catalog);
    catalog_add_site(&catalog, (struct site){.name = "mma"});
    catalog_add_track(&catalog, (struct track){.name = "kernel", .device = NONE});
    recent_init(&recent, &catalog);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    recent_free(&recent);
    catalog_free(&catalog);
    catalog = (struct catalog){0};
    return 0;
}

static void run_for(int64_t from_s, int64_t to_s, int64_t period_ns, int64_t duration_ns)
{
    for (int64_t time_ns = from_s * NS_PER_S; time_ns < to_s * NS_PER_S; time_ns += period_ns) {
        struct event event = {.time_ns = time_ns, .duration_ns = duration_ns};
        sink_events(&recent.sink, &(struct batch){.events = &event, .count = 1});
    }
}

static double rate_at(int64_t now_s, bool whole)
{
    return recent_rate(&recent, &recent.spans, now_s * NS_PER_S, whole, &(struct amount){0});
}

TEST(a_slowdown_shows_whatever_came_before)
{
    run_for(100, 200, 10 * NS_PER_MS, NS_PER_MS);
    run_for(200, 210, 20 * NS_PER_MS, 5 * NS_PER_MS);
    assert_near(rate_at(210, false), 50, 1e-9);
    assert_near(rate_at(210, true), 10500.0 / 110, 1e-9);
    assert_near(rate_at(300, false), 0, 0);

    assert_int_equal(recent_second(&recent.spans, 210 * NS_PER_S, 10).count, 50);
    assert_int_equal(recent_second(&recent.spans, 210 * NS_PER_S, 11).count, 100);
    assert_int_equal(recent_second(&recent.spans, 210 * NS_PER_S, 60).count, 0);

    struct summary durations = {0};
    recent_durations(table_row(&recent.sites, 0), 210 * NS_PER_S, &durations);
    assert_int_equal(durations.moments.min, 5 * NS_PER_MS);
    summary_clear(&durations);

    struct amount work = {0};
    recent_rate(&recent, table_row(&recent.lanes, 0), 210 * NS_PER_S, false, &work);
    assert_near(work.ns / 1e9, 0.25, 1e-9);
}

TEST(the_totals_of_a_compacted_trace_are_no_burst)
{
    struct summary old = {
        .moments = {.count = 1000000, .max = 5, .first_ns = NS_PER_S, .last_ns = 100 * NS_PER_S}};
    sink_digest(&recent.sink, &(struct digest){.summary = &old});
    run_for(100, 101, 10 * NS_PER_MS, NS_PER_MS);
    assert_near(rate_at(101, false), 100, 1e-9);
    assert_near(rate_at(101, true), 10001, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_slowdown_shows_whatever_came_before, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_totals_of_a_compacted_trace_are_no_burst, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
