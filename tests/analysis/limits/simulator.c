/* The simulator that gives the truth, against closed forms and measured runs. */
#include "support/pipelines/families.h"
#include "support/pipelines/generate.h"
#include "support/pipelines/simulate.h"
#include "support/test.h"

static int64_t changed_ns(const struct workload *workload, const char *name, gt_change change,
                          double factor)
{
    uint32_t site = workload_find_site(workload, name);
    assert_int_not_equal(site, NONE);
    return simulate(workload, (struct sim_change){site, change, factor}, NULL);
}

static int64_t wall_ns(const struct workload *workload)
{
    return simulate(workload, NO_CHANGE, NULL);
}

/* 100 items, of which each holds its slot from before a load of 300 ns until after an mma of 500.
 */
static struct pipeline_plan two_roles(uint32_t consumers, uint32_t depth)
{
    struct queue_plan queue = {
        .item = "tile", .slot = "slot", .depth = depth, .slot_first = true, .freed_late = true};
    return (struct pipeline_plan){
        .items = 100,
        .role_count = 2,
        .roles = {{.name = "loader", .stage = "load", .lanes = 1, .stage_ns = 300, .out = queue},
                  {.name = "consumer", .stage = "mma", .lanes = consumers, .stage_ns = 500}}};
}

static int64_t pipeline_ns(const struct pipeline_plan *plan)
{
    struct workload workload = {0};
    build_pipeline(&workload, plan);
    int64_t ns = wall_ns(&workload);
    workload_free(&workload);
    return ns;
}

TEST(one_slot_makes_two_stages_take_turns)
{
    for (int mailboxes = 0; mailboxes < 2; mailboxes++) {
        struct pipeline_plan plan = two_roles(1, 1);
        plan.roles[0].out.mailboxes = mailboxes;
        struct workload workload = {0};
        build_pipeline(&workload, &plan);

        assert_int_equal(wall_ns(&workload), 100 * 800);
        assert_int_equal(changed_ns(&workload, "mma", GT_CHANGE_SPEED, 2), 100 * 550);
        assert_int_equal(changed_ns(&workload, "wait_slot", GT_CHANGE_DEPTH, 2), 300 + 100 * 500);
        assert_int_equal(changed_ns(&workload, "mma", GT_CHANGE_DEPTH, 2), 100 * 800);
        workload_free(&workload);
    }
}

TEST(a_slot_that_is_freed_at_once_overlaps_the_stages)
{
    struct pipeline_plan plan = two_roles(1, 1);
    plan.roles[0].out.freed_late = false;
    assert_int_equal(pipeline_ns(&plan), 300 + 100 * 500);
}

TEST(each_wait_that_blocks_pays_the_time_to_wake)
{
    struct pipeline_plan plan = two_roles(1, 1);
    struct workload workload = {.wake_ns = 100};
    build_pipeline(&workload, &plan);
    assert_near(wall_ns(&workload), 100 * 800 + 199 * 100, 1500);
    workload_free(&workload);
}

TEST(a_slow_lane_holds_back_mailboxes_but_not_a_shared_queue)
{
    struct pipeline_plan plan = two_roles(2, 8);
    plan.roles[0].stage_ns = 10;
    plan.roles[1].extra_slowness[0] = 2;
    assert_near(pipeline_ns(&plan), 100 / (1 / 1500.0 + 1 / 500.0), 20);

    plan.roles[0].out.mailboxes = true;
    assert_int_equal(pipeline_ns(&plan), 10 + 50 * 1500);
}

TEST(a_serial_stage_runs_one_at_a_time)
{
    struct pipeline_plan plan = two_roles(8, 8);
    struct role_plan *consumer = &plan.roles[1];
    consumer->second = "fixup";
    consumer->turn = "turn";
    consumer->second_ns = 700;
    assert_int_equal(pipeline_ns(&plan), 100 * 300 + 500 + 700);

    consumer->second_kind = SECOND_MUTEX;
    assert_int_equal(pipeline_ns(&plan), 300 + 500 + 100 * 700);
    consumer->second_kind = SECOND_IN_ORDER;
    assert_int_equal(pipeline_ns(&plan), 300 + 500 + 100 * 700);
}

static const struct gemm_plan small_gemm = {
    .blocks = 1, .tiles = 10, .k_steps = 10, .depth = 4, .consumers = 1, .mma_ns = 100};

TEST(copies_of_all_blocks_share_one_bandwidth)
{
    struct gemm_plan plan = small_gemm;
    plan.blocks = 4;
    plan.transfer_ns = 200;
    plan.latency_ns = 50;
    struct workload workload = {0};
    build_gemm(&workload, &plan);

    assert_int_equal(wall_ns(&workload), 400 * 200 + 50 + 100);
    assert_int_equal(changed_ns(&workload, "wait_slot", GT_CHANGE_DEPTH, 2), 400 * 200 + 150);
    assert_int_equal(changed_ns(&workload, "wait_tile", GT_CHANGE_BANDWIDTH, 2), 400 * 100 + 150);
    workload_free(&workload);
}

