/* Each rule, with its fault planted and with a clean twin. */
#include "support/rig.h"
#include "support/test.h"

enum { STEP, LOAD, MMA, WAIT, IDLE, LANES = 4, ROUNDS = 100 };

/* What a lane does in each round, inside a STEP. The wait is inside the MMA. */
struct round {
    int64_t load_ns;
    int64_t mma_ns;
    int64_t wait_ns;
    int64_t idle_ns;
    gt_u32 role;
};

static int64_t start_ns;

static void open_rig(uint32_t records)
{
    static const char *const sites[] = {"step", "load", "mma", "wait", "idle"};
    static const gt_site_class classes[] = {[WAIT] = GT_SITE_WAIT, [IDLE] = GT_SITE_IDLE};
    rig_open((struct rig_options){
        .pool = {LANES, records, 0},
        .names = {.site_names = sites, .site_classes = classes, .site_count = 5}});
    start_ns = simulation.now_ns;
}

static void run_lane(struct round round)
{
    gt_lane lane = gt_lane_open_as(rig.device, true, "mega");
    GT_ROLE(lane, round.role);
    for (int i = 0; i < ROUNDS; i++) {
        gt_time step = GT_NOW();
        rig_span(&lane, LOAD, round.load_ns);

        GT_BEGIN(lane, MMA);
        rig_span(&lane, WAIT, round.wait_ns);
        simulation.now_ns += round.mma_ns;
        GT_END(lane, MMA);

        rig_span(&lane, IDLE, round.idle_ns);
        GT_SPAN(lane, STEP, step);
    }
    GT_CLOSE(lane);
}

/* The lanes run side by side, and lane 2 is the odd one. */
static void run_kernel(struct round usual, struct round odd)
{
    for (int lane = 0; lane < LANES; lane++) {
        simulation.now_ns = start_ns;
        run_lane(lane == 2 ? odd : usual);
    }
    simulation.now_ns = start_ns + NS_PER_S;
}

static const struct gt_finding *finding(const char *id)
{
    const struct gt_finding *found;
    rig_snapshot();
    for (size_t i = 0; (found = gt_snapshot_finding(rig.snapshot, i)); i++)
        if (!strcmp(found->id, id))
            break;
    return found;
}

TEST(slowest_stage_is_neither_a_wrapper_nor_a_wait)
{
    open_rig(4096);
    struct round round = {.load_ns = 300, .mma_ns = 100, .wait_ns = 1000, .idle_ns = 600};
    run_kernel(round, round);

    const struct gt_finding *found = finding("computation");
    assert_string_equal(found->site, "load");
    assert_string_equal(found->kernel, "mega");
    assert_int_equal(found->cost_ns, ROUNDS * 300);
    assert_contains(found->evidence, "15% of the busiest lane's time");
    assert_contains(found->evidence, "Work fills 20% of the traced time");
    assert_null(finding("lane_imbalance"));
}

TEST(a_kernel_that_only_waits_has_no_slowest_stage)
{
    open_rig(4096);
    struct round round = {.wait_ns = 1000};
    run_kernel(round, round);
    assert_null(finding("computation"));
    assert_string_equal(finding("synchronization")->site, "wait");
}

TEST(a_lane_with_more_work_is_named_though_the_others_wait_as_long)
{
    open_rig(4096);
    run_kernel((struct round){.load_ns = 100, .mma_ns = 100, .wait_ns = 800},
               (struct round){.load_ns = 100, .mma_ns = 900});

    const struct gt_finding *found = finding("lane_imbalance");
    assert_ptr_equal(found, gt_snapshot_finding(rig.snapshot, 0));
    assert_int_equal(found->lane, 2);
    assert_string_equal(found->site, "mma");
    assert_string_equal(found->severity, "warning");
    assert_int_equal(found->cost_ns, ROUNDS * (1000 - 400));
}

TEST(waiting_idling_other_roles_and_small_differences_are_no_imbalance)
{
    const struct round usual = {.mma_ns = 100};
    const struct round odd[] = {
        {.mma_ns = 100, .wait_ns = 5000},  {.mma_ns = 100, .idle_ns = 5000},
        {.mma_ns = 5000, .role = 1},       {.mma_ns = 120},
        {.mma_ns = 200, .idle_ns = 50000},
    };

    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        open_rig(4096);
        run_kernel(usual, odd[i]);
        assert_non_null(finding("computation"));
        assert_null(finding("lane_imbalance"));
        rig_close();
    }
}

TEST(a_lane_that_more_writers_used_in_turn_is_not_busier)
{
    open_rig(4096);
    run_kernel((struct round){.mma_ns = 100}, (struct round){.mma_ns = 100});
    simulation.now_ns = start_ns + (int64_t)ROUNDS * 100;
    run_lane((struct round){.mma_ns = 100});

    assert_int_equal(gt_snapshot_row(rig_snapshot(), GT_BY_LANE, 0)->claims, 2);
    assert_null(finding("lane_imbalance"));
}

TEST(lanes_are_not_compared_when_many_records_were_dropped)
{
    open_rig(64);
    run_kernel((struct round){.mma_ns = 100}, (struct round){.mma_ns = 900});
    assert_non_null(finding("computation"));
    assert_null(finding("lane_imbalance"));
}

TEST(a_lane_deep_in_an_open_stage_is_working_and_one_in_an_open_wait_is_not)
{
    for (gt_u32 site = MMA; site <= WAIT; site++) {
        open_rig(4096);
        gt_lane stuck = gt_lane_open(rig.device, true);
        gt_lane healthy = gt_lane_open(rig.device, true);
        rig_span(&stuck, MMA, 100);
        GT_BEGIN(stuck, site);

        simulation.now_ns = start_ns;
        for (int i = 0; i < ROUNDS; i++)
            rig_span(&healthy, MMA, 100);
        assert_int_equal(finding("lane_imbalance") != NULL, site == WAIT);
        rig_close();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(slowest_stage_is_neither_a_wrapper_nor_a_wait, close_rig),
        cmocka_unit_test_teardown(a_kernel_that_only_waits_has_no_slowest_stage, close_rig),
        cmocka_unit_test_teardown(a_lane_with_more_work_is_named_though_the_others_wait_as_long,
                                  close_rig),
        cmocka_unit_test_teardown(waiting_idling_other_roles_and_small_differences_are_no_imbalance,
                                  close_rig),
        cmocka_unit_test_teardown(a_lane_that_more_writers_used_in_turn_is_not_busier, close_rig),
        cmocka_unit_test_teardown(lanes_are_not_compared_when_many_records_were_dropped, close_rig),
        cmocka_unit_test_teardown(
            a_lane_deep_in_an_open_stage_is_working_and_one_in_an_open_wait_is_not, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
