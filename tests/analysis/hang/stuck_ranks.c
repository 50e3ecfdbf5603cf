/* Hangs and mismatches: who is to blame, and when nobody is. */
#include "support/job.h"

static const int64_t LONG_NS = 60 * NS_PER_S;

/* All finish three, and those not left out wait in the fourth. */
static void wait_in_fourth(struct group group, unsigned left_out, int64_t age_ns)
{
    for (uint32_t rank = 0; rank < group.size; rank++) {
        for (uint64_t sequence = 0; sequence < 3; sequence++)
            finish(call_of(group, rank, "AllReduce", sequence));
        if (!(left_out >> rank & 1))
            leave_open(call_of(group, rank, "AllReduce", 3), age_ns);
    }
}

static struct operation with_peer(uint32_t rank, const char *function, int32_t peer,
                                  uint64_t sequence)
{
    struct operation operation = call_of(ALL_RANKS, rank, function, sequence);
    operation.peer = peer;
    return operation;
}

TEST(a_rank_that_never_entered_is_named)
{
    wait_in_fourth(ALL_RANKS, 1 << 2, LONG_NS);
    const struct gt_finding *finding = assert_only(
        "hang", 2,
        "in AllReduce number 3 on communicator a11. Rank 2 (host east, GPU 2) never entered");
    assert_near(finding->cost_ns, LONG_NS, 10000);
}

TEST(a_job_that_was_killed_in_full_flight_has_no_hang)
{
    wait_in_fourth(ALL_RANKS, 1 << 2, 200 * NS_PER_MS);
    assert_int_equal(examine(), 0);
}

TEST(a_rank_whose_gpu_has_not_started_is_named)
{
    wait_in_fourth(ALL_RANKS, 1 << 7, LONG_NS);
    struct operation queued = call_of(ALL_RANKS, 7, "AllReduce", 3);
    queued.timing = TIMING_NONE;
    leave_open(queued, LONG_NS);
    assert_only("hang", 7, "its GPU has not started it");
}

TEST(nobody_is_blamed_when_all_have_entered_or_a_trace_is_missing)
{
    wait_in_fourth(ALL_RANKS, 0, LONG_NS);
    assert_only("hang", -1, "Every rank that it needs has entered it");

    restart_job();
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++)
        if (rank != 4)
            leave_open(call_of(ALL_RANKS, rank, "AllReduce", 0), LONG_NS);
    assert_only("hang", -1, "no trace here of its rank 4");
}

TEST(a_wait_that_an_abort_ended_is_still_a_hang)
{
    wait_in_fourth(ALL_RANKS, 0xff, 0);
    for (uint32_t rank = 1; rank < JOB_RANKS; rank++) {
        struct operation aborted = call_of(ALL_RANKS, rank, "AllReduce", 3);
        aborted.duration_ns = LONG_NS;
        finish(aborted);
    }
    assert_only("hang", 0, "never entered");

    finish(call_of(ALL_RANKS, 0, "AllReduce", 3));
    assert_int_equal(examine(), 0);
}

TEST(only_the_root_of_a_chain_of_waits_is_blamed)
{
    wait_in_fourth((struct group){1, 4, 1, 4}, 1 << 1, LONG_NS);
    for (uint32_t column = 0; column < 4; column++)
        wait_in_fourth((struct group){2 + column, column, 4, 2}, 1 << 1, LONG_NS);
    assert_only("hang", 5, "never entered");
}

TEST(a_deadlock_across_communicators_names_both_ends)
{
    wait_in_fourth((struct group){1, 0, 1, 2}, 1 << 1, LONG_NS);
    wait_in_fourth((struct group){2, 0, 1, 2}, 1 << 0, LONG_NS);
    assert_int_equal(examine(), 2);
    assert_contains(gt_snapshot_finding(job.snapshot, 0)->evidence, "is itself waiting");
}

TEST(a_rank_in_another_function_is_a_mismatch_and_no_hang)
{
    wait_in_fourth(ALL_RANKS, 1 << 0, LONG_NS);
    leave_open(call_of(ALL_RANKS, 0, "AllGather", 0), LONG_NS);
    assert_only("collective_mismatch", 0, "entered AllGather number 0, while 7 other ranks");
}

TEST(the_first_differing_count_type_or_root_blames_the_fewer)
{
    const char *const evidence[] = {"gave 251 of float", "gave 250 of half", "with root 1"};
    for (uint32_t odd = 0; odd < 3; odd++) {
        restart_job();
        for (uint64_t sequence = 0; sequence < 50; sequence++) {
            for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
                struct operation operation = with_peer(rank, "Reduce", 0, sequence);
                bool differs = rank == odd && sequence >= 20;
                operation.count += differs && odd == 0;
                operation.datatype = differs && odd == 1 ? "half" : operation.datatype;
                operation.peer = differs && odd == 2;
                finish(operation);
            }
        }
        assert_contains(assert_only("collective_mismatch", odd, evidence[odd])->evidence,
                        "Reduce number 20");
    }
}

