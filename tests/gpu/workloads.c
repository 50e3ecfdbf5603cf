/* The demo kernels: right results, and the spans that their shapes imply. */
#include "kernels/workload_cases.h"

#include "gpu/fixture.h"

static void run_exactly(const struct workload *workload, uint64_t rounds, uint32_t depth)
{
    struct workload_run run = {
        .tap = OPEN_TAP(&tap, WORKLOAD_NAMES(workload), .lanes = workload_lanes(workload)),
        .max_rounds = rounds,
        .depth = depth,
    };
    assert_runs_exactly(workload, &run);
}

TEST(decode_matches_its_reference)
{
    run_exactly(&decode_workload, 3, 0);
    assert_decode_spans(3);
}

TEST(allreduce_sums_on_every_rank_and_channel)
{
    run_exactly(&allreduce_workload, 3, 0);
    assert_allreduce_spans(3, 4, 2);
}

TEST(actors_answer_every_request)
{
    run_exactly(&actors_workload, 41, 0);
    assert_actors_spans(41);
}

/* With more tiles than slots, some slot is used twice. */
TEST(the_pipelines_warps_multiply_every_tile)
{
    run_exactly(&pipeline_workload, 5, 1);
    assert_pipeline_spans(5, 4, 2);
}

TEST(each_kernel_gives_up_at_its_deadline)
{
    for (size_t i = 0; i < WORKLOADS; i++) {
        struct workload_run run = {.limit_seconds = 0.02};
        assert_false(gputap_workloads.run(gputap_workloads.workloads[i], &run));
        assert_string_equal(run.error, "the kernel did not finish");
    }
}

static bool until_a_hang(void *found)
{
    gt_snapshot *snapshot;
    assert_ok(gt_snapshot_take(GT_SNAPSHOT_FINDINGS, &snapshot));
    const struct gt_finding *first = gt_snapshot_summary(snapshot)->bottleneck;
    *(bool *)found = first && !strcmp(first->id, "hang") && !strcmp(first->site, "attention");
    gt_snapshot_free(snapshot);
    return !*(bool *)found;
}

TEST(a_deadlocked_lane_is_named_while_its_kernel_spins)
{
    bool found = false;
    gt_shutdown();
    assert_ok(
        gt_init(&(struct gt_config){.size = sizeof(struct gt_config), .hang_timeout_ms = 500}));
    struct workload_run run = {.tap = OPEN_TAP(&tap, WORKLOAD_NAMES(&decode_workload),
                                               .lanes = workload_lanes(&decode_workload)),
                               .deadlock_round = 1,
                               .watch = until_a_hang,
                               .context = &found};
    assert_false(gputap_workloads.run(&decode_workload, &run));
    assert_true(found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(decode_matches_its_reference),
        GPU_TEST(allreduce_sums_on_every_rank_and_channel),
        GPU_TEST(actors_answer_every_request),
        GPU_TEST(the_pipelines_warps_multiply_every_tile),
        GPU_TEST(each_kernel_gives_up_at_its_deadline),
        GPU_TEST(a_deadlocked_lane_is_named_while_its_kernel_spins),
    };
    skip_without_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
