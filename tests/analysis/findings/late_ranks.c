/* Stragglers, slow channels, bandwidth and clocks, from operations whose truth is known. */
#include "base/random.h"
#include "support/job.h"

enum { STEPS = 100, COMPUTE_NS = 1000000, COLLECTIVE_NS = 100000 };

static uint64_t seed = 1;
static int64_t now_ns[JOB_RANKS]; /* true time */
static int64_t clock_offsets_ns[JOB_RANKS];
static double clock_drift[JOB_RANKS];

static int64_t noisy(double ns)
{
    return (int64_t)(ns * (0.95 + (double)random_below(&seed, 1000) / 10000));
}

static int64_t on_clock(uint32_t process, int64_t ns)
{
    return ns + clock_offsets_ns[process] + (int64_t)((double)ns * clock_drift[process]);
}

static void meet(struct group group, const char *function, uint64_t sequence)
{
    int64_t end_ns = 0;
    for (uint32_t rank = 0; rank < group.size; rank++)
        end_ns = MAX(end_ns, now_ns[group.first + rank * group.stride] + COLLECTIVE_NS);

    for (uint32_t rank = 0; rank < group.size; rank++) {
        struct operation operation = call_of(group, rank, function, sequence);
        int64_t own_end_ns = end_ns + (int64_t)random_below(&seed, 2000);
        operation.start_ns = on_clock(operation.process, now_ns[operation.process]);
        operation.duration_ns = own_end_ns - now_ns[operation.process];
        now_ns[operation.process] = own_end_ns;
        finish(operation);
    }
}

static void compute(unsigned slow_ranks, double factor)
{
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++)
        now_ns[rank] += noisy(COMPUTE_NS * (slow_ranks >> rank & 1 ? factor : 1));
}

static void train(struct group group, unsigned slow_ranks, double factor)
{
    memset(now_ns, 0, sizeof now_ns);
    for (uint64_t step = 0; step < STEPS; step++) {
        compute(slow_ranks, factor);
        meet(group, "AllReduce", step);
    }
}

TEST(a_straggler_is_named_with_its_host_its_gpu_and_its_cost)
{
    train(ALL_RANKS, 1 << 6, 1.2);
    const struct gt_finding *finding = assert_only("straggler", 6, "Rank 6 (host west, GPU 2)");
    assert_string_equal(finding->host, "west");
    assert_string_equal(finding->gpu, "2");
    assert_near(finding->cost_ns, 0.2 * COMPUTE_NS * (STEPS - 1), 0.01 * COMPUTE_NS * STEPS);
}

TEST(one_of_two_ranks_is_named_by_its_global_rank)
{
    train((struct group){7, 1, 4, 2}, 1 << 5, 1.15);
    assert_only("straggler", 5, "communicator 7");
}

TEST(every_rank_of_a_slow_host_is_named)
{
    train(ALL_RANKS, 0xf0, 1.2);
    assert_int_equal(examine(), 4);
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(gt_snapshot_finding(job.snapshot, i)->host, "west");
}

TEST(noise_a_late_start_and_one_long_pause_blame_nobody)
{
    for (uint32_t size = 2; size <= JOB_RANKS; size++) {
        memset(now_ns, 0, sizeof now_ns);
        now_ns[1] = 30 * NS_PER_S;
        for (uint64_t step = 0; step < STEPS; step++) {
            compute(step == 40, 3000);
            meet((struct group){size, 0, 1, size}, "AllReduce", step);
        }
    }
    assert_int_equal(examine(), 0);
}

TEST(a_rank_that_often_pauses_is_a_straggler)
{
    for (uint64_t step = 0; step < UINT64_C(10) * STEPS; step++) {
        compute(step % 20 ? 0 : 1 << 3, 5);
        meet(ALL_RANKS, "AllReduce", step);
    }
    assert_only("straggler", 3, "came later");
}

/* Rank 5 holds up its row, which then comes late to every column. */
TEST(ranks_that_wait_for_a_straggler_are_not_blamed_in_their_next_communicator)
{
    memset(now_ns, 0, sizeof now_ns);
    for (uint64_t step = 0; step < STEPS; step++) {
        compute(1 << 5, 1.3);
        for (uint32_t row = 0; row < 2; row++)
            meet((struct group){10 + row, 4 * row, 1, 4}, "AllGather", step);
        for (uint32_t column = 0; column < 4; column++)
            meet((struct group){20 + column, column, 4, 2}, "AllReduce", step);
    }
    assert_only("straggler", 5, "Rank 5");
}

/* Two replicas of four stages. Stages 6 and 7 wait for stage 5, and so come late as it does. */
TEST(the_later_stages_of_a_slow_pipeline_are_not_blamed)
{
    memset(now_ns, 0, sizeof now_ns);
    for (uint64_t step = 0; step < STEPS; step++) {
        for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
            if (rank % 4) {
                struct operation receive = call_of(ALL_RANKS, rank, "Recv", step);
                receive.peer = (int32_t)rank - 1;
                receive.start_ns = now_ns[rank];
                receive.duration_ns = MAX(now_ns[rank - 1] - now_ns[rank], 0) + 1000;
                now_ns[rank] += receive.duration_ns;
                finish(receive);
            }
            now_ns[rank] += noisy(rank == 5 ? 2 * COMPUTE_NS : COMPUTE_NS);
        }
        for (uint32_t stage = 0; stage < 4; stage++)
            meet((struct group){1 + stage, stage, 4, 2}, "AllReduce", step);

        int64_t latest_ns = now_ns[JOB_RANKS - 1];
        for (uint32_t rank = 0; rank < JOB_RANKS; rank++)
            now_ns[rank] = latest_ns;
    }
    assert_only("straggler", 5, "Rank 5");
}

