/* The mapping of HIP's event times, over simulated minutes with a clock that drifts. */
#include "source/hip/clock.h"

#include "base/clock.h"
#include "support/test.h"

static const int64_t DELAY_NS = 6 * NS_PER_US; /* from a call to its work, on an idle GPU */
static const int64_t ROUND_NS = 100 * NS_PER_MS;

static int64_t on_device(int64_t host_ns, double drift)
{
    return host_ns + (int64_t)((double)host_ns * drift) - 77 * NS_PER_S;
}

/* One piece of work, seen at the end of its round. Returns the error of its start. */
static int64_t see(struct hip_clock *clock, double drift, int64_t round, int64_t queued_ns,
                   int64_t duration_ns)
{
    int64_t start_ns = round * ROUND_NS;
    hip_clock_see_start(clock, on_device(start_ns, drift), start_ns - DELAY_NS - queued_ns, false);
    hip_clock_see_end(clock, on_device(start_ns + duration_ns, drift), start_ns + ROUND_NS);
    hip_clock_update(clock, start_ns + ROUND_NS);
    return on_device(start_ns, drift) + clock->offset_ns - start_ns;
}

TEST(an_idle_gpu_is_followed_whichever_way_it_drifts)
{
    for (int ppm = -500; ppm <= 500; ppm += 250) {
        struct hip_clock clock = {0};
        for (int64_t round = 1; round < 6000; round++)
            assert_near(see(&clock, ppm * 1e-6, round, 0, NS_PER_MS), -DELAY_NS, 2);
    }
}

TEST(a_long_queue_does_not_pull_work_back_to_its_call)
{
    struct hip_clock clock = {0};
    see(&clock, 0, 1, 0, ROUND_NS);
    for (int64_t round = 2; round < 6000; round++)
        assert_near(see(&clock, 0, round, 5 * NS_PER_S, ROUND_NS), -DELAY_NS, 2);
}

TEST(a_busy_gpu_that_runs_fast_never_ends_work_after_it_was_seen)
{
    struct hip_clock clock = {0};
    see(&clock, 500e-6, 1, 0, ROUND_NS);
    for (int64_t round = 2; round < 6000; round++)
        assert_near(see(&clock, 500e-6, round, 5 * NS_PER_S, ROUND_NS), 0, 60 * NS_PER_US);
}

TEST(one_slow_call_moves_the_mapping_no_further_than_drift_could)
{
    struct hip_clock clock = {0};
    see(&clock, 0, 1, 0, NS_PER_MS);
    assert_near(see(&clock, 0, 2, 20 * NS_PER_MS, NS_PER_MS), 0, 70 * NS_PER_US);
    assert_near(see(&clock, 0, 3, 0, NS_PER_MS), -DELAY_NS, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_gpu_is_followed_whichever_way_it_drifts),
        cmocka_unit_test(a_long_queue_does_not_pull_work_back_to_its_call),
        cmocka_unit_test(a_busy_gpu_that_runs_fast_never_ends_work_after_it_was_seen),
        cmocka_unit_test(one_slow_call_moves_the_mapping_no_further_than_drift_could),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
