/* What limits kernels whose limits are known, also where the trace is long, coarse or partial. */
#include "analysis/limits/watched.h"

static const struct {
    const char *id;
    const char *site;
    const char *advised;
} answers[KNOWN_CASES] = {
    [CASE_SLOW_LOADER] = {"computation", "load", "load"},
    [CASE_SERIAL_FIXUP] = {"computation", "fixup", "fixup"},
    [CASE_SHALLOW_QUEUE] = {"queue_depth", "load", "wait_slot"},
    [CASE_BURSTS] = {"queue_depth", "load", "wait_slot"},
    [CASE_SLOW_MMA] = {"computation", "mma", "mma"},
};

static const struct gt_what_if *advice(void)
{
    const struct gt_what_if *first = gt_snapshot_what_if(watched.snapshot, 0);
    assert_true(first && first->advised);
    return first;
}

static void check_cases(struct lens lens, bool has_roles, double tolerance)
{
    for (enum known_case which = 0; which < KNOWN_CASES; which++) {
        struct workload workload = known_case(which);
        workload.has_roles = has_roles;
        assert_verdict(watch(&workload, lens), answers[which].id, answers[which].site);
        assert_string_equal(advice()->site, answers[which].advised);
        assert_estimates_within(&workload, tolerance);
        workload_free(&workload);
    }
}

TEST(the_five_measured_cases_get_their_verdicts)
{
    check_cases((struct lens){0}, true, 0.02);
}

TEST(lanes_with_no_role_are_grouped_by_their_sites)
{
    check_cases((struct lens){0}, false, 0.02);

    const struct gt_role_time *role = gt_snapshot_role(watched.snapshot, 1);
    assert_string_equal(role->role, "mma");
    assert_true(role->inferred && role->lanes == 4 && role->utilization > 0.98);
    assert_null(gt_snapshot_role(watched.snapshot, 3));
    assert_null(gt_snapshot_finding(watched.snapshot, 1));
}

TEST(a_timer_with_a_step_of_a_tenth_of_a_stage_gives_the_same_verdicts)
{
    check_cases((struct lens){.timer_step_ns = 50 * NS_PER_US}, true, 0.1);
}

TEST(a_trace_without_the_start_gives_the_same_verdicts)
{
    check_cases((struct lens){.from_ns = 100 * NS_PER_MS + 333333}, true, 0.1);
}

TEST(spans_that_end_just_after_their_signal_give_the_same_verdicts)
{
    check_cases((struct lens){.late = "load", .late_ns = 25 * NS_PER_US}, true, 0.1);
    check_cases((struct lens){.late = "mma", .late_ns = 25 * NS_PER_US}, true, 0.1);
}

TEST(the_time_between_launches_is_not_counted_as_a_gain)
{
    struct workload workload = known_case(CASE_SHALLOW_QUEUE);
    start_watching();
    for (int64_t number = 0; number < 3; number++)
        launch(&workload, (struct lens){.shift_ns = 5 * NS_PER_S * number});

    assert_verdict(judge(), "queue_depth", "load");
    assert_estimates_within(&workload, 0.02);
    workload_free(&workload);
}

TEST(the_critical_path_and_the_waits_name_the_limiting_stage)
{
    struct workload workload = known_case(CASE_SERIAL_FIXUP);
    assert_contains(watch(&workload, (struct lens){0})->evidence, "one at a time");
    assert_string_equal(advice()->next_site, "mma");

    const struct gt_path_entry *longest = gt_snapshot_path(watched.snapshot, 0);
    assert_string_equal(longest->name, "fixup");
    assert_true((double)longest->ns > 0.95 * (double)watched.wall_ns);

    const struct gt_wait *wait = gt_snapshot_wait(watched.snapshot, 0);
    assert_string_equal(wait->site, "wait_turn");
    assert_string_equal(wait->for_site, "fixup");
    assert_int_equal(wait->cause, GT_WAIT_TURN);
    workload_free(&workload);
}

