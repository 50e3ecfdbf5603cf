/* The event log: its entries, limits, queries, stacks and echo. */
#include <cjson/cJSON.h>
#include <dlfcn.h>
#include <sys/wait.h>

#include "support/monitored.h"
#include "system/stack.h"

static const struct gt_log_entry *entry(size_t index)
{
    assert_non_null(gt_rows_log_entry(latest_rows, index));
    return gt_rows_log_entry(latest_rows, index);
}

static uint64_t log_with_context(const char *message)
{
    char value[] = "7";
    struct gt_pair context[] = {{"shard", value}, {NULL, NULL}};
    uint64_t id = gt_log_write(&(struct gt_log_options){
        sizeof(struct gt_log_options), "loader", message, context, 2, 1500, GT_LEVEL_WARNING, 0});
    *(volatile char *)value = '8';
    return id;
}

TEST(an_entry_keeps_a_copy_of_all_it_was_given)
{
    gt_shutdown();
    assert_ok(gt_init(CONFIG(.rank = GT_INDEX(3))));
    uint64_t id = log_with_context("100% %s");

    assert_int_equal(read_log(NULL), 1);
    assert_int_equal(entry(0)->id, id);
    assert_int_equal(entry(0)->time_ns, test_clock());
    assert_int_equal(entry(0)->rank, 3);
    assert_int_equal(entry(0)->level, GT_LEVEL_WARNING);
    assert_int_equal(entry(0)->duration_ns, 1500);
    assert_string_equal(entry(0)->source, "loader");
    assert_string_equal(entry(0)->message, "100% %s");
    assert_string_equal(entry(0)->context[0].value, "7");
    assert_int_equal(entry(0)->stack_count, 0);
    assert_null(gt_rows_alert(latest_rows, 0));
}

static void log_each_level(const char *source)
{
    GT_LOG_TRACE(source, "1");
    GT_LOG_DEBUG(source, "2");
    GT_LOG_INFO(source, "3");
    GT_LOG_WARNING(source, "4");
    GT_LOG_ERROR(source, "%d", 5);
    GT_LOG_CRITICAL(source, "6");
}

TEST(levels_and_queries_choose_entries)
{
    log_each_level("a");
    assert_int_equal(read_log(NULL), 4);
    uint64_t last = entry(3)->id;

    assert_ok(gt_monitor_configure(MONITOR(.log_level = GT_LEVEL_TRACE)));
    log_each_level("b");
    assert_int_equal(read_log(QUERY(.after_id = last)), 6);
    assert_int_equal(read_log(QUERY(.level = GT_LEVEL_ERROR)), 4);
    assert_int_equal(read_log(QUERY(.source = "a", .newest = 2)), 2);
    assert_string_equal(entry(0)->message, "5");

    regions_clear();
    assert_int_equal(read_log(NULL), 0);
}

static void *log_many(void *unused)
{
    for (int i = 0; i < 600; i++)
        GT_LOG_INFO("many", "%d", i);
    return unused;
}

TEST(the_newest_thousand_are_kept_in_order)
{
    on_threads(4, log_many, NULL);
    assert_int_equal(read_log(NULL), 1000);
    for (size_t i = 1; i < 1000; i++)
        assert_int_equal(entry(i)->id, entry(0)->id + i);
    assert_string_equal(entry(999)->message, "599");
    assert_int_equal(monitor_counters().log_overwritten, 1400);

    uint64_t not_traced = monitor_counters().log_not_traced;
    assert_in_range(not_traced, 1, 1400 - NOTES_OF_A_FLOOD);
    for (int i = 0; i < 100; i++)
        GT_LOG_ERROR("few", "a flood of lesser entries leaves room in the trace for these");
    assert_int_equal(monitor_counters().log_not_traced, not_traced);

    assert_ok(gt_monitor_configure(MONITOR(.log_entries = 5)));
    assert_int_equal(read_log(NULL), 5);
}

__attribute__((noinline)) static void asks_for_a_stack(void)
{
    GT_LOG_STACK(GT_LEVEL_INFO, "stack", "here");
    __asm__ volatile("");
}

TEST(a_stack_names_static_functions_and_lines)
{
    if (!dlopen("libdw.so.1", RTLD_NOW)) {
        print_message("there is no libdw\n");
        skip();
    }

    asks_for_a_stack();
    read_log(NULL);
    assert_contains(entry(0)->stack[0], "asks_for_a_stack (log.c:");
    assert_contains(entry(0)->stack[1], "a_stack_names_static_functions_and_lines");
}