TEST(sends_pair_with_receives_in_order)
{
    for (uint64_t sequence = 0; sequence < 5; sequence++) {
        finish(with_peer(6, "Send", 1, sequence));
        finish(with_peer(1, "Recv", 6, sequence));
    }
    finish(with_peer(6, "Send", 1, 5));
    assert_int_equal(examine(), 0);

    const struct pair_row *pair = job.snapshot->pairs.items;
    assert_int_equal(job.snapshot->pairs.count, 1);
    assert_true(pair->from == 6 && pair->to == 1 && pair->sends == 6 && pair->matched == 5);

    leave_open(with_peer(6, "Recv", 1, 0), LONG_NS);
    assert_only("hang", 1, "Recv number 0");

    struct operation shorter = with_peer(1, "Recv", 6, 5);
    shorter.count--;
    finish(shorter);
    job.open[6].count = 0;
    assert_only("collective_mismatch", -1, "gave 249 of float");
}

TEST(a_sound_send_that_was_grouped_with_a_stuck_receive_does_not_hide_it)
{
    finish(with_peer(0, "Recv", 1, 0));
    finish(with_peer(2, "Send", 0, 0));
    leave_open(with_peer(1, "Send", 0, 0), LONG_NS);
    leave_open(with_peer(1, "Recv", 2, 0), LONG_NS);
    assert_only("hang", 2, "never entered");
}

TEST(ranks_that_no_launcher_numbered_go_by_the_largest_communicator)
{
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++)
        catalog_process(&job.catalog, rank)->rank = 0;
    wait_in_fourth(ALL_RANKS, 0xff, 0);
    wait_in_fourth((struct group){1, 1, 2, 4}, 1 << 3, LONG_NS);
    assert_only("hang", 7, "Rank 7");
}

TEST(a_stuck_lane_is_blamed_on_the_rank_of_its_gpu)
{
    uint32_t device = NONE;
    for (uint32_t rank = 0; rank < 4; rank++) {
        device =
            catalog_add_device(&job.catalog, (struct device){.key = {0, GT_BACKEND_CUDA, rank}});
        struct operation call = call_of(ALL_RANKS, 0, "AllReduce", 0);
        call.member = catalog_add_member(
            &job.catalog, (struct member){{WORLD, 0, rank}, .size = 4, .device = device});
        finish(call);
    }

    struct vector open = {0};
    struct site site = {.name = "mma", .group = "gemm", .origin = ORIGIN_DEVICE};
    struct track lane = {.name = "gemm", .device = device, .origin = ORIGIN_DEVICE};
    instances_add(&open, &(struct instance){.duration_ns = LONG_NS,
                                            .place = NOWHERE,
                                            .site = catalog_add_site(&job.catalog, site),
                                            .track = catalog_add_track(&job.catalog, lane),
                                            .stuck_ns = LONG_NS});
    sink_open_spans(&job.statistics.sink, 0, &open);
    vector_free(&open);

    const struct gt_finding *finding = assert_only("hang", 3, "no progress in mma");
    assert_string_equal(finding->gpu, "3");
    assert_string_equal(finding->host, "east");
}

TEST(two_runs_in_one_folder_are_not_matched)
{
    wait_in_fourth((struct group){WORLD, 0, 1, 4}, 1 << 1, LONG_NS);
    wait_in_fourth((struct group){WORLD, 4, 1, 4}, 0xf, 0);
    assert_int_equal(examine(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_rank_that_never_entered_is_named),
        JOB_TEST(a_job_that_was_killed_in_full_flight_has_no_hang),
        JOB_TEST(a_rank_whose_gpu_has_not_started_is_named),
        JOB_TEST(nobody_is_blamed_when_all_have_entered_or_a_trace_is_missing),
        JOB_TEST(a_wait_that_an_abort_ended_is_still_a_hang),
        JOB_TEST(only_the_root_of_a_chain_of_waits_is_blamed),
        JOB_TEST(a_deadlock_across_communicators_names_both_ends),
        JOB_TEST(a_rank_in_another_function_is_a_mismatch_and_no_hang),
        JOB_TEST(the_first_differing_count_type_or_root_blames_the_fewer),
        JOB_TEST(sends_pair_with_receives_in_order),
        JOB_TEST(a_sound_send_that_was_grouped_with_a_stuck_receive_does_not_hide_it),
        JOB_TEST(ranks_that_no_launcher_numbered_go_by_the_largest_communicator),
        JOB_TEST(a_stuck_lane_is_blamed_on_the_rank_of_its_gpu),
        JOB_TEST(two_runs_in_one_folder_are_not_matched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