TEST(the_advice_gives_the_depth_and_what_limits_next)
{
    struct workload workload = known_case(CASE_SHALLOW_QUEUE);
    const struct gt_finding *finding = watch(&workload, (struct lens){0});
    assert_contains(finding->evidence, "has 2 slots");
    assert_contains(finding->advice, "8 slots");
    assert_int_equal(advice()->next_change, GT_CHANGE_SPEED);
    workload_free(&workload);
}

TEST(no_gain_is_predicted_if_the_stage_that_lanes_wait_for_is_not_traced)
{
    struct workload workload = known_case(CASE_SLOW_LOADER);
    start_watching();
    launch(&workload, (struct lens){.hidden = "load"});
    judge();

    const struct gt_what_if *row;
    for (size_t i = 0; (row = gt_snapshot_what_if(watched.snapshot, i)); i++)
        assert_true((double)row->gain_ns < 0.02 * (double)watched.wall_ns && !row->advised);
    assert_contains(snapshot_longest_kernel(watched.snapshot)->limit.no_estimate, "span around");
    workload_free(&workload);
}

/* A thread that yields its core in a wait wakes late. Messages that always take many periods to be
 * received do look like copies, so only the variants that wake sooner have messages. */
TEST(lanes_that_compete_for_cores_are_not_said_to_wait_for_copies)
{
    struct role_plan loader = {.name = "loader",
                               .stage = "load",
                               .lanes = 1,
                               .stage_ns = 600000,
                               .out = {.item = "tile", .slot = "slot", .depth = 4}};
    struct role_plan consumer = {
        .name = "consumer", .stage = "mma", .lanes = 1, .stage_ns = 450000};

    for (uint32_t variant = 0; variant < 16; variant++) {
        struct workload workload = {.seed = variant,
                                    .has_roles = true,
                                    .has_messages = variant % 2 && variant < 6,
                                    .jitter = 0.01,
                                    .wake_ns = (2 + variant / 2) * NS_PER_MS};
        build_pipeline(&workload, &(struct pipeline_plan){
                                      .items = 400, .role_count = 2, .roles = {loader, consumer}});
        watch(&workload, (struct lens){0});

        const struct gt_wait *wait;
        assert_non_null(gt_snapshot_wait(watched.snapshot, 0));
        for (size_t i = 0; (wait = gt_snapshot_wait(watched.snapshot, i)); i++)
            assert_int_not_equal(wait->cause, GT_WAIT_COPY);
        workload_free(&workload);
    }
}

static struct workload gemm(struct gemm_plan plan, struct workload workload)
{
    plan.k_steps = 32;
    plan.tiles = plan.tiles ? plan.tiles : 12;
    plan.consumers = 2;
    plan.issue_ns = 60;
    plan.mma_ns = 1000;
    plan.epilogue_ns = 2000;
    workload.has_roles = true;
    workload.jitter = 0.03;
    workload.wake_ns = 20;
    workload.check_ns = 5;
    workload.gap_ns = 5;
    build_gemm(&workload, &plan);
    return workload;
}

static const struct gemm_plan compute_bound = {8, .depth = 4, .latency_ns = 800, .transfer_ns = 30};
static const struct gemm_plan latency_bound = {8, .depth = 2, .latency_ns = 4000,
                                               .transfer_ns = 30};
static const struct gemm_plan bandwidth_bound = {8, .depth = 4, .latency_ns = 800,
                                                 .transfer_ns = 300};

static void check_gemm(struct gemm_plan plan, struct workload options, struct lens lens,
                       const char *id, const char *site, const char *evidence)
{
    struct workload workload = gemm(plan, options);
    const struct gt_finding *finding = watch(&workload, lens);
    assert_verdict(finding, id, site);
    assert_contains(finding->evidence, evidence);
    assert_estimates_within(&workload, 0.1);
    workload_free(&workload);
}

TEST(time_in_flight_tells_latency_from_bandwidth)
{
    for (int variant = 0; variant < 4; variant++) {
        struct workload options = {.has_messages = variant == 1, .nested = variant == 2};
        struct lens lens = {.timer_step_ns = variant == 3 ? 32 : 0};
        check_gemm(compute_bound, options, lens, "computation", "mma", "limiting");
        check_gemm(latency_bound, options, lens, "queue_depth", "load", "in flight for 4.");
        check_gemm(bandwidth_bound, options, lens, "memory_transfer", "load", "bandwidth");
    }
}

