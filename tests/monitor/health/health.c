/* When states and diagnostics are taken, what is kept, and the reports of it. */
#include <cjson/cJSON.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/health.h"

static size_t count_states(const gt_health *taken)
{
    size_t count = 0;
    while (gt_health_state(taken, count))
        count++;
    return count;
}

static int length_of(const cJSON *object, const char *key)
{
    assert_true(cJSON_IsArray(cJSON_GetObjectItem(object, key)));
    return cJSON_GetArraySize(cJSON_GetObjectItem(object, key));
}

static double number_of(const cJSON *object, const char *group, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(cJSON_GetObjectItem(object, group), key));
}

TEST(states_come_every_30_s_and_diagnostics_every_60_and_the_latest_are_kept)
{
    int64_t before_ns = clock_now_ns();
    assert_ok(gt_init(NULL));
    int64_t due_ns = tick_at(before_ns + 29 * NS_PER_S);
    assert_in_range(due_ns - 30 * NS_PER_S, before_ns, clock_now_ns());
    assert_int_equal(count_states(health(0)), 0);

    assert_int_equal(tick_at(due_ns), due_ns + 30 * NS_PER_S);
    assert_int_equal(count_states(health(0)), 1);
    assert_null(gt_health_diagnostic(latest_health, 0));

    for (int tick = 2; tick <= 44; tick++)
        tick_at(due_ns += 30 * NS_PER_S);
    assert_int_equal(count_states(health(0)), 20);
    assert_int_equal(gt_health_state(latest_health, 0)->time_ns, due_ns);
    assert_int_equal(gt_health_state(latest_health, 19)->time_ns, due_ns - 570 * NS_PER_S);
    assert_int_equal(gt_health_diagnostic(latest_health, 99)->time_ns, due_ns - 1140 * NS_PER_S);
    assert_null(gt_health_diagnostic(latest_health, 100));

    PRINT(gt_snapshot_write_json, look());
    cJSON *report = cJSON_Parse(latest_text);
    assert_int_equal(length_of(report, "states"), 20);
    assert_int_equal(length_of(report, "diagnostics"), 100);
    cJSON_Delete(report);
}

TEST(the_monitors_thread_does_it_unasked)
{
    assert_ok(gt_init(CONFIG(.diagnostic_interval_ms = 10)));
    for (int waits = 0; waits < 5000 && !gt_health_find(health(0), "resources"); waits++)
        clock_sleep_ns(5 * NS_PER_MS);
    assert_non_null(gt_health_find(latest_health, "resources"));
}

static void wait_for_leave(struct gt_diagnostic *result, void *semaphore)
{
    gt_diagnostic_set(result, "waited", sem_wait(semaphore) == 0);
}

TEST(a_stuck_diagnostic_holds_up_neither_the_task_nor_readers)
{
    sem_t leave;
    sem_init(&leave, 0, 0);
    assert_ok(gt_diagnostic_add(&(struct gt_diagnostic_options){
        sizeof(struct gt_diagnostic_options), "stuck", wait_for_leave, &leave}));
    assert_ok(gt_init(NULL));

    int64_t now_ns = clock_now_ns();
    tick_at(now_ns + NS_PER_S);
    health_task.run(now_ns + 60 * NS_PER_S);
    health_task.run(now_ns + 120 * NS_PER_S);
    assert_false(health_task_wait(0));
    assert_null(gt_health_find(health(0), "stuck"));

    sem_post(&leave);
    assert_true(health_task_wait(30 * NS_PER_S));
    assert_int_equal(gt_health_find(health(0), "stuck")->time_ns, now_ns + 60 * NS_PER_S);
    assert_ok(gt_diagnostic_remove("stuck"));
}

