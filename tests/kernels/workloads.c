/* The demo kernels on CPU threads: right results, and the spans that their shapes imply. */
#include "kernels/workload_cases.h"

static gt_tap *tap;

static int clean_up(void **state)
{
    (void)state;
    return gt_tap_free(tap) || gt_shutdown();
}

static void run_on(const struct workload *workload, struct workload_run run)
{
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(WORKLOAD_NAMES(workload)), &tap));
    run.tap = gt_tap_device(tap);
    assert_runs_exactly(workload, &run);
}

static void run_exactly(const struct workload *workload, uint64_t rounds)
{
    run_on(workload, (struct workload_run){.max_rounds = rounds, .cores = ANY_CORES});
}

TEST(decode_matches_its_reference_past_one_sequence)
{
    const uint64_t steps = LOAD_DIVISOR > 1 ? 3 : 2 * CONTEXT + 3;
    run_on(&decode_workload, (struct workload_run){.max_rounds = steps});
    assert_decode_spans(steps);
}

TEST(allreduce_sums_on_every_rank_and_channel)
{
    run_exactly(&allreduce_workload, 10);
    assert_allreduce_spans(10, 4, 2);
}

TEST(actors_answer_every_request)
{
    run_exactly(&actors_workload, 101);
    assert_actors_spans(101);
}

TEST(the_pipeline_multiplies_every_tile_once_for_each_consumer)
{
    run_exactly(&pipeline_workload, 21);
    assert_pipeline_spans(21, 4, 2);
}

TEST(on_two_cores_the_pipeline_has_two_lanes)
{
    run_on(&pipeline_workload, (struct workload_run){.max_rounds = 6, .cores = 2});
    assert_pipeline_spans(6, 1, 1);
}

TEST(on_three_cores_the_ring_has_three_ranks)
{
    run_on(&allreduce_workload, (struct workload_run){.max_rounds = 4, .cores = 3});
    assert_allreduce_spans(4, 3, 1);
}

static void assert_right(const struct workload *workload, struct workload_run run)
{
    if (!gputap_workloads.run(workload, &run))
        fail_msg("%s: %s", workload->name, run.error);
    assert_int_equal(run.rounds, run.max_rounds);
}

TEST(only_a_repeated_stage_has_more_than_one_pass)
{
    struct control control = {.extra_passes = {0, 2}};
    unsigned counts[2] = {0};
    for (size_t site = 0; site < 2; site++)
        EACH_PASS (&control, site)
            counts[site]++;
    assert_int_equal(counts[0], 1);
    assert_int_equal(counts[1], 3);
}

TEST(repeating_every_stage_changes_no_result)
{
    struct workload_run run = {.max_rounds = 2, .cores = 2};
    for (size_t site = 0; site < MAX_SITES; site++)
        run.extra_passes[site] = 1;
    for (size_t i = 0; i < WORKLOADS; i++)
        assert_right(gputap_workloads.workloads[i], run);
}

TEST(the_shallowest_and_the_deepest_queues_change_no_result)
{
    for (size_t i = 0; i < WORKLOADS; i++) {
        const struct workload *workload = gputap_workloads.workloads[i];
        if (!workload->depth)
            continue;
        assert_right(workload, (struct workload_run){.max_rounds = 3, .cores = 1, .depth = 1});
        assert_right(workload, (struct workload_run){
                                   .max_rounds = MAX_DEPTH + 2, .cores = 1, .depth = MAX_DEPTH});
    }
}

static const struct workload *original;

/* Shifts the count of rounds, so that the results are another run's. */
static bool check_wrong_rounds(const void *memory)
{
    void *copy = malloc(original->memory_bytes);
    assert_non_null(copy);
    struct control *control = memcpy(copy, memory, original->memory_bytes);
    control->rounds++;
    bool right = original->check(copy);
    free(copy);
    return right;
}

TEST(the_checks_can_fail)
{
    for (size_t i = 0; i < WORKLOADS; i++) {
        original = gputap_workloads.workloads[i];
        struct workload spoiled = *original;
        spoiled.check = check_wrong_rounds;

        struct workload_run run = {.max_rounds = 2};
        assert_false(gputap_workloads.run(&spoiled, &run));
        assert_string_equal(run.error, "the kernel's result is wrong");
    }
    tap = NULL;
    assert_ok(gt_init(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(decode_matches_its_reference_past_one_sequence, clean_up),
        cmocka_unit_test_teardown(allreduce_sums_on_every_rank_and_channel, clean_up),
        cmocka_unit_test_teardown(actors_answer_every_request, clean_up),
        cmocka_unit_test_teardown(the_pipeline_multiplies_every_tile_once_for_each_consumer,
                                  clean_up),
        cmocka_unit_test_teardown(on_two_cores_the_pipeline_has_two_lanes, clean_up),
        cmocka_unit_test_teardown(on_three_cores_the_ring_has_three_ranks, clean_up),
        cmocka_unit_test(only_a_repeated_stage_has_more_than_one_pass),
        cmocka_unit_test(repeating_every_stage_changes_no_result),
        cmocka_unit_test(the_shallowest_and_the_deepest_queues_change_no_result),
        cmocka_unit_test_teardown(the_checks_can_fail, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