TEST(accumulated_spans_name_a_busy_stage_and_admit_what_they_cannot_tell)
{
    struct workload options = {.accumulated = true, .nested = true};
    check_gemm(compute_bound, options, (struct lens){0}, "computation", "mma", "limiting");
    assert_true(advice()->at_most);

    const struct gemm_plan *const plans[] = {&latency_bound, &bandwidth_bound};
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        struct workload workload = gemm(*plans[i], options);
        const struct gt_finding *finding = watch(&workload, (struct lens){0});
        assert_verdict(finding, "synchronization", "load");
        assert_contains(finding->evidence, "cannot tell");
        assert_null(gt_snapshot_what_if(watched.snapshot, 0));
        workload_free(&workload);
    }
}

TEST(copies_are_not_taken_for_a_shallow_queue_in_a_trace_without_the_start)
{
    struct workload workload = gemm(bandwidth_bound, (struct workload){0});
    const struct gt_finding *finding = watch(&workload, (struct lens){.from_ns = 100000});
    assert_string_equal(finding->id, "synchronization");
    assert_null(gt_snapshot_what_if(watched.snapshot, 0));
    workload_free(&workload);
}

TEST(messages_show_a_queues_depth_in_a_trace_without_the_start)
{
    check_gemm(latency_bound, (struct workload){.has_messages = true},
               (struct lens){.from_ns = 100000}, "queue_depth", "load", "has 2 slots");
}

static size_t kept_events(void)
{
    size_t kept = 0;
    vector_each (&watched.excerpts.lanes, const struct lane_excerpts *, lane)
        kept += (*lane)->events.capacity;
    return kept;
}

TEST(a_long_run_is_judged_from_bounded_excerpts)
{
    struct gemm_plan plan = bandwidth_bound;
    plan.blocks = MAX_WORKERS;
    plan.transfer_ns = 75;
    plan.tiles = LOAD_DIVISOR > 1 ? 40 : 150;
    check_gemm(plan, (struct workload){0}, (struct lens){0}, "memory_transfer", "load",
               "bandwidth");
    assert_in_range(kept_events(), 1, 250000);

    plan = latency_bound;
    plan.tiles = 100;
    check_gemm(plan, (struct workload){0}, (struct lens){0}, "queue_depth", "load", "2 slots");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_five_measured_cases_get_their_verdicts),
        cmocka_unit_test(lanes_with_no_role_are_grouped_by_their_sites),
        cmocka_unit_test(a_timer_with_a_step_of_a_tenth_of_a_stage_gives_the_same_verdicts),
        cmocka_unit_test(a_trace_without_the_start_gives_the_same_verdicts),
        cmocka_unit_test(spans_that_end_just_after_their_signal_give_the_same_verdicts),
        cmocka_unit_test(the_time_between_launches_is_not_counted_as_a_gain),
        cmocka_unit_test(the_critical_path_and_the_waits_name_the_limiting_stage),
        cmocka_unit_test(the_advice_gives_the_depth_and_what_limits_next),
        cmocka_unit_test(no_gain_is_predicted_if_the_stage_that_lanes_wait_for_is_not_traced),
        cmocka_unit_test(lanes_that_compete_for_cores_are_not_said_to_wait_for_copies),
        cmocka_unit_test(time_in_flight_tells_latency_from_bandwidth),
        cmocka_unit_test(accumulated_spans_name_a_busy_stage_and_admit_what_they_cannot_tell),
        cmocka_unit_test(copies_are_not_taken_for_a_shallow_queue_in_a_trace_without_the_start),
        cmocka_unit_test(messages_show_a_queues_depth_in_a_trace_without_the_start),
        cmocka_unit_test(a_long_run_is_judged_from_bounded_excerpts),
    };
    return cmocka_run_group_tests(tests, NULL, stop_watching);
}
