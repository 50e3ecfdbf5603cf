/* The diagnostics on communication, errors and bottlenecks, from real calls; and users' own. */
#include "support/health.h"

static int64_t minutes_on(int minutes)
{
    return clock_now_ns() + 60 * NS_PER_S * minutes;
}

static gt_span begin_collective(void)
{
    return gt_collective_begin(&(struct gt_collective){
        .size = sizeof(struct gt_collective), .function = "AllReduce", .ranks = 2, .bytes = 4096});
}

static void run_collectives(int count, int failing)
{
    for (int i = 0; i < count; i++) {
        gt_span span = begin_collective();
        if (i < failing)
            gt_span_fail(span, "the peer is gone");
        gt_span_end(span);
    }
}

static void run_spans(int count, int failing)
{
    for (int i = 0; i < count; i++) {
        gt_span span = GT_HOST_BEGIN("request");
        if (i < failing)
            gt_span_fail(span, NULL);
        gt_span_end(span);
    }
}

TEST(communication_fails_from_one_failure_in_a_hundred)
{
    assert_ok(gt_init(NULL));
    assert_false(diagnose("communication")->measured);

    run_collectives(199, 1);
    gt_span pending = begin_collective();
    assert_passes(diagnose("communication"));
    const struct gt_state *taken = gt_health_state(latest_health, 0);
    assert_int_equal(taken->group.size, 2);
    assert_string_equal(taken->group.backend, "custom");
    assert_int_equal(taken->communication.pending, 1);
    assert_int_equal(taken->communication.completed, 198);
    assert_int_equal(taken->communication.failed, 1);
    assert_true(taken->communication.last_success_age_ns >= 0);
    assert_true(taken->communication.latency_ns > 0);
    assert_near(4096e9 / taken->communication.bytes_per_second, taken->communication.latency_ns,
                1.01);

    gt_span_fail(pending, NULL);
    gt_span_end(pending);
    assert_fails(diagnose("communication"), GT_LEVEL_ERROR, "2 of 200 collectives failed.");
    assert_int_equal(gt_health_state(latest_health, 0)->communication.latency_ns, -1);
}

TEST(communication_fails_when_collectives_take_a_second)
{
    assert_ok(gt_init(NULL));
    gt_span span = begin_collective();
    clock_sleep_ns(NS_PER_S);
    gt_span_end(span);
    assert_fails(diagnose("communication"), GT_LEVEL_WARNING, "on average");
    assert_true(datum(gt_health_find(latest_health, "communication"), "latency_ns") >= 1e9);
}

TEST(errors_fail_from_five_in_a_hundred_and_age_out)
{
    assert_ok(gt_init(NULL));
    run_spans(99, 4);
    assert_passes(diagnose("error_rate"));
    run_spans(1, 1);
    assert_fails(diagnose_at("error_rate", minutes_on(1)), GT_LEVEL_ERROR, "5 of 100 spans failed");
    assert_false(diagnose_at("error_rate", minutes_on(5))->passed);

    run_spans(1, 0);
    assert_passes(diagnose_at("error_rate", minutes_on(6)));
    assert_near(datum(gt_health_find(latest_health, "error_rate"), "spans"), 1, 0);

    assert_ok(gt_clear());
    run_spans(2, 1);
    assert_fails(diagnose_at("error_rate", minutes_on(7)), GT_LEVEL_ERROR, "1 of 2 spans failed");
}

TEST(failed_operations_are_not_hidden_by_spans)
{
    assert_ok(gt_init(NULL));
    run_spans(1000, 0);
    for (int i = 0; i < 20; i++)
        gt_op_complete(GT_OP_BEGIN("load"));
    assert_passes(diagnose("error_rate"));
    assert_near(datum(diagnose("error_rate"), "operations"), 20, 0);

    for (int i = 0; i < 5; i++)
        gt_op_fail(GT_OP_BEGIN("load"), "no such file");
    assert_fails(diagnose("error_rate"), GT_LEVEL_ERROR, "5 of 25 operations failed.");
    assert_contains(diagnose("bottlenecks")->message, "load is held back by errors.");
    diagnose_at("bottlenecks", minutes_on(1));
    assert_passes(diagnose_at("bottlenecks", minutes_on(7)));
}

TEST(an_alert_is_a_bottleneck)
{
    assert_ok(gt_init(NULL));
    for (int i = 0; i < 200; i++) {
        gt_op step = GT_OP_BEGIN("step");
        gt_op_complete(step);
    }
    for (int i = 0; i < 200 && !(datum(diagnose("bottlenecks"), "alerts") > 0); i++) {
        gt_op step = GT_OP_BEGIN("step");
        clock_sleep_ns(NS_PER_MS + i * NS_PER_MS); /* in case load has slowed the baseline */
        gt_op_complete(step);
    }
    assert_fails(diagnose("bottlenecks"), GT_LEVEL_WARNING, "step took");
}