TEST(the_reports_have_all_of_the_monitor_until_it_is_cleared)
{
    assert_ok(gt_init(CONFIG(.state_interval_ms = 45000)));
    gt_op_fail(GT_OP_BEGIN("load"), "no such file");
    gt_op step = GT_OP_BEGIN("step");
    GT_LOG_ERROR("disk", "it is full");
    const struct gt_state *taken = gt_health_state(health(GT_HEALTH_DIAGNOSE), 0);
    assert_int_equal(taken->operation_count, 1);
    assert_string_equal(taken->operations[0].text, "step");
    assert_string_equal(taken->errors[0].text, "it is full");
    assert_true(gt_health_failing(latest_health) >= 1);

    PRINT(gt_health_write_text, latest_health);
    assert_contains(latest_text, "log_echo");
    const char *parts[] = {
        "state_interval_ms 45000", "error_rate (error)", "Memory: used", "\nActive\n",
        "\nOperations\n",          "it is full"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(latest_text, parts[i]);

    PRINT(gt_health_write_json, latest_health);
    cJSON *export = cJSON_Parse(latest_text);
    assert_near(number_of(export, "settings", "state_interval_ms"), 45000, 0);
    assert_near(number_of(export, "counters", "operations_failed"), 1, 0);
    assert_near(number_of(export, "counters", "diagnostics"), 5, 0);
    assert_int_equal(length_of(export, "states"), 1);
    assert_int_equal(length_of(export, "diagnostics"), 5);
    assert_int_equal(length_of(export, "active"), 1);
    assert_int_equal(length_of(export, "alerts") + length_of(export, "dumps"), 0);
    assert_true(length_of(export, "operations") > 0 && length_of(export, "log") > 0);
    cJSON_Delete(export);

    assert_ok(gt_health_clear());
    PRINT(gt_health_write_json, health(0));
    export = cJSON_Parse(latest_text);
    assert_int_equal(length_of(export, "states") + length_of(export, "diagnostics") +
                         length_of(export, "log"),
                     0);
    cJSON_Delete(export);

    gt_op_complete(step);
    assert_passes(diagnose("error_rate"));
}

static void assert_measures_nothing(void)
{
    assert_ok(gt_health_clear());
    assert_null(gt_health_state(health(GT_HEALTH_DIAGNOSE), 0));
    assert_int_equal(gt_health_failing(latest_health), 0);
    PRINT(gt_health_write_json, latest_health);
    assert_contains(latest_text, "\"running\": false");
    PRINT(gt_health_write_text, latest_health);
    assert_contains(latest_text, "not running");
}

TEST(with_tracing_or_the_monitor_off_every_call_succeeds)
{
    assert_measures_nothing();
    assert_ok(gt_init(CONFIG(.enable = GT_OFF)));
    assert_measures_nothing();
    assert_ok(gt_shutdown());
    assert_ok(gt_init(CONFIG(.monitor = GT_OFF)));
    assert_measures_nothing();
}

static void fork_and_wait(struct gt_diagnostic *result, void *unused)
{
    (void)unused;
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        gt_health *own;
        _exit(gt_health_take(GT_HEALTH_STATE, &own) != GT_OK || gt_health_state(own, 0));
    }

    int status = -1;
    waitpid(child, &status, 0);
    gt_diagnostic_set(result, "status", status);
}

TEST(a_forked_child_has_none_of_its_parents_states)
{
    assert_ok(gt_init(NULL));
    assert_ok(gt_diagnostic_add(&(struct gt_diagnostic_options){
        .size = sizeof(struct gt_diagnostic_options), .name = "fork", .run = fork_and_wait}));
    health(GT_HEALTH_STATE);
    assert_near(datum(diagnose("fork"), "status"), 0, 0);
    assert_ok(gt_diagnostic_remove("fork"));
}

TEST(the_text_report_shows_only_the_latest_round_of_diagnostics)
{
    const struct diagnostic_note results[] = {{.time_ns = 1, .name = "stale"},
                                              {.time_ns = 2, .name = "bare"}};
    assert_ok(gt_init(NULL));
    for (size_t i = 0; i < COUNT_OF(results); i++)
        notes_post(&(struct note){.kind = NOTE_DIAGNOSTIC, .diagnostic = &results[i]});
    PRINT(gt_snapshot_write_text, look());
    assert_contains(latest_text, "Failing diagnostics\n  bare (warning)\n");
    assert_null(strstr(latest_text, "stale"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEALTH_TEST(with_tracing_or_the_monitor_off_every_call_succeeds),
        HEALTH_TEST(states_come_every_30_s_and_diagnostics_every_60_and_the_latest_are_kept),
        HEALTH_TEST(the_monitors_thread_does_it_unasked),
        HEALTH_TEST(a_stuck_diagnostic_holds_up_neither_the_task_nor_readers),
        HEALTH_TEST(the_reports_have_all_of_the_monitor_until_it_is_cleared),
        HEALTH_TEST(a_forked_child_has_none_of_its_parents_states),
        HEALTH_TEST(the_text_report_shows_only_the_latest_round_of_diagnostics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
