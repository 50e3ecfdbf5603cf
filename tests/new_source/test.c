/* A source that has only its folder and its row works through the public API. */
#include <sys/wait.h>
#include <unistd.h>

#include "new_source/ticker.h"
#include "runtime/sources.h"
#include "support/live.h"

TEST(it_runs_only_if_the_setting_names_it)
{
    assert_ok(gt_init(CONFIG(.sources = "mpi")));
    assert_false(ticker.is_started);
    assert_ok(gt_shutdown());

    assert_ok(gt_init(CONFIG(.sources = "ticker")));
    assert_true(ticker.is_started);
    assert_ok(gt_shutdown());
    assert_false(ticker.is_started);
}

TEST(a_snapshot_flushes_it_and_has_its_spans)
{
    assert_ok(gt_init(CONFIG(.sources = "ticker")));
    ticker.buffered_ticks = 3;
    assert_int_equal(count_of(look(), "tick"), 3);
    assert_ok(gt_shutdown());
}

TEST(what_it_has_buffered_at_shutdown_reaches_the_trace)
{
    const char *path = "new_source.gtap";
    remove(path);
    assert_ok(gt_init(CONFIG(.sources = "ticker", .trace = path)));
    ticker.buffered_ticks = 5;
    assert_ok(gt_shutdown());

    gt_snapshot *snapshot;
    struct gt_trace_options options = {.size = sizeof options, .paths = &path, .path_count = 1};
    assert_ok(gt_snapshot_read(&options, &snapshot));
    assert_int_equal(count_of(snapshot, "tick"), 5);
    gt_snapshot_free(snapshot);
    remove(path);
}

TEST(it_is_told_of_a_fork_in_the_child)
{
    assert_ok(gt_init(CONFIG(.sources = "ticker")));
    pid_t child = fork();
    if (child == 0)
        _exit(ticker.was_forked ? 0 : 1);

    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_false(ticker.was_forked);
    assert_ok(gt_shutdown());
}

TEST(its_variable_is_set_to_its_library)
{
    sources_set_variables(sources_named("ticker"), "/dev");
    assert_string_equal(getenv("TICKER_PLUGIN"), "/dev/null");
}

TEST(an_unknown_name_is_refused_with_a_list_that_has_it)
{
    assert_int_equal(gt_init(CONFIG(.sources = "tocker")), GT_ERROR_INVALID_ARGUMENT);
    assert_contains(gt_last_error(), "expected ticker, cuda, ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_runs_only_if_the_setting_names_it),
        cmocka_unit_test(a_snapshot_flushes_it_and_has_its_spans),
        cmocka_unit_test(what_it_has_buffered_at_shutdown_reaches_the_trace),
        cmocka_unit_test(it_is_told_of_a_fork_in_the_child),
        cmocka_unit_test(its_variable_is_set_to_its_library),
        cmocka_unit_test(an_unknown_name_is_refused_with_a_list_that_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