TEST(a_finding_is_a_bottleneck_only_while_it_grows)
{
    assert_ok(gt_init(NULL));
    assert_passes(diagnose("bottlenecks"));

    /* The copy takes nearly all of the time, however long this thread is kept waiting. */
    for (int tries = 0; tries < 100 && diagnose("bottlenecks")->passed; tries++) {
        gt_span copy = gt_transfer_begin("weights", GT_HOST_TO_DEVICE, 1 << 20);
        clock_sleep_ns(20 * NS_PER_MS);
        gt_span_end(copy);
    }
    const struct gt_diagnostic *result = gt_health_find(latest_health, "bottlenecks");
    assert_false(result->passed);
    assert_contains(result->message, "memory_transfer");

    diagnose_at("bottlenecks", minutes_on(1));
    assert_passes(diagnose_at("bottlenecks", minutes_on(7)));
    assert_non_null(gt_snapshot_finding(look(), 0));
}

static void check_queue(struct gt_diagnostic *result, void *depth)
{
    gt_diagnostic_set(result, "depth", 0);
    gt_diagnostic_set(result, "depth", *(int *)depth);
    gt_diagnostic_set(result, "unknown", NAN);
    if (*(int *)depth > 10)
        gt_diagnostic_fail(result, GT_LEVEL_DEBUG, "\"Deep\" \x1b[2J%s", "Add workers.");
}

#define DIAGNOSTIC(...) \
    (&(struct gt_diagnostic_options){.size = sizeof(struct gt_diagnostic_options), __VA_ARGS__})

TEST(a_users_diagnostic_runs_with_the_others_and_is_logged_once)
{
    int depth = 3;
    assert_ok(
        gt_diagnostic_add(DIAGNOSTIC(.name = "queue", .run = check_queue, .context = &depth)));
    assert_ok(gt_init(NULL));
    assert_passes(diagnose("queue"));

    depth = 11;
    diagnose("queue");
    assert_fails(diagnose("queue"), GT_LEVEL_WARNING, "Deep");
    PRINT(gt_health_write_json, latest_health);
    assert_contains(latest_text, "\"message\": \"\\\"Deep\\\" \\u001b[2J%s\", \"remedy\": \"Add "
                                 "workers.\", \"data\": {\"depth\": 11}}");
    PRINT(gt_health_write_text, latest_health);
    assert_null(strchr(latest_text, '\x1b'));
    const char *logged = strstr(latest_text, "queue: \"Deep\"");
    assert_true(logged && !strstr(logged + 1, "queue: \"Deep\""));
    PRINT(gt_snapshot_write_text, look());
    assert_contains(latest_text,
                    "  queue (warning)\n     \"Deep\" \\x1b[2J%s\n     Add workers.\n");

    assert_ok(gt_diagnostic_remove("queue"));
    health(GT_HEALTH_DIAGNOSE);
    assert_string_equal(gt_health_diagnostic(latest_health, 0)->name, "process_group");
    PRINT(gt_snapshot_write_text, look());
    assert_null(strstr(latest_text, "queue"));
}

static void reenter(struct gt_diagnostic *result, void *unused)
{
    (void)unused;
    gt_health *inner;
    gt_diagnostic_set(result, "remove", gt_diagnostic_remove("own"));
    gt_diagnostic_set(result, "diagnose", gt_health_take(GT_HEALTH_DIAGNOSE, &inner));
    gt_diagnostic_set(result, "state", gt_health_take(GT_HEALTH_STATE, &inner));
    gt_health_free(inner);
}

TEST(misuse_is_refused_and_never_deadlocks)
{
    const struct gt_diagnostic_options *refused[] = {
        NULL, DIAGNOSTIC(.name = "own"), DIAGNOSTIC(.run = reenter),
        DIAGNOSTIC(.name = "resources", .run = reenter), DIAGNOSTIC(.name = "own", .run = reenter)};
    assert_ok(gt_diagnostic_add(DIAGNOSTIC(.name = "own", .run = reenter)));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(gt_diagnostic_add(refused[i]), GT_ERROR_INVALID_ARGUMENT);

    assert_ok(gt_init(NULL));
    const struct gt_diagnostic *result = diagnose("own");
    assert_near(datum(result, "remove"), GT_ERROR_INVALID_ARGUMENT, 0);
    assert_near(datum(result, "diagnose"), GT_ERROR_INVALID_ARGUMENT, 0);
    assert_near(datum(result, "state"), GT_OK, 0);
    assert_ok(gt_diagnostic_remove("own"));
    assert_int_equal(gt_diagnostic_remove("own"), GT_ERROR_INVALID_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEALTH_TEST(communication_fails_from_one_failure_in_a_hundred),
        HEALTH_TEST(communication_fails_when_collectives_take_a_second),
        HEALTH_TEST(errors_fail_from_five_in_a_hundred_and_age_out),
        HEALTH_TEST(failed_operations_are_not_hidden_by_spans),
        HEALTH_TEST(an_alert_is_a_bottleneck),
        HEALTH_TEST(a_finding_is_a_bottleneck_only_while_it_grows),
        HEALTH_TEST(a_users_diagnostic_runs_with_the_others_and_is_logged_once),
        HEALTH_TEST(misuse_is_refused_and_never_deadlocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