TEST(a_root_that_need_not_wait_is_no_straggler)
{
    for (uint64_t step = 0; step < STEPS; step++) {
        for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
            struct operation operation = call_of(ALL_RANKS, rank, "Broadcast", step);
            operation.start_ns = (int64_t)step * COMPUTE_NS;
            operation.duration_ns = rank ? COMPUTE_NS / 2 : 1000;
            finish(operation);
        }
    }
    assert_int_equal(examine(), 0);
}

static void run_channels(const double *shares, uint32_t channels, unsigned slow_ranks)
{
    for (uint64_t step = 0; step < STEPS; step++) {
        for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
            struct part parts[8];
            for (uint32_t channel = 0; channel < channels; channel++)
                parts[channel] = (struct part){
                    channel, NONE, 1,
                    noisy(COLLECTIVE_NS * (slow_ranks >> rank & 1 ? shares[channel] : 1)), 0};

            struct operation operation = call_of(ALL_RANKS, rank, "AllReduce", step);
            operation.parts = parts;
            operation.part_count = channels;
            finish(operation);
        }
    }
}

TEST(a_slow_channel_blames_a_rank_only_if_few_show_it)
{
    const double shares[] = {1, 1, 1.15, 1};
    run_channels(shares, 4, 0xff);
    const struct gt_finding *finding = assert_only("slow_channel", -1, "on 8 of 8 ranks");
    assert_int_equal(finding->channel, 2);

    /* Against the slowest of three others, which noise makes 2.5% slower on average. */
    assert_near(finding->cost_ns, 0.125 * COLLECTIVE_NS * STEPS, 0.01 * COLLECTIVE_NS * STEPS);

    restart_job();
    run_channels(shares, 4, 1 << 3);
    assert_int_equal(assert_only("slow_channel", 3, "on 1 of 8 ranks")->channel, 2);
}

TEST(channels_with_less_to_do_make_no_other_slow)
{
    run_channels((const double[]){0.3, 1, 1, 0.5}, 4, 0xff);
    run_channels((const double[]){1, 0.5}, 2, 0xff);
    assert_int_equal(examine(), 0);
}

TEST(bandwidths_are_those_of_nccl_tests)
{
    const struct {
        const char *function;
        double bytes;
        double bus_factor;
    } cases[] = {{"AllGather", 8000, 7.0 / 8},
                 {"AllReduce", 1000, 14.0 / 8},
                 {"Broadcast", 1000, 1},
                 {"Other", 1000, 0},
                 {"ReduceScatter", 8000, 7.0 / 8}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct operation operation = call_of(ALL_RANKS, 0, cases[i].function, 0);
        finish(operation);
        operation.timing = TIMING_NONE;
        finish(operation);
    }

    examine();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct gt_collective_statistics *row = gt_snapshot_collective(job.snapshot, i);
        assert_string_equal(row->name, cases[i].function);
        assert_int_equal(row->count, 2);
        assert_int_equal(row->timed, 1);
        assert_int_equal(row->bytes, 2 * cases[i].bytes);
        assert_int_equal(row->queued_ns, -1);
        assert_near(row->algorithm_bytes_per_second, cases[i].bytes * 1e6, 1);
        assert_near(row->bus_bytes_per_second, cases[i].bytes * 1e6 * cases[i].bus_factor, 1);
    }
}

/* Ranks 0 and 7 share no communicator. */
TEST(clocks_are_aligned_through_other_ranks_and_through_drift)
{
    memset(now_ns, 0, sizeof now_ns);
    for (uint32_t rank = 1; rank < JOB_RANKS; rank++) {
        clock_offsets_ns[rank] = (int64_t)random_below(&seed, 1000 * NS_PER_S);
        clock_drift[rank] = rank % 2 ? 50e-6 : -50e-6;
    }
    for (uint64_t step = 0; step < UINT64_C(100) * STEPS; step++) {
        compute(0, 1);
        meet((struct group){1, 0, 1, 5}, "AllReduce", step);
        meet((struct group){2, 4, 1, 4}, "AllReduce", step);
    }

    examine();
    for (uint32_t rank = 1; rank < JOB_RANKS; rank++) {
        const struct alignment *alignment = &catalog_process(&job.catalog, rank)->alignment;
        assert_in_range(alignment_error_ns(alignment), 1, 5 * COLLECTIVE_NS);
        for (int64_t true_ns = 0; true_ns < now_ns[0]; true_ns += NS_PER_S) {
            int64_t own_ns = on_clock(rank, true_ns);
            assert_near(own_ns + alignment_offset_ns(alignment, own_ns), true_ns, 5000);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_straggler_is_named_with_its_host_its_gpu_and_its_cost),
        JOB_TEST(one_of_two_ranks_is_named_by_its_global_rank),
        JOB_TEST(every_rank_of_a_slow_host_is_named),
        JOB_TEST(noise_a_late_start_and_one_long_pause_blame_nobody),
        JOB_TEST(a_rank_that_often_pauses_is_a_straggler),
        JOB_TEST(ranks_that_wait_for_a_straggler_are_not_blamed_in_their_next_communicator),
        JOB_TEST(the_later_stages_of_a_slow_pipeline_are_not_blamed),
        JOB_TEST(a_root_that_need_not_wait_is_no_straggler),
        JOB_TEST(a_slow_channel_blames_a_rank_only_if_few_show_it),
        JOB_TEST(channels_with_less_to_do_make_no_other_slow),
        JOB_TEST(bandwidths_are_those_of_nccl_tests),
        JOB_TEST(clocks_are_aligned_through_other_ranks_and_through_drift),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