TEST(a_ring_hides_as_much_latency_as_it_is_deep)
{
    struct gemm_plan plan = small_gemm;
    plan.consumers = 2;
    plan.latency_ns = 2000;
    struct workload workload = {0};
    build_gemm(&workload, &plan);

    assert_int_equal(wall_ns(&workload), 25 * 2100 + 300);
    assert_int_equal(changed_ns(&workload, "wait_tile", GT_CHANGE_LATENCY, 2), 25 * 1100 + 300);
    assert_int_equal(changed_ns(&workload, "wait_slot", GT_CHANGE_DEPTH, 8), 2000 + 100 * 100);
    workload_free(&workload);
}

TEST(alternating_consumers_hide_the_epilogue)
{
    struct gemm_plan plan = small_gemm;
    plan.consumers = 2;
    plan.epilogue_ns = 800;
    for (int alternating = 0; alternating < 2; alternating++) {
        plan.alternating = plan.ordered = alternating;
        struct workload workload = {0};
        build_gemm(&workload, &plan);
        assert_int_equal(wall_ns(&workload), 100 * 100 + (alternating ? 1 : 10) * 800);
        workload_free(&workload);
    }
}

TEST(a_phase_lasts_as_long_as_its_slowest_lane)
{
    struct workload workload = {0};
    build_phases(&workload, &(struct phases_plan){
                                .lanes = 4,
                                .rounds = 10,
                                .phase_count = 2,
                                .phases = {{.ns = 100, .lanes = 4, .skew = 2, .has_barrier = true},
                                           {.ns = 500, .lanes = 1, .has_barrier = true}}});
    assert_int_equal(wall_ns(&workload), 10 * (300 + 500));
    workload_free(&workload);
}

TEST(a_layer_of_tasks_runs_in_waves)
{
    for (int dynamic = 0; dynamic < 2; dynamic++) {
        struct workload workload = {0};
        build_graph(&workload, &(struct graph_plan){
                                   .lanes = 4,
                                   .layers = 20,
                                   .kind_count = 2,
                                   .dynamic = dynamic,
                                   .kinds = {{.ns = 100, .width = 9}, {.ns = 700, .width = 1}}});
        assert_int_equal(wall_ns(&workload), 10 * (3 * 100 + 700));
        workload_free(&workload);
    }
}

/* The times were measured on CPU lanes. The simulator is to be within 2% of each. */
TEST(the_known_cases_take_their_measured_times)
{
    static const struct {
        double wall_ms, mma_halved_ms, fixed_ms;
        const char *site;
        gt_change change;
        double factor;
    } measured[KNOWN_CASES] = {
        [CASE_SLOW_LOADER] = {611, 611, 456, "load", GT_CHANGE_SPEED, 2},
        [CASE_SERIAL_FIXUP] = {617, 618, 381, "fixup", GT_CHANGE_SPEED, 2},
        [CASE_SHALLOW_QUEUE] = {770, 463, 308, "wait_slot", GT_CHANGE_DEPTH, 4},
        [CASE_BURSTS] = {626, 467, 372, "wait_slot", GT_CHANGE_DEPTH, 8},
        [CASE_SLOW_MMA] = {454, 229, 229, "mma", GT_CHANGE_SPEED, 2},
    };

    for (int i = 0; i < KNOWN_CASES; i++) {
        struct workload workload = known_case((enum known_case)i);
        int64_t halved_ns = changed_ns(&workload, "mma", GT_CHANGE_SPEED, 2);
        int64_t fixed_ns =
            changed_ns(&workload, measured[i].site, measured[i].change, measured[i].factor);
        assert_near((double)wall_ns(&workload) / measured[i].wall_ms, 1e6, 2e4);
        assert_near((double)halved_ns / measured[i].mma_halved_ms, 1e6, 2e4);
        assert_near((double)fixed_ns / measured[i].fixed_ms, 1e6, 2e4);
        workload_free(&workload);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_slot_makes_two_stages_take_turns),
        cmocka_unit_test(a_slot_that_is_freed_at_once_overlaps_the_stages),
        cmocka_unit_test(each_wait_that_blocks_pays_the_time_to_wake),
        cmocka_unit_test(a_slow_lane_holds_back_mailboxes_but_not_a_shared_queue),
        cmocka_unit_test(a_serial_stage_runs_one_at_a_time),
        cmocka_unit_test(copies_of_all_blocks_share_one_bandwidth),
        cmocka_unit_test(a_ring_hides_as_much_latency_as_it_is_deep),
        cmocka_unit_test(alternating_consumers_hide_the_epilogue),
        cmocka_unit_test(a_phase_lasts_as_long_as_its_slowest_lane),
        cmocka_unit_test(a_layer_of_tasks_runs_in_waves),
        cmocka_unit_test(the_known_cases_take_their_measured_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