TEST(without_libdw_a_stack_names_modules_and_exported_functions)
{
    stack_do_without_libdw(true);
    asks_for_a_stack();
    stack_do_without_libdw(false);

    read_log(NULL);
    assert_contains(entry(0)->stack[0], "test_monitor_log+0x");
    size_t named = 0;
    for (size_t i = 0; i < entry(0)->stack_count; i++)
        named += strstr(entry(0)->stack[i], "cmocka_run_group_tests") != NULL;
    assert_int_equal(named, 1);
}

static const char *echoed(const char *how)
{
    static char text[1024];
    gt_shutdown();
    setenv("GPUTAP_LOG_ECHO", how, 1);
    assert_ok(gt_init(NULL));
    unsetenv("GPUTAP_LOG_ECHO");

    int ends[2];
    int real = dup(STDERR_FILENO);
    if (real < 0 || pipe(ends) != 0)
        abort();
    dup2(ends[1], STDERR_FILENO);
    log_with_context("a\n\033[2J\"b");
    dup2(real, STDERR_FILENO);
    close(ends[1]);

    ssize_t size = read(ends[0], text, sizeof text - 1);
    text[MAX(size, 0)] = '\0';
    close(ends[0]);
    close(real);
    return text;
}

TEST(stderr_gets_one_harmless_line_if_asked)
{
    assert_string_equal(echoed("none"), "");
    assert_contains(echoed("text"), "Z warning rank 0 loader: a\\x0a\\x1b[2J\"b (1.50 us) shard=7");

    const char *line = echoed("json");
    assert_ptr_equal(strchr(line, '\n'), line + strlen(line) - 1);
    cJSON *object = cJSON_Parse(line);
    assert_string_equal(cJSON_GetObjectItem(object, "message")->valuestring, "a\n\033[2J\"b");
    cJSON_Delete(object);
}

TEST(nothing_is_recorded_while_off)
{
    const struct gt_config *configs[] = {CONFIG(.enable = GT_OFF), CONFIG(.monitor = GT_OFF)};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        gt_shutdown();
        assert_int_equal(log_with_context("between"), 0);
        assert_ok(gt_init(configs[i]));
        assert_int_equal(log_with_context("off"), 0);
        run_op("off", 1, 1);
        assert_int_equal(monitor_counters().begun, 0);
        assert_ok(gt_op_read_active(into_latest()));
    }
}

static pthread_barrier_t held;

static void *hold_lock(void *unused)
{
    core_lock();
    pthread_barrier_wait(&held);
    pthread_barrier_wait(&held);
    core_unlock();
    return unused;
}

TEST(a_forked_child_starts_empty_even_if_the_lock_was_held)
{
    gt_op op = GT_OP_BEGIN("parent's");
    log_with_context("parent's");

    /* With the monitor running, its thread could hold what fork waits for, and wait for this. */
    gt_shutdown();
    pthread_t holder;
    pthread_barrier_init(&held, NULL, 2);
    pthread_create(&holder, NULL, hold_lock, NULL);
    pthread_barrier_wait(&held);
    pid_t child = fork();
    if (!child) {
        gt_op_complete(op);
        _exit((int)(read_log(NULL) + log_with_context("child's") + monitor_counters().completed));
    }
    pthread_barrier_wait(&held);
    pthread_join(holder, NULL);

    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(read_log(NULL), 1);
}

TEST(bad_options_are_refused)
{
    assert_int_equal(gt_monitor_configure(MONITOR(.degradation_factor = 0.5)),
                     GT_ERROR_INVALID_ARGUMENT);
    assert_contains(gt_last_error(), "degradation_factor");
    assert_int_equal(gt_monitor_configure(MONITOR(.smoothing = NAN)), GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(gt_log_read(&(struct gt_log_query){0}, into_latest()),
                     GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(gt_log_read(NULL, NULL), GT_ERROR_INVALID_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MONITORED(an_entry_keeps_a_copy_of_all_it_was_given),
        MONITORED(levels_and_queries_choose_entries),
        MONITORED(the_newest_thousand_are_kept_in_order),
        MONITORED(a_stack_names_static_functions_and_lines),
        MONITORED(without_libdw_a_stack_names_modules_and_exported_functions),
        MONITORED(stderr_gets_one_harmless_line_if_asked),
        MONITORED(nothing_is_recorded_while_off),
        MONITORED(a_forked_child_starts_empty_even_if_the_lock_was_held),
        MONITORED(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
