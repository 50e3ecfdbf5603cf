/* The three kernels on CPU threads: right results, and the spans that their shapes imply. */
#include "decode.h"
#include "support/live.h"

static gt_tap *tap;

static int clean_up(void **state)
{
    (void)state;
    return gt_tap_free(tap) || gt_shutdown();
}

static struct workload_run run_of(const struct workload *workload, uint64_t rounds)
{
    assert_ok(gt_init(NULL));
    assert_ok(
        gt_tap_open(CPU_TAP(.site_names = workload->site_names, .site_count = workload->site_count,
                            .site_classes = workload->site_classes,
                            .role_names = workload->role_names, .role_count = workload->role_count),
                    &tap));
    return (struct workload_run){.tap = gt_tap_device(tap), .max_rounds = rounds};
}

static void run_exactly(const struct workload *workload, uint64_t rounds)
{
    struct workload_run run = run_of(workload, rounds);
    if (!gputap_workloads.run(workload, &run))
        fail_msg("%s", run.error);

    const struct gt_loss *loss = gt_snapshot_loss(look());
    assert_int_equal(run.rounds, rounds);
    assert_int_equal(loss->dropped + loss->invalid + loss->unclaimed + loss->unpaired, 0);
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

TEST(decode_matches_its_reference_past_one_sequence)
{
    const uint64_t steps = LOAD_DIVISOR > 1 ? 3 : 2 * CONTEXT + 3;
    run_exactly(&decode_workload, steps);

    assert_int_equal(count_of(latest_snapshot, "embed"), steps);
    assert_int_equal(count_of(latest_snapshot, "norm"), steps * (2 * LAYERS + 1));
    assert_int_equal(count_of(latest_snapshot, "attention"), steps * LAYERS * HEADS);
    assert_int_equal(count_of(latest_snapshot, "mlp_up"), steps * LAYERS * HIDDEN / TILE);
    assert_int_equal(count_of(latest_snapshot, "logits"), steps * VOCABULARY / TILE);
}

TEST(allreduce_sums_on_every_rank_and_channel)
{
    run_exactly(&allreduce_workload, 10);
    assert_int_equal(count_of(latest_snapshot, "send"), 10 * 8 * 6);
    assert_int_equal(count_of(latest_snapshot, "reduce"), 10 * 8 * 3);
}

TEST(actors_answer_every_request)
{
    run_exactly(&actors_workload, 101);
    assert_int_equal(count_of(latest_snapshot, "count_primes"), 101);
    assert_int_equal(gt_snapshot_row(latest_snapshot, GT_MESSAGE_LATENCY, 0)->count, 101);
    assert_int_equal(gt_snapshot_row(latest_snapshot, GT_MESSAGE_LATENCY, 1)->count, 101);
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
        cmocka_unit_test_teardown(the_checks_can_fail, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
